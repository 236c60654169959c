! Columns whose heights are in an assumed-shape array, with automatic arrays for scratch.
! RUN: %compare %s -ffp-contract=off
! REQUIRES: llvm-22
module soil
  implicit none
contains
  subroutine drain(water, layers)
    real(8), intent(inout) :: water(:, :, :)
    integer, intent(in) :: layers(:, :)
    real(8) :: flux(0:size(water, 3))
    integer :: i, j, k
    do j = 1, size(layers, 2) ! expect itself: doall, privatized
      do i = 1, size(layers, 1)
        if (layers(i, j) == 0) cycle
        flux(0) = 0
        do k = 1, layers(i, j)
          flux(k) = (flux(k - 1) + water(i, j, k)) / (2 + k)
        end do
        water(i, j, layers(i, j)) = flux(layers(i, j))
        do k = layers(i, j) - 1, 1, -1
          water(i, j, k) = flux(k) + water(i, j, k + 1) / 3
        end do
      end do
    end do
  end subroutine
end module

program main
  use soil
  implicit none
  real(8), allocatable :: water(:, :, :)
  integer, allocatable :: layers(:, :)
  integer :: i, n
  n = 40 + command_argument_count()
  water = reshape([(mod(i * 37, 101), i = 1, n * n * 9)], [n, n, 9])
  layers = reshape([(mod(i * 7, 10), i = 1, n * n)], [n, n])
  call drain(water, layers)
  ! What lies between the columns of a section is no height.
  layers(n, :) = huge(n)
  call drain(water(:n - 1, :, :), layers(:n - 1, :))
  call drain(water(1:n - 1:2, :, :), layers(1:n - 1:2, :))
  call drain(water(:n - 1, n:1:-1, :), layers(:n - 1, n:1:-1))
  print '(4es25.16)', water
end program
