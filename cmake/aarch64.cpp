// Compiles only with AArch64's own headers. Where they are missing, clang may find the host's.
#include <bits/c++config.h>
#include <sys/syscall.h>

static_assert(SYS_rt_sigreturn == 139, "these are another machine's headers");
