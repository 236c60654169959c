submodule (filters) smoothing
contains
  module procedure smooth
    do i = 9, n
      a(i) = 1 / a(i - lag * STEP)
    end do
  end procedure
end submodule
