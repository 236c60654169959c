! Inner loops that are vectorized, but too short for threads, leave the outer loop its own plan.
! RUN: %compare %s -ffp-contract=off
! REQUIRES: llvm-22
! threads: default
module outlines
  implicit none
contains
  subroutine match(points, shapes, gap, best)
    real(8), intent(in) :: points(:, :), shapes(:, :)
    real(8), intent(out) :: gap(:)
    integer, intent(out) :: best(:)
    real(8) :: scale, own
    integer :: p, s
    do p = 1, size(points, 1)
      scale = sum(points(p, :)) / size(points, 2)
      if (scale <= 0) error stop 3
      gap(p) = huge(1d0)
      do s = 1, size(shapes, 2)
        own = maxval(abs(points(p, :) - scale * shapes(:, s)))
        if (own < gap(p)) best(p) = s
        gap(p) = min(gap(p), own)
      end do
    end do
  end subroutine
end module

program main
  use outlines
  implicit none
  real(8), allocatable :: points(:, :), shapes(:, :), gap(:)
  integer, allocatable :: best(:)
  integer :: n
  n = 2000 + command_argument_count()
  allocate (points(n, n / 10), shapes(n / 10, n / 5), gap(n), best(n))
  call random_init(.true., .true.)
  call random_number(points)
  call random_number(shapes)
  call match(points, shapes, gap, best)
  print '(4es25.16)', gap
  print '(20i4)', best
end program
