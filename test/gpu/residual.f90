! A sweep in three dimensions keeps its greatest change in a dummy argument.
! REQUIRES: llvm-22
! RUN: %offload %s -ffp-contract=off
module solver
  implicit none
  real(8), allocatable :: old(:,:,:), new(:,:,:)
contains
  subroutine sweep(nx, ny, nz, change)
    integer, intent(in) :: nx, ny, nz
    real(8), intent(out) :: change
    integer :: i, j, k
    change = 0
    do k = 1, nz ! gpu: a grid of 2 loops
      do j = 1, ny
        do i = 1, nx
          new(i,j,k) = (old(i-1,j,k) + old(i,j+1,k) + old(i,j,k+1)) / 3
          change = max(change, abs(new(i,j,k) - old(i,j,k)))
        end do
      end do
    end do
  end subroutine
end module

program residual
  use solver
  implicit none
  integer :: n, step
  real(8) :: change
  n = 23 + command_argument_count()
  allocate(old(0:n+1, 0:n+1, 0:n+1))
  old = reshape([(mod(step * 37, 101) / 7d0, step = 1, size(old))], shape(old))
  new = old
  do step = 1, 3
    call sweep(n, n - 2, n - 1, change)
    old = new
    print '(z16, 1x, z16)', change, sum(old)
  end do
end program
