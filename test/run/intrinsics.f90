! Intrinsic functions that flang leaves to its runtime library.
! RUN: %compare %s -ffp-contract=off
! REQUIRES: llvm-22
module kernels
  implicit none
contains
  subroutine wrap(n, x, y)
    integer, intent(in) :: n
    real(8), intent(in) :: x(n)
    real(8), intent(out) :: y(n)
    integer :: i
    do i = 1, n ! expect: doall
      y(i) = modulo(x(i), 2.5d0) + mod(real(x(i)), -0.75)
    end do
  end subroutine

  subroutine wrap_by(n, x, period, y)
    integer, intent(in) :: n
    real(8), intent(in) :: x(n), period(n)
    real(8), intent(out) :: y(n)
    integer :: i
    do i = 1, n ! expect: doall
      if (period(i) > 100) stop 3
      y(i) = modulo(x(i), period(i))
    end do
  end subroutine

  subroutine lengths(n, points, y)
    integer, intent(in) :: n
    real(8), intent(in) :: points(n, 3)
    real(8), intent(out) :: y(n)
    integer :: i
    do i = 1, n ! expect itself: doall
      y(i) = norm2(points(i, :)) + norm2(real(points(i, :) - points(1, :)))
    end do
  end subroutine

  subroutine search(n, lines, found)
    integer, intent(in) :: n
    character(9), intent(in) :: lines(n)
    integer, intent(out) :: found(n)
    integer :: i
    do i = 1, n ! expect itself: doall
      found(i) = index(lines(i), 'ab') + 10 * index(lines(i), lines(1)(1:mod(i, 3)), back=.true.) &
        + 100 * scan(lines(i), 'bc', back=mod(i, 2) == 0) + 1000 * verify(lines(i), ' a', back=mod(i, 4) < 2) &
        + 10000 * index(trim(adjustl(lines(i))) // '$', '$') + 100000 * index(adjustl(lines(i)), ' ')
    end do
  end subroutine
end module

program intrinsics
  use kernels
  implicit none
  integer, parameter :: n = 900
  character(4), parameter :: letters = ' abc'
  real(8) :: x(n, 3), y(n), period(n)
  character(9) :: lines(n)
  integer :: found(n), i, k, at
  do i = 1, n
    x(i, :) = [(i - 450) / 8d0, 1d0 / i, i * 1d-3]
    period(i) = mod(i, 7) - 3.5d0
    do k = 1, 9
      at = 1 + mod((i - 7) * (i - 7) * k / 5, 4)
      lines(i)(k:k) = letters(at:at)
    end do
  end do
  call wrap(n + command_argument_count(), x, y)
  print '(4z17)', y
  call wrap_by(n + command_argument_count(), x, period, y)
  print '(4z17)', y
  call lengths(n + command_argument_count(), x, y)
  print '(4z17)', y
  call search(n + command_argument_count(), lines, found)
  print '(10i8)', found
  ! Later iterations would divide by zero.
  period(300) = 101
  period(301:) = 0
  call wrap_by(n + command_argument_count(), x, period, y)
end program
