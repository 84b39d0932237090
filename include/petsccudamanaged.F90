! The Fortran interface of petsc-cudamanaged: the Vec, Mat and PC calls of petsccudamanaged.h, each with `ierr` last.
!
! An array to be lent must have the TARGET or POINTER attribute, so that the compiler can pass no copy of it.
! A stream is an integer(c_intptr_t), which is also CUDA Fortran's cuda_stream_kind.
#if !defined(EACH_RANK)
#include <petsc/finclude/petscmat.h>
#if !defined(MPIU_Comm)
#define MPIU_Comm MPI_Comm
#endif

! A POINTER dummy makes the compiler insist on that attribute. nvfortran and classic Flang resolve no generic call to
! one, so they get a TARGET dummy, which also takes CUDA Fortran's DEVICE and MANAGED arrays.
#if defined(__NVCOMPILER) || defined(__PGI) || defined(__FLANG)
#define LENDS_TARGETS
#define LENDABLE target
#else
#define LENDABLE pointer, intent(in)
#endif

module petsccudamanaged
  use, intrinsic :: iso_c_binding
  use petscmat
  use petscksp, only: tPC
  implicit none
  private

  character(*), parameter, public :: VECCUDAMANAGED = 'cudamanaged'
  character(*), parameter, public :: VECSEQCUDAMANAGED = 'seqcudamanaged'
  character(*), parameter, public :: VECMPICUDAMANAGED = 'mpicudamanaged'
  character(*), parameter, public :: MATAIJCUDAMANAGED = 'aijcudamanaged'
  character(*), parameter, public :: MATSEQAIJCUDAMANAGED = 'seqaijcudamanaged'
  character(*), parameter, public :: MATMPIAIJCUDAMANAGED = 'mpiaijcudamanaged'
  character(*), parameter, public :: MATBAIJCUDAMANAGED = 'baijcudamanaged'
  character(*), parameter, public :: MATSEQBAIJCUDAMANAGED = 'seqbaijcudamanaged'
  character(*), parameter, public :: MATMPIBAIJCUDAMANAGED = 'mpibaijcudamanaged'
  character(*), parameter, public :: MATDENSECUDAMANAGED = 'densecudamanaged'
  character(*), parameter, public :: MATSEQDENSECUDAMANAGED = 'seqdensecudamanaged'
  character(*), parameter, public :: MATMPIDENSECUDAMANAGED = 'mpidensecudamanaged'
  character(*), parameter, public :: MATSOLVERCUDAMANAGED = 'cudamanaged'
  character(*), parameter, public :: MATORDERINGMULTICOLOR = 'multicolor'
  character(*), parameter, public :: KSPFUSEDCG = 'fusedcg'
  character(*), parameter, public :: KSPFUSEDBCGS = 'fusedbcgs'
  character(*), parameter, public :: KSPFUSEDGMRES = 'fusedgmres'
  character(*), parameter, public :: KSPFUSEDFGMRES = 'fusedfgmres'
  character(*), parameter, public :: KSPFUSEDMINRES = 'fusedminres'
  character(*), parameter, public :: KSPFUSEDCHEBYSHEV = 'fusedchebyshev'
  character(*), parameter, public :: PCFUSEDAMG = 'fusedamg'
  integer(c_int), parameter, public :: PC_FUSEDAMG_REBUILD_NEVER = 0, PC_FUSEDAMG_REBUILD_ALWAYS = 1
  integer(c_int), parameter, public :: PC_FUSEDAMG_REBUILD_SLOWER = 2
  integer(c_int), parameter, public :: PC_FUSEDAMG_REBUILD_STALE = 3
  integer(c_int), parameter, public :: MAT_CUDAMANAGED_DIAGONAL = 0, MAT_CUDAMANAGED_OFF_DIAGONAL = 1
  integer(c_int), parameter, public :: PETSC_CUDAMANAGED_COLUMN_MAJOR = 0, PETSC_CUDAMANAGED_ROW_MAJOR = 1

  public :: PetscCUDAManagedInitializePackage, PetscCUDAManagedSynchronize, PetscCUDAManagedOrderStreams
  public :: MatCreateSeqAIJCUDAManagedWithArrays, MatCUDAManagedMarkModified
  public :: MatCUDAManagedSetPreallocationCOOBlocked
  public :: MatCreateDenseCUDAManagedWithArray, MatDenseCUDAManagedCreateColumnVec
  public :: MatCUDAManagedGetCSR, MatCUDAManagedGetCSRRead, MatCUDAManagedRestoreCSR, MatCUDAManagedRestoreCSRRead
  public :: VecCreateCUDAManaged, VecCreateCUDAManagedWithArray, VecCreateGhostCUDAManaged, VecCUDAManagedPlaceArray
  public :: VecCreateGhostCUDAManagedWithArray, VecCreateGhostBlockCUDAManagedWithArray
  public :: VecCUDAManagedConvert, VecCUDAManagedCreateSlice, VecCUDAManagedMarkModified
  public :: VecCUDAManagedGetArray, VecCUDAManagedGetArrayRead, VecCUDAManagedGetArrayWrite
  public :: VecCUDAManagedGetArrayAsync, VecCUDAManagedGetArrayReadAsync, VecCUDAManagedGetArrayWriteAsync
  public :: VecCUDAManagedRestoreArray, VecCUDAManagedRestoreArrayRead, VecCUDAManagedRestoreArrayWrite
  public :: VecCUDAManagedRestoreArrayAsync, VecCUDAManagedRestoreArrayReadAsync
  public :: VecCUDAManagedRestoreArrayWriteAsync
  public :: PCFusedAMGSetThreshold, PCFusedAMGSetDegree, PCFusedAMGSetFullPrecision, PCFusedAMGSetRebuild
  public :: PCFusedAMGGetHierarchy

  interface VecCreateCUDAManagedWithArray
    module procedure wrap_1, wrap_2, wrap_3, wrap_4
  end interface

  interface VecCreateGhostCUDAManagedWithArray
    module procedure ghost_1, ghost_2, ghost_3, ghost_4
  end interface

  interface VecCreateGhostBlockCUDAManagedWithArray
    module procedure ghost_block_1, ghost_block_2, ghost_block_3, ghost_block_4
  end interface

  interface MatCreateDenseCUDAManagedWithArray
    module procedure dense_1, dense_2, dense_3, dense_4
  end interface

  ! VecPlaceArray() for arrays of any rank, which refuses a strided or short one.
  interface VecCUDAManagedPlaceArray
    module procedure place_1, place_2, place_3, place_4
  end interface

  PetscReal, parameter :: a_real = 0
  integer, parameter :: index_kind = kind(PETSC_DECIDE), real_kind = kind(a_real)

  type :: lent_array
    type(c_ptr) :: first = c_null_ptr, last = c_null_ptr
    logical(c_bool) :: contiguous = .true.
    integer(c_size_t) :: entries = 0
  end type

  abstract interface
    integer(c_int) function on_nothing() bind(C)
      import
    end function
    integer(c_int) function on_object(v) bind(C)
      import
      integer(c_intptr_t), value :: v
    end function
    integer(c_int) function on_array(v, a) bind(C)
      import
      integer(c_intptr_t), value :: v
      type(c_ptr) :: a
    end function
    integer(c_int) function on_stream(v, a, stream) bind(C)
      import
      integer(c_intptr_t), value :: v, stream
      type(c_ptr) :: a
    end function
    integer(c_int) function on_block(matrix, part) bind(C)
      import
      integer(c_intptr_t), value :: matrix
      integer(c_int), value :: part
    end function
    integer(c_int) function on_csr(matrix, part, nz, i, j, a) bind(C)
      import
      integer(c_intptr_t), value :: matrix
      integer(c_int), value :: part
      integer(index_kind) :: nz
      type(c_ptr) :: i, j, a
    end function
  end interface

  procedure(on_nothing), bind(C, name='PetscCUDAManagedInitializePackage') :: c_initialize
  procedure(on_nothing), bind(C, name='PetscCUDAManagedSynchronize') :: c_synchronize
  procedure(on_object), bind(C, name='VecCUDAManagedConvert') :: c_convert
  procedure(on_object), bind(C, name='VecCUDAManagedMarkModified') :: c_mark_modified
  procedure(on_array), bind(C, name='VecCUDAManagedGetArray') :: c_get
  procedure(on_array), bind(C, name='VecCUDAManagedGetArrayRead') :: c_get_read
  procedure(on_array), bind(C, name='VecCUDAManagedGetArrayWrite') :: c_get_write
  procedure(on_array), bind(C, name='VecCUDAManagedRestoreArray') :: c_restore
  procedure(on_array), bind(C, name='VecCUDAManagedRestoreArrayRead') :: c_restore_read
  procedure(on_array), bind(C, name='VecCUDAManagedRestoreArrayWrite') :: c_restore_write
  procedure(on_stream), bind(C, name='VecCUDAManagedGetArrayAsync') :: c_get_async
  procedure(on_stream), bind(C, name='VecCUDAManagedGetArrayReadAsync') :: c_get_read_async
  procedure(on_stream), bind(C, name='VecCUDAManagedGetArrayWriteAsync') :: c_get_write_async
  procedure(on_stream), bind(C, name='VecCUDAManagedRestoreArrayAsync') :: c_restore_async
  procedure(on_stream), bind(C, name='VecCUDAManagedRestoreArrayReadAsync') :: c_restore_read_async
  procedure(on_stream), bind(C, name='VecCUDAManagedRestoreArrayWriteAsync') :: c_restore_write_async
  procedure(on_object), bind(C, name='MatCUDAManagedMarkModified') :: c_mark_mat_modified
  procedure(on_csr), bind(C, name='MatCUDAManagedGetCSR') :: c_get_csr
  procedure(on_csr), bind(C, name='MatCUDAManagedGetCSRRead') :: c_get_csr_read
  procedure(on_block), bind(C, name='MatCUDAManagedRestoreCSR') :: c_restore_csr
  procedure(on_block), bind(C, name='MatCUDAManagedRestoreCSRRead') :: c_restore_csr_read

  interface
    integer(c_int) function c_order(earlier, later) bind(C, name='PetscCUDAManagedOrderStreams')
      import
      integer(c_intptr_t), value :: earlier, later
    end function
    integer(c_int) function c_wrap_csr(comm, m, n, i, j, a, matrix) bind(C, name='PetscCUDAManagedFortranCreateMat')
      import
      type(*) :: comm
      integer(index_kind), value :: m, n
      integer(index_kind), intent(in) :: i(*), j(*)
      type(c_ptr), value :: a
      integer(c_intptr_t) :: matrix
    end function
    integer(c_int) function c_wrap_dense(comm, m, global_m, n, lda, a, matrix) &
      bind(C, name='PetscCUDAManagedFortranCreateDense')
      import
      type(*) :: comm
      integer(index_kind), value :: m, global_m, n, lda
      type(c_ptr), value :: a
      integer(c_intptr_t) :: matrix
    end function
    integer(c_int) function c_column(matrix, column, v) bind(C, name='MatDenseCUDAManagedCreateColumnVec')
      import
      integer(c_intptr_t), value :: matrix
      integer(index_kind), value :: column
      integer(c_intptr_t) :: v
    end function
    integer(c_int) function c_coo_blocks(matrix, bs, order, n, i, j) bind(C, name='MatCUDAManagedSetPreallocationCOOBlocked')
      import
      integer(c_intptr_t), value :: matrix, n
      integer(index_kind), value :: bs
      integer(c_int), value :: order
      integer(index_kind), intent(in) :: i(*), j(*)
    end function
    integer(c_int) function c_create(comm, n, global_n, v) bind(C, name='PetscCUDAManagedFortranCreate')
      import
      type(*) :: comm
      integer(index_kind), value :: n, global_n
      integer(c_intptr_t) :: v
    end function
    integer(c_int) function c_wrap(comm, bs, n, global_n, a, v) bind(C, name='PetscCUDAManagedFortranCreateWithArray')
      import
      type(*) :: comm
      integer(index_kind), value :: bs, n, global_n
      type(c_ptr), value :: a
      integer(c_intptr_t) :: v
    end function
    integer(c_int) function c_ghost(comm, n, global_n, count, list, v) bind(C, name='PetscCUDAManagedFortranCreateGhost')
      import
      type(*) :: comm
      integer(index_kind), value :: n, global_n, count
      integer(index_kind), intent(in) :: list(*)
      integer(c_intptr_t) :: v
    end function
    integer(c_int) function c_wrap_ghosted(comm, bs, n, global_n, count, list, a, v) &
      bind(C, name='PetscCUDAManagedFortranCreateGhostWithArray')
      import
      type(*) :: comm
      integer(index_kind), value :: bs, n, global_n, count
      integer(index_kind), intent(in) :: list(*)
      type(c_ptr), value :: a
      integer(c_intptr_t) :: v
    end function
    integer(c_int) function c_slice(v, offset, n, s) bind(C, name='VecCUDAManagedCreateSlice')
      import
      integer(c_intptr_t), value :: v
      integer(index_kind), value :: offset, n
      integer(c_intptr_t) :: s
    end function
    integer(c_int) function c_array_length(v, n) bind(C, name='PetscCUDAManagedFortranGetArrayLength')
      import
      integer(c_intptr_t), value :: v
      integer(index_kind) :: n
    end function
    integer(c_int) function c_place(v, a) bind(C, name='VecPlaceArray')
      import
      integer(c_intptr_t), value :: v
      type(c_ptr), value :: a
    end function
    integer(c_int) function c_check(first, last, whole, entries, needed) bind(C, name='PetscCUDAManagedFortranCheckArray')
      import
      type(c_ptr), value :: first, last
      logical(c_bool), value :: whole
      integer(c_size_t), value :: entries
      integer(index_kind), value :: needed
    end function
    integer(c_int) function c_set_threshold(object, threshold) bind(C, name='PCFusedAMGSetThreshold')
      import
      integer(c_intptr_t), value :: object
      real(real_kind), value :: threshold
    end function
    integer(c_int) function c_set_degree(object, degree) bind(C, name='PCFusedAMGSetDegree')
      import
      integer(c_intptr_t), value :: object
      integer(index_kind), value :: degree
    end function
    integer(c_int) function c_set_full_precision(object, full) bind(C, name='PCFusedAMGSetFullPrecision')
      import
      integer(c_intptr_t), value :: object
      integer(c_int), value :: full
    end function
    integer(c_int) function c_set_rebuild(object, when, growth) bind(C, name='PCFusedAMGSetRebuild')
      import
      integer(c_intptr_t), value :: object
      integer(c_int), value :: when
      real(real_kind), value :: growth
    end function
    integer(c_int) function c_get_hierarchy(object, levels, grid, operators) bind(C, name='PCFusedAMGGetHierarchy')
      import
      integer(c_intptr_t), value :: object
      integer(index_kind) :: levels
      real(real_kind) :: grid, operators
    end function
  end interface

contains

  ! An object that has not been created, or has been destroyed, has a negative handle.
  integer(c_intptr_t) function handle(v)
    Vec, intent(in) :: v
    handle = v%v
    if (PetscObjectIsNull(v)) handle = 0
  end function

  integer(c_intptr_t) function mat_handle(matrix)
    Mat, intent(in) :: matrix
    mat_handle = matrix%v
    if (PetscObjectIsNull(matrix)) mat_handle = 0
  end function

  integer(c_intptr_t) function pc_handle(preconditioner)
    type(tPC), intent(in) :: preconditioner
    pc_handle = preconditioner%v
    if (PetscObjectIsNull(preconditioner)) pc_handle = 0
  end function

  subroutine PCFusedAMGSetThreshold(preconditioner, threshold, ierr)
    type(tPC), intent(in) :: preconditioner
    PetscReal, intent(in) :: threshold
    PetscErrorCode, intent(out) :: ierr
    ierr = c_set_threshold(pc_handle(preconditioner), threshold)
  end subroutine

  subroutine PCFusedAMGSetDegree(preconditioner, degree, ierr)
    type(tPC), intent(in) :: preconditioner
    PetscInt, intent(in) :: degree
    PetscErrorCode, intent(out) :: ierr
    ierr = c_set_degree(pc_handle(preconditioner), degree)
  end subroutine

  subroutine PCFusedAMGSetFullPrecision(preconditioner, full, ierr)
    type(tPC), intent(in) :: preconditioner
    PetscBool, intent(in) :: full
    PetscErrorCode, intent(out) :: ierr
    ierr = c_set_full_precision(pc_handle(preconditioner), merge(1_c_int, 0_c_int, full))
  end subroutine

  subroutine PCFusedAMGSetRebuild(preconditioner, when, growth, ierr)
    type(tPC), intent(in) :: preconditioner
    integer(c_int), intent(in) :: when
    PetscReal, intent(in) :: growth
    PetscErrorCode, intent(out) :: ierr
    ierr = c_set_rebuild(pc_handle(preconditioner), when, growth)
  end subroutine

  subroutine PCFusedAMGGetHierarchy(preconditioner, levels, grid_complexity, operator_complexity, ierr)
    type(tPC), intent(in) :: preconditioner
    PetscInt, intent(out) :: levels
    PetscReal, intent(out) :: grid_complexity, operator_complexity
    PetscErrorCode, intent(out) :: ierr
    ierr = c_get_hierarchy(pc_handle(preconditioner), levels, grid_complexity, operator_complexity)
  end subroutine

  subroutine PetscCUDAManagedInitializePackage(ierr)
    PetscErrorCode, intent(out) :: ierr
    ierr = c_initialize()
  end subroutine

  subroutine PetscCUDAManagedSynchronize(ierr)
    PetscErrorCode, intent(out) :: ierr
    ierr = c_synchronize()
  end subroutine

  subroutine PetscCUDAManagedOrderStreams(earlier, later, ierr)
    integer(c_intptr_t), intent(in) :: earlier, later
    PetscErrorCode, intent(out) :: ierr
    ierr = c_order(earlier, later)
  end subroutine

  subroutine VecCreateCUDAManaged(comm, n, global_n, v, ierr)
    MPIU_Comm, intent(in) :: comm
    PetscInt, intent(in) :: n, global_n
    Vec, intent(inout) :: v
    PetscErrorCode, intent(out) :: ierr
    ierr = c_create(comm, n, global_n, v%v)
  end subroutine

  subroutine VecCreateGhostCUDAManaged(comm, n, global_n, nghost, ghosts, v, ierr)
    MPIU_Comm, intent(in) :: comm
    PetscInt, intent(in) :: n, global_n, nghost, ghosts(*)
    Vec, intent(inout) :: v
    PetscErrorCode, intent(out) :: ierr
    ierr = c_ghost(comm, n, global_n, nghost, ghosts, v%v)
  end subroutine

  subroutine VecCUDAManagedConvert(v, ierr)
    Vec, intent(in) :: v
    PetscErrorCode, intent(out) :: ierr
    ierr = c_convert(handle(v))
  end subroutine

  ! The offset counts from 0, like all of PETSc's indices.
  subroutine VecCUDAManagedCreateSlice(v, offset, n, s, ierr)
    Vec, intent(in) :: v
    PetscInt, intent(in) :: offset, n
    Vec, intent(inout) :: s
    PetscErrorCode, intent(out) :: ierr
    ierr = c_slice(handle(v), offset, n, s%v)
  end subroutine

  subroutine VecCUDAManagedMarkModified(v, ierr)
    Vec, intent(in) :: v
    PetscErrorCode, intent(out) :: ierr
    ierr = c_mark_modified(handle(v))
  end subroutine

  subroutine wrap(comm, bs, n, global_n, array, v, ierr)
    MPIU_Comm, intent(in) :: comm
    PetscInt, intent(in) :: bs, n, global_n
    type(lent_array), intent(in) :: array
    Vec, intent(inout) :: v
    PetscErrorCode, intent(out) :: ierr
    ierr = c_check(array%first, array%last, array%contiguous, array%entries, n)
    if (ierr == 0) ierr = c_wrap(comm, bs, n, global_n, array%first, v%v)
  end subroutine

  subroutine wrap_ghosted(comm, bs, n, global_n, nghost, ghosts, array, v, ierr)
    MPIU_Comm, intent(in) :: comm
    PetscInt, intent(in) :: bs, n, global_n, nghost, ghosts(*)
    type(lent_array), intent(in) :: array
    Vec, intent(inout) :: v
    PetscErrorCode, intent(out) :: ierr
    ierr = c_check(array%first, array%last, array%contiguous, array%entries, n + bs*nghost)
    if (ierr == 0) ierr = c_wrap_ghosted(comm, bs, n, global_n, nghost, ghosts, array%first, v%v)
  end subroutine

  subroutine place(v, array, ierr)
    Vec, intent(in) :: v
    type(lent_array), intent(in) :: array
    PetscErrorCode, intent(out) :: ierr
    PetscInt :: n
    ierr = c_array_length(handle(v), n)
    if (ierr == 0) ierr = c_check(array%first, array%last, array%contiguous, array%entries, n)
    if (ierr == 0) ierr = c_place(v%v, array%first)
  end subroutine

! The name is behind a macro, because CMake scans for dependencies without end in a file that names itself.
#define THIS_FILE "petsccudamanaged.F90"
#define EACH_RANK

#define RANK 1
#define COLONS :
#define AT(k) k(1)
#define LENT lent_1
#define WRAP wrap_1
#define DENSE dense_1
#define PLACE place_1
#define GHOST ghost_1
#define GHOST_BLOCK ghost_block_1
#include THIS_FILE

#define RANK 2
#define COLONS :, :
#define AT(k) k(1), k(2)
#define LENT lent_2
#define WRAP wrap_2
#define DENSE dense_2
#define PLACE place_2
#define GHOST ghost_2
#define GHOST_BLOCK ghost_block_2
#include THIS_FILE

#define RANK 3
#define COLONS :, :, :
#define AT(k) k(1), k(2), k(3)
#define LENT lent_3
#define WRAP wrap_3
#define DENSE dense_3
#define PLACE place_3
#define GHOST ghost_3
#define GHOST_BLOCK ghost_block_3
#include THIS_FILE

#define RANK 4
#define COLONS :, :, :, :
#define AT(k) k(1), k(2), k(3), k(4)
#define LENT lent_4
#define WRAP wrap_4
#define DENSE dense_4
#define PLACE place_4
#define GHOST ghost_4
#define GHOST_BLOCK ghost_block_4
#include THIS_FILE

  subroutine point(a, v, address, ierr)
    PetscScalar, pointer, intent(inout) :: a(:)
    Vec, intent(in) :: v
    type(c_ptr), intent(in) :: address
    PetscErrorCode, intent(inout) :: ierr
    PetscScalar, target, save :: nothing(0)
    PetscInt :: n
    if (ierr == 0) call VecGetLocalSize(v, n, ierr)
    if (ierr /= 0) return
    a => nothing
    if (n > 0) call c_f_pointer(address, a, [n])
  end subroutine

  subroutine VecCUDAManagedGetArray(v, a, ierr)
    Vec, intent(in) :: v
    PetscScalar, pointer, intent(inout) :: a(:)
    PetscErrorCode, intent(out) :: ierr
    type(c_ptr) :: address
    ierr = c_get(handle(v), address)
    call point(a, v, address, ierr)
  end subroutine

  subroutine VecCUDAManagedGetArrayRead(v, a, ierr)
    Vec, intent(in) :: v
    PetscScalar, pointer, intent(inout) :: a(:)
    PetscErrorCode, intent(out) :: ierr
    type(c_ptr) :: address
    ierr = c_get_read(handle(v), address)
    call point(a, v, address, ierr)
  end subroutine

  subroutine VecCUDAManagedGetArrayWrite(v, a, ierr)
    Vec, intent(in) :: v
    PetscScalar, pointer, intent(inout) :: a(:)
    PetscErrorCode, intent(out) :: ierr
    type(c_ptr) :: address
    ierr = c_get_write(handle(v), address)
    call point(a, v, address, ierr)
  end subroutine

  subroutine VecCUDAManagedRestoreArray(v, a, ierr)
    Vec, intent(in) :: v
    PetscScalar, pointer, intent(inout) :: a(:)
    PetscErrorCode, intent(out) :: ierr
    type(c_ptr) :: address
    ierr = c_restore(handle(v), address)
    if (ierr == 0) nullify (a)
  end subroutine

  subroutine VecCUDAManagedRestoreArrayRead(v, a, ierr)
    Vec, intent(in) :: v
    PetscScalar, pointer, intent(inout) :: a(:)
    PetscErrorCode, intent(out) :: ierr
    type(c_ptr) :: address
    ierr = c_restore_read(handle(v), address)
    if (ierr == 0) nullify (a)
  end subroutine

  subroutine VecCUDAManagedRestoreArrayWrite(v, a, ierr)
    Vec, intent(in) :: v
    PetscScalar, pointer, intent(inout) :: a(:)
    PetscErrorCode, intent(out) :: ierr
    type(c_ptr) :: address
    ierr = c_restore_write(handle(v), address)
    if (ierr == 0) nullify (a)
  end subroutine

  subroutine VecCUDAManagedGetArrayAsync(v, a, stream, ierr)
    Vec, intent(in) :: v
    PetscScalar, pointer, intent(inout) :: a(:)
    integer(c_intptr_t), intent(in) :: stream
    PetscErrorCode, intent(out) :: ierr
    type(c_ptr) :: address
    ierr = c_get_async(handle(v), address, stream)
    call point(a, v, address, ierr)
  end subroutine

  subroutine VecCUDAManagedGetArrayReadAsync(v, a, stream, ierr)
    Vec, intent(in) :: v
    PetscScalar, pointer, intent(inout) :: a(:)
    integer(c_intptr_t), intent(in) :: stream
    PetscErrorCode, intent(out) :: ierr
    type(c_ptr) :: address
    ierr = c_get_read_async(handle(v), address, stream)
    call point(a, v, address, ierr)
  end subroutine

  subroutine VecCUDAManagedGetArrayWriteAsync(v, a, stream, ierr)
    Vec, intent(in) :: v
    PetscScalar, pointer, intent(inout) :: a(:)
    integer(c_intptr_t), intent(in) :: stream
    PetscErrorCode, intent(out) :: ierr
    type(c_ptr) :: address
    ierr = c_get_write_async(handle(v), address, stream)
    call point(a, v, address, ierr)
  end subroutine

  subroutine VecCUDAManagedRestoreArrayAsync(v, a, stream, ierr)
    Vec, intent(in) :: v
    PetscScalar, pointer, intent(inout) :: a(:)
    integer(c_intptr_t), intent(in) :: stream
    PetscErrorCode, intent(out) :: ierr
    type(c_ptr) :: address
    ierr = c_restore_async(handle(v), address, stream)
    if (ierr == 0) nullify (a)
  end subroutine

  subroutine VecCUDAManagedRestoreArrayReadAsync(v, a, stream, ierr)
    Vec, intent(in) :: v
    PetscScalar, pointer, intent(inout) :: a(:)
    integer(c_intptr_t), intent(in) :: stream
    PetscErrorCode, intent(out) :: ierr
    type(c_ptr) :: address
    ierr = c_restore_read_async(handle(v), address, stream)
    if (ierr == 0) nullify (a)
  end subroutine

  subroutine VecCUDAManagedRestoreArrayWriteAsync(v, a, stream, ierr)
    Vec, intent(in) :: v
    PetscScalar, pointer, intent(inout) :: a(:)
    integer(c_intptr_t), intent(in) :: stream
    PetscErrorCode, intent(out) :: ierr
    type(c_ptr) :: address
    ierr = c_restore_write_async(handle(v), address, stream)
    if (ierr == 0) nullify (a)
  end subroutine

  ! The indices count from 0.
  subroutine MatCreateSeqAIJCUDAManagedWithArrays(comm, m, n, i, j, a, matrix, ierr)
    MPIU_Comm, intent(in) :: comm
    PetscInt, intent(in) :: m, n, i(*), j(:)
    PetscScalar, LENDABLE :: a(:)
#if defined(LENDS_TARGETS)
    !dir$ ignore_tkr(d) a
#endif
    Mat, intent(inout) :: matrix
    PetscErrorCode, intent(out) :: ierr
    type(lent_array) :: array
    array = lent_1(a)
    ierr = c_check(array%first, array%last, array%contiguous, array%entries, size(j, kind=index_kind))
    if (ierr == 0) ierr = c_wrap_csr(comm, m, n, i, j, array%first, matrix%v)
  end subroutine

  subroutine wrap_dense(comm, m, global_m, n, lda, array, matrix, ierr)
    MPIU_Comm, intent(in) :: comm
    PetscInt, intent(in) :: m, global_m, n, lda
    type(lent_array), intent(in) :: array
    Mat, intent(inout) :: matrix
    PetscErrorCode, intent(out) :: ierr
    ierr = c_check(array%first, array%last, array%contiguous, array%entries, merge(max(lda, m)*(n - 1) + m, m, m > 0))
    if (ierr == 0) ierr = c_wrap_dense(comm, m, global_m, n, lda, array%first, matrix%v)
  end subroutine

  subroutine MatDenseCUDAManagedCreateColumnVec(matrix, column, v, ierr)
    Mat, intent(in) :: matrix
    PetscInt, intent(in) :: column
    Vec, intent(inout) :: v
    PetscErrorCode, intent(out) :: ierr
    ierr = c_column(mat_handle(matrix), column, v%v)
  end subroutine

  subroutine MatCUDAManagedSetPreallocationCOOBlocked(matrix, bs, order, n, i, j, ierr)
    Mat, intent(in) :: matrix
    PetscInt, intent(in) :: bs, i(*), j(*)
    integer(c_int), intent(in) :: order
    PetscCount, intent(in) :: n
#if defined(LENDS_TARGETS)
    !dir$ ignore_tkr(d) i, j
#endif
    PetscErrorCode, intent(out) :: ierr
    ierr = c_coo_blocks(mat_handle(matrix), bs, order, int(n, c_intptr_t), i, j)
  end subroutine

  subroutine MatCUDAManagedMarkModified(matrix, ierr)
    Mat, intent(in) :: matrix
    PetscErrorCode, intent(out) :: ierr
    ierr = c_mark_mat_modified(mat_handle(matrix))
  end subroutine

  ! The entries of local row r, counted from 1, are a(i(r) + 1:i(r + 1)).
  subroutine get_csr(get, matrix, part, i, j, a, ierr)
    procedure(on_csr) :: get
    Mat, intent(in) :: matrix
    integer(c_int), intent(in) :: part
    PetscInt, pointer, intent(inout) :: i(:), j(:)
    PetscScalar, pointer, intent(inout) :: a(:)
    PetscErrorCode, intent(out) :: ierr
    PetscInt, target, save :: no_indices(0)
    PetscScalar, target, save :: no_values(0)
    PetscInt :: rows, columns, nz
    type(c_ptr) :: row_start, column, values
    ierr = get(mat_handle(matrix), part, nz, row_start, column, values)
    if (ierr == 0) call MatGetLocalSize(matrix, rows, columns, ierr)
    if (ierr /= 0) return
    i => no_indices
    j => no_indices
    a => no_values
    if (c_associated(row_start)) call c_f_pointer(row_start, i, [rows + 1])
    if (nz > 0) call c_f_pointer(column, j, [nz])
    if (nz > 0) call c_f_pointer(values, a, [nz])
  end subroutine

  subroutine MatCUDAManagedGetCSR(matrix, part, i, j, a, ierr)
    Mat, intent(in) :: matrix
    integer(c_int), intent(in) :: part
    PetscInt, pointer, intent(inout) :: i(:), j(:)
    PetscScalar, pointer, intent(inout) :: a(:)
    PetscErrorCode, intent(out) :: ierr
    call get_csr(c_get_csr, matrix, part, i, j, a, ierr)
  end subroutine

  subroutine MatCUDAManagedRestoreCSR(matrix, part, ierr)
    Mat, intent(in) :: matrix
    integer(c_int), intent(in) :: part
    PetscErrorCode, intent(out) :: ierr
    ierr = c_restore_csr(mat_handle(matrix), part)
  end subroutine

  subroutine MatCUDAManagedGetCSRRead(matrix, part, i, j, a, ierr)
    Mat, intent(in) :: matrix
    integer(c_int), intent(in) :: part
    PetscInt, pointer, intent(inout) :: i(:), j(:)
    PetscScalar, pointer, intent(inout) :: a(:)
    PetscErrorCode, intent(out) :: ierr
    call get_csr(c_get_csr_read, matrix, part, i, j, a, ierr)
  end subroutine

  subroutine MatCUDAManagedRestoreCSRRead(matrix, part, ierr)
    Mat, intent(in) :: matrix
    integer(c_int), intent(in) :: part
    PetscErrorCode, intent(out) :: ierr
    ierr = c_restore_csr_read(mat_handle(matrix), part)
  end subroutine

end module

#else
! The procedures for arrays of one rank. The module includes this part of its own file once for each.

  type(lent_array) function LENT(a) result(array)
    PetscScalar, LENDABLE :: a(COLONS)
    integer(c_size_t) :: l(RANK), u(RANK)
#if !defined(LENDS_TARGETS)
    if (.not. associated(a)) return
#endif
    if (size(a, kind=c_size_t) == 0) return
    l = lbound(a, kind=c_size_t)
    u = ubound(a, kind=c_size_t)
    array%first = c_loc(a(AT(l)))
    array%last = c_loc(a(AT(u)))
    array%contiguous = is_contiguous(a)
    array%entries = size(a, kind=c_size_t)
  end function

  subroutine WRAP(comm, bs, n, global_n, a, v, ierr)
    MPIU_Comm, intent(in) :: comm
    PetscInt, intent(in) :: bs, n, global_n
    PetscScalar, LENDABLE :: a(COLONS)
#if defined(LENDS_TARGETS)
    !dir$ ignore_tkr(d) a
#endif
    Vec, intent(inout) :: v
    PetscErrorCode, intent(out) :: ierr
    call wrap(comm, bs, n, global_n, LENT(a), v, ierr)
  end subroutine

  subroutine GHOST(comm, n, global_n, nghost, ghosts, a, v, ierr)
    MPIU_Comm, intent(in) :: comm
    PetscInt, intent(in) :: n, global_n, nghost, ghosts(*)
    PetscScalar, LENDABLE :: a(COLONS)
#if defined(LENDS_TARGETS)
    !dir$ ignore_tkr(d) a
#endif
    Vec, intent(inout) :: v
    PetscErrorCode, intent(out) :: ierr
    call wrap_ghosted(comm, 1_index_kind, n, global_n, nghost, ghosts, LENT(a), v, ierr)
  end subroutine

  subroutine GHOST_BLOCK(comm, bs, n, global_n, nghost, ghosts, a, v, ierr)
    MPIU_Comm, intent(in) :: comm
    PetscInt, intent(in) :: bs, n, global_n, nghost, ghosts(*)
    PetscScalar, LENDABLE :: a(COLONS)
#if defined(LENDS_TARGETS)
    !dir$ ignore_tkr(d) a
#endif
    Vec, intent(inout) :: v
    PetscErrorCode, intent(out) :: ierr
    call wrap_ghosted(comm, bs, n, global_n, nghost, ghosts, LENT(a), v, ierr)
  end subroutine

  subroutine DENSE(comm, m, global_m, n, lda, a, matrix, ierr)
    MPIU_Comm, intent(in) :: comm
    PetscInt, intent(in) :: m, global_m, n, lda
    PetscScalar, LENDABLE :: a(COLONS)
#if defined(LENDS_TARGETS)
    !dir$ ignore_tkr(d) a
#endif
    Mat, intent(inout) :: matrix
    PetscErrorCode, intent(out) :: ierr
    call wrap_dense(comm, m, global_m, n, lda, LENT(a), matrix, ierr)
  end subroutine

  subroutine PLACE(v, a, ierr)
    Vec, intent(in) :: v
    PetscScalar, LENDABLE :: a(COLONS)
#if defined(LENDS_TARGETS)
    !dir$ ignore_tkr(d) a
#endif
    PetscErrorCode, intent(out) :: ierr
    call place(v, LENT(a), ierr)
  end subroutine

#undef RANK
#undef COLONS
#undef AT
#undef LENT
#undef WRAP
#undef DENSE
#undef PLACE
#undef GHOST
#undef GHOST_BLOCK
#endif
