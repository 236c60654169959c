/* Where a check's bytes move linearly with a loop, those of its first and last iterations enclose
 * all others. Addresses are compared as signed numbers, so that none wraps around. */
#include "emit/outline.h"
#include "ir/strides.h"
#include "model/vector_form.h"

typedef struct {
  ld_emitter *emitter;
  ld_ir_loop *loop;
  ld_strides strides;
  LLVMValueRef latch_count; /* Of the times that it goes round again, unless it ends early. */
  LLVMValueRef count;       /* The same, if the check at hand may go by that. */
  bool is_count_checked;
  bool always_runs; /* Of the check at hand. */
  bool in_place;    /* The new check stays where the old one is. */
  LLVMBuilderRef builder;
  ld_table at_ends[2];
  ld_table computable, bounded; /* What has passed the two tests below, for the check at hand. */
} spanner;

static bool is_inside(const spanner *s, LLVMValueRef value) {
  return LLVMIsAInstruction(value) && ld_ir_loop_contains(s->loop, LLVMGetInstructionParent(value));
}

static bool is_given(const spanner *s, LLVMValueRef value) {
  return !is_inside(s, value) || (s->in_place && !ld_varies(s->strides.divergence, value));
}

/* Can it be computed for any iteration, where the new check will be? */
static bool is_computable(spanner *s, LLVMValueRef value) {
  if (is_given(s, value) || ld_get(&s->computable, value))
    return true;
  if (LLVMIsAPHINode(value))
    return LLVMGetInstructionParent(value) == ld_ir_loop_header(s->loop) &&
           ld_increment_of(s->emitter->program, value).amount;
  bool computable = ld_is_pure(s->emitter->program, value) && ld_is_speculatable(value);
  for (int k = 0; computable && k < LLVMGetNumOperands(value); k++)
    computable = is_computable(s, LLVMGetOperand(value, (unsigned)k));
  ld_put(s->emitter->arena, &s->computable, value, computable ? value : NULL);
  return computable;
}

static LLVMValueRef at_end(spanner *s, LLVMValueRef value, bool is_last) {
  is_last &= ld_varies(s->strides.divergence, value);
  LLVMValueRef result = is_given(s, value) ? value : ld_get(&s->at_ends[is_last], value);
  if (result)
    return result;
  if (LLVMIsAPHINode(value)) {
    result = ld_incoming(value, ld_ir_loop_entering(s->loop));
    if (is_last)
      result = ld_advance(s->emitter, s->builder, result,
                          ld_increment_of(s->emitter->program, value), s->count);
  } else {
    result = LLVMInstructionClone(value);
    for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(value); k++)
      LLVMSetOperand(result, k, at_end(s, LLVMGetOperand(value, k), is_last));
    LLVMInsertIntoBuilder(s->builder, result);
    /* The ends of a conditional check may break promises; its extensions have been ruled out. */
    if (!s->always_runs)
      ld_drop_poison_flags(result);
  }
  ld_put(s->emitter->arena, &s->at_ends[is_last], value, result);
  return result;
}

static const char *extremum(bool is_high) { return is_high ? "smax" : "smin"; }

/* Is its extreme over the loop at one of the loop's ends? */
static bool has_extreme_at_end(spanner *s, LLVMValueRef value, bool is_high, bool always_runs) {
  if (ld_varies(s->strides.divergence, value) && ld_is_intrinsic(value, extremum(is_high))) {
    bool has = ld_get(&s->bounded, value) ||
               (has_extreme_at_end(s, LLVMGetOperand(value, 0), is_high, always_runs) &&
                has_extreme_at_end(s, LLVMGetOperand(value, 1), is_high, always_runs));
    ld_put(s->emitter->arena, &s->bounded, value, has ? value : NULL);
    return has;
  }
  ld_stride stride = ld_stride_of(&s->strides, value);
  return stride.is_linear && (always_runs || !stride.extends) && is_computable(s, value) &&
         (s->count || !ld_varies(s->strides.divergence, value));
}

static LLVMValueRef extreme_of(spanner *s, LLVMValueRef value, bool is_high) {
  ld_stride stride = ld_stride_of(&s->strides, value);
  if (stride.is_known)
    return at_end(s, value, (stride.step > 0) == is_high);
  LLVMValueRef ends[] = {at_end(s, value, false), at_end(s, value, true)};
  return ld_call_intrinsic(s->builder, is_high ? "llvm.smax" : "llvm.smin", ends, 2);
}

/* Do the iterations' bytes leave no gap between them? */
static bool is_gapless(ld_ir_loop *loop, ld_strides *strides, LLVMValueRef check) {
  LLVMValueRef low = LLVMGetOperand(check, 1), high = LLVMGetOperand(check, 2);
  ld_stride stride = ld_stride_of(strides, low);
  if (!ld_varies(strides->divergence, low) && !ld_varies(strides->divergence, high))
    return true;
  /* One that an inner loop has left, unless a pattern of gaps starts afresh in each iteration. */
  if (!ld_checked_bytes(check))
    return (!ld_check_is(check, "remember") || LLVMIsNull(LLVMGetOperand(check, 4))) &&
           ld_scev_steps_to(strides->program->analyses, loop, low, high);
  return stride.is_known && ld_checked_bytes(check) >= (uint64_t)ld_wide_abs(stride.step);
}

/* An undo log can take stores with small gaps between them as one, if it is told their pattern. */
static bool allow_gaps(const ld_emitter *e, ld_strides *strides, LLVMValueRef check) {
  enum { WIDEST_STEP = 64 };
  ld_stride stride = ld_stride_of(strides, LLVMGetOperand(check, 1));
  int64_t step = (int64_t)ld_wide_abs(stride.step), bytes = (int64_t)ld_checked_bytes(check);
  bool has_gaps = ld_check_is(check, "remember") && bytes && stride.is_known &&
                  !stride.is_clamped && step > bytes && step <= WIDEST_STEP;
  if (has_gaps)
    LLVMSetOperand(check, 4, ld_i64(e, step * LD_STEP_UNIT + bytes));
  return has_gaps;
}

static bool is_long(LLVMValueRef count) {
  enum { MOST_TRIPS = 4096 };
  return LLVMIsAConstantInt(count) && LLVMConstIntGetZExtValue(count) > MOST_TRIPS;
}

static bool can_span(spanner *s, LLVMValueRef check) {
  if (!ld_checks_bytes(check))
    return false;
  LLVMBasicBlockRef latch = ld_ir_loop_latch(s->loop);
  bool reaches =
      ld_dominates(s->emitter->program->analyses, LLVMGetInstructionParent(check), latch);
  bool always_runs = reaches && ld_ir_loop_exiting(s->loop) == latch;
  /* Only for a task does it cost little to ask for bytes that are not needed. */
  bool is_generous = s->emitter->plan->strategy == &ld_pipeline_strategy
                         ? ld_check_is(check, "reads") && !is_long(s->latch_count)
                         : !ld_ir_loop_parent(s->loop);
  s->count = is_generous || ld_ir_loop_exiting(s->loop) == latch ? s->latch_count : NULL;
  if ((ld_checks_exactly(check) &&
       !(always_runs && (is_gapless(s->loop, &s->strides, check) ||
                         allow_gaps(s->emitter, &s->strides, check)))) ||
      (!reaches && !s->in_place && !ld_check_is(check, "avoids") && !ld_check_is(check, "touch")))
    return false;
  for (unsigned k = 3; k < LLVMGetNumArgOperands(check); k++)
    if (is_inside(s, LLVMGetOperand(check, k)))
      return false;
  /* With no divergence, what runs in one iteration runs in all. */
  always_runs |= s->in_place;
  s->always_runs = always_runs;
  s->computable = s->bounded = (ld_table){0};
  return has_extreme_at_end(s, LLVMGetOperand(check, 1), false, always_runs) &&
         has_extreme_at_end(s, LLVMGetOperand(check, 2), true, always_runs);
}

static void span(spanner *s, LLVMValueRef check) {
  LLVMPositionBuilderBefore(
      s->builder, s->in_place ? check : LLVMGetBasicBlockTerminator(ld_ir_loop_entering(s->loop)));
  /* A loop that ends early may have any bound, and the last addresses would then wrap around. */
  if (s->count && ld_ir_loop_exiting(s->loop) != ld_ir_loop_latch(s->loop) &&
      !s->is_count_checked) {
    ld_require(s->emitter, s->builder,
               LLVMBuildICmp(s->builder, LLVMIntULT, s->count, ld_i64(s->emitter, 1LL << 36), ""));
    s->is_count_checked = true;
  }
  s->at_ends[0] = s->at_ends[1] = (ld_table){0};
  for (unsigned k = 0; k < 2; k++)
    LLVMSetOperand(check, k + 1, extreme_of(s, LLVMGetOperand(check, k + 1), k));

  if (!s->in_place) {
    LLVMInstructionRemoveFromParent(check);
    LLVMInsertIntoBuilder(s->builder, check);
  }
}

static ld_values checks_in(const spanner *s, bool with_inner) {
  ld_program *program = s->emitter->program;
  ld_values checks = {0};
  ld_blocks blocks = ld_blocks_of(program, s->loop);
  LD_EACH (block, blocks)
    if (with_inner || ld_ir_loop_of(program->analyses, *block) == s->loop)
      LD_EACH_INSTRUCTION (instruction, *block)
        if (ld_is_check(instruction))
          LD_PUSH(program->arena, checks, instruction);
  return checks;
}

/* For those that are left. Where a read is conditional, the ends might be far from all real ones.
 */
static void enclose(const spanner *s) {
  ld_strides unwrapped = {s->strides.program, s->strides.divergence, .is_piecewise = true};
  LLVMBasicBlockRef latch = ld_ir_loop_latch(s->loop);
  ld_program *program = s->emitter->program;
  ld_values checks = checks_in(s, false), wanted = {0};
  if (!s->latch_count || ld_ir_loop_exiting(s->loop) != latch)
    return;
  LD_EACH (check, checks) {
    bool suits =
        ld_check_is(*check, "remember")
            ? is_gapless(s->loop, &unwrapped, *check) || allow_gaps(s->emitter, &unwrapped, *check)
            : ld_check_is(*check, "avoids") && !ld_is_marked_call(*check, LD_MAY_BE_SPARED);
    for (unsigned k = 3; k < LLVMGetNumArgOperands(*check); k++)
      suits &= !is_inside(s, LLVMGetOperand(*check, k));
    if (suits && ld_dominates(program->analyses, LLVMGetInstructionParent(*check), latch))
      LD_PUSH(program->arena, wanted, *check);
  }
  ld_enclose_checks(s->emitter, s->loop, s->latch_count, wanted);
}

/* If all iterations do the same but for where they check, as over the columns in b[k][j], the
 * first can check for all. */
static bool collapse(spanner *s) {
  ld_values checks = checks_in(s, true);
  ld_blocks blocks = ld_blocks_of(s->emitter->program, s->loop);
  s->in_place = true;
  if (!checks.count || !s->latch_count || !ld_ir_loop_parent(s->loop) ||
      ld_ir_loop_exiting(s->loop) != ld_ir_loop_latch(s->loop) ||
      LLVMIsAPHINode(LLVMGetFirstInstruction(ld_ir_loop_exit(s->loop))))
    return false;
  LD_EACH (block, blocks)
    if (*block != ld_ir_loop_latch(s->loop) &&
        ld_varies(s->strides.divergence, LLVMGetBasicBlockTerminator(*block)))
      return false;
  LD_EACH (check, checks)
    if (!can_span(s, *check))
      return false;
  LD_EACH (check, checks)
    span(s, *check);
  return true;
}

/* For k += 2 while k < end, which LLVM does not count if k might step over the greatest number. */
static LLVMValueRef count_of_steps(ld_emitter *e, ld_ir_loop *loop) {
  LLVMBasicBlockRef latch = ld_ir_loop_latch(loop), before = ld_ir_loop_entering(loop);
  LLVMValueRef test = ld_latch_test(loop);
  if (!test || LLVMGetICmpPredicate(test) != LLVMIntULT ||
      LLVMGetSuccessor(LLVMGetBasicBlockTerminator(latch), 0) != ld_ir_loop_header(loop))
    return NULL;
  LLVMValueRef phi = ld_phi_fed_by(loop, LLVMGetOperand(test, 0)), end = LLVMGetOperand(test, 1);
  ld_increment step =
      phi && !ld_is_pointer(phi) ? ld_increment_of(e->program, phi) : (ld_increment){0};
  if (!LLVMIsAConstantInt(step.amount) || step.scale != 1 ||
      LLVMConstIntGetSExtValue(step.amount) <= 0 || ld_is_computed_in(loop, end))
    return NULL;
  LLVMBuilderRef builder = ld_builder_before(e, LLVMGetBasicBlockTerminator(before));
  LLVMValueRef start = ld_incoming(phi, before), either = LLVMBuildOr(builder, start, end, "");
  ld_require(e, builder,
             LLVMBuildICmp(builder, LLVMIntSGE, either, LLVMConstNull(LLVMTypeOf(end)), ""));
  LLVMValueRef second = LLVMBuildAdd(builder, start, LLVMConstInt(LLVMTypeOf(end), 1, false), "");
  LLVMValueRef count = LLVMBuildUDiv(
      builder, ld_call_intrinsic(builder, "llvm.usub.sat", (LLVMValueRef[]){end, second}, 2),
      step.amount, "");
  LLVMDisposeBuilder(builder);
  return count;
}

static LLVMValueRef count_of(ld_emitter *e, ld_ir_loop *loop) {
  LLVMBasicBlockRef latch = ld_ir_loop_latch(loop);
  LLVMValueRef before = LLVMGetBasicBlockTerminator(ld_ir_loop_entering(loop));
  const ld_scev *scev =
      ld_leaves_loop(loop, latch) ? ld_scev_exit_count(e->program->analyses, loop, latch) : NULL;
  LLVMValueRef count =
      scev ? ld_scev_expand(e->program->analyses, scev, before) : count_of_steps(e, loop);
  if (!count || LLVMGetIntTypeWidth(LLVMTypeOf(count)) > 64)
    return NULL;
  LLVMBuilderRef builder = ld_builder_before(e, before);
  count = LLVMBuildZExtOrBitCast(builder, count, e->i64, "");
  LLVMDisposeBuilder(builder);
  return count;
}

/* Lets `first` cover the bytes of a later check too, if they adjoin its own. */
static bool absorb(ld_emitter *e, LLVMValueRef function, LLVMValueRef first, LLVMValueRef later) {
  int64_t gap, bytes = (int64_t)ld_checked_bytes(first), more = (int64_t)ld_checked_bytes(later);
  if (!bytes || !more || LLVMGetOperand(first, 3) != LLVMGetOperand(later, 3) ||
      LLVMGetOperand(first, 4) != LLVMGetOperand(later, 4) ||
      !ld_scev_gap(e->program->analyses, function, LLVMGetOperand(first, 1),
                   LLVMGetOperand(later, 1), &gap) ||
      gap > bytes || gap + more < 0)
    return false;
  int64_t low = gap < 0 ? gap : 0, high = gap + more > bytes ? gap + more : bytes;
  LLVMBuilderRef builder = ld_builder_before(e, first);
  LLVMValueRef start = LLVMBuildAdd(builder, LLVMGetOperand(first, 1), ld_i64(e, low), "");
  LLVMSetOperand(first, 1, start);
  LLVMSetOperand(first, 2, LLVMBuildAdd(builder, start, ld_i64(e, high - low), ""));
  LLVMDisposeBuilder(builder);
  return true;
}

/* The fields of a record, or neighbouring elements, take one check. */
static void merge_neighbours(ld_emitter *e, LLVMValueRef function) {
  enum { MOST_TRIED = 16 };
  ld_values absorbed = {0};
  LD_EACH_BLOCK (block, function) {
    ld_values kept = {0};
    LD_EACH_INSTRUCTION (check, block) {
      if (!ld_is_check(check) || !ld_check_is(check, "avoids"))
        continue;
      int at = kept.count - 1, last = kept.count > MOST_TRIED ? kept.count - MOST_TRIED : 0;
      while (at >= last && !absorb(e, function, kept.items[at], check))
        at--;
      LD_PUSH(e->arena, *(at >= last ? &absorbed : &kept), check);
    }
  }
  LD_EACH (check, absorbed)
    LLVMInstructionEraseFromParent(*check);
}

void ld_hoist_checks(ld_emitter *e, LLVMValueRef function, bool only_checks) {
  ld_canonicalize(e, function, NULL);
  merge_neighbours(e, function);
  const ld_order *order = ld_order_of(e->program, function);
  ld_values collapsed = {0};
  for (int at = order->blocks.count - 1; at >= 0; at--) {
    spanner s = {.emitter = e, .loop = ld_loop_headed_by(e->program, order->blocks.items[at])};
    if (!s.loop || !ld_ir_loop_entering(s.loop) || !ld_ir_loop_latch(s.loop) ||
        ld_ir_loop_is_marked(s.loop, LD_KEEPS_CHECKS) || !checks_in(&s, true).count)
      continue;
    s.latch_count = count_of(e, s.loop);
    s.strides = ld_strides_in(e->program, s.loop, (ld_values){0});
    s.builder = LLVMCreateBuilderInContext(e->context);
    ld_values checks = checks_in(&s, false);
    LD_EACH (check, checks)
      if (can_span(&s, *check))
        span(&s, *check);
    /* Not every step of that exists for vector lanes. */
    if (!e->plan->tree->vectorized.count)
      enclose(&s);
    if (only_checks && collapse(&s))
      LD_PUSH(e->arena, collapsed, LLVMGetBasicBlockTerminator(ld_ir_loop_latch(s.loop)));
    LLVMDisposeBuilder(s.builder);
  }
  LD_EACH (branch, collapsed) {
    bool exits_if = !ld_loop_headed_by(e->program, LLVMGetSuccessor(*branch, 0));
    LLVMSetCondition(*branch, LLVMConstInt(e->i1, exits_if, false));
  }
  ld_forget_function(e->program, function);
}
