! REQUIRES: llvm-22
! RUN: source %S/Inputs/folders.sh && enter %t
! RUN: explain 0 %s | FileCheck %s --implicit-check-not=explain.f90:
! RUN: explain 1 --check %s

module kernels
contains
  ! Inlined twice, yet listed once.
  subroutine scale(a, b, n)
    real(8) :: a(n), b(n)
    ! CHECK: explain.f90:[[@LINE+2]]:5: in scale: parallelized: doall
    ! CHECK-NEXT: [[@LINE+1]] |     do i = 1, n
    do i = 1, n
      a(i) = b(i) * 3 + 1
    end do
  end subroutine

  subroutine twice(a, b, n)
    real(8) :: a(n), b(n)
    call scale(a, b, n)
    call scale(b, a, n)
  end subroutine

  subroutine smooth(a, n)
    real(8) :: a(n)
    ! CHECK: explain.f90:[[@LINE+2]]:5: in smooth: left sequential
    ! CHECK: obstacle: flow dependence on 'a': {{.*}} (distance 2)
    do i = 3, n
      a(i) = 1 / a(i - 2)
    end do
  end subroutine

  subroutine clear(a, n)
    real(8) :: a(n)
    ! CHECK: explain.f90:[[@LINE+1]]:5: in clear: removed by the optimizer
    do i = 1, n
      a(i) = 0
    end do
  end subroutine

  subroutine grids(a, b)
    real(8) :: a(:, :), b(:, :)
    ! CHECK: explain.f90:[[@LINE+1]]:5: in grids: parallelized: doall
    a = b * 2 + 1
    ! CHECK: explain.f90:[[@LINE+2]]:5: in grids: parallelized: doall
    ! CHECK: explain.f90:[[@LINE+2]]:7: in grids: runs as part of the loop at line [[@LINE+1]]
    do j = 1, size(a, 2)
      do i = 1, size(a, 1)
        b(i, j) = sqrt(a(i, j))
      end do
    end do
  end subroutine
end module

! CHECK: 6 loops: 3 transformed, 1 inside those, 1 left sequential, 1 removed
