/* Turns plans into IR. */
#ifndef LD_EMIT_EMIT_H
#define LD_EMIT_EMIT_H

#include "emit/phase.h"
#include "pack/names.h"
#include "plan/gpu/gpu.h"

typedef struct {
  LLVMValueRef call, condition;
} ld_conditional_call;

typedef struct {
  LLVMBasicBlockRef from, header;
} ld_resumption;

typedef struct {
  LLVMValueRef thread;
  const char *name;
  uint64_t lanes, shared_bytes;
} ld_emitted_kernel;

/* What emission adds to one module. */
typedef struct {
  ld_arena *arena;
  ld_analyses *analyses;
  LLVMModuleRef module;
  ld_phase phase;
  ld_values generated; /* Functions that await ld_finish_module. */
  ld_values profiled;  /* Records that await ld_finish_instrumenting. */
  ld_values lent;      /* Stack variables that generated code uses outside their lifetimes. */
  LD_LIST(ld_conditional_call) conditional_calls; /* These await their branches. */
  LD_LIST(ld_resumption) resumptions;             /* So do these. */

  bool simulates_gpu;
  LD_LIST(ld_emitted_kernel) kernels; /* These await ld_finish_kernels. */
  LLVMValueRef kernel_module;         /* Their ld_gpu_module. */
  ld_values dispatches;               /* The functions that launch them. */
} ld_output;

/* Has it no C library to count on? */
bool ld_is_freestanding(LLVMValueRef function);

/* Has the runtime stop its threads before calls such as unshare. False if there are none. */
bool ld_announce_lone_calls(ld_output *output);

/* Puts the code of an LD_TRY step in front of the original nest, which must be simplified,
 * rotated and in LCSSA form. The versions that come later in the tree stay valid. `name` is for the
 * new functions. Returns the transformations that it has made. */
unsigned ld_emit_version(ld_output *output, ld_program *program, const ld_step *version,
                         const char *name);

/* The same for a kernel. Returns how its loops are mapped, or NULL if there can be none after all.
 */
const char *ld_emit_gpu_version(ld_output *output, ld_program *program, const ld_kernel *kernel,
                                const char *name);
/* After all plans: gives hooks to those of the functions that lead to kernels, and adds them to
 * `changed`. */
void ld_keep_data_resident(ld_output *output, ld_values functions, ld_values *changed);
/* Before ld_finish_module. Returns the PTX if it was needed or wanted. */
const char *ld_finish_kernels(ld_output *output, bool wants_ptx);

/* Adds a pipeline's hooks to its loop, after all versions and with no check hidden. The function's
 * analyses are forgotten. Instructions that now stand for the program's are added to `source`. */
void ld_emit_pipeline(ld_output *output, ld_program *program, const ld_plan *plan, ld_table *source,
                      const char *name);

/* After a function's last version: adds the branches by which original loops resume. Until then
 * each loop has one way in. */
void ld_connect_resumptions(ld_output *output);

/* After all plans: lets the runtime keep its team through the sequential loops of generated code,
 * and of those functions. */
void ld_mark_regions(ld_output *output, ld_values functions);

/* Has LOOPDEP_STATS report on a loop that stays as it is. It must be simplified. */
void ld_time_loop(ld_output *output, ld_program *program, ld_ir_loop *loop);

/* Has the module set up its loops' counters when it is loaded, and write them when it ends. */
void ld_finish_instrumenting(ld_output *output, ld_values changed);

/* Links the runtime, drops the facts about `changed` functions that no longer hold, and cleans up
 * the generated code. */
void ld_finish_module(ld_output *output, ld_values changed);

/* callees.c: has the function call the clones in the table, in place of their originals. */
void ld_redirect_calls(LLVMValueRef function, const ld_table *clones);

#endif
