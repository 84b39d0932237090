! Every call of the Fortran module, and the arrays that it must refuse.
#include <petsc/finclude/petscksp.h>
program fortran_test
  use, intrinsic :: iso_c_binding, only: c_intptr_t, c_int, c_ptr, c_funptr, c_null_ptr, c_funloc
  use petscksp
  use petsccudamanaged
  implicit none

  type :: cell
    PetscScalar :: density, energy
  end type
  PetscInt, parameter :: one = 1, n = 24
  integer(c_intptr_t), parameter :: stream = 0
  PetscScalar, parameter :: two = 2
  PetscScalar, target :: line(-3:20), sheet(4, 6), box(2, 3, 4), boxes(2, 3, 4, 3), nothing(0)
  type(cell), target :: cells(n)
  PetscScalar, pointer :: a(:)
  PetscInt, pointer :: i(:), j(:)
  PetscReal :: largest
  Vec :: v, part, never_made
  Mat :: matrix
  PetscErrorCode :: ierr

  PetscCallA(PetscInitialize(ierr))
  PetscCallA(PetscCUDAManagedInitializePackage(ierr))
#if !defined(PETSC_USE_COMPLEX)
  call use_multigrid()
#endif
  call use_blocks_and_columns()
  line = 1
  sheet = 1
  box = 1
  boxes = 1
  PetscCallA(VecCreateCUDAManagedWithArray(PETSC_COMM_SELF, one, n, n, line, v, ierr))
  call double_and_destroy(v)
  PetscCallA(VecCreateCUDAManagedWithArray(PETSC_COMM_SELF, one, n, n, sheet, v, ierr))
  call double_and_destroy(v)
  PetscCallA(VecCreateCUDAManagedWithArray(PETSC_COMM_SELF, one, n, n, boxes(:, :, :, 2), v, ierr))
  call double_and_destroy(v)
  PetscCallA(VecCreateCUDAManagedWithArray(PETSC_COMM_SELF, one, 3*n, 3*n, boxes, v, ierr))
  call double_and_destroy(v)
  PetscCallA(VecCreateCUDAManagedWithArray(PETSC_COMM_SELF, one, 0*n, 0*n, nothing, v, ierr))
  PetscCallA(VecCUDAManagedGetArray(v, a, ierr))
  call expect(size(a) == 0, 'an empty Vec gives an empty array')
  PetscCallA(VecCUDAManagedRestoreArray(v, a, ierr))
  call double_and_destroy(v)
  call expect(all(line == 2) .and. all(sheet == 2), 'arrays of rank 1 and 2 are lent')
  call expect(all(boxes(:, :, :, 2) == 4) .and. all(boxes(:, :, :, 1:3:2) == 2), 'a contiguous section is lent')

  PetscCallA(VecCreateCUDAManaged(PETSC_COMM_SELF, n, n, v, ierr))
  PetscCallA(VecCUDAManagedPlaceArray(v, box, ierr))
  call expect(norm(v) == n, 'an array is placed')
  box = 3
  PetscCallA(VecCUDAManagedMarkModified(v, ierr))
  call expect(norm(v) == 3*n, 'a change is noticed')
  PetscCallA(VecResetArray(v, ierr))

  PetscCallA(VecCUDAManagedGetArrayWrite(v, a, ierr))
  a = 1
  PetscCallA(VecCUDAManagedRestoreArrayWrite(v, a, ierr))
  call expect(.not. associated(a), 'a restore takes the pointer away')
  PetscCallA(VecCUDAManagedGetArrayWriteAsync(v, a, stream, ierr))
  PetscCallA(PetscCUDAManagedSynchronize(ierr))
  a = 2
  PetscCallA(VecCUDAManagedRestoreArrayWriteAsync(v, a, stream, ierr))
  PetscCallA(VecCUDAManagedGetArrayAsync(v, a, stream, ierr))
  PetscCallA(PetscCUDAManagedSynchronize(ierr))
  a(n) = 5
  PetscCallA(VecCUDAManagedRestoreArrayAsync(v, a, stream, ierr))
  PetscCallA(VecCUDAManagedCreateSlice(v, n - 2, 2*one, part, ierr))
  call double_and_destroy(part)
  PetscCallA(VecCUDAManagedGetArrayRead(v, a, ierr))
  call expect(size(a) == n .and. all(a(n - 2:) == [2, 4, 10]), 'writes and a slice reach the array')
  PetscCallA(VecCUDAManagedRestoreArrayRead(v, a, ierr))
  PetscCallA(VecCUDAManagedGetArrayReadAsync(v, a, stream, ierr))
  PetscCallA(PetscCUDAManagedSynchronize(ierr))
  call expect(a(1) == 2, 'a stream-ordered read sees the array')
  PetscCallA(VecCUDAManagedRestoreArrayReadAsync(v, a, stream, ierr))

  call silence_errors()
  call VecCreateCUDAManagedWithArray(PETSC_COMM_SELF, one, n, n, boxes(1, :, :, :), part, ierr)
  call expect(ierr == PETSC_ERR_ARG_WRONG, 'a strided section is refused')
#if !(defined(__GFORTRAN__) && defined(__NVCOMPILER))
  ! gfortran would copy this one for the TARGET dummies of nvfortran's form.
  call VecCreateCUDAManagedWithArray(PETSC_COMM_SELF, one, n, n, cells%energy, part, ierr)
  call expect(ierr == PETSC_ERR_ARG_WRONG, 'a component of an array of types is refused')
#endif
  call VecCUDAManagedPlaceArray(v, line(20:-3:-1), ierr)
  call expect(ierr == PETSC_ERR_ARG_WRONG, 'a reversed section is refused')
  call VecCUDAManagedPlaceArray(v, sheet(:, 2:), ierr)
  call expect(ierr == PETSC_ERR_ARG_SIZ, 'a short array is refused')
  call VecCUDAManagedGetArray(never_made, a, ierr)
  call expect(ierr == PETSC_ERR_ARG_WRONG, 'a Vec that was never made is refused')
  PetscCallA(PetscPopErrorHandler(ierr))
  PetscCallA(VecDestroy(v, ierr))

  PetscCallA(VecCreateGhostCUDAManaged(PETSC_COMM_WORLD, n, PETSC_DETERMINE, one, [one], v, ierr))
  PetscCallA(VecSet(v, two, ierr))
  PetscCallA(VecGhostUpdateBegin(v, INSERT_VALUES, SCATTER_FORWARD, ierr))
  PetscCallA(VecGhostUpdateEnd(v, INSERT_VALUES, SCATTER_FORWARD, ierr))
  PetscCallA(VecGhostGetLocalForm(v, part, ierr))
  call expect(norm(part) == 2*(n + 1), 'ghosts are updated')
  PetscCallA(VecGhostRestoreLocalForm(v, part, ierr))
  call silence_errors()
  call VecCUDAManagedPlaceArray(v, sheet, ierr)
  call expect(ierr == PETSC_ERR_ARG_SIZ, 'an array with no room for the ghosts is refused')
  PetscCallA(PetscPopErrorHandler(ierr))
  PetscCallA(VecCUDAManagedPlaceArray(v, boxes, ierr))
  PetscCallA(VecResetArray(v, ierr))
  PetscCallA(VecDestroy(v, ierr))

  line(1:4) = [1, 2, 3, 0]
  PetscCallA(VecCreateGhostCUDAManagedWithArray(PETSC_COMM_WORLD, 3*one, PETSC_DETERMINE, one, [one], line(1:4), v, ierr))
  PetscCallA(VecGhostUpdateBegin(v, INSERT_VALUES, SCATTER_FORWARD, ierr))
  PetscCallA(VecGhostUpdateEnd(v, INSERT_VALUES, SCATTER_FORWARD, ierr))
  call expect(line(4) == 2, 'a ghost in a lent array is updated')
  PetscCallA(VecDestroy(v, ierr))
  PetscCallA(VecCreateGhostBlockCUDAManagedWithArray(PETSC_COMM_WORLD, 2*one, 2*one, PETSC_DETERMINE, one, [0*one], line(1:4), v, ierr))
  PetscCallA(VecGhostUpdateBegin(v, INSERT_VALUES, SCATTER_FORWARD, ierr))
  PetscCallA(VecGhostUpdateEnd(v, INSERT_VALUES, SCATTER_FORWARD, ierr))
  call expect(all(line(3:4) == [1, 2]), 'a ghost block in a lent array is updated')
  PetscCallA(VecDestroy(v, ierr))
  call silence_errors()
  call VecCreateGhostBlockCUDAManagedWithArray(PETSC_COMM_WORLD, 2*one, 2*one, PETSC_DETERMINE, one, [0*one], line(1:3), v, ierr)
  call expect(ierr == PETSC_ERR_ARG_SIZ, 'an array with half a ghost block is refused')
  PetscCallA(PetscPopErrorHandler(ierr))

  PetscCallA(PetscOptionsInsertString(PETSC_NULL_OPTIONS, '-cudamanaged -cudamanaged_min_rows 0', ierr))
  PetscCallA(VecCreateSeq(PETSC_COMM_SELF, n, v, ierr))
  call VecCUDAManagedMarkModified(v, ierr)
  call expect(ierr == 0, 'the switch takes a Vec that Fortran makes')
  PetscCallA(VecDestroy(v, ierr))
  PetscCallA(PetscOptionsClearValue(PETSC_NULL_OPTIONS, '-cudamanaged', ierr))

  PetscCallA(VecCreateSeq(PETSC_COMM_SELF, n, v, ierr))
  PetscCallA(VecCUDAManagedConvert(v, ierr))
  PetscCallA(VecCUDAManagedMarkModified(v, ierr))
  PetscCallA(VecDestroy(v, ierr))

  line(1:3) = [1, 2, 3]
  PetscCallA(MatCreateSeqAIJCUDAManagedWithArrays(PETSC_COMM_SELF, 2*one, n, one*[0, 2, 3], one*[0, 5, 1], line(1:3), matrix, ierr))
  PetscCallA(MatCUDAManagedGetCSR(matrix, MAT_CUDAMANAGED_DIAGONAL, i, j, a, ierr))
  call expect(all(i == [0, 2, 3]) .and. all(j == [0, 5, 1]) .and. size(a) == 3, 'a matrix gives its arrays')
  PetscCallA(PetscCUDAManagedOrderStreams(stream, stream, ierr))
  PetscCallA(MatCUDAManagedRestoreCSR(matrix, MAT_CUDAMANAGED_DIAGONAL, ierr))
  line(3) = 8
  PetscCallA(MatCUDAManagedMarkModified(matrix, ierr))
  PetscCallA(MatNorm(matrix, NORM_INFINITY, largest, ierr))
  call expect(largest == 8, 'a matrix borrows its values')
  PetscCallA(MatCUDAManagedGetCSRRead(matrix, MAT_CUDAMANAGED_OFF_DIAGONAL, i, j, a, ierr))
  call expect(size(i) + size(j) + size(a) == 0, 'a sequential matrix has one block')
  PetscCallA(MatCUDAManagedRestoreCSRRead(matrix, MAT_CUDAMANAGED_OFF_DIAGONAL, ierr))
  PetscCallA(MatDestroy(matrix, ierr))
  PetscCallA(PetscFinalize(ierr))

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop 'Not so: '//what
  end subroutine

  subroutine use_multigrid()
    PetscInt, parameter :: rows = 900, three = 3
    PetscReal, parameter :: half = 0.5, growth = 2
    PetscInt :: row, column, levels
    PetscReal :: grid, operators
    PetscScalar :: coupling
    Mat :: chain
    PC :: amg
    PetscCallA(MatCreate(PETSC_COMM_SELF, chain, ierr))
    PetscCallA(MatSetSizes(chain, rows, rows, rows, rows, ierr))
    PetscCallA(MatSetType(chain, MATAIJCUDAMANAGED, ierr))
    do row = 0, rows - 1
      do column = max(row - 1, 0*one), min(row + 1, rows - 1)
        coupling = merge(2, -1, row == column)
        PetscCallA(MatSetValue(chain, row, column, coupling, INSERT_VALUES, ierr))
      end do
    end do
    PetscCallA(MatAssemblyBegin(chain, MAT_FINAL_ASSEMBLY, ierr))
    PetscCallA(MatAssemblyEnd(chain, MAT_FINAL_ASSEMBLY, ierr))
    PetscCallA(PCCreate(PETSC_COMM_SELF, amg, ierr))
    PetscCallA(PCSetType(amg, PCFUSEDAMG, ierr))
    PetscCallA(PCSetOperators(amg, chain, chain, ierr))
    PetscCallA(PCFusedAMGSetThreshold(amg, half, ierr))
    PetscCallA(PCFusedAMGSetDegree(amg, three, ierr))
    PetscCallA(PCFusedAMGSetFullPrecision(amg, PETSC_TRUE, ierr))
    PetscCallA(PCFusedAMGSetRebuild(amg, PC_FUSEDAMG_REBUILD_SLOWER, growth, ierr))
    PetscCallA(PCSetUp(amg, ierr))
    PetscCallA(PCFusedAMGGetHierarchy(amg, levels, grid, operators, ierr))
    call expect(levels == 3 .and. grid > 1.2 .and. grid < 1.5 .and. operators < 1.6, 'a chain has three levels')
    PetscCallA(PCDestroy(amg, ierr))
    PetscCallA(MatDestroy(chain, ierr))
  end subroutine

  subroutine use_blocks_and_columns()
    PetscInt, parameter :: bs = 2, rows = 4, lda = 5, block_rows(2) = [0, 1], block_columns(2) = [1, 0]
    PetscCount, parameter :: listed = 2
    PetscScalar, target, save :: x(lda, 2), y(rows, 2)
    PetscScalar :: blocks(bs, bs, 2)
    Mat :: coupled, before, after, refused
    Vec :: column
    PetscCallA(MatCreate(PETSC_COMM_SELF, coupled, ierr))
    PetscCallA(MatSetSizes(coupled, rows, rows, rows, rows, ierr))
    PetscCallA(MatSetType(coupled, MATBAIJCUDAMANAGED, ierr))
    call MatCUDAManagedSetPreallocationCOOBlocked(coupled, bs, PETSC_CUDAMANAGED_COLUMN_MAJOR, listed, block_rows, &
                                                  block_columns, ierr)
    call expect(ierr == 0, 'a list of blocks is taken')
    blocks = reshape([1, 2, 3, 4, 5, 6, 7, 8], shape(blocks))
    PetscCallA(MatSetValuesCOO(coupled, reshape(blocks, [8]), INSERT_VALUES, ierr))

    x = reshape([1, 2, 3, 4, -1, 4, 3, 2, 1, -1], shape(x))
    PetscCallA(MatCreateDenseCUDAManagedWithArray(PETSC_COMM_SELF, rows, rows, bs, lda, x, before, ierr))
    PetscCallA(MatCreateDenseCUDAManagedWithArray(PETSC_COMM_SELF, rows, rows, bs, rows, y, after, ierr))
    PetscCallA(MatMatMult(coupled, before, MAT_REUSE_MATRIX, PETSC_DETERMINE_REAL, after, ierr))
    call expect(all(y(1:2, :) == matmul(blocks(:, :, 1), x(3:4, :))), 'blocks are in the order of Fortran')
    call expect(all(y(3:4, :) == matmul(blocks(:, :, 2), x(1:2, :))), 'the second block is where it was listed')
    PetscCallA(MatDenseCUDAManagedCreateColumnVec(before, one, column, ierr))
    call double_and_destroy(column)
    call expect(all(x(:, 2) == [8, 6, 4, 2, -1]) .and. x(1, 1) == 1, 'a column is a Vec on the array')
    call silence_errors()
    call MatCreateDenseCUDAManagedWithArray(PETSC_COMM_SELF, rows, rows, bs, lda, y, refused, ierr)
    call expect(ierr /= 0, 'an array that is too short for its leading dimension is refused')
    PetscCallA(PetscPopErrorHandler(ierr))
    PetscCallA(MatDestroy(before, ierr))
    PetscCallA(MatDestroy(after, ierr))
    PetscCallA(MatDestroy(coupled, ierr))
  end subroutine

  subroutine double_and_destroy(vec)
    Vec, intent(inout) :: vec
    PetscCallA(VecScale(vec, two, ierr))
    PetscCallA(VecDestroy(vec, ierr))
  end subroutine

  function norm(vec)
    Vec, intent(in) :: vec
    PetscReal :: norm
    PetscCallA(VecNorm(vec, NORM_1, norm, ierr))
  end function

  subroutine silence_errors()
    interface
      subroutine return_quietly() bind(C, name='PetscReturnErrorHandler')
      end subroutine
      integer(c_int) function push_handler(handler, context) bind(C, name='PetscPushErrorHandler')
        import
        type(c_funptr), value :: handler
        type(c_ptr), value :: context
      end function
    end interface
    ierr = push_handler(c_funloc(return_quietly), c_null_ptr)
  end subroutine

end program

!/*TEST
!
!  test:
!    args: -cudamanaged_memory pinned
!    output_file: output/empty.out
!
!TEST*/
