! Loops with no trip count in Fortran.
! RUN: %compare %s -ffp-contract=off
! REQUIRES: llvm-22
module chains
  implicit none
  type :: link
    real(8) :: value
    type(link), pointer :: next => null()
  end type
contains
  pure real(8) function refine(start, rounds) result(x)
    real(8), intent(in) :: start
    integer, intent(in) :: rounds
    integer :: k
    x = start
    do k = 1, rounds
      x = 3.7d0 * x * (1 - x)
    end do
  end function
end module

program pipelines
  use chains
  implicit none
  type(link), pointer :: first, at
  real(8) :: total, x, kept(200)
  integer :: k, found, trial, rounds
  rounds = 500 + command_argument_count()
  first => null()
  do k = 1, 1000
    allocate (at)
    at%value = 1d0 / (k + 1)
    at%next => first
    first => at
  end do
  total = 0
  do while (associated(at)) ! expect: pipeline
    total = total + refine(at%value, rounds)
    at => at%next
  end do
  found = 0
  trial = 0
  do while (found < size(kept)) ! expect: pipeline
    trial = trial + 1
    x = refine(1d0 / (trial + 1), rounds)
    if (x < 0.8d0) cycle
    found = found + 1
    kept(found) = x
  end do
  print '(2z17, i8)', total, sum(kept), trial
end program
