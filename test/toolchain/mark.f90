! The mark of independence, as a procedure of a module.
! REQUIRES: llvm-22
! RUN: %compare %s
module marks
contains
  subroutine loopdep_independent()
  end subroutine
end module

subroutine scatter(a, to, n)
  use marks
  integer :: n, to(n), i
  real(8) :: a(n)
  do i = 1, n ! expect: doall, trusts
    call loopdep_independent()
    a(to(i)) = a(to(i)) + i
  end do
end subroutine

program main
  integer, parameter :: n = 10007
  integer :: to(n), i
  real(8) :: a(n) = 1
  to = [(mod(i * 13, n) + 1, i = 1, n)]
  call scatter(a, to, n - command_argument_count())
  print *, a(1:n:500)
end program
