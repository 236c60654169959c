/* Takes a strip of iterations through the loop's blocks together. The blocks run one after the
 * other, each only if some lane has got there, and under the mask of those that have. All state is
 * in variables, which the clean-up turns into registers. */
#include "emit/vector/loop.h"
#include "ir/operators.h"

/* The roles of variables: of a block, of what a phi is about to be, and of one that is in order. */
static const char ACTIVE, MASK, NEXT_FIRST, NEXT_ALL, CARRIED;

typedef struct {
  ld_widener w;
  ld_ir_loop *loop;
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
  bool blends = mask && !ld_loop_headed_by(w->emitter->program, to) && (w->mask || may_be_empty);
  LD_EACH_PHI (phi, to) {
    LLVMValueRef value = ld_incoming(phi, from);
    if (ld_has_first_lane(w, phi))
      LLVMBuildStore(w->builder, ld_first_lane(w, value),
                     ld_variable_for(w, phi, &NEXT_FIRST, LLVMTypeOf(phi)));
    if (!ld_varies(w->form->strides.divergence, phi))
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
  bool varies = ld_varies(w->form->strides.divergence, branch);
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

static void widen_all(stepper *s, LLVMBasicBlockRef block) {
  for (LLVMValueRef at = ld_first_non_phi(block); !LLVMIsATerminatorInst(at);
       at = LLVMGetNextInstruction(at))
    ld_widen(&s->w, at);
}

static bool repeats_floating_point(const stepper *s, LLVMBasicBlockRef block) {
  if (ld_ir_loop_of(s->w.emitter->program->analyses, block) != s->loop)
    LD_EACH_INSTRUCTION (instruction, block)
      if (ld_may_raise(instruction))
        return true;
  return false;
}

/* In `while (x < limit) x = f(x)`, giving idle lanes harmless operands makes each step wait for the
 * comparison before it. A version for when no lane is idle does not. */
static void widen_twice(stepper *s, LLVMBasicBlockRef block) {
  ld_widener *w = &s->w;
  ld_emitter *e = w->emitter;
  LLVMValueRef mask = w->mask;
  LLVMBasicBlockRef full = begin_if(s, ld_any_lane(w, LLVMBuildNot(w->builder, mask, ""))),
                    after = ld_new_block(e, w->function, "after");
  widen_all(s, block);
  LLVMBuildBr(w->builder, after);
  LLVMPositionBuilderAtEnd(w->builder, full);
  /* LLVM must not run this version ahead of the test. */
  ld_call_named(e, w->builder, "llvm.sideeffect", LLVMVoidTypeInContext(e->context), NULL, 0);
  w->mask = NULL;
  widen_all(s, block);
  w->mask = mask;
  continue_in(s, after);
}

static void emit_block(stepper *s, LLVMBasicBlockRef block) {
  ld_widener *w = &s->w;
  w->mask = ld_diverges(w->form->strides.divergence, block)
                ? ld_read_variable(w, state_of(s, block, &MASK))
                : NULL;
  reset(s, block);
  if (block != ld_ir_loop_header(s->loop))
    LD_EACH_PHI (phi, block) {
      LLVMValueRef first =
          ld_has_first_lane(w, phi) ? ld_variable_for(w, phi, &NEXT_FIRST, LLVMTypeOf(phi)) : NULL;
      LLVMValueRef all =
          ld_varies(w->form->strides.divergence, phi)
              ? ld_variable_for(w, phi, &NEXT_ALL, LLVMVectorType(LLVMTypeOf(phi), w->lanes))
              : NULL;
      ld_define(w, phi, first ? ld_read_variable(w, first) : NULL,
                all ? ld_read_variable(w, all) : NULL);
    }
  if (w->mask && repeats_floating_point(s, block))
    widen_twice(s, block);
  else
    widen_all(s, block);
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
      ld_restart_copies(w, inner);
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

static bool is_in_order(const stepper *s, LLVMValueRef value) {
  return ld_get(&s->w.form->in_order, value);
}

static LLVMValueRef carried(stepper *s, LLVMValueRef phi) {
  return ld_variable_for(&s->w, phi, &CARRIED, LLVMTypeOf(phi));
}

/* A header phi after `done` iterations. */
static LLVMValueRef value_after(stepper *s, LLVMValueRef phi, LLVMValueRef done) {
  ld_emitter *e = s->w.emitter;
  return is_in_order(s, phi)
             ? ld_read_variable(&s->w, carried(s, phi))
             : ld_advance(e, s->w.builder, ld_incoming(phi, ld_ir_loop_entering(s->loop)),
                          ld_increment_of(e->program, phi), done);
}

static LLVMValueRef in_turn(stepper *s, ld_table *values, LLVMValueRef value, unsigned lane) {
  ld_widener *w = &s->w;
  if (!is_in_order(s, value))
    return ld_varies(w->form->strides.divergence, value)
               ? LLVMBuildExtractElement(w->builder, ld_all_lanes(w, value),
                                         ld_i64(w->emitter, lane), "")
               : ld_first_lane(w, value);
  if (!ld_get(values, value)) {
    LLVMValueRef *operands =
        LD_NEW_ARRAY(w->emitter->arena, LLVMValueRef, LLVMGetNumOperands(value));
    for (int k = 0; k < LLVMGetNumOperands(value); k++)
      operands[k] = in_turn(s, values, LLVMGetOperand(value, (unsigned)k), lane);
    ld_put(w->emitter->arena, values, value, ld_clone_with(w, value, operands, false));
  }
  return ld_get(values, value);
}

static void take_turn(stepper *s, unsigned lane) {
  ld_table values = {0};
  LD_EACH_PHI (phi, ld_ir_loop_header(s->loop))
    if (is_in_order(s, phi))
      ld_put(s->w.emitter->arena, &values, phi, ld_read_variable(&s->w, carried(s, phi)));
  LD_EACH_PHI (phi, ld_ir_loop_header(s->loop))
    if (is_in_order(s, phi))
      LLVMBuildStore(s->w.builder,
                     in_turn(s, &values, ld_incoming(phi, ld_ir_loop_latch(s->loop)), lane),
                     carried(s, phi));
}

/* `done` iterations come before the strip. */
static void emit_strip(stepper *s, LLVMValueRef done) {
  ld_widener *w = &s->w;
  ld_emitter *e = w->emitter;
  ld_blocks blocks = ld_blocks_of(e->program, s->loop);
  LD_EACH (block, blocks) {
    reset(s, *block);
    LD_EACH_PHI (phi, *block)
      if (ld_varies(w->form->strides.divergence, phi)) {
        LLVMTypeRef type = LLVMVectorType(LLVMTypeOf(phi), w->lanes);
        LLVMBuildStore(w->builder, LLVMConstNull(type), ld_variable_for(w, phi, &NEXT_ALL, type));
      }
  }
  LD_EACH_PHI (phi, ld_ir_loop_header(s->loop)) {
    if (is_in_order(s, phi))
      continue;
    ld_increment increment = ld_increment_of(e->program, phi);
    LLVMValueRef first = value_after(s, phi, done);
    increment.amount = ld_splat(w, increment.amount);
    ld_define(w, phi, first,
              ld_advance(e, w->builder, ld_splat(w, first), increment, ld_lane_numbers(w)));
  }
  emit_blocks(s, blocks);
  for (unsigned lane = 0; lane < w->lanes; lane++)
    take_turn(s, lane);
  ld_collect_errors(w);
}

/* Returns the number of iterations that they take, and leaves the builder after them. */
static LLVMValueRef emit_strips(stepper *s, LLVMValueRef trips) {
  ld_widener *w = &s->w;
  ld_emitter *e = w->emitter;
  LLVMBasicBlockRef strips = ld_new_block(e, w->function, "strips");
  LD_EACH_PHI (phi, ld_ir_loop_header(s->loop))
    if (is_in_order(s, phi))
      LLVMBuildStore(w->builder, ld_incoming(phi, ld_ir_loop_entering(s->loop)), carried(s, phi));
  LLVMBasicBlockRef before = LLVMGetInsertBlock(w->builder),
                    after = begin_if(
                        s, LLVMBuildICmp(w->builder, LLVMIntSGE, trips, ld_i64(e, w->lanes), ""));
  ld_start_errors(w);
  LLVMBasicBlockRef start = LLVMGetInsertBlock(w->builder);
  continue_in(s, strips);
  LLVMValueRef done = LLVMBuildPhi(w->builder, e->i64, "done");
  LLVMValueRef further = LLVMBuildNSWAdd(w->builder, done, ld_i64(e, w->lanes), "");
  LLVMBasicBlockRef rest = begin_if(s, LLVMBuildICmp(w->builder, LLVMIntSLE, further, trips, ""));
  emit_strip(s, done);
  ld_add_incoming(done, ld_i64(e, 0), start);
  ld_add_incoming(done, further, LLVMGetInsertBlock(w->builder));
  ld_mark_final(LLVMBuildBr(w->builder, strips));

  LLVMPositionBuilderAtEnd(w->builder, rest);
  ld_end_errors(w);
  LLVMBasicBlockRef ways[] = {before, LLVMGetInsertBlock(w->builder)};
  continue_in(s, after);
  LLVMValueRef taken = LLVMBuildPhi(w->builder, e->i64, "taken");
  LLVMAddIncoming(taken, (LLVMValueRef[]){ld_i64(e, 0), done}, ways, 2);
  return taken;
}

/* The loop itself takes the iterations that make no whole strip. */
static void resume(stepper *s, LLVMValueRef done, LLVMValueRef trips) {
  ld_widener *w = &s->w;
  LLVMBasicBlockRef header = ld_ir_loop_header(s->loop), before = ld_ir_loop_entering(s->loop),
                    latch = ld_ir_loop_latch(s->loop), exit = ld_ir_loop_exit(s->loop),
                    here = LLVMGetInsertBlock(w->builder);
  LD_EACH_PHI (phi, exit) {
    LLVMValueRef value = ld_incoming(phi, latch);
    ld_add_incoming(phi,
                    ld_varies(w->form->strides.divergence, value)
                        ? value_after(s, ld_phi_fed_by(s->loop, value), done)
                        : ld_first_lane(w, value),
                    here);
  }
  LD_EACH_PHI (phi, header)
    LLVMSetOperand(phi, LLVMGetIncomingBlock(phi, 0) != before, value_after(s, phi, done));
  /* An inner loop may never be as long as a strip, and then this is all of it. */
  if (!w->plan->loop->parent)
    ld_mark_final(LLVMGetBasicBlockTerminator(latch));
  LLVMBuildCondBr(w->builder, LLVMBuildICmp(w->builder, LLVMIntEQ, done, trips, ""), exit, header);
  ld_retarget_phis(header, before, here);
}

const char *ld_vector_mark(const ld_emitter *e, const ld_vector_loop *loop) {
  return ld_format(e->arena, "loopdep.vectorized.%d",
                   (int)(loop - e->plan->tree->vectorized.items));
}

static bool vectorize_loop(ld_emitter *e, LLVMValueRef function, const ld_vector_loop *plan) {
  ld_marked_loop vectorized = ld_find_marked(e, function, ld_vector_mark(e, plan));
  ld_lane_memory memory;
  ld_lanes *form = vectorized.trips && ld_find_lane_memory(e, function, &memory)
                       ? ld_lanes_in(e->program, vectorized.loop, (ld_values){0}, &memory)
                       : NULL;
  if (!form)
    return false;
  ld_values constant = {0};
  ld_blocks blocks = ld_blocks_of(e->program, vectorized.loop);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      if (ld_has_mark(instruction, LD_READS_CONSTANT))
        LD_PUSH(e->arena, constant, instruction);
  ld_find_repeated(form, constant);
  LLVMValueRef entry = LLVMGetBasicBlockTerminator(ld_ir_loop_entering(vectorized.loop));
  LLVMBasicBlockRef start = ld_new_block(e, function, "vector");
  stepper s = {{e, function, ld_builder_at_end(e, start), form, .lanes = (unsigned)plan->lanes,
                .plan = plan},
               vectorized.loop};
  resume(&s, emit_strips(&s, ld_trips_with_room(&s.w, vectorized.trips)), vectorized.trips);
  LLVMSetSuccessor(entry, 0, start);
  LLVMDisposeBuilder(s.w.builder);
  return true;
}

bool ld_vectorize_loops(ld_emitter *e, LLVMValueRef function) {
  bool has_any = false;
  ld_split_bulk_accesses(e, function);
  LD_EACH (loop, e->plan->tree->vectorized)
    has_any |= vectorize_loop(e, function, loop);
  if (has_any)
    ld_canonicalize(e, function,
                    "simplifycfg,sroa,instcombine<no-verify-fixpoint>,jump-threading,simplifycfg");
  return has_any;
}
