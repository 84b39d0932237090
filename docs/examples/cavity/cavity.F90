! A lid-driven cavity by the SIMPLE method. The fields are the program's own arrays, which it lends to
! PETSc. Under `nvfortran -stdpar=gpu` they are managed memory, and with our types nothing leaves the GPU:
!
!   cavity_fortran -n 64 -vec_type cudamanaged -mat_type aijcudamanaged
!
! Options: -n <32> -two_d -reynolds <100> -iterations <2000> -tolerance <1e-7> -output <cavity.vtk>, and solver
! options with the prefixes -momentum_ and -pressure_.
#include <petsc/finclude/petscksp.h>
program cavity
  use petscksp
  use petsccudamanaged
  use flow
  implicit none

  PetscInt, parameter :: one = 1, three = 3
  PetscReal, allocatable, target :: velocity(:, :), free_velocity(:, :), right_side(:, :)
  PetscReal, allocatable, target :: pressure(:), flux_pressure(:), diagonal(:), correction(:), coefficients(:), planes(:)
  type(slab) :: s
  Vec :: x, b, halo
  VecScatter :: to_halo
  Mat :: momentum, continuity, velocities, right_sides
  KSP :: momentum_solver, pressure_solver
  PetscInt :: iterations = 2000, done
  PetscReal :: tolerance = 1e-7, imbalance
  character(len=PETSC_MAX_PATH_LEN) :: path = 'cavity.vtk'
  PetscMPIInt :: rank, ranks
  PetscErrorCode :: ierr

  PetscCallA(PetscInitialize(ierr))
  PetscCallA(PetscCUDAManagedInitializePackage(ierr))
  PetscCallMPIA(MPI_Comm_rank(PETSC_COMM_WORLD, rank, ierr))
  PetscCallMPIA(MPI_Comm_size(PETSC_COMM_WORLD, ranks, ierr))
  call read_options()
  call set_up()
  do done = 1, iterations
    call iterate()
    if (.not. imbalance < huge(imbalance)) error stop 'The iteration diverged; use a finer grid'
    if (rank == 0 .and. (imbalance < tolerance .or. done == iterations .or. mod(done, 50*one) == 1)) then
      print '(i5, a, es10.3)', done, '  mass imbalance', imbalance
    end if
    if (imbalance < tolerance) exit
  end do
  call write_vtk()

  PetscCallA(KSPDestroy(momentum_solver, ierr))
  PetscCallA(KSPDestroy(pressure_solver, ierr))
  PetscCallA(MatDestroy(momentum, ierr))
  PetscCallA(MatDestroy(continuity, ierr))
  PetscCallA(MatDestroy(velocities, ierr))
  PetscCallA(MatDestroy(right_sides, ierr))
  PetscCallA(VecScatterDestroy(to_halo, ierr))
  PetscCallA(VecDestroy(halo, ierr))
  PetscCallA(VecDestroy(x, ierr))
  PetscCallA(VecDestroy(b, ierr))
  PetscCallA(PetscFinalize(ierr))
  deallocate (velocity, free_velocity, right_side, pressure, flux_pressure, diagonal, correction, coefficients, planes)

contains

  subroutine iterate()
    integer :: k
    call discretise_momentum(s, velocity, free_velocity, diagonal, pressure, flux_pressure, coefficients, right_side)
    PetscCallA(MatSetValuesCOO(momentum, coefficients, INSERT_VALUES, ierr))
    PetscCallA(VecCUDAManagedPlaceArray(x, diagonal(1:s%cells), ierr))
    PetscCallA(MatGetDiagonal(momentum, x, ierr))
    PetscCallA(VecScale(x, 1/velocity_relaxation, ierr))
    PetscCallA(MatDiagonalSet(momentum, x, INSERT_VALUES, ierr))
    PetscCallA(VecResetArray(x, ierr))
    ! The three components share a matrix, which a fused solver then reads once for them all.
    PetscCallA(MatCUDAManagedMarkModified(right_sides, ierr))
    PetscCallA(MatCUDAManagedMarkModified(velocities, ierr))
    PetscCallA(KSPMatSolve(momentum_solver, right_sides, velocities, ierr))

    call shift_by_gradient(s, velocity, 1, pressure, diagonal, free_velocity)
    call update_halo(free_velocity(:, 2))
    call update_halo(diagonal)
    call discretise_continuity(s, free_velocity, diagonal, pressure, coefficients, right_side(:, 1))
    PetscCallA(MatSetValuesCOO(continuity, coefficients, INSERT_VALUES, ierr))
    call solve_for_correction()
    imbalance = imbalance/(s%n*s%plane)

    call correct_pressure(s%cells, correction, pressure(1:s%cells), flux_pressure(1:s%cells))
    call update_halo(pressure)
    call update_halo(flux_pressure)
    call shift_by_gradient(s, free_velocity, -1, flux_pressure, diagonal, velocity)
    do k = 1, 3
      call update_halo(velocity(:, k))
    end do
  end subroutine

  subroutine solve_for_correction()
    PetscCallA(VecCUDAManagedPlaceArray(b, right_side(:, 1), ierr))
    PetscCallA(VecCUDAManagedPlaceArray(x, correction, ierr))
    PetscCallA(VecNorm(b, NORM_1, imbalance, ierr))
    PetscCallA(KSPSolve(pressure_solver, b, x, ierr))
    PetscCallA(VecResetArray(x, ierr))
    PetscCallA(VecResetArray(b, ierr))
  end subroutine

  subroutine update_halo(field)
    PetscReal, target :: field(1 - s%plane:)
    PetscInt :: k
    if (ranks == 1) return
    PetscCallA(VecCUDAManagedPlaceArray(x, field(1:s%cells), ierr))
    PetscCallA(VecCUDAManagedPlaceArray(halo, planes, ierr))
    PetscCallA(VecScatterBegin(to_halo, x, halo, INSERT_VALUES, SCATTER_FORWARD, ierr))
    PetscCallA(VecScatterEnd(to_halo, x, halo, INSERT_VALUES, SCATTER_FORWARD, ierr))
    PetscCallA(VecResetArray(halo, ierr))
    PetscCallA(VecResetArray(x, ierr))
    do concurrent(k=1:s%plane)
      field(k - s%plane) = planes(k)
      field(k + s%cells) = planes(k + s%plane)
    end do
  end subroutine

  subroutine set_default(name, value)
    character(*), intent(in) :: name, value
    PetscBool :: given
    PetscCallA(PetscOptionsHasName(PETSC_NULL_OPTIONS, PETSC_NULL_CHARACTER, name, given, ierr))
    if (given) return
    PetscCallA(PetscOptionsSetValue(PETSC_NULL_OPTIONS, name, value, ierr))
  end subroutine

  subroutine read_options()
    PetscReal :: reynolds
    PetscBool :: flat, given
    character(len=PETSC_MAX_PATH_LEN) :: chosen
    s%n = 32
    reynolds = 100
    flat = PETSC_FALSE
    PetscCallA(PetscOptionsGetInt(PETSC_NULL_OPTIONS, PETSC_NULL_CHARACTER, '-n', s%n, given, ierr))
    PetscCallA(PetscOptionsGetBool(PETSC_NULL_OPTIONS, PETSC_NULL_CHARACTER, '-two_d', flat, given, ierr))
    PetscCallA(PetscOptionsGetReal(PETSC_NULL_OPTIONS, PETSC_NULL_CHARACTER, '-reynolds', reynolds, given, ierr))
    PetscCallA(PetscOptionsGetInt(PETSC_NULL_OPTIONS, PETSC_NULL_CHARACTER, '-iterations', iterations, given, ierr))
    PetscCallA(PetscOptionsGetReal(PETSC_NULL_OPTIONS, PETSC_NULL_CHARACTER, '-tolerance', tolerance, given, ierr))
    PetscCallA(PetscOptionsGetString(PETSC_NULL_OPTIONS, PETSC_NULL_CHARACTER, '-output', chosen, given, ierr))
    if (given) path = chosen
    s%nz = merge(one, s%n, logical(flat))
    if (s%n < max(ranks, 2) .or. real(points)*s%n*s%n*s%nz > real(huge(s%n)) .or. .not. reynolds > 0) then
      error stop '-n must be at least 2 and the number of ranks, and small enough for PetscInt; -reynolds must be positive'
    end if
    s%plane = s%n*s%nz
    s%first_y = s%n*rank/ranks
    s%cells = s%plane*(s%n*(rank + 1)/ranks - s%first_y)
    s%diffusion = s%n/reynolds

    call set_default('-momentum_ksp_type', 'bcgs')
    call set_default('-momentum_ksp_max_it', '5')
    call set_default('-momentum_ksp_rtol', '1e-10')
    call set_default('-momentum_ksp_initial_guess_nonzero', 'true')
    call set_default('-momentum_pc_type', 'jacobi')
    call set_default('-pressure_ksp_type', 'cg')
    call set_default('-pressure_ksp_rtol', '0.01')
    call set_default('-pressure_pc_type', 'fusedamg')
  end subroutine

  subroutine create_system(prefix, matrix, solver)
    character(*), intent(in) :: prefix
    Mat, intent(inout) :: matrix
    KSP, intent(inout) :: solver
    PetscInt, allocatable :: rows(:), columns(:)
    PetscInt :: cell, first
    PetscCount :: entries
    integer :: point
    entries = size(coefficients)
    first = s%first_y*s%plane - 1
    allocate (rows(entries), columns(entries))
    do concurrent(cell=1:s%cells, point=1:points) ! PETSc drops an entry with a negative index.
      rows(points*(cell - 1) + point) = first + cell
      columns(points*(cell - 1) + point) = merge(first + neighbour(s, cell, point), -one, is_open(s, cell, point))
    end do
    columns(centre::points) = rows(centre::points)
    PetscCallA(MatCreate(PETSC_COMM_WORLD, matrix, ierr))
    PetscCallA(MatSetSizes(matrix, s%cells, s%cells, PETSC_DETERMINE, PETSC_DETERMINE, ierr))
    PetscCallA(MatSetFromOptions(matrix, ierr))
    PetscCallA(MatSetPreallocationCOO(matrix, entries, rows, columns, ierr))
    PetscCallA(KSPCreate(PETSC_COMM_WORLD, solver, ierr))
    PetscCallA(KSPSetOptionsPrefix(solver, prefix, ierr))
    PetscCallA(KSPSetOperators(solver, matrix, matrix, ierr))
    PetscCallA(KSPSetFromOptions(solver, ierr))
  end subroutine

  ! A matrix on the own cells of a field's three components. The first of them comes after `ghosts` others.
  subroutine wrap_components(field, ghosts, matrix)
    PetscReal, target, contiguous :: field(:, :)
    PetscInt, intent(in) :: ghosts
    Mat, intent(inout) :: matrix
    PetscReal, pointer :: a(:)
    PetscInt :: lda
    lda = size(field, 1)
    a(1 - ghosts:size(field) - ghosts) => field
    PetscCallA(MatCreateDenseCUDAManagedWithArray(PETSC_COMM_WORLD, s%cells, PETSC_DETERMINE, three, lda, a(1:), matrix, ierr))
  end subroutine

  subroutine set_up()
    MatNullSpace :: constants
    IS :: from
    PetscInt :: low, high, k, below, above
    low = 1 - s%plane
    high = s%cells + s%plane
    allocate (velocity(low:high, 3), free_velocity(low:high, 3), right_side(s%cells, 3), pressure(low:high), &
              flux_pressure(low:high), diagonal(low:high), correction(s%cells), coefficients(points*s%cells), &
              planes(2*s%plane), source=0.0_PETSC_REAL_KIND)
    diagonal = 1
    call wrap_components(velocity, s%plane, velocities)
    call wrap_components(right_side, 0*one, right_sides)

    PetscCallA(VecCreateFromOptions(PETSC_COMM_WORLD, PETSC_NULL_CHARACTER, one, s%cells, PETSC_DETERMINE, x, ierr))
    PetscCallA(VecDuplicate(x, b, ierr))
    PetscCallA(VecCreateFromOptions(PETSC_COMM_SELF, PETSC_NULL_CHARACTER, one, 2*s%plane, 2*s%plane, halo, ierr))
    below = max(s%first_y - 1, 0*one)*s%plane
    above = min(s%first_y*s%plane + s%cells, (s%n - 1)*s%plane)
    associate (sources => [(below + k, k=0, s%plane - 1), (above + k, k=0, s%plane - 1)])
      PetscCallA(ISCreateGeneral(PETSC_COMM_SELF, 2*s%plane, sources, PETSC_COPY_VALUES, from, ierr))
    end associate
    PetscCallA(VecScatterCreate(x, from, halo, PETSC_NULL_IS, to_halo, ierr))
    PetscCallA(ISDestroy(from, ierr))

    call create_system('momentum_', momentum, momentum_solver)
    call create_system('pressure_', continuity, pressure_solver)
    PetscCallA(MatSetOption(continuity, MAT_SYMMETRIC, PETSC_TRUE, ierr))
    PetscCallA(MatSetOption(continuity, MAT_SYMMETRY_ETERNAL, PETSC_TRUE, ierr))
    PetscCallA(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0*one, PETSC_NULL_VEC_ARRAY, constants, ierr))
    PetscCallA(MatSetNullSpace(continuity, constants, ierr))
    PetscCallA(MatNullSpaceDestroy(constants, ierr))
  end subroutine

  subroutine write_field(file, name, field)
    integer, intent(in) :: file
    character(*), intent(in) :: name
    PetscReal, target :: field(:)
    PetscReal, pointer :: values(:)
    PetscInt :: i, j, k
    VecScatter :: gather
    Vec :: all
    PetscCallA(VecScatterCreateToZero(x, gather, all, ierr))
    PetscCallA(VecCUDAManagedPlaceArray(x, field, ierr))
    PetscCallA(VecScatterBegin(gather, x, all, INSERT_VALUES, SCATTER_FORWARD, ierr))
    PetscCallA(VecScatterEnd(gather, x, all, INSERT_VALUES, SCATTER_FORWARD, ierr))
    PetscCallA(VecResetArray(x, ierr))
    if (rank == 0) then
      PetscCallA(VecGetArrayRead(all, values, ierr))
      write (file, '(3a, /, a)') 'SCALARS ', name, ' double', 'LOOKUP_TABLE default'
      write (file, '(es15.6e3)') (((values(i + s%n*k + s%plane*j), i=1, s%n), j=0, s%n - 1), k=0, s%nz - 1)
      PetscCallA(VecRestoreArrayRead(all, values, ierr))
    end if
    PetscCallA(VecDestroy(all, ierr))
    PetscCallA(VecScatterDestroy(gather, ierr))
  end subroutine

  subroutine write_vtk()
    integer :: file, k
    file = 0
    if (rank == 0) then
      open (newunit=file, file=trim(path), action='write', status='replace')
      write (file, '(a)') '# vtk DataFile Version 3.0', 'Lid-driven cavity', 'ASCII', 'DATASET STRUCTURED_POINTS'
      write (file, '(a, 3(1x, i0))') 'DIMENSIONS', s%n + 1, s%n + 1, s%nz + 1
      write (file, '(a, /, a, 3es14.6)') 'ORIGIN 0 0 0', 'SPACING', (1.0/s%n, k=1, 3)
      write (file, '(a, i0)') 'CELL_DATA ', s%n*s%plane
    end if
    do k = 1, 3
      call write_field(file, 'uvw'(k:k), velocity(1:s%cells, k))
    end do
    call write_field(file, 'p', pressure(1:s%cells))
    if (rank == 0) close (file)
  end subroutine

end program
