/* The plan of a pipeline (runtime/pipeline.h): the work that tasks do, and the producer that
 * predicts its inputs.
 *
 * It needs no model of the loop's dependences, since the runtime validates each task. So it is made
 * last, from the IR, for the loops that have no other plan. The versions of inner loops are there
 * by then, and it looks past them. */
#ifndef LD_PLAN_PIPELINE_PIPELINE_H
#define LD_PLAN_PIPELINE_PIPELINE_H

#include "plan/strategy.h"

typedef struct {
  LLVMValueRef branch;
  unsigned way;
} ld_way;

typedef struct {
  ld_program *program;
  ld_ir_loop *loop;
  const ld_table *source; /* The instructions that the program had; NULL if it has no others. */
  ld_blocks blocks;       /* Those that an iteration gets to with no version and no exception. */
  ld_table is_reached;    /* The same. */
  ld_table *callees;      /* The burden of each. */

  /* The work is a part of an iteration with one way in. */
  LLVMValueRef entry;
  ld_table inside;
  ld_values stops;       /* It ends before these instructions, */
  LD_LIST(ld_way) exits; /* and on these edges. On any other way out, a task gives up. */
  ld_table follows;      /* The instructions that may come after it, in the same iteration. */
  ld_values inputs, outputs;
  ld_values locals;   /* Stack variables that nothing else uses. */
  ld_values disposed; /* Outputs that it has allocated, and that are only freed afterwards. */

  unsigned effects; /* As a summary has them. */
  ld_place place;

  /* The producer is the loop without the instructions that it `lacks`. */
  ld_table lacks;
  ld_table stale;    /* Phis of the header that keep their values instead. */
  ld_table ways;     /* For a branch whose condition it lacks, the way that it takes, plus 1. */
  bool may_miss_end; /* The loop may end for results that it lacks. */
} ld_pipelining;

/* For a loop that `refused` has left sequential. NULL unless a pipeline may pay. */
ld_plan *ld_plan_pipeline(ld_program *program, ld_ir_loop *loop, const ld_plan *refused,
                          const ld_table *source, const ld_settings *settings);
/* Is that worth asking? */
bool ld_may_be_pipeline(ld_program *program, ld_ir_loop *loop, const ld_plan *refused,
                        const ld_settings *settings);

/* body.c */
bool ld_is_source(const ld_pipelining *p, LLVMValueRef instruction);
/* Does the program as it was written go that way, with no exception? */
bool ld_is_source_way(const ld_pipelining *p, LLVMValueRef branch, unsigned way);
void ld_find_body(ld_pipelining *p);
/* Adds the instructions that may come after those ways and places, before the next iteration. */
void ld_find_what_follows(ld_pipelining *p);
/* Does the instruction use the value after the work, as that operand? */
bool ld_uses_afterwards(const ld_pipelining *p, LLVMValueRef user, unsigned operand);

/* weight.c */
typedef struct {
  double weight; /* In operations, less what it costs to keep track of its accesses. */
  int size;
  bool is_unfit; /* A task cannot run it. */
  unsigned effects;
} ld_burden;

/* With all that they call. */
ld_burden ld_burden_of_instruction(ld_pipelining *p, LLVMValueRef instruction);
ld_burden ld_burden_of_loop(ld_pipelining *p, ld_ir_loop *loop);

/* work.c: from `entry` to past `last`, which is a call or the end of an inner loop's header. False
 * if a task cannot run that. */
bool ld_find_work(ld_pipelining *p, LLVMValueRef entry, LLVMValueRef last);

/* variables.c: fills in the inputs, the outputs and the locals. False if an output cannot be kept.
 */
bool ld_find_variables(ld_pipelining *p);
/* Is it a stack variable that each iteration has anew? */
bool ld_is_scoped(const ld_pipelining *p, LLVMValueRef variable);

/* producer.c: false if it cannot predict the inputs. `heavy` are calls that it is to leave out. */
bool ld_find_producer(ld_pipelining *p, ld_values heavy);

typedef enum {
  LD_AHEAD_AS_IS, /* It only reads, or the runtime prepares for it. */
  LD_AHEAD_COPY,  /* It calls the program. */
  LD_AHEAD_HEAP,
  LD_AHEAD_OMITTED,
} ld_ahead;

/* What becomes of it in the producer, or in a callee of that. */
ld_ahead ld_ahead_of(ld_program *program, LLVMValueRef instruction);

#endif
