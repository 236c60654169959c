! REQUIRES: llvm-22
! RUN: %compare %s
! RUN: mkdir -p %t && cd %t && flang -O2 -fpass-plugin=%plugin -Rpass=loopdep -c %s -o %t.o 2>&1 | FileCheck %s
module kernels
  implicit none
  real(8), allocatable :: old(:,:), new(:,:)
contains
  subroutine add_scaled(factor, x, y)
    real(8), intent(in) :: factor, x(:)
    real(8), intent(inout) :: y(:)
    integer :: i
    ! CHECK: [[@LINE+1]]:5: remark: parallelized: doall; {{.*}} no overlap among 'y', 'x'
    do i = 1, size(x) ! expect: doall
      y(i) = y(i) + factor * x(i)
    end do
  end subroutine

  subroutine multiply(a, b, c)
    real(8), intent(in) :: a(:,:), b(:,:)
    real(8), intent(out) :: c(:,:)
    integer :: i, j, k
    do i = 1, size(a, 1) ! expect: doall, tiled, jammed
      do j = 1, size(b, 2)
        c(i,j) = 0
        do k = 1, size(a, 2)
          c(i,j) = c(i,j) + a(i,k) * b(k,j)
        end do
      end do
    end do
  end subroutine

  subroutine whole_arrays(a, b, c)
    real(8), intent(in) :: a(:,:), b(:,:)
    real(8), intent(out) :: c(:,:)
    c = sqrt(abs(a)) * b - 1 ! expect: doall
    where (c > 0.5d0) c = 0 ! expect: doall
  end subroutine

  subroutine relax(n)
    integer, intent(in) :: n
    integer :: i, j
    do concurrent (j = 2:n-1, i = 2:n-1) ! expect: doall
      new(i,j) = 0.3d0 * old(i-1,j) - 0.2d0 * old(i+1,j) + old(i,j-1) * old(i,j+1)
    end do
    old(2:n,:) = 0.5d0 * (old(1:n-1,:) + new(2:n,:)) ! expect: doall
  end subroutine

  subroutine logarithms(a, b)
    real(8), intent(in) :: a(:)
    real(8), intent(inout), optional :: b(:)
    integer :: i
    do i = 1, size(a) ! expect: doall
      if (a(i) > 0) b(i) = log(a(i))
    end do
  end subroutine

  subroutine histogram(keys, counts)
    integer, intent(in) :: keys(:)
    integer, intent(inout) :: counts(0:)
    integer :: i
    do i = 1, size(keys) ! expect: reduction, privatized
      counts(iand(keys(i), 63)) = counts(iand(keys(i), 63)) + 1
    end do
  end subroutine

  ! The last product and the sum are one instruction where the machine has it.
  real(8) function in_order(x) result(total)
    real(8), intent(in) :: x(:)
    integer :: i
    total = 0
    do i = 1, size(x) ! expect: doacross
      total = total + sin(x(i)) * exp(x(i))
    end do
  end function

  integer function summary(keys)
    integer, intent(in) :: keys(:)
    summary = sum(keys) + maxval(keys) ! expect: reduction
  end function

  subroutine show(a)
    real(8), intent(in) :: a(:,:)
    print '(z16)', iparity(transfer(a, [0_8]))
  end subroutine
end module

program main
  use kernels
  implicit none
  integer :: n, i, step, counts(128)
  integer, allocatable :: keys(:)
  real(8), allocatable :: a(:,:), b(:,:), c(:,:)
  n = 90 + command_argument_count()
  a = reshape([(sin(1d0 * i), i = 1, n * n)], [n, n])
  b = transpose(a) + 0.25d0
  c = b
  old = a
  new = b
  keys = [(mod(i * 37, 101), i = 1, n * n)]
  counts = 0
  ! Whole arrays, then sections whose elements are not side by side, then reversed ones.
  do step = 1, 3
    associate (first => merge(n, 1, step == 3), last => merge(1, n, step == 3), &
               stride => merge(-1, step, step == 3))
      call add_scaled(0.3d0, a(first:last:stride, 2), b(first:last:stride, 3))
      call multiply(a(first:last:stride, :), b, c(first:last:stride, :))
      call show(c)
      call whole_arrays(a(first:last:stride, :), b(first:last:stride, :), c(first:last:stride, :))
      call logarithms(a(:n/2, 5), c(first:last:stride, 7))
      call histogram(keys, counts(::step - step / 3))
      print '(z16, 2i12)', in_order(a(first:last:stride, 4)), summary(keys(::step)), counts(3)
    end associate
    call logarithms(-abs(a(:, 1)))
    call relax(n)
    call show(b)
    call show(c)
    call show(old)
  end do
end program
