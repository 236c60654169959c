/* What the version of LLVM means for a command line. */
#ifndef LD_BRIDGE_VERSION_H
#define LD_BRIDGE_VERSION_H

#include <llvm/Config/llvm-config.h>

/* clang 19 reads -mllvm before it loads a pass plugin, unless -fplugin names that too. */
#define LD_NEEDS_FPLUGIN (LLVM_VERSION_MAJOR == 19)

/* The first whose flang takes the plugin and its options. */
#define LD_FIRST_LLVM_WITH_FORTRAN 22
#define LD_HAS_FORTRAN (LLVM_VERSION_MAJOR >= LD_FIRST_LLVM_WITH_FORTRAN)

#endif
