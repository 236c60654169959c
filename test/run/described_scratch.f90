! A recursive procedure gets the caller's work array by a descriptor.
! RUN: %compare %s -ffp-contract=off
! REQUIRES: llvm-22
module kernels
  implicit none
contains
  recursive subroutine fold(a)
    integer, intent(inout) :: a(:)
    integer :: half
    half = size(a) / 2
    if (half < 1) return
    call fold(a(:half))
    call fold(a(half + 1:))
    a(1) = mod(3 * a(1) + a(size(a)), 1009)
  end subroutine

  subroutine with_work(n, m, work, results)
    integer, intent(in) :: n, m
    integer, intent(inout) :: work(m)
    integer, intent(out) :: results(n)
    integer :: i, k
    do i = 1, n ! expect itself: recursive
      do k = 1, m
        work(k) = mod(i * k, 101)
      end do
      call fold(work)
      results(i) = work(1)
    end do
  end subroutine
end module

program described_scratch
  use kernels
  implicit none
  integer :: work(50), results(400)
  call with_work(400 + command_argument_count(), 50 + command_argument_count(), work, results)
  print '(10i6)', results, work
end program
