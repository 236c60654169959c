! Assumed-shape arrays, whole and as sections, with the outer loop on either dimension.
! REQUIRES: llvm-22
! RUN: %compare %s
module shapes
  implicit none
contains
  subroutine along_rows(a, weight, kinds)
    real(8), intent(inout) :: a(:,:)
    real(8), intent(in) :: weight(:,:)
    integer, intent(in) :: kinds(:,:)
    integer :: i, j
    real(8) :: left
    do i = 1, size(a, 1) ! expect: doall
      left = 1
      do j = 1, size(a, 2)
        left = left * exp(-a(i,j) * weight(i, kinds(i,j)))
        a(i,j) = a(i,j) + left
      end do
    end do
  end subroutine

  subroutine closest_pair(a, counts, total, closest)
    real(8), intent(in) :: a(:,:)
    integer, intent(in) :: counts(:)
    real(8), intent(out) :: total(:), closest
    integer :: i, k
    closest = huge(closest)
    do i = 1, size(a, 2) ! expect: reduction, min
      total(i) = 0
      do k = 1, counts(i)
        total(i) = total(i) + exp(a(k,i))
        closest = min(a(k,i), closest)
      end do
    end do
  end subroutine

  subroutine first_of_three(cube)
    real(8), intent(inout) :: cube(:,:,:)
    integer :: i, j, k
    do i = 1, size(cube, 1) ! expect: doall
      do j = 1, size(cube, 2)
        do k = 1, size(cube, 3)
          cube(i,j,k) = exp(-cube(i,j,k)) + i
        end do
      end do
    end do
  end subroutine

  subroutine one_colour(cube, colour)
    real(8), intent(inout) :: cube(:,:,:)
    integer, intent(in) :: colour
    integer :: i, j, k
    do k = 2, size(cube, 3) - 1 ! expect: doall
      do j = 1, size(cube, 2)
        do i = 2 + mod(j + k + colour, 2), size(cube, 1) - 1, 2
          cube(i,j,k) = (cube(i-1,j,k) + cube(i,j,k-1) + cube(i,j,k+1)) / 3
        end do
      end do
    end do
  end subroutine

  subroutine shifted(to, from, shift)
    real(8), intent(inout) :: to(:,:)
    real(8), intent(in) :: from(:,:)
    integer, intent(in) :: shift
    integer :: i, j
    do j = 1, size(to, 2) ! expect: doall
      do i = 1, size(to, 1)
        to(i,j) = to(i,j) + exp(-from(i, modulo(j - shift, size(from, 2)) + 1))
      end do
    end do
  end subroutine

  real(8) function largest(a)
    real(8), intent(in) :: a(:,:)
    largest = maxval(abs(a)) ! expect: reduction
  end function
end module

program main
  use shapes
  implicit none
  real(8), allocatable :: a(:,:), weight(:,:), total(:), cube(:,:,:)
  integer, allocatable :: kinds(:,:), counts(:)
  real(8) :: closest
  integer :: i, j, n
  n = 96 + command_argument_count()
  allocate (a(n,n), weight(n,n), kinds(n,n), total(n), counts(n))
  do j = 1, n
    counts(j) = mod(7 * j, 11)
    do i = 1, n
      a(i,j) = mod(i * j, 17) / 16d0 + 1d0 / (i + j)
      weight(i,j) = 1d0 / (i + 2 * j)
      kinds(i,j) = 1 + mod(i + 3 * j, 5)
    end do
  end do
  call along_rows(a, weight, kinds)
  call along_rows(a(n:1:-2, 3:n:3), weight, kinds)
  call closest_pair(a, counts, total, closest)
  print *, sum(a), sum(total), closest, largest(a), largest(a(::2, :))
  cube = reshape(a, [n, n / 8, 8])
  call first_of_three(cube)
  call first_of_three(cube(n:1:-3, ::5, 7:2:-2))
  call one_colour(cube, 1)
  call one_colour(cube, -7)
  call one_colour(cube(:, ::5, :), 0)
  call one_colour(cube(:, :, 8:1:-1), 0)
  call shifted(a, weight, 5)
  print *, sum(cube), sum(a)
  counts = 0
  call closest_pair(a, counts, total, closest)
  print *, closest
end program
