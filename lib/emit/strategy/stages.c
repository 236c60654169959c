/* A body that takes its chunk through the plan's stages. Each stage is a copy of the loop, less the
 * nodes that it does not need. */
#include "emit/outline.h"

enum { BUFFER_BYTES = 96 * 1024, LONGEST_CHUNK = 16384, SHORTEST_CHUNK = 4 };

typedef struct {
  ld_outline *outline;
  ld_emitter *emitter;
  const ld_stages *stages;
  int stage;
  int64_t capacity;
  ld_table buffers; /* By value; for an inner loop's choice of exit, by its header. */
  /* For each scalar: what it starts the next stage with, and for a scan, the chunk's summary. */
  LLVMValueRef *starts, *summaries, *shadows;
} stager;

static ld_values outputs_of(const ld_emitter *e, const ld_node *node) {
  ld_values values = {0};
  ld_blocks exits = node->loop ? ld_exits_of(e->program, node->loop->origin) : (ld_blocks){0};
  if (!node->loop)
    LD_PUSH(e->arena, values, node->instruction);
  LD_EACH (exit, exits)
    LD_EACH_PHI (phi, *exit)
      LD_PUSH(e->arena, values, phi);
  return values;
}

static int64_t buffered_bytes(const ld_emitter *e) {
  const ld_stages *stages = e->plan->details;
  int64_t bytes = 0;
  for (int k = 0; k < stages->nodes->all.count; k++) {
    const ld_node *node = &stages->nodes->all.items[k];
    ld_values outputs = stages->is_buffered[k] ? outputs_of(e, node) : (ld_values){0};
    bytes += stages->is_buffered[k] && node->loop ? (int64_t)sizeof(int32_t) : 0;
    LD_EACH (value, outputs)
      bytes += (int64_t)LLVMABISizeOfType(e->program->layout, LLVMTypeOf(*value));
  }
  return bytes;
}

/* Stores the value in the current iteration's slot, or with none, loads it from there. */
static LLVMValueRef use_buffer(stager *s, const void *key, LLVMTypeRef type, LLVMValueRef before,
                               LLVMValueRef value) {
  ld_outline *o = s->outline;
  LLVMValueRef buffer = ld_get(&s->buffers, key);
  if (!buffer) {
    buffer =
        LLVMBuildAlloca(o->copier.entry, LLVMArrayType2(type, (uint64_t)s->capacity), "buffer");
    ld_put(s->emitter->arena, &s->buffers, key, buffer);
  }
  LLVMBuilderRef builder = ld_builder_before(s->emitter, before);
  LLVMValueRef index = LLVMBuildNUWSub(builder, o->counter, o->first, "");
  LLVMValueRef slot = LLVMBuildInBoundsGEP2(builder, type, buffer, &index, 1, "");
  LLVMValueRef access =
      value ? LLVMBuildStore(builder, value, slot) : LLVMBuildLoad2(builder, type, slot, "");
  LLVMDisposeBuilder(builder);
  return access;
}

/* Where the copy of `value` has just been computed. */
static LLVMValueRef place_after(stager *s, LLVMValueRef value) {
  LLVMValueRef copy = ld_get(&s->outline->copier.copies, value);
  return LLVMIsAPHINode(copy) ? ld_first_non_phi(LLVMGetInstructionParent(copy))
                              : LLVMGetNextInstruction(copy);
}

/* Not for one that the guard has computed, or that has been folded. */
static bool is_copied(const stager *s, LLVMValueRef value) {
  return LLVMIsAInstruction(ld_get(&s->outline->copier.copies, value));
}

static void keep(stager *s, const ld_node *node, ld_values *checked) {
  ld_emitter *e = s->emitter;
  ld_copier *copier = &s->outline->copier;
  ld_values outputs = outputs_of(e, node);
  LD_EACH (value, outputs)
    if (is_copied(s, *value))
      LD_PUSH(e->arena, *checked,
              use_buffer(s, *value, LLVMTypeOf(*value), place_after(s, *value),
                         ld_copy_of(copier, *value)));
  ld_blocks exits = node->loop ? ld_exits_of(e->program, node->loop->origin) : (ld_blocks){0};
  for (int k = 0; k < exits.count && exits.count > 1; k++)
    LD_PUSH(e->arena, *checked,
            use_buffer(s, node->loop, e->i32,
                       ld_first_non_phi(ld_copy_of_block(copier, exits.items[k])),
                       LLVMConstInt(e->i32, (uint64_t)k, false)));
}

/* Its blocks stay, unreachable, for the clean-up to delete. */
static void go_around(stager *s, const ld_loop *loop, bool recalls) {
  ld_emitter *e = s->emitter;
  ld_copier *copier = &s->outline->copier;
  ld_blocks exits = ld_exits_of(e->program, loop->origin);
  LLVMBasicBlockRef header = ld_copy_of_block(copier, ld_ir_loop_header(loop->origin));
  LLVMBasicBlockRef before = ld_copy_of_block(copier, ld_ir_loop_entering(loop->origin));
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(before);
  LLVMValueRef taken = recalls && exits.count > 1 ? use_buffer(s, loop, e->i32, branch, NULL)
                                                  : LLVMConstNull(e->i32);
  LLVMBasicBlockRef unreachable = LLVMInsertBasicBlockInContext(e->context, header, "skipped");
  LLVMInstructionEraseFromParent(branch);
  LLVMBuilderRef builder = ld_builder_at_end(e, before);
  LLVMValueRef choice =
      LLVMBuildSwitch(builder, taken, ld_copy_of_block(copier, exits.items[0]), 0);
  for (int k = 1; k < exits.count; k++)
    LLVMAddCase(choice, LLVMConstInt(e->i32, (uint64_t)k, false),
                ld_copy_of_block(copier, exits.items[k]));
  LLVMPositionBuilderAtEnd(builder, unreachable);
  LLVMBuildBr(builder, header);
  ld_retarget_phis(header, before, unreachable);
  LLVMDisposeBuilder(builder);
}

static void leave_out(stager *s, const ld_node *node, bool recalls) {
  ld_emitter *e = s->emitter;
  ld_copier *copier = &s->outline->copier;
  if (node->is_branch) {
    LLVMValueRef branch = ld_copy_of(copier, node->instruction);
    LLVMSetOperand(branch, 0, LLVMConstNull(LLVMTypeOf(LLVMGetOperand(branch, 0))));
    return;
  }
  /* Without its declaration, a scope would seem to span all iterations. */
  if (node->instruction && ld_is_intrinsic(node->instruction, "experimental.noalias.scope.decl"))
    return;
  ld_values outputs = outputs_of(e, node);
  LD_EACH (value, outputs)
    if (is_copied(s, *value))
      ld_replace_copy(
          copier, *value,
          recalls ? use_buffer(s, *value, LLVMTypeOf(*value), place_after(s, *value), NULL) : NULL);
  if (node->loop)
    go_around(s, node->loop, recalls);
}

/* Whatever steps an induction may be in another stage. */
static void restate_inductions(stager *s) {
  ld_outline *o = s->outline;
  LD_EACH (scalar, s->emitter->plan->data.scalars)
    if (scalar->kind == LD_INDUCTION) {
      LLVMBuilderRef builder = ld_builder_before(s->emitter, place_after(s, scalar->phi));
      LLVMValueRef value = ld_scalar_in(o->whole, &o->copier, builder, scalar, o->counter);
      LLVMReplaceAllUsesWith(ld_copy_of(&o->copier, scalar->phi), value);
      ld_replace_copy(&o->copier, scalar->phi, value);
      LLVMDisposeBuilder(builder);
    }
}

static void add_checks(stager *s, ld_doubts *doubts) {
  ld_outline *o = s->outline;
  ld_emitter *e = s->emitter;
  doubts->header = LLVMGetInstructionParent(o->counter);
  LD_EACH (check, e->plan->data.checks) {
    LLVMValueRef span[] = {ld_evaluate(o->whole->invariants, check->span.low),
                           ld_evaluate(o->whole->invariants, check->span.high)};
    ld_check_access(e, ld_copy_of(&o->copier, check->access->instruction), true, "avoids", span, 2);
  }
  LD_EACH (read, e->plan->data.doubtful)
    if (s->stages->use[0][ld_node_of(s->stages->nodes, (*read)->site)] == LD_RUN)
      LD_PUSH(e->arena, doubts->doubtful, ld_copy_of(&o->copier, (*read)->site));
}

static bool is_here(const stager *s, const void *value) {
  int node = ld_node_of(s->stages->nodes, value);
  return (node < 0 ? 0 : s->stages->stage_of[node]) == s->stage;
}

static void finish_copy(stager *s) {
  ld_outline *o = s->outline;
  LD_EACH (result, o->whole->results)
    if (result->value && is_here(s, result->value))
      ld_store_result(o, result);
  LD_EACH (scalar, s->emitter->plan->data.scalars) {
    int k = ld_number_of(s->emitter, scalar);
    if (s->stages->summary[k] == s->stage) {
      s->summaries[k] = ld_copy_of(&o->copier, scalar->next);
      s->shadows[k] =
          scalar->operation >= LD_OP_LAST ? ld_shadow_of(o, scalar, scalar->next) : NULL;
    } else if (ld_is_carried(scalar) && s->stages->summary[k] < 0 && is_here(s, scalar->phi)) {
      LLVMBuildStore(o->builder, ld_copy_of(&o->copier, scalar->next), o->whole->states[k]);
    }
  }
}

static void emit_copy(stager *s, ld_doubts *doubts) {
  ld_outline *o = s->outline;
  const ld_stages *stages = s->stages;
  ld_copy_range(o, s->starts);
  if (!s->stage)
    add_checks(s, doubts);
  ld_use_private_copies(o, &doubts->checked);
  for (int k = 0; k < stages->nodes->all.count; k++) {
    const ld_node *node = &stages->nodes->all.items[k];
    const ld_scalar *scalar = ld_scalar_for(s->emitter->plan->data.scalars, node->instruction);
    ld_use use = stages->use[s->stage][k];
    if (use != LD_RUN && !(scalar && scalar->kind == LD_INDUCTION))
      leave_out(s, node, use == LD_RECALL);
    else if (stages->is_buffered[k] && stages->stage_of[k] == s->stage)
      keep(s, node, &doubts->checked);
  }
  finish_copy(s);
  restate_inductions(s);
}

/* The state after the chunk, from the state before it. */
static LLVMValueRef advanced(const stager *s, const ld_scalar *scalar, LLVMValueRef start) {
  LLVMBuilderRef builder = s->outline->builder;
  int k = ld_number_of(s->emitter, scalar);
  switch (scalar->operation) {
  case LD_OP_NONE:
    return s->summaries[k];
  case LD_OP_LAST:
    return LLVMBuildSelect(builder, s->shadows[k], s->summaries[k], start, "");
  case LD_OP_LINEAR:
    return ld_combine(builder, LD_OP_ADD, false,
                      ld_combine(builder, LD_OP_MUL, false, s->shadows[k], start), s->summaries[k]);
  default:
    return ld_combine(builder, scalar->operation, scalar->takes_ties, start, s->summaries[k]);
  }
}

static void start_scalars(stager *s) {
  ld_outline *o = s->outline;
  LD_EACH (scalar, s->emitter->plan->data.scalars) {
    int k = ld_number_of(s->emitter, scalar), summary = s->stages->summary[k];
    if (summary == s->stage)
      s->starts[k] = ld_neutral_value(scalar, o->whole->firsts[k]);
    if (!ld_is_carried(scalar) ||
        !(summary < 0 ? is_here(s, scalar->phi) : summary == s->stage - 1))
      continue;
    s->starts[k] = LLVMBuildLoad2(o->builder, LLVMTypeOf(scalar->phi), o->whole->states[k], "");
    if (summary >= 0)
      LLVMBuildStore(o->builder, advanced(s, scalar, s->starts[k]), o->whole->states[k]);
  }
}

static bool has_code(const stager *s) {
  bool any = !s->stage;
  for (int k = 0; k < s->stages->nodes->all.count; k++)
    any |= s->stages->use[s->stage][k] == LD_RUN;
  LD_EACH (scalar, s->emitter->plan->data.scalars)
    any |= s->stages->summary[ld_number_of(s->emitter, scalar)] == s->stage;
  return any;
}

ld_emitted ld_emit_stages(const ld_parallel_loop *loop, ld_launch *launch) {
  ld_body_builder b = ld_start_body(loop, launch);
  ld_outline *o = &b.outline;
  ld_doubts *doubts = &b.doubts;
  ld_emitter *e = o->emitter;
  int64_t bytes = buffered_bytes(e);
  int scalars = e->plan->data.scalars.count;
  stager s = {o,
              e,
              e->plan->details,
              .capacity = (int64_t)ld_wide_max(
                  ld_wide_min(BUFFER_BYTES / (bytes + 1), LONGEST_CHUNK), SHORTEST_CHUNK),
              .starts = LD_NEW_ARRAY(e->arena, LLVMValueRef, scalars),
              .summaries = LD_NEW_ARRAY(e->arena, LLVMValueRef, scalars),
              .shadows = LD_NEW_ARRAY(e->arena, LLVMValueRef, scalars)};
  for (; s.stage < s.stages->count; s.stage++) {
    LLVMValueRef point = ld_i64(e, s.stage);
    if (s.stage == 1)
      doubts->limit = LLVMGetInsertBlock(o->builder);
    if (s.stage % 2)
      ld_add_check(e, o->builder, "wait", &point, 1);
    start_scalars(&s);
    if (has_code(&s))
      emit_copy(&s, doubts);
    if (s.stage % 2)
      ld_call_runtime(e, o->builder, "post", NULL, (LLVMValueRef[]){o->worker, point}, 2);
  }
  LD_EACH (result, o->whole->results)
    if (result->cell)
      ld_store_result(o, result);
  LD_SET(launch, longest, ld_i64(e, s.capacity));
  ld_complete_body(&b);
  ld_emit_plain_body(loop, launch);
  return (ld_emitted){e->plan->data.privates.count ? "privatize" : "ordered", bytes * s.capacity};
}
