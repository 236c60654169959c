/* Takes a strip of iterations through the loop's blocks together. The blocks run one after the
 * other, each only if some lane has got there, and under the mask of those that have. All state is
 * in variables, which the clean-up turns into registers. */
#include "emit/lockstep.h"

/* The roles of variables: of a block, and of what a phi is about to be. */
static const char ACTIVE, MASK, NEXT_FIRST, NEXT_ALL;

typedef struct {
  ld_widener w;
  ld_ir_loop *loop;
  LLVMValueRef strip_mask; /* NULL for a whole strip. */
} stepper;

static LLVMTypeRef mask_type(const stepper *s) {
  return LLVMVectorType(s->w.emitter->i1, s->w.lanes);
}

static LLVMValueRef state_of(stepper *s, LLVMBasicBlockRef block, const char *role) {
  return ld_variable_for(&s->w, block, role, role == &MASK ? mask_type(s) : s->w.emitter->i1);
}

static void reset(stepper *s, LLVMBasicBlockRef block) {
  LLVMBuildStore(s->w.builder, LLVMConstNull(s->w.emitter->i1), state_of(s, block, &ACTIVE));
  LLVMBuildStore(s->w.builder, LLVMConstNull(mask_type(s)), state_of(s, block, &MASK));
}

static LLVMBasicBlockRef begin_if(stepper *s, LLVMValueRef condition) {
  ld_emitter *e = s->w.emitter;
  LLVMBasicBlockRef then = ld_new_block(e, s->w.function, "then"),
                    after = ld_new_block(e, s->w.function, "after");
  LLVMBuildCondBr(s->w.builder, condition, then, after);
  LLVMPositionBuilderAtEnd(s->w.builder, then);
  return after;
}

static void continue_in(stepper *s, LLVMBasicBlockRef block) {
  LLVMBuildBr(s->w.builder, block);
  LLVMPositionBuilderAtEnd(s->w.builder, block);
}

/* `mask` has the lanes that take the edge, or is NULL for all. There may be none if `may_be_empty`.
 */
static void take_edge(stepper *s, LLVMBasicBlockRef from, LLVMBasicBlockRef to, LLVMValueRef mask,
                      bool may_be_empty) {
  ld_widener *w = &s->w;
  bool blends =
      mask && !ld_loop_headed_by(w->emitter->program, to) && (w->diverges || may_be_empty);
  LD_EACH_PHI (phi, to) {
    LLVMValueRef value = ld_incoming(phi, from);
    if (ld_has_first_lane(w, phi))
      LLVMBuildStore(w->builder, ld_first_lane(w, value),
                     ld_variable_for(w, phi, &NEXT_FIRST, LLVMTypeOf(phi)));
    if (!ld_varies(w->slopes.variation, phi))
      continue;
    LLVMValueRef all = ld_all_lanes(w, value),
                 next = ld_variable_for(w, phi, &NEXT_ALL, LLVMTypeOf(all));
    LLVMBuildStore(
        w->builder,
        blends ? LLVMBuildSelect(w->builder, mask, all, ld_read_variable(w, next), "") : all, next);
  }
  LLVMValueRef active = state_of(s, to, &ACTIVE), lanes = state_of(s, to, &MASK);
  LLVMValueRef is_taken = may_be_empty ? ld_any_lane(w, mask) : LLVMConstAllOnes(w->emitter->i1);
  LLVMBuildStore(w->builder, LLVMBuildOr(w->builder, ld_read_variable(w, active), is_taken, ""),
                 active);
  LLVMBuildStore(w->builder,
                 LLVMBuildOr(w->builder, ld_read_variable(w, lanes),
                             mask ? mask : LLVMConstAllOnes(mask_type(s)), ""),
                 lanes);
}

static void leave_block(stepper *s, LLVMBasicBlockRef block) {
  ld_widener *w = &s->w;
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
  if (block == ld_ir_loop_latch(s->loop))
    return;
  if (!LLVMIsConditional(branch) || LLVMGetSuccessor(branch, 0) == LLVMGetSuccessor(branch, 1)) {
    take_edge(s, block, LLVMGetSuccessor(branch, 0), w->mask, false);
    return;
  }
  bool varies = ld_varies(w->slopes.variation, branch);
  LLVMValueRef test = (varies ? ld_all_lanes : ld_first_lane)(w, LLVMGetCondition(branch));
  for (unsigned side = 0; side < 2; side++) {
    LLVMValueRef taken = side ? LLVMBuildNot(w->builder, test, "") : test;
    if (varies) {
      /* An idle lane may hold poison. */
      taken = w->mask ? LLVMBuildSelect(w->builder, w->mask, taken, LLVMConstNull(mask_type(s)), "")
                      : taken;
      take_edge(s, block, LLVMGetSuccessor(branch, side), taken, true);
    } else {
      LLVMBasicBlockRef after = begin_if(s, taken);
      take_edge(s, block, LLVMGetSuccessor(branch, side), w->mask, false);
      continue_in(s, after);
    }
  }
}

static void emit_block(stepper *s, LLVMBasicBlockRef block) {
  ld_widener *w = &s->w;
  w->diverges = ld_diverges(w->slopes.variation, block);
  w->mask = w->diverges ? ld_read_variable(w, state_of(s, block, &MASK)) : s->strip_mask;
  reset(s, block);
  if (block != ld_ir_loop_header(s->loop))
    LD_EACH_PHI (phi, block) {
      LLVMValueRef first =
          ld_has_first_lane(w, phi) ? ld_variable_for(w, phi, &NEXT_FIRST, LLVMTypeOf(phi)) : NULL;
      LLVMValueRef all =
          ld_varies(w->slopes.variation, phi)
              ? ld_variable_for(w, phi, &NEXT_ALL, LLVMVectorType(LLVMTypeOf(phi), w->lanes))
              : NULL;
      ld_define(w, phi, first ? ld_read_variable(w, first) : NULL,
                all ? ld_read_variable(w, all) : NULL);
    }
  for (LLVMValueRef at = ld_first_non_phi(block); !LLVMIsATerminatorInst(at);
       at = LLVMGetNextInstruction(at))
    ld_widen(w, at);
  leave_block(s, block);
}

/* The first block is sure to run. */
static void emit_blocks(stepper *s, ld_blocks blocks) {
  ld_widener *w = &s->w;
  emit_block(s, blocks.items[0]);
  for (int at = 1; at < blocks.count;) {
    LLVMBasicBlockRef block = blocks.items[at];
    ld_ir_loop *inner = ld_loop_headed_by(w->emitter->program, block);
    LLVMBasicBlockRef after = begin_if(s, ld_read_variable(w, state_of(s, block, &ACTIVE)));
    if (inner) {
      LLVMBasicBlockRef again = ld_new_block(w->emitter, w->function, "loop");
      continue_in(s, again);
      emit_blocks(s, ld_blocks_of(w->emitter->program, inner));
      ld_mark_final(LLVMBuildCondBr(w->builder, ld_read_variable(w, state_of(s, block, &ACTIVE)),
                                    again, after));
      LLVMPositionBuilderAtEnd(w->builder, after);
    } else {
      emit_block(s, block);
      continue_in(s, after);
    }
    at += inner ? ld_ir_loop_size(inner) : 1;
  }
}

/* `done` iterations come before the strip. */
static void emit_strip(stepper *s, LLVMValueRef done) {
  ld_widener *w = &s->w;
  ld_emitter *e = w->emitter;
  ld_blocks blocks = ld_blocks_of(e->program, s->loop);
  LD_EACH (block, blocks) {
    reset(s, *block);
    LD_EACH_PHI (phi, *block)
      if (ld_varies(w->slopes.variation, phi)) {
        LLVMTypeRef type = LLVMVectorType(LLVMTypeOf(phi), w->lanes);
        LLVMBuildStore(w->builder, LLVMConstNull(type), ld_variable_for(w, phi, &NEXT_ALL, type));
      }
  }
  LD_EACH_PHI (phi, ld_ir_loop_header(s->loop)) {
    ld_increment increment = ld_increment_of(e->program, phi);
    LLVMValueRef first =
        ld_advance(e, w->builder, ld_incoming(phi, ld_ir_loop_entering(s->loop)), increment, done);
    increment.amount = ld_splat(w, increment.amount);
    ld_define(w, phi, first,
              ld_advance(e, w->builder, ld_splat(w, first), increment, ld_lane_numbers(w)));
  }
  emit_blocks(s, blocks);
}

void ld_run_in_lockstep(ld_emitter *e, LLVMValueRef function) {
  ld_canonicalize(e, function, "adce");
  stepper s = {.w = {e, function, LLVMCreateBuilderInContext(e->context),
                     .lanes = (unsigned)e->plan->lanes}};
  ld_widener *w = &s.w;
  LD_EACH (block, ld_order_of(e->program, function)->blocks)
    s.loop = s.loop ? s.loop : ld_loop_headed_by(e->program, *block);
  w->slopes = ld_slopes_in(e->program, s.loop, (ld_values){0});
  LLVMBasicBlockRef before = ld_ir_loop_entering(s.loop), exit = ld_ir_loop_exit(s.loop);
  LLVMBasicBlockRef strips = ld_new_block(e, function, "strips");

  LLVMPositionBuilderAtEnd(w->builder, strips);
  LLVMValueRef done = LLVMBuildPhi(w->builder, e->i64, "done"), lanes = ld_i64(e, w->lanes);
  LLVMValueRef trips =
      LLVMBuildSub(w->builder, LLVMGetParam(function, 2), LLVMGetParam(function, 1), "");
  LLVMValueRef left = LLVMBuildSub(w->builder, trips, done, "");
  LLVMBasicBlockRef rest = begin_if(&s, LLVMBuildICmp(w->builder, LLVMIntSGE, left, lanes, ""));
  emit_strip(&s, done);
  ld_add_incoming(done, ld_i64(e, 0), before);
  ld_add_incoming(done, LLVMBuildNSWAdd(w->builder, done, lanes, ""),
                  LLVMGetInsertBlock(w->builder));
  ld_mark_final(LLVMBuildBr(w->builder, strips));

  LLVMPositionBuilderAtEnd(w->builder, rest);
  LLVMBasicBlockRef end = begin_if(&s, LLVMBuildIsNotNull(w->builder, left, ""));
  s.strip_mask = LLVMBuildICmp(w->builder, LLVMIntSLT, ld_lane_numbers(w), ld_splat(w, left), "");
  emit_strip(&s, done);
  continue_in(&s, end);
  LLVMBuildBr(w->builder, exit);

  /* The loop stays, unreachable, for the clean-up to delete. */
  LLVMBasicBlockRef header = ld_ir_loop_header(s.loop),
                    skipped = ld_new_block(e, function, "skipped");
  LLVMSetSuccessor(LLVMGetBasicBlockTerminator(before), 0, strips);
  LLVMPositionBuilderAtEnd(w->builder, skipped);
  LLVMBuildBr(w->builder, header);
  ld_retarget_phis(header, before, skipped);
  LLVMDisposeBuilder(w->builder);
  ld_canonicalize(e, function,
                  "simplifycfg,sroa,instcombine<no-verify-fixpoint>,jump-threading,simplifycfg");
}
