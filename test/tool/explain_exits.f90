! A loop keeps its line when it is rotated.
! REQUIRES: llvm-22
! RUN: loopdep explain %s | FileCheck %s --implicit-check-not=explain_exits.f90:

subroutine double(a, n)
  real :: a(n)
  do
    a(1) = a(1) * 3
    if (a(1) > 100) exit
  end do
  ! CHECK: explain_exits.f90:{{.*}}: left sequential
  ! CHECK: explain_exits.f90:[[@LINE+1]]:3: {{.*}}: left sequential
  do i = 1, n
    if (a(i) < 0) exit
    a(i) = 2 * a(i)
  end do
end

! CHECK: 2 loops: 0 transformed, 0 inside those, 2 left sequential, 0 removed
