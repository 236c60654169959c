/* Evaluates a plan's guard, and tells the statistics which of its clauses has failed. */
#include "emit/emitter.h"
#include "model/summary.h"
#include "runtime/memo.h"

#include <string.h>

/* The clauses in words, one after the other, each with a zero at its end. */
typedef LD_LIST(char) clause_texts;

typedef struct {
  ld_emitter *emitter;
  clause_texts texts;
} guard;

/* Returns where it starts, plus one. */
static LLVMValueRef add_text(guard *g, const char *text) {
  int start = 0;
  while (start < g->texts.count && strcmp(g->texts.items + start, text) != 0)
    start += (int)strlen(g->texts.items + start) + 1;
  for (size_t k = 0, end = start == g->texts.count ? strlen(text) + 1 : 0; k < end; k++)
    LD_PUSH(g->emitter->arena, g->texts, text[k]);
  return LLVMConstInt(g->emitter->i32, (unsigned)start + 1, false);
}

/* A failure is an i32: 0 for none, or what add_text gives. The first one stays. */
static LLVMValueRef require(guard *g, LLVMBuilderRef builder, LLVMValueRef failure,
                            LLVMValueRef holds, const char *text) {
  LLVMValueRef stays = LLVMBuildOr(builder, LLVMBuildIsNotNull(builder, failure, ""), holds, "");
  return LLVMBuildSelect(builder, stays, failure, add_text(g, text), "");
}

static LLVMValueRef require_computed(guard *g, const ld_evaluator *checked, LLVMValueRef failure) {
  return require(g, checked->builder, failure, LLVMBuildNot(checked->builder, checked->failed, ""),
                 "its sizes can be read, and computed in 64 bits");
}

static LLVMValueRef emit_clauses(guard *g, ld_evaluator *checked) {
  const ld_plan *plan = g->emitter->plan;
  LLVMValueRef failure = LLVMConstNull(g->emitter->i32);
  for (int k = plan->guard.assumptions.count - 1; k >= 0; k--) {
    const ld_assumption *clause = &plan->guard.assumptions.items[k];
    failure = LLVMBuildSelect(checked->builder, ld_evaluate_condition(checked, clause->condition),
                              failure, add_text(g, ld_clause_text(plan, clause)), "");
  }
  return failure;
}

/* Only the dispatch of a reordered run has loops in it and is optimized. A long guard is kept out
 * of it, since that would take LLVM seconds. */
static LLVMValueRef emit_assumptions(guard *g, ld_evaluator *checked) {
  enum { LONGEST_OPTIMIZED = 30 };
  ld_emitter *e = g->emitter;
  if (!e->plan->run || e->plan->guard.size <= LONGEST_OPTIMIZED)
    return emit_clauses(g, checked);
  LLVMValueRef function = ld_new_function(e, ".open", LLVMFunctionType(e->i32, NULL, 0, false));
  ld_evaluator own = {e, ld_builder_at_end(e, ld_new_block(e, function, "entry")),
                      .failed = LLVMConstNull(e->i1)};
  LLVMBuildRet(own.builder, require_computed(g, &own, emit_clauses(g, &own)));
  LLVMDisposeBuilder(own.builder);
  LLVMValueRef call = ld_close_over_arguments(e, function, ".guard", checked->builder);
  ld_leave_unoptimized(LLVMGetCalledValue(call));
  return call;
}

static void clear_before(const ld_emitter *e, LLVMValueRef branch, LLVMValueRef word) {
  LLVMBuilderRef builder = ld_builder_before(e, branch);
  LLVMBuildStore(builder, ld_i64(e, 0), word);
  LLVMDisposeBuilder(builder);
}

/* Words of which the first is 0 whenever the steady loop starts, or resumes after generated code.
 */
static LLVMValueRef new_variable(const ld_emitter *e, uint64_t words, const char *name) {
  ld_steadiness steady = e->plan->guard.steady;
  LLVMValueRef variable = ld_entry_alloca(e, e->source, LLVMArrayType2(e->i64, words), name);
  LD_EACH_USER (branch, LLVMBasicBlockAsValue(ld_ir_loop_header(steady.loop)))
    if (!ld_ir_loop_contains(steady.loop, LLVMGetInstructionParent(branch)))
      clear_before(e, branch, variable);
  if (steady.before)
    clear_before(e, LLVMGetBasicBlockTerminator(steady.before), variable);
  return variable;
}

/* The nest may overwrite what an earlier guard has read. So the only answer that stays is one that
 * the guard has used and passed with in the previous iteration. */
static void forget_stale(ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef memo) {
  e->due = e->due ? e->due : new_variable(e, 1, "due");
  LLVMValueRef count = LLVMBuildLoad2(builder, e->i64, memo, "");
  LLVMValueRef stays =
      LLVMBuildAnd(builder,
                   LLVMBuildICmp(builder, LLVMIntEQ, LLVMBuildLoad2(builder, e->i64, e->due, ""),
                                 ld_outer_counter(e, e->plan->guard.steady.loop), ""),
                   LLVMBuildICmp(builder, LLVMIntEQ, count, ld_i64(e, 1), ""), "");
  LLVMBuildStore(builder, LLVMBuildZExt(builder, stays, e->i64, ""), memo);
}

static void note_passing(ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef holds) {
  LLVMValueRef next =
      LLVMBuildAdd(builder, ld_outer_counter(e, e->plan->guard.steady.loop), ld_i64(e, 1), "");
  LLVMBuildStore(builder, LLVMBuildSelect(builder, holds, next, ld_i64(e, -1), ""), e->due);
}

LLVMValueRef ld_new_memo(ld_emitter *e, LLVMBuilderRef builder, int words) {
  if (!e->plan->guard.steady.loop)
    return LLVMConstNull(e->pointer);
  LLVMValueRef memo =
      new_variable(e, 1 + LD_MEMO_ENTRIES * ((uint64_t)words + LD_ANSWER_WORDS), "memo");
  if (e->plan->guard.steady.needs_guard)
    forget_stale(e, builder, memo);
  return memo;
}

void ld_emit_guard(ld_emitter *e, ld_evaluator *checked, LLVMBasicBlockRef run,
                   LLVMBasicBlockRef decline) {
  guard g = {.emitter = e};
  LLVMBuilderRef builder = checked->builder;
  LLVMValueRef failure = emit_assumptions(&g, checked);
  if (e->plan->nest->probe)
    failure = require(&g, builder, failure, e->has_probe_passed, ld_probe_text(e->plan));
  if (e->plan->nest->preemptible.count)
    failure = require(&g, builder, failure, ld_emit_callees_are_ours(e, builder),
                      "no library replaces the functions that it calls");
  if (e->plan->nest->may_trap)
    failure = require(&g, builder, failure,
                      ld_call_runtime(e, builder, "masks_traps", e->i1, NULL, 0), "");
  if (e->plan->nest->tame_effects & LD_USES_LOCALE)
    failure = require(&g, builder, failure,
                      ld_call_runtime(e, builder, "has_global_locale", e->i1, NULL, 0),
                      "its thread has no locale of its own");
  ld_row_check rows = ld_describe_rows(checked);
  failure = require_computed(&g, checked, failure);
  if (rows.count)
    failure = require(&g, builder, failure,
                      ld_emit_row_check(e, builder, rows, LLVMBuildIsNull(builder, failure, "")),
                      ld_rows_text(e->plan));
  if (e->due)
    note_passing(e, builder, LLVMBuildIsNull(builder, failure, ""));
  LLVMBasicBlockRef failed = ld_new_block(e, LLVMGetBasicBlockParent(run), "failed");
  LLVMBuildCondBr(builder, LLVMBuildIsNull(builder, failure, ""), run, failed);
  LLVMPositionBuilderAtEnd(builder, failed);
  LLVMValueRef arguments[] = {ld_constant_bytes(e, g.texts.items, (size_t)g.texts.count - 1),
                              LLVMBuildZExt(builder, failure, e->i64, "")};
  ld_call_runtime(e, builder, "note_failure", NULL, arguments, LD_COUNT(arguments));
  LLVMBuildBr(builder, decline);
}
