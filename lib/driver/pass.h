/* The two passes, as the plugin's entry point sees them. */
#ifndef LD_DRIVER_PASS_H
#define LD_DRIVER_PASS_H

#include "bridge/bridge.h"
#include "emit/phase.h"
#include "plan/transformations.h"

LLVM_C_EXTERN_C_BEGIN

typedef enum { LD_NO_GPU, LD_CUDA, LD_SIMULATED_GPU } ld_gpu_mode;

typedef struct {
  unsigned disabled;   /* A set of ld_transformation. */
  unsigned buffer_kib; /* 0 for the default. */
  int bisect;          /* The most changes to make; negative for any number. */
  bool force, instruments, always_speculates, embeds_report, times_all;
  bool unoptimized; /* The pipeline is that of -O0. */
  ld_phase phase;
  ld_gpu_mode gpu;
  const char *report, *dot, *ptx, *profile_path; /* Paths; empty if not wanted. */
  const char *clauses; /* If there is this path, nothing else is done; see clauses.h. */
} ld_options;

/* Returns whether the module changed. */
bool ld_transform_module(ld_analyses *analyses, LLVMModuleRef module, const ld_options *options);
void ld_print_module(ld_analyses *analyses, LLVMModuleRef module, const ld_options *options);

/* The same in a pipeline of function passes, with no total and no files. */
void ld_print_function(ld_analyses *analyses, LLVMValueRef function, const ld_options *options);

LLVM_C_EXTERN_C_END

#endif
