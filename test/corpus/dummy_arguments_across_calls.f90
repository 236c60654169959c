! Two dummy arguments are distinct within one call only. What one call writes through `child`, a
! later call reads through `parent`, although flang's type tags say that the two never alias.
! REQUIRES: llvm-22
module tree
  implicit none
contains
  subroutine inherit(child, parent, step)
    integer, intent(out) :: child(2)
    integer, intent(in) :: parent(2), step
    child(1) = mod(parent(2) * 3 + step, 10007)
    child(2) = parent(1) + 1
  end subroutine
end module

subroutine descend(state, up, n)
  use tree
  implicit none
  integer, intent(in) :: n, up(n)
  integer, intent(inout) :: state(2, n)
  integer :: i
  do i = 2, n
    call inherit(state(:, i), state(:, up(i)), i)
  end do
end subroutine

program main
  implicit none
  integer, allocatable :: state(:, :), up(:)
  integer :: i, n
  n = 1000000 + command_argument_count()
  allocate(state(2, n), up(n))
  state = 0
  do i = 1, n
    up(i) = max(1, i - 1 - mod(i, 5))
  end do
  call descend(state, up, n)
  print *, state(:, n / 2), state(:, n)
end program
