/* At the link, a loop whose callees have come into view may hold loops that were transformed
 * before. Their versions hide its variables, and stand in the way of most strategies. So they are
 * taken out again where the loop then has a plan that needs this. */
#include "driver/driver.h"
#include "ir/checks.h"
#include "model/canonical.h"
#include "model/lift.h"
#include "pack/names.h"

static const char TIDY_UP[] = "instsimplify,simplifycfg,adce,early-cse,simplifycfg";

/* A null result says that the generated code has not run. Returns whether there was any. */
static bool remove_stand_ins(ld_program *program, ld_ir_loop *loop) {
  ld_blocks blocks = ld_blocks_of(program, loop);
  ld_values found = {0};
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (call, *block)
      if (ld_is_marked_call(call, LD_STAND_IN))
        LD_PUSH(program->arena, found, call);
  LD_EACH (call, found)
    ld_replace(*call, NULL);
  return found.count;
}

typedef LD_LIST(ld_ir_loop *) loop_list;

/* In the same order in all clones of a function. */
static loop_list loops_of(ld_program *program, LLVMValueRef function) {
  loop_list all = {0};
  LD_EACH (block, ld_order_of(program, function)->blocks)
    if (ld_loop_headed_by(program, *block))
      LD_PUSH(program->arena, all, ld_loop_headed_by(program, *block));
  return all;
}

static bool has_stand_ins_and_calls(ld_program *program, ld_ir_loop *loop) {
  ld_blocks blocks = ld_blocks_of(program, loop);
  bool has_stand_ins = false, has_calls = false;
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (call, *block) {
      bool stands_in = ld_is_marked_call(call, LD_STAND_IN);
      has_stand_ins |= stands_in;
      has_calls |= !stands_in && ld_callee_of(call) && !LLVMIsDeclaration(ld_callee_of(call));
    }
  return has_stand_ins && has_calls && !ld_ir_loop_is_marked(loop, LD_DONE);
}

static const char *mark_for(ld_arena *arena, int number) {
  return ld_format(arena, "loopdep.uncovered.%d", number);
}

/* Sets `pays` for those of the function's loops that it holds for. */
static void try_without(ld_job *trial, const ld_options *options, bool *pays) {
  ld_program *program = &trial->program;
  loop_list loops = loops_of(program, trial->function);
  for (int k = 0; k < loops.count; k++)
    if (pays[k])
      ld_ir_loop_mark(loops.items[k], mark_for(program->arena, k));
  for (int k = 0; k < loops.count; k++) {
    if (pays[k])
      remove_stand_ins(program, loops.items[k]);
    pays[k] = false;
  }
  ld_run_passes(program->analyses, trial->function, TIDY_UP);
  ld_make_canonical(program->analyses, trial->function);
  ld_forget_function(program, trial->function);
  ld_hide_guardable_checks(program, trial->function);
  ld_decide(trial, options, true);
  LD_EACH (verdict, trial->verdicts)
    for (int k = 0; verdict->plan && k < loops.count; k++)
      pays[k] |= !verdict->plan->refusal.reason && verdict->plan->collects &&
                 verdict->plan->least_threads == 2 &&
                 ld_ir_loop_is_marked(verdict->loop, mark_for(program->arena, k));
  ld_restore_checks(program, trial->function);
}

void ld_uncover_loops(const ld_job *job, ld_analyses *analyses, const ld_options *options,
                      LLVMValueRef clone) {
  ld_job own = *job, trial = *job;
  ld_start_job(&own, analyses, clone, false);
  loop_list loops = loops_of(&own.program, clone);
  bool *pays = LD_NEW_ARRAY(&own.arena, bool, loops.count), any = false;
  for (int k = 0; k < loops.count; k++)
    any |= pays[k] = has_stand_ins_and_calls(&own.program, loops.items[k]);
  if (any) {
    ld_start_job(&trial, analyses, ld_clone_function(clone), false);
    try_without(&trial, options, pays);
    ld_end_job(&trial);
    ld_analyses_forget(analyses, trial.function);
    LLVMDeleteFunction(trial.function);
  }
  any = false;
  for (int k = 0; k < loops.count; k++)
    any |= pays[k] && remove_stand_ins(&own.program, loops.items[k]);
  ld_end_job(&own);
  if (any)
    ld_run_passes(analyses, clone, TIDY_UP);
}
