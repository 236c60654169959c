/* What the files that emit a pipeline have in common. */
#ifndef LD_EMIT_PIPELINE_PIPELINE_H
#define LD_EMIT_PIPELINE_PIPELINE_H

#include "emit/tame.h"
#include "plan/pipeline/pipeline.h"
#include "runtime/pipeline.h"

/* An ld_progress, and its first two fields. */
typedef struct {
  LLVMValueRef whole, left, state;
} ld_progress_variables;

typedef struct {
  ld_emitter *emitter;
  ld_pipelining plan; /* Its loop and blocks are those after the cuts around the work. */
  LLVMBasicBlockRef entry;
  ld_blocks targets; /* Where the work ends. They have no phis. */
  ld_table is_work;  /* Its blocks. */
  /* The first output is the number of a target. */
  LLVMTypeRef outputs;
  ld_values inputs;
  LLVMValueRef work, replay;
  int windows;
} ld_stages_of_loop;

/* copies.c: a function of type ld_body with a copy of some of the loop's blocks. */
typedef struct {
  ld_copier copier;
  LLVMValueRef function;
  LLVMBasicBlockRef end; /* It is empty. Ways to blocks that have no other copy lead there. */
} ld_stage_copy;

ld_stage_copy ld_start_stage(const ld_stages_of_loop *s, const char *suffix);
/* The instructions that are not the program's become zeros, and so do those in `omitted`. */
void ld_copy_stage(const ld_stages_of_loop *s, ld_stage_copy *c, ld_blocks blocks,
                   const ld_table *omitted);
/* Has the function start there. */
void ld_enter_stage(ld_stage_copy *c, LLVMBasicBlockRef block);
/* Keeps the value in the variable, from where it is computed. */
LLVMValueRef ld_store_when_known(const ld_emitter *e, LLVMValueRef value, LLVMValueRef variable);

/* work.c: sets `is_work`, `outputs`, `inputs`, `work`, `replay` and `windows`. */
void ld_emit_work(ld_stages_of_loop *s);

/* strategy/pipeline.c: an i1. */
LLVMValueRef ld_emit_has_tasks(const ld_emitter *e, LLVMBuilderRef builder,
                               const ld_progress_variables *progress);

/* notices.c: false if it adds none, and the runtime is to expect anything of the loop. */
bool ld_add_notices(const ld_stages_of_loop *s, const ld_progress_variables *progress);

/* windows.c: the rules for the work, whose state is this. */
extern const ld_rules ld_window_rules;

/* An operand that is an address in the program's memory. */
typedef struct {
  LLVMValueRef user;
  unsigned operand;
  LLVMValueRef bytes; /* NULL for a string. */
  bool reads, writes;
  int64_t offset;      /* Of those bytes, from the address. */
  ld_values followers; /* Later loads and stores that keep to them. */
  LLVMValueRef check;
  int window;
} ld_tracked;

typedef struct {
  int count;
  LD_LIST(ld_tracked) tracked; /* In the function at hand. */
  ld_values prints;
} ld_windows;

/* producer.c: it is not yet closed. */
LLVMValueRef ld_emit_producer(const ld_stages_of_loop *s);
/* For when it is. */
extern const ld_rules ld_producer_rules;

#endif
