module kinds
  integer, parameter :: dp = kind(1d0), lag = 2
end module
