/* Updates and output that are put off. A record has a number, and the operands of some steps. One
 * function replays them, with a case for each number. */
#include "emit/tame.h"
#include "ir/library.h"
#include "model/summary.h"

#include <llvm-c/DebugInfo.h>

enum { LOG, END_OF_LOG };

/* The steps of one record, in order. */
typedef struct {
  ld_tamer *tamer;
  ld_values steps, inputs;
  ld_table replayed;         /* For steps and inputs, what stands for them in the replay. */
  LLVMBuilderRef builder;    /* In their case. */
  LLVMBasicBlockRef skipped; /* For the replay of the other kind; NULL if there is none. */
  LLVMValueRef number;
  /* Those of the replay: for a step that other blocks use, and with a phi twice, for what it gets.
   */
  ld_table *variables;
} record;

static void start_replay(ld_tamer *t) {
  ld_emitter *e = t->emitter;
  t->replay = ld_new_body(e, ".replay");
  ld_new_scopes(e->context, t->scopes, LD_COUNT(t->scopes));
  LLVMBasicBlockRef entry = ld_new_block(e, t->replay, "entry"),
                    test = ld_new_block(e, t->replay, "test"),
                    exit = ld_new_block(e, t->replay, "exit"),
                    next = ld_new_block(e, t->replay, "next");
  LLVMBuilderRef builder = ld_builder_at_end(e, entry);
  t->statement = LLVMBuildAlloca(builder, e->pointer, "statement");
  t->sums = LD_NEW_ARRAY(e->arena, LLVMValueRef, e->plan->data.scalars.count);
  LD_EACH (scalar, e->plan->data.scalars)
    if (scalar->is_deferred)
      t->sums[ld_number_of(e, scalar)] = LLVMBuildAlloca(builder, LLVMTypeOf(scalar->phi), "sum");
  LLVMValueRef first = LLVMBuildIntToPtr(builder, LLVMGetParam(t->replay, 1), e->pointer, ""),
               end = LLVMBuildIntToPtr(builder, LLVMGetParam(t->replay, 2), e->pointer, "");
  LLVMBuildBr(builder, test);
  LLVMPositionBuilderAtEnd(builder, test);
  t->cursor = LLVMBuildPhi(builder, e->pointer, "record");
  ld_add_incoming(t->cursor, first, entry);
  LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntEQ, t->cursor, end, ""), exit, next);
  LLVMPositionBuilderAtEnd(builder, exit);
  LLVMBuildRetVoid(builder);
  LLVMPositionBuilderAtEnd(builder, next);
  LLVMValueRef number = LLVMBuildLoad2(builder, e->i32, t->cursor, "");
  LLVMSetAlignment(number, 1);
  LLVMBasicBlockRef never = ld_new_block(e, t->replay, "never");
  t->dispatch = LLVMBuildSwitch(builder, number, never, 0);
  LLVMPositionBuilderAtEnd(builder, never);
  LLVMBuildUnreachable(builder);
  LLVMDisposeBuilder(builder);
}

static record start_record(ld_tamer *t, bool is_output) {
  ld_emitter *e = t->emitter;
  if (!t->replay)
    start_replay(t);
  LLVMBasicBlockRef block = ld_new_block(e, t->replay, "case");
  LLVMValueRef number = LLVMConstInt(e->i32, LLVMGetNumSuccessors(t->dispatch), false);
  LLVMAddCase(t->dispatch, number, block);
  record r = {t, .builder = ld_builder_at_end(e, block), .number = number};
  t->has_updates |= !is_output;
  if (!(e->plan->nest->tame_effects & LD_HAS_OUTPUT))
    return r;
  LLVMBasicBlockRef wanted = ld_new_block(e, t->replay, "wanted");
  LLVMValueRef has_output = LLVMGetParam(t->replay, 3);
  r.skipped = ld_new_block(e, t->replay, "skipped");
  LLVMBuildCondBr(r.builder,
                  (is_output ? LLVMBuildIsNull : LLVMBuildIsNotNull)(r.builder, has_output, ""),
                  wanted, r.skipped);
  LLVMPositionBuilderAtEnd(r.builder, r.skipped);
  if (is_output)
    LLVMBuildStore(r.builder, LLVMConstInt(e->i8, 1, false), has_output);
  LLVMPositionBuilderAtEnd(r.builder, wanted);
  return r;
}

/* Of an input, or of the record's end. */
static int64_t offset_of(const record *r, int input) {
  int64_t offset = sizeof(int32_t);
  for (int k = 0; k < input; k++)
    offset += (int64_t)LLVMStoreSizeOfType(r->tamer->emitter->program->layout,
                                           LLVMTypeOf(r->inputs.items[k]));
  return offset;
}

static LLVMValueRef advanced(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef pointer,
                             int64_t bytes) {
  return LLVMBuildGEP2(builder, e->i8, pointer, (LLVMValueRef[]){ld_i64(e, bytes)}, 1, "");
}

static LLVMValueRef in_replay(record *r, LLVMValueRef value) {
  ld_emitter *e = r->tamer->emitter;
  LLVMValueRef known = LLVMIsAConstant(value) ? value : ld_get(&r->replayed, value);
  LLVMValueRef variable = r->variables ? ld_get(r->variables, value) : NULL;
  if (known || variable)
    return known ? known : LLVMBuildLoad2(r->builder, LLVMTypeOf(value), variable, "");
  known =
      LLVMBuildLoad2(r->builder, LLVMTypeOf(value),
                     advanced(e, r->builder, r->tamer->cursor, offset_of(r, r->inputs.count)), "");
  LLVMSetAlignment(known, 1);
  LD_PUSH(e->arena, r->inputs, value);
  ld_put(e->arena, &r->replayed, value, known);
  return known;
}

static LLVMValueRef add_step(record *r, LLVMValueRef step) {
  ld_emitter *e = r->tamer->emitter;
  LLVMValueRef clone = LLVMInstructionClone(step);
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(step); k++)
    LLVMSetOperand(clone, k, in_replay(r, LLVMGetOperand(step, k)));
  LLVMInsertIntoBuilder(r->builder, clone);
  LLVMInstructionSetDebugLoc(clone, NULL);
  if (LLVMIsALoadInst(clone) || LLVMIsAStoreInst(clone))
    ld_forget_memory_facts(clone);
  ld_put(e->arena, &r->replayed, step, clone);
  LD_PUSH(e->arena, r->steps, step);
  return clone;
}

static LLVMValueRef of_log(ld_tamer *t, int scope, LLVMValueRef access) {
  LLVMMetadataRef own = t->scopes[scope], other = t->scopes[!scope];
  LLVMSetAlignment(access, 1);
  ld_set_modelled(access, LLVMIsAStoreInst(access));
  ld_put(t->emitter->arena, &t->log_accesses, access, access);
  ld_append_scopes(access, "alias.scope", &own, 1);
  ld_append_scopes(access, "noalias", &other, 1);
  return access;
}

/* Ends its case, and writes it before `place`. */
static void finish_record(record *r, LLVMValueRef place) {
  ld_tamer *t = r->tamer;
  ld_emitter *e = t->emitter;
  int64_t bytes = offset_of(r, r->inputs.count);
  LLVMBasicBlockRef ends[] = {LLVMGetInsertBlock(r->builder), r->skipped};
  for (int k = 0; k < LD_COUNT(ends) && ends[k]; k++) {
    LLVMPositionBuilderAtEnd(r->builder, ends[k]);
    ld_add_incoming(t->cursor, advanced(e, r->builder, t->cursor, bytes), ends[k]);
    LLVMBuildBr(r->builder, LLVMGetInstructionParent(t->cursor));
  }
  LLVMDisposeBuilder(r->builder);

  LLVMBuilderRef builder = ld_builder_before(e, place);
  LLVMValueRef worker = LLVMGetLastParam(LLVMGetBasicBlockParent(LLVMGetInstructionParent(place)));
  LLVMValueRef end = advanced(e, builder, worker, offsetof(ld_worker_head, records_end));
  LLVMValueRef start = of_log(t, END_OF_LOG, LLVMBuildLoad2(builder, e->pointer, end, ""));
  LLVMValueRef limit = of_log(
      t, END_OF_LOG,
      LLVMBuildLoad2(builder, e->pointer,
                     advanced(e, builder, worker, offsetof(ld_worker_head, records_limit)), ""));
  LLVMValueRef after = advanced(e, builder, start, bytes);
  of_log(t, END_OF_LOG, LLVMBuildStore(builder, after, end));
  ld_require(e, builder, LLVMBuildICmp(builder, LLVMIntULE, after, limit, ""));
  of_log(t, LOG, LLVMBuildStore(builder, r->number, start));
  for (int k = 0; k < r->inputs.count; k++)
    of_log(
        t, LOG,
        LLVMBuildStore(builder, r->inputs.items[k], advanced(e, builder, start, offset_of(r, k))));
  LLVMDisposeBuilder(builder);
}

static void add_link(record *r, ld_copier *copier, const ld_scalar *scalar, LLVMValueRef link) {
  ld_emitter *e = r->tamer->emitter;
  LLVMValueRef sum = r->tamer->sums[ld_number_of(e, scalar)];
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(link); k++) {
    LLVMValueRef old = LLVMGetOperand(link, k);
    if (ld_is_link(scalar, old) && !ld_get(&r->replayed, ld_copy_of(copier, old)))
      ld_put(e->arena, &r->replayed, ld_copy_of(copier, old),
             LLVMBuildLoad2(r->builder, LLVMTypeOf(old), sum, ""));
  }
  LLVMBuildStore(r->builder, add_step(r, ld_copy_of(copier, link)), sum);
}

static const ld_scalar *deferred_scalar_of(const ld_plan *plan, LLVMValueRef link) {
  LD_EACH (scalar, plan->data.scalars)
    if (scalar->is_deferred && !LLVMIsAPHINode(link) && ld_is_link(scalar, link))
      return scalar;
  return NULL;
}

static bool is_replayed(const record *r, LLVMValueRef value) {
  return ld_values_contain(r->steps, value) || ld_get(r->variables, value);
}

/* A multiply-add that the target does not fuse has become two instructions. */
static void add_update(record *r, LLVMValueRef copy) {
  LLVMValueRef product = ld_opcode(copy) == LLVMFAdd ? LLVMGetOperand(copy, 0) : NULL;
  if (product && ld_opcode(product) == LLVMFMul && !ld_get(&r->replayed, product) &&
      !ld_get(r->variables, product) &&
      (is_replayed(r, LLVMGetOperand(product, 0)) || is_replayed(r, LLVMGetOperand(product, 1))))
    add_step(r, product);
  add_step(r, copy);
}

static ld_table variables_for(ld_tamer *t, ld_copier *copier, ld_values steps) {
  ld_emitter *e = t->emitter;
  ld_table variables = {0};
  LD_EACH (step, steps) {
    LLVMValueRef copy = ld_copy_of(copier, *step);
    if (LLVMIsAPHINode(*step))
      ld_put2(e->arena, &variables, copy, copy,
              ld_entry_alloca(e, t->replay, LLVMTypeOf(copy), "incoming"));
    LD_EACH_USER (user, *step)
      if (!ld_get(&variables, copy) &&
          (LLVMIsAPHINode(user) ||
           LLVMGetInstructionParent(user) != LLVMGetInstructionParent(*step)))
        ld_put(e->arena, &variables, copy, ld_entry_alloca(e, t->replay, LLVMTypeOf(copy), "kept"));
  }
  return variables;
}

static void add_array_step(record *r, LLVMValueRef copy) {
  ld_arena *arena = r->tamer->emitter->arena;
  if (LLVMIsAPHINode(copy)) {
    ld_put(arena, &r->replayed, copy,
           LLVMBuildLoad2(r->builder, LLVMTypeOf(copy), ld_get2(r->variables, copy, copy), ""));
    LD_PUSH(arena, r->steps, copy);
  } else {
    add_update(r, copy);
  }
  if (ld_get(r->variables, copy))
    LLVMBuildStore(r->builder, in_replay(r, copy), ld_get(r->variables, copy));
}

static record *started(record *r) {
  ld_table *variables = r->variables;
  *r = r->builder ? *r : start_record(r->tamer, false);
  r->variables = variables;
  return r;
}

/* False if the block leads to no phi that is put off. */
static bool feed_phis(record *r, ld_copier *copier, ld_values steps, LLVMBasicBlockRef block) {
  bool does = false;
  LD_EACH (step, steps)
    for (unsigned k = 0; LLVMIsAPHINode(*step) && k < LLVMCountIncoming(*step); k++)
      if (LLVMGetIncomingBlock(*step, k) == block) {
        LLVMValueRef phi = ld_copy_of(copier, *step),
                     value =
                         in_replay(started(r), ld_copy_of(copier, LLVMGetIncomingValue(*step, k)));
        LLVMBuildStore(r->builder, value, ld_get2(r->variables, phi, phi));
        does = true;
      }
  return does;
}

void ld_log_updates(ld_tamer *t, ld_outline *o) {
  const ld_plan *plan = t->emitter->plan;
  ld_values steps = ((const ld_tentative *)plan->details)->deferral.steps, logged = {0};
  ld_blocks blocks = ld_blocks_of(t->emitter->program, o->whole->loop);
  if (steps.count)
    start_replay(t);
  ld_table variables = variables_for(t, &o->copier, steps);
  LD_EACH (block, blocks) {
    record r = {t, .variables = &variables};
    LD_EACH_INSTRUCTION (step, *block) {
      const ld_scalar *scalar = deferred_scalar_of(plan, step);
      if (scalar)
        add_link(started(&r), &o->copier, scalar, step);
      else if (ld_values_contain(steps, step))
        add_array_step(started(&r), ld_copy_of(&o->copier, step));
    }
    bool feeds = feed_phis(&r, &o->copier, steps, *block);
    if (!r.builder)
      continue;
    LLVMValueRef last = feeds ? NULL : r.steps.items[r.steps.count - 1];
    finish_record(&r, !last || LLVMIsAPHINode(last)
                          ? LLVMGetBasicBlockTerminator(ld_copy_of_block(&o->copier, *block))
                          : LLVMGetNextInstruction(last));
    LD_EACH (step, r.steps)
      LD_PUSH(t->emitter->arena, logged, *step);
  }
  /* Only now, since a sum may go on in a later block. */
  while (logged.count)
    ld_replace(logged.items[--logged.count], NULL);
}

static LLVMValueRef keep_printed(ld_tamer *t, LLVMBuilderRef builder, LLVMValueRef call,
                                 unsigned operand) {
  ld_emitter *e = t->emitter;
  const ld_libcall *listed = ld_libcall_of(call);
  LLVMValueRef pointer = LLVMGetOperand(call, operand);
  if (!listed->size)
    return ld_add_pointer_check(e, builder, "keep_string", &pointer, 1);
  LLVMValueRef bytes = ld_bytes_of(e, call);
  return ld_add_pointer_check(e, builder, "keep_bytes", (LLVMValueRef[]){pointer, bytes}, 2);
}

void ld_log_output(ld_tamer *t, LLVMValueRef call) {
  ld_emitter *e = t->emitter;
  const ld_libcall *listed = ld_libcall_of(call);
  LLVMValueRef stream = ld_argument(call, listed->stream), null = LLVMConstNull(e->pointer);
  LLVMBuilderRef builder = ld_builder_before(e, call);

  for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++)
    if (ld_prints_from(call, k))
      LLVMSetOperand(call, k, keep_printed(t, builder, call, k));
  LLVMValueRef error = e->plan->nest->writes_errno
                           ? ld_call_runtime(e, builder, "take_errno", e->i64, NULL, 0)
                           : NULL;
  LLVMDisposeBuilder(builder);
  record r = start_record(t, true);
  if (error)
    ld_call_runtime(e, r.builder, "give_errno", NULL, (LLVMValueRef[]){in_replay(&r, error)}, 1);
  if (listed->channel == LD_TO_STATEMENT)
    LLVMSetOperand(call, 0, null);
  LLVMValueRef statement = LLVMBuildLoad2(r.builder, e->pointer, t->statement, "");
  LLVMValueRef replayed = add_step(&r, call);
  if (listed->channel == LD_TO_STATEMENT)
    LLVMSetOperand(replayed, 0, statement);
  if (listed->channel == LD_TO_UNIT)
    LLVMBuildStore(r.builder, replayed, t->statement);
  finish_record(&r, call);
  ld_replace(call, stream ? stream : null);
}

void ld_log_sign(ld_tamer *t, LLVMBuilderRef builder, LLVMValueRef sign) {
  ld_emitter *e = t->emitter;
  /* Under this name, other loops still find that the program does not use it. */
  LLVMValueRef variable = LLVMGetNamedGlobal(e->output->module, "\1signgam");
  variable = variable ? variable : LLVMAddGlobal(e->output->module, e->i32, "\1signgam");
  LLVMValueRef store = LLVMBuildStore(builder, sign, variable);
  record r = start_record(t, false);
  add_step(&r, store);
  finish_record(&r, store);
  LLVMInstructionEraseFromParent(store);
}

void ld_separate_log(const ld_tamer *t, LLVMValueRef function) {
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (access, block)
      if (t->replay && (LLVMIsAStoreInst(access) || LLVMIsALoadInst(access)) &&
          !ld_get(&t->log_accesses, access))
        ld_append_scopes(access, "noalias",
                         (LLVMMetadataRef[]){t->scopes[LOG], t->scopes[END_OF_LOG]}, 2);
}

void ld_emit_replay(ld_tamer *t, const ld_parallel_loop *s, ld_launch *launch) {
  ld_emitter *e = t->emitter;
  if (!t->replay)
    return;
  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(t->replay);
  LLVMBuilderRef start = ld_builder_before(e, LLVMGetBasicBlockTerminator(entry)),
                 end = ld_builder_before(
                     e, LLVMGetBasicBlockTerminator(LLVMGetSuccessor(
                            LLVMGetBasicBlockTerminator(LLVMGetInstructionParent(t->cursor)), 0)));
  for (int k = 0; k < e->plan->data.scalars.count; k++)
    if (t->sums[k]) {
      LLVMTypeRef type = LLVMGetAllocatedType(t->sums[k]);
      LLVMBuildStore(start, LLVMBuildLoad2(start, type, s->states[k], ""), t->sums[k]);
      LLVMBuildStore(end, LLVMBuildLoad2(end, type, t->sums[k], ""), s->states[k]);
    }
  LLVMDisposeBuilder(start);
  LLVMDisposeBuilder(end);
  ld_set_function(launch, offsetof(ld_call, replay), t->replay);
  launch->flags |= t->has_updates ? LD_RUN_DEFERS : 0;
}
