module filters
#ifdef WITH_MPI
  use mpi
#endif
  use iso_fortran_env; USE :: & ! The name follows.
    & Kinds, only: dp, lag
  interface
    module subroutine smooth(a, n)
      real(dp) :: a(n)
    end subroutine
  end interface
end module
