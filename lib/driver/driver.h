/* The steps that both passes and the C API take for each function. */
#ifndef LD_DRIVER_DRIVER_H
#define LD_DRIVER_DRIVER_H

#include "driver/pass.h"
#include "plan/gpu/gpu.h"
#include "report/report.h"

typedef struct {
  ld_place place;
  const char *text;
} ld_notice;

typedef struct {
  ld_verdict *verdict;
  LLVMBasicBlockRef header;
} ld_pipeline_candidate;

/* One function being looked at. Zero-initialize it, and set `original`. */
typedef struct {
  LLVMValueRef original;
  LLVMValueRef function; /* The original, or its canonical clone. */
  ld_module *module;     /* NULL unless it shares summaries with other jobs. */
  ld_arena arena;
  ld_program program;
  isl_ctx *isl;
  const ld_profile *profile;    /* NULL if there is none. */
  ld_refusal refusal;           /* Applies to all its loops. */
  LD_LIST(ld_verdict) verdicts; /* Outer loops before inner ones. */
  LD_LIST(ld_notice) warnings;
  ld_planner planner;
  ld_step *tree; /* A version whose plan has a refusal is not to be emitted. */
  ld_kernels kernels;
  const ld_table *offloading; /* The functions that are known to lead to a kernel, or NULL. */
  LD_LIST(ld_pipeline_candidate) pipelines;
  ld_table source; /* If there are any, the function's instructions before emission. */
} ld_job;

/* pass.c */
bool ld_has_own_loops(LLVMValueRef function);
/* NULL if none is asked for, or after an error. */
const ld_profile *ld_read_given_profile(ld_arena *arena, LLVMModuleRef module,
                                        const ld_options *options);

/* print.c: tells someone who runs `opt` if the function is in no form to be analysed. */
void ld_hint_at_form(LLVMValueRef function);

/* job.c */
void ld_start_job(ld_job *job, ld_analyses *analyses, LLVMValueRef function, bool describe);
void ld_end_job(ld_job *job);
/* The whole dependence listing; it belongs to the job. */
ld_listing *ld_analyze(ld_job *job);

/* decide.c: gives each loop its verdict. If `for_emission`, a loop must also have the form that the
 * emitter needs. */
void ld_decide(ld_job *job, const ld_options *options, bool for_emission);

/* gpu.c. The loops must still be valid. */
void ld_give_gpu_verdicts(ld_job *job);
/* In an order in which each comes after those that it calls, but for recursion. */
ld_values ld_callees_first(ld_arena *arena, ld_values functions);
/* Is it a kernel, or in one, or around one? */
bool ld_meets_kernel(ld_job *job, ld_ir_loop *loop);

/* pipelines.c: the first comes before emission, and the second after it. That gives the loop its
 * plan, if it can have one. */
void ld_find_pipeline_candidates(ld_job *job);
ld_plan *ld_try_pipeline(ld_job *job, const ld_pipeline_candidate *candidate);

/* The same as the last, but it may first join the loop with its inner one. */
ld_plan *ld_prepare_pipeline(ld_job *job, const ld_pipeline_candidate *candidate);

/* lending.c */
typedef struct {
  const char *name;
  LLVMValueRef spare;
} ld_loan;

typedef LD_LIST(ld_loan) ld_loans;

ld_loans ld_borrow_definitions(ld_arena *arena, LLVMModuleRef module);
void ld_return_definitions(ld_analyses *analyses, LLVMModuleRef module, ld_loans loans);

/* uncover.c: at the link, takes earlier versions out of those loops of `clone` that then have a
 * plan. `job` has not been started. */
void ld_uncover_loops(const ld_job *job, ld_analyses *analyses, const ld_options *options,
                      LLVMValueRef clone);

/* globals.c: the static variables that no pointer leads to, and the program's own functions. */
typedef struct {
  ld_values variables, functions;
} ld_unshared;

ld_unshared ld_find_unshared(ld_arena *arena, LLVMModuleRef module);
/* Tells LLVM that this still holds in those functions. */
void ld_keep_unshared(ld_arena *arena, ld_unshared before, ld_values changed);

/* link.c: a linker takes no options for a plugin, so they travel in the module. */
/* Returns whether it has changed the module. */
bool ld_pass_options_on(LLVMModuleRef module, const ld_options *options);
/* False if the link is to change nothing. */
bool ld_take_options_over(ld_arena *arena, LLVMModuleRef module, ld_options *options);

/* outputs.c: the files that the options ask for. */
typedef struct {
  const ld_options *options;
  LLVMModuleRef module;
  ld_json_writer *json;
  FILE *dot;
  char *dot_text;
  size_t dot_length;
  int functions;
  ld_totals totals;
} ld_outputs;

/* Returns whether any file is wanted. */
bool ld_open_outputs(ld_outputs *outputs, LLVMModuleRef module, const ld_options *options);
void ld_add_to_outputs(ld_outputs *outputs, ld_findings findings);
void ld_close_outputs(ld_outputs *outputs);
void ld_write_ptx(const ld_outputs *outputs, const char *text);

/* recursion.c */
typedef struct {
  ld_values cycle;     /* It starts with a function whose plans are all for loops that recurse. */
  ld_values generated; /* That one's clone, and what has been made for it. */
} ld_recursion;

typedef LD_LIST(ld_recursion) ld_recursions;

/* Before emission. Returns the cycle, and says for each verdict whether its loop calls into it. */
ld_values ld_find_recursion(ld_job *job, bool *recurses);
/* Before the clones replace the functions that are `changed`. */
void ld_spare_deeper_levels(ld_arena *arena, ld_analyses *analyses, ld_recursions all,
                            ld_values changed);

#endif
