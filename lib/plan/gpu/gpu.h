/* Plans for the GPU. Such a plan is one more version of a loop, in front of those for the CPU. A
 * kernel has a thread, or a group of them, for each point of a grid, whose axes are loops. */
#ifndef LD_PLAN_GPU_GPU_H
#define LD_PLAN_GPU_GPU_H

#include "plan/loops.h"
#include "runtime/gpu.h"

/* Accesses that share a window on the device. */
typedef struct {
  const void *key;
  const ld_poly *base; /* NULL unless it is an invariant address. */
  ld_accesses accesses;
  ld_span span;          /* NULLs if it is learnt. */
  const ld_poly *stored; /* The rest is as an ld_gpu_array has it. */
  int64_t element;
  uint64_t apart;
  ld_operator atomic;           /* With which iterations update shared elements, if they do. */
  bool is_written, is_constant; /* The second: nothing that the loop writes can be in it. */
} ld_gpu_data;

typedef struct {
  const ld_loop *loop;
  const ld_poly *extent;
  enum {
    LD_IS_TRIPS,
    LD_IS_BOUND, /* Points beyond the loop's own count do nothing. */
    LD_IS_GUESS, /* A point takes every so many iterations. */
  } kind;
} ld_axis;

typedef struct {
  LD_LIST(ld_gpu_data) arrays;
  LD_LIST(ld_axis) axes; /* Neighbouring threads differ in the first. */
  /* Where that leaves accesses apart: inner loops whose iterations a group of threads shares, or
   * one for whose iterations they read ahead. */
  LD_LIST(const ld_loop *) shared;
  const ld_loop *staged;
  bool has_results, has_floats;
  bool may_flush; /* Its flags suggest that subnormal numbers will be taken for zeros. */
} ld_offload;

extern const ld_strategy ld_gpu_strategy;

/* A loop, and its plan or the reason why it has none. */
typedef struct {
  ld_ir_loop *loop;
  ld_plan *plan;
  double share;           /* The CPU's time on one thread, over the original's. */
  const ld_step *follows; /* The first version that comes after it, or NULL. */
  const char *mapping;    /* In words, once it is emitted. */
} ld_kernel;

typedef LD_LIST(ld_kernel) ld_kernels;

/* kernels.c: the outermost loops that can be kernels, and those before them that cannot. Gives a
 * gate to the versions in `tree` that are around some. */
ld_kernels ld_select_kernels(ld_planner *planner, LLVMValueRef function, ld_step *tree);
void ld_keep_on_cpu(ld_plan *plan, const char *obstacle);

/* portable.c */

typedef enum {
  LD_NOT_PORTABLE,
  LD_NATIVE, /* An intrinsic that gives the same on both. */
  LD_NEEDLESS,
  LD_ROOT,
  LD_APPROXIMATED, /* runtime/gpu/elementary.h has its own version. */
} ld_portability;

typedef struct {
  ld_portability kind;
  const char *name; /* Of that version. */
} ld_portable_call;

ld_portable_call ld_portable_call_of(ld_program *program, LLVMValueRef call);
/* Refuses unless a GPU has all of its instructions, and those of its callees. */
void ld_check_portability(ld_plan *plan, ld_offload *offload);

/* arrays.c */
/* Resolves the plan's conflicts, or refuses. */
void ld_plan_windows(ld_plan *plan, ld_offload *offload);
/* Can the two never meet, while the kernel runs? */
bool ld_are_apart(const ld_plan *plan, const ld_offload *offload, const ld_access *a,
                  const ld_access *b);
/* The instructions that read constant arrays. */
ld_table ld_steady_loads(ld_arena *arena, const ld_offload *offload);
/* Once there is a grid. */
void ld_find_overwritten(const ld_plan *plan, ld_offload *offload);

/* grid.c */
void ld_plan_grid(ld_plan *plan, ld_offload *offload);

#endif
