! As remedies.c, for what only Fortran has.
! REQUIRES: llvm-22
! RUN: loopdep explain %s -- -cpp -mllvm -loopdep-disable=pipeline | FileCheck %s
! RUN: loopdep explain %s -- -cpp -DFIX -ffast-math -mllvm -loopdep-disable=pipeline \
! RUN:   | FileCheck %s --check-prefix=FIXED

! CHECK: :[[@LINE+7]]:{{.*}} left sequential
! CHECK: obstacle: 'dot_product(p, q)' is a floating-point reduction
! CHECK-NEXT: remedy: if other rounding is acceptable, allow it with -ffast-math
! FIXED: :[[@LINE+4]]:{{.*}} parallelized
subroutine step(p, q, n, alpha)
  integer :: n
  real(8) :: p(n), q(n), alpha
  alpha = 1 / dot_product(p, q)
end subroutine

! CHECK: :[[@LINE+9]]:3: in copies: left sequential
! CHECK-NOT: _Fortran
! CHECK: remedy: assign to a section, as in a(:) = b
! FIXED: :[[@LINE+6]]:3: in copies: parallelized
subroutine copies(a, b, m, n)
  integer :: m, n, i
  real(8) :: a(m, n)
  real(8), allocatable :: b(:)
  ! The assignment may have to reallocate b.
  do i = 1, n
#ifdef FIX
    b(:) = a(:, i) * 3
#else
    b = a(:, i) * 3
#endif
    a(:, i) = b(m:1:-1)
  end do
end subroutine

! CHECK: :[[@LINE+7]]:3: in draws: left sequential
! CHECK: obstacle: it uses the random number generator
! CHECK-NEXT: remedy: draw the numbers into an array before the loop
! FIXED: :[[@LINE+4]]:3: in draws: parallelized
subroutine draws(a, drawn, n)
  integer :: n, i
  real(8) :: a(n), drawn(n)
  do i = 1, n
#ifndef FIX
    call random_number(drawn(i))
#endif
    a(i) = a(i) * drawn(i)
  end do
end subroutine
