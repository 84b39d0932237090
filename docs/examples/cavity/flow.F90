! The discretisation of the lid-driven cavity, as in flow.cuh. Cells are numbered along x, then z, then y, from 1.
! A field has room for the planes below and above the rank's slab, and its own cells are field(1:cells).
#include <petsc/finclude/petscsys.h>
module flow
  use petscsys
  implicit none

  ! The stencil is in the order of the columns: -y, -z, -x, centre, +x, +z, +y.
  integer, parameter :: points = 7, centre = 4
  PetscReal, parameter :: velocity_relaxation = 0.8_PETSC_REAL_KIND, pressure_relaxation = 0.2_PETSC_REAL_KIND

  type :: slab
    PetscInt :: n, nz, first_y, plane, cells
    PetscReal :: diffusion
  end type

contains

  pure integer function side(point)
    integer, intent(in) :: point
    side = sign(1, point - centre)
  end function

  ! 1, 2 and 3 for x, y and z.
  pure integer function axis(point)
    integer, intent(in) :: point
    axis = merge(1, 5 - abs(point - centre), abs(point - centre) == 1)
  end function

  pure function neighbour(s, cell, point)
    type(slab), intent(in) :: s
    PetscInt, intent(in) :: cell
    integer, intent(in) :: point
    PetscInt :: neighbour
    neighbour = cell + side(point)
    if (axis(point) > 1) neighbour = cell + side(point)*merge(s%plane, s%n, axis(point) == 2)
  end function

  pure logical function has_face(s, point)
    type(slab), intent(in) :: s
    integer, intent(in) :: point
    has_face = point /= centre .and. (s%nz > 1 .or. axis(point) /= 3)
  end function

  pure logical function is_open(s, cell, point)
    type(slab), intent(in) :: s
    PetscInt, intent(in) :: cell
    integer, intent(in) :: point
    PetscInt :: along
    along = mod(cell - 1, s%n)
    if (axis(point) == 2) along = s%first_y + (cell - 1)/s%plane
    if (axis(point) == 3) along = mod((cell - 1)/s%n, s%nz)
    along = along + side(point)
    is_open = point /= centre .and. along >= 0 .and. along < merge(s%nz, s%n, axis(point) == 3)
  end function

  pure function outflow(s, cell, point, free_velocity, diagonal, p)
    type(slab), intent(in) :: s
    PetscInt, intent(in) :: cell
    integer, intent(in) :: point
    PetscReal, intent(in) :: free_velocity(1 - s%plane:s%cells + s%plane, 3), diagonal(1 - s%plane:*), p(1 - s%plane:*)
    PetscReal :: outflow
    PetscInt :: other
    other = neighbour(s, cell, point)
    outflow = side(point)*(free_velocity(cell, axis(point)) + free_velocity(other, axis(point)))/2 &
              - (1/diagonal(cell) + 1/diagonal(other))/2*(p(other) - p(cell))
  end function

  ! Across the cell, along axis k.
  pure function pressure_rise(s, cell, k, p)
    type(slab), intent(in) :: s
    PetscInt, intent(in) :: cell
    integer, intent(in) :: k
    PetscReal, intent(in) :: p(1 - s%plane:*)
    PetscReal :: pressure_rise
    integer :: point
    pressure_rise = 0
    do point = 1, points
      if (axis(point) /= k .or. .not. is_open(s, cell, point)) cycle
      pressure_rise = pressure_rise + side(point)*(p(neighbour(s, cell, point)) - p(cell))/2
    end do
  end function

  subroutine discretise_momentum(s, velocity, free_velocity, diagonal, pressure, flux_pressure, row, right_side)
    type(slab), intent(in) :: s
    PetscReal, intent(in), dimension(1 - s%plane:s%cells + s%plane, 3) :: velocity, free_velocity
    PetscReal, intent(in), dimension(1 - s%plane:s%cells + s%plane) :: diagonal, pressure, flux_pressure
    PetscReal, intent(inout) :: row(points, s%cells), right_side(s%cells, 3)
    PetscInt :: cell
    do concurrent(cell=1:s%cells)
      block
        PetscReal :: out, sink(3)
        integer :: point, k
        row(centre, cell) = 0
        do k = 1, 3
          sink(k) = pressure_rise(s, cell, k, pressure)
        end do
        do point = 1, points
          if (is_open(s, cell, point)) then
            out = outflow(s, cell, point, free_velocity, diagonal, flux_pressure)
            row(point, cell) = -s%diffusion + (out - abs(out))/2
            row(centre, cell) = row(centre, cell) - row(point, cell)
            sink = sink + abs(out)*(velocity(neighbour(s, cell, point), :) - velocity(cell, :))/2
          else if (has_face(s, point)) then
            row(centre, cell) = row(centre, cell) + 2*s%diffusion
            if (point == points) sink(1) = sink(1) - 2*s%diffusion ! The lid moves at speed 1.
          end if
        end do
        right_side(cell, :) = (1/velocity_relaxation - 1)*row(centre, cell)*velocity(cell, :) - sink
      end block
    end do
  end subroutine

  ! to = from + sense * the pressure gradient's share of the velocity.
  subroutine shift_by_gradient(s, from, sense, p, diagonal, to)
    type(slab), intent(in) :: s
    PetscReal, intent(in) :: from(1 - s%plane:s%cells + s%plane, 3)
    integer, intent(in) :: sense
    PetscReal, intent(in), dimension(1 - s%plane:s%cells + s%plane) :: p, diagonal
    PetscReal, intent(inout) :: to(1 - s%plane:s%cells + s%plane, 3)
    PetscInt :: cell
    integer :: k
    do concurrent(k=1:3, cell=1:s%cells)
      to(cell, k) = from(cell, k) + sense*pressure_rise(s, cell, k, p)/diagonal(cell)
    end do
  end subroutine

  subroutine discretise_continuity(s, free_velocity, diagonal, pressure, row, inflow)
    type(slab), intent(in) :: s
    PetscReal, intent(in) :: free_velocity(1 - s%plane:s%cells + s%plane, 3)
    PetscReal, intent(in), dimension(1 - s%plane:s%cells + s%plane) :: diagonal, pressure
    PetscReal, intent(inout) :: row(points, s%cells), inflow(s%cells)
    PetscInt :: cell
    do concurrent(cell=1:s%cells)
      block
        integer :: point
        row(centre, cell) = 0
        inflow(cell) = 0
        do point = 1, points
          if (.not. is_open(s, cell, point)) cycle
          row(point, cell) = -(1/diagonal(cell) + 1/diagonal(neighbour(s, cell, point)))/2
          row(centre, cell) = row(centre, cell) - row(point, cell)
          inflow(cell) = inflow(cell) - outflow(s, cell, point, free_velocity, diagonal, pressure)
        end do
      end block
    end do
  end subroutine

  subroutine correct_pressure(cells, correction, pressure, flux_pressure)
    PetscInt, intent(in) :: cells
    PetscReal, intent(in) :: correction(cells)
    PetscReal, intent(inout) :: pressure(cells), flux_pressure(cells)
    PetscInt :: cell
    do concurrent(cell=1:cells)
      flux_pressure(cell) = pressure(cell) + correction(cell)
      pressure(cell) = pressure(cell) + pressure_relaxation*correction(cell)
    end do
  end subroutine

end module
