! REQUIRES: llvm-22
! RUN: source %S/Inputs/folders.sh && enter %t && cp %s a.f90
! RUN: loopdep suggest a.f90 2> why | patch -p0
! RUN: FileCheck %s --check-prefix=WHY < why
! RUN: grep -v '^ *! ' a.f90 | FileCheck %s --implicit-check-not=omp
! RUN: gfortran %s -o plain && gfortran -fopenmp a.f90 -o patched
! RUN: diff <(./plain) <(OMP_NUM_THREADS=3 ./patched)

subroutine fill(a, n, total)
  integer :: n, i, j, total, s
  real :: a(n, n), t
  s = 0
  ! CHECK: !$omp parallel do private({{j, t|t, j}}) reduction(+: s)
  DO I = 1, n
    do j = 1, n
      t = i + j
      a(j, i) = t * t
      s = s + int(t)
    end do
  end do
  ! WHY: a.f90:[[@LINE+1]]: no directive: its counter 'i' is read after it
  do i = 1, n
    a(i, 1) = 0
  end do
  total = s + i
end

pure subroutine clear(a, n)
  integer, intent(in) :: n
  real, intent(out) :: a(n)
  ! WHY: a.f90:[[@LINE+1]]: no directive: it is in a pure procedure
  do i = 1, n
    a(i) = 0
  end do
end

program main
  real, save :: a(300, 300)
  integer :: total
  call fill(a, 300, total)
  print *, total, a(7, 299)
end
