! Sections that go to a procedure, automatic arrays, temporaries, output and error stop.
! RUN: %compare %s -ffp-contract=off
! REQUIRES: llvm-22
module columns
  implicit none
contains
  function smoothed(x) result(y)
    real(8), intent(in) :: x(:)
    real(8) :: y(size(x))
    y = x
    y(2:) = (x(2:) + x(:size(x) - 1)) / 2
  end function

  subroutine relax(column, steps)
    real(8), intent(inout) :: column(:)
    integer, intent(in) :: steps
    real(8) :: work(size(column))
    integer :: step
    do step = 1, steps
      if (column(1) < 0) error stop 3
      work = sqrt(column + step)
      column = smoothed(work * 2)
    end do
  end subroutine
end module

program main
  use columns
  implicit none
  real(8), allocatable :: field(:, :)
  integer :: i, j, n, round
  n = 600 + command_argument_count()
  allocate (field(n / 20, n))
  field = reshape([(mod(i * 37, 101), i = 1, size(field))], shape(field))
  do round = 1, 2
    if (round == 2) field(1, 411) = -1
    do j = 1, n ! expect: doall, prints, exits
      call relax(field(:, j), n / 100)
      if (mod(j, 7) == 0) write (*, '(i5, es25.16)') j, field(9, j)
    end do
  end do
end program
