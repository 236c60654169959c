! Assignments that allocate, with their bounds; allocation from a source; sections that are copied.
! RUN: %compare %s -ffp-contract=off
! REQUIRES: llvm-22
module lists
  implicit none
contains
  subroutine smooth(n, x)
    integer, intent(in) :: n
    real(8), intent(inout) :: x(n)
    integer :: k
    do k = 2, n
      x(k) = sqrt(x(k) + x(k - 1))
    end do
  end subroutine

  function score(column, rounds) result(total)
    real(8), intent(in) :: column(:)
    integer, intent(in) :: rounds
    real(8), allocatable :: list(:), longer(:), plane(:, :), other(:, :)
    real(8) :: total
    integer :: round, n
    n = size(column)
    allocate (list(-2:n - 3), source=column)
    allocate (plane(0:3, 2:n + 1))
    total = 0
    do round = 1, rounds
      longer = list
      total = total + lbound(longer, 1)
      longer = list(ubound(list, 1):lbound(list, 1):-2)
      total = total + lbound(longer, 1) + size(longer) + longer(2)
      longer = list(5:4)
      total = total + lbound(longer, 1) + 2 * ubound(longer, 1)
      plane = total / 1000
      plane(1, :) = column
      call smooth(n, plane(1, :))
      other = plane
      total = total + other(1, n) + lbound(other, 2)
      other = plane(1:3:2, 3:)
      total = total + other(1, n - 2) + other(2, 1) + size(other, 2)
      deallocate (longer)
      allocate (longer(round:round + n - 1))
      longer = list + 1
      call move_alloc(longer, list)
      total = total + lbound(list, 1) + merge(1, 0, allocated(longer))
    end do
  end function
end module

program main
  use lists
  implicit none
  real(8), allocatable :: field(:, :), scores(:)
  integer :: i, j, n
  n = 400 + command_argument_count()
  allocate (field(n / 20, n), scores(n))
  field = reshape([(mod(i * 37, 101), i = 1, size(field))], shape(field))
  do j = 1, n ! expect itself: doall, heap
    scores(j) = score(field(:, j), n / 50)
  end do
  write (*, '(4es25.16)') scores
end program
