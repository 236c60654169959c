/* The function that runs ahead of a pipeline's loop, and the rules under which it can be undone. */
#include "emit/pipeline/pipeline.h"

#include "ir/library.h"
#include "model/hazards.h"

static void keep_stale(const ld_stages_of_loop *s, ld_stage_copy *c, LLVMBasicBlockRef start) {
  LD_EACH_PHI (phi, ld_ir_loop_header(s->plan.loop)) {
    LLVMValueRef copy = LLVMIsAPHINode(ld_copy_of(&c->copier, phi));
    for (unsigned k = 0; copy && ld_get(&s->plan.stale, phi) && k < LLVMCountIncoming(copy); k++)
      LLVMSetOperand(copy, k, copy);
    if (copy)
      ld_add_incoming(copy, phi, start);
  }
}

static void add_task(const ld_stages_of_loop *s, ld_stage_copy *c) {
  ld_emitter *e = s->emitter;
  ld_values inputs = {0};
  LD_EACH (input, s->inputs)
    LD_PUSH(e->arena, inputs, ld_copy_of(&c->copier, *input));
  LLVMBuilderRef builder = ld_builder_in(e, ld_copy_of_block(&c->copier, s->entry));
  ld_add_check(e, builder, "add_task", (LLVMValueRef[]){ld_pack_values(e, builder, inputs, true)},
               1);
  LLVMDisposeBuilder(builder);
}

LLVMValueRef ld_emit_producer(const ld_stages_of_loop *s) {
  ld_emitter *e = s->emitter;
  ld_stage_copy c = ld_start_stage(s, ".producer");
  ld_copy_stage(s, &c, s->plan.blocks, &s->plan.lacks);
  keep_stale(s, &c, LLVMGetEntryBasicBlock(c.function));
  add_task(s, &c);
  LD_EACH (block, s->plan.blocks) {
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(*block);
    uintptr_t way = (uintptr_t)ld_get(&s->plan.ways, branch);
    if (way && ld_get(&c.copier.copies, branch))
      ld_keep_one_way(ld_get(&c.copier.copies, branch), (unsigned)way - 1);
  }
  LLVMBasicBlockRef header = ld_copy_of_block(&c.copier, ld_ir_loop_header(s->plan.loop)),
                    rest = ld_split_at(ld_first_non_phi(header));
  LLVMBuilderRef builder = ld_builder_at_end(e, header);
  LLVMValueRef worker = LLVMGetLastParam(c.function);
  LLVMBuildCondBr(builder, ld_call_runtime(e, builder, "next_iteration", e->i1, &worker, 1), rest,
                  c.end);
  LLVMPositionBuilderAtEnd(builder, c.end);
  LLVMBuildRetVoid(builder);
  LLVMDisposeBuilder(builder);
  ld_enter_stage(&c, header);
  ld_drop_unwinding(c.function);
  return c.function;
}

static void alter(ld_tamer *t, ld_tamed in, LLVMBuilderRef builder, LLVMValueRef pointer,
                  LLVMValueRef bytes) {
  if (ld_is_own(in, pointer))
    ld_check_own_write(t, in, builder, pointer, bytes);
  else
    ld_check_bytes(t->emitter, builder, pointer, bytes, "alter", NULL, 0);
}

static LLVMValueRef argument_or(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef call,
                                int number, LLVMValueRef otherwise) {
  LLVMValueRef given = ld_argument(call, number);
  return !given                 ? otherwise
         : ld_is_pointer(given) ? given
                                : LLVMBuildSExtOrBitCast(builder, given, e->i64, "");
}

static void prepare_scan(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef call,
                         LLVMValueRef stream, LLVMValueRef source) {
  enum { LONGEST_INPUT = 1 << 14 };
  const ld_libcall *listed = ld_libcall_of(call);
  if (!listed->source)
    ld_add_check(e, builder, "look_ahead", (LLVMValueRef[]){stream, ld_i64(e, LONGEST_INPUT)}, 2);
  for (unsigned k = (unsigned)listed->format; k < LLVMGetNumArgOperands(call); k++)
    if (ld_is_pointer(LLVMGetOperand(call, k)))
      ld_add_check(e, builder, "alter_text",
                   (LLVMValueRef[]){
                       LLVMGetOperand(call, k),
                       ld_i64(e, ld_size_of_field(call, k) + !ld_size_of_field(call, k)), source},
                   3);
}

static void stand_in(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef call,
                     const char *name, const LLVMValueRef *three) {
  LLVMValueRef worker = LLVMGetLastParam(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)));
  ld_replace(call, ld_call_runtime(e, builder, name, e->pointer,
                                   (LLVMValueRef[]){worker, three[0], three[1], three[2]}, 4));
}

static void prepare_input(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef call) {
  const ld_libcall *listed = ld_libcall_of(call);
  LLVMValueRef null = LLVMConstNull(e->pointer), one = ld_i64(e, 1);
  LLVMValueRef stream = argument_or(e, builder, call, listed->stream, null),
               data = argument_or(e, builder, call, listed->data, null),
               source = argument_or(e, builder, call, listed->source, null),
               size = argument_or(e, builder, call, listed->size,
                                  listed->state ? ld_i64(e, listed->state) : one);
  switch (listed->input) {
  case LD_GETS:
    size = LLVMBuildMul(builder, size, argument_or(e, builder, call, listed->count, one), "");
    ld_add_check(e, builder, "look_ahead", (LLVMValueRef[]){stream, size}, 2);
    if (listed->data)
      ld_add_check(e, builder, "alter_text", (LLVMValueRef[]){data, size, null}, 3);
    return;
  case LD_GETS_LINE:
    ld_add_check(e, builder, "fits_line", (LLVMValueRef[]){stream, data, size}, 3);
    return;
  case LD_GETS_DELIMITED:
    ld_add_check(e, builder, "holds_line",
                 (LLVMValueRef[]){stream, data, source,
                                  argument_or(e, builder, call, listed->count, ld_i64(e, '\n'))},
                 4);
    return;
  case LD_GETS_STRING:
    stand_in(e, builder, call, "next_line",
             (LLVMValueRef[]){stream, data, argument_or(e, builder, call, listed->count, NULL)});
    return;
  case LD_SPLITS:
    stand_in(e, builder, call, "next_token",
             (LLVMValueRef[]){data, ld_argument(call, listed->format), source});
    return;
  case LD_SCANS_TEXT:
    prepare_scan(e, builder, call, stream, source);
    break;
  default:
    ld_add_check(e, builder, "alter_text", (LLVMValueRef[]){data, size, source}, 3);
  }
  /* These may allocate. */
  if (listed->format)
    ld_shield_call(e, call);
}

/* It frees nothing, since the block may be the program's. */
static void apply(ld_tamer *t, ld_tamed in, LLVMBuilderRef builder, LLVMValueRef each) {
  ld_emitter *e = t->emitter;
  if (LLVMIsATerminatorInst(each) || ld_calls_runtime(each))
    return;
  ld_ahead how = ld_ahead_of(e->program, each);
  const ld_libcall *listed = ld_libcall_of(each);
  if (how == LD_AHEAD_OMITTED || listed->role == LD_FREES) {
    if (LLVMGetFirstUse(each) && listed->role != LD_PRINTS)
      ld_require(e, builder, LLVMConstNull(e->i1));
    ld_replace(each, listed->channel == LD_TO_OSTREAM ? LLVMGetOperand(each, 0) : NULL);
  } else if (how == LD_AHEAD_HEAP) {
    ld_use_own_heap(e, builder, each);
  } else if (how == LD_AHEAD_COPY) {
    ld_call_copy(t, in, builder, each);
  } else if (LLVMIsAStoreInst(each) || LLVMIsAMemIntrinsic(each)) {
    alter(t, in, builder, LLVMGetOperand(each, ld_address_operand(each, true)),
          ld_bytes_of(e, each));
  } else if (listed->role == LD_ADVANCES) {
    alter(t, in, builder, ld_argument(each, listed->data), ld_i64(e, listed->state));
  } else if (ld_can_call_ahead(each)) {
    prepare_input(e, builder, each);
  } else if (!LLVMIsACallInst(each)) {
    ld_drop_promises(each);
  }
}

static void finish(ld_tamer *t, LLVMValueRef function) {
  ld_hoist_checks(t->emitter, function, false);
}

const ld_rules ld_producer_rules = {apply, finish};
