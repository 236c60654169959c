/* The rules for a tentative body. What the plan has not seen to is checked as it runs: a write must
 * stay in the thread's stack or heap, and a read out of what the loop writes. */
#include "emit/tame.h"

#include "ir/library.h"
#include "ir/targets.h"
#include "model/hazards.h"

#include <string.h>

static const char *mark_for(bool writes) {
  return writes ? "loopdep.known-write" : "loopdep.known-read";
}

void ld_set_modelled(LLVMValueRef instruction, bool writes) {
  ld_set_mark(instruction, mark_for(writes));
}

bool ld_is_modelled(LLVMValueRef instruction, bool writes) {
  return ld_has_mark(instruction, mark_for(writes));
}

/* They do not change while the loop runs, so they are loaded once. */
static LLVMValueRef end_of_span(const ld_tamer *t, LLVMValueRef function, int index) {
  LLVMBuilderRef builder =
      ld_builder_before(t->emitter, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
  LLVMValueRef end =
      ld_load_from_worker(t->emitter, builder,
                          offsetof(ld_worker_head, spans) + (size_t)index / 2 * sizeof(ld_written) +
                              (index % 2 ? offsetof(ld_written, high) : offsetof(ld_written, low)));
  LLVMDisposeBuilder(builder);
  if (function != t->body)
    ld_set_mark(end, LD_IN_CALLEE);
  return end;
}

static bool is_in_other_variable(LLVMValueRef object, LLVMValueRef written) {
  return LLVMIsAGlobalVariable(object) && !LLVMIsDeclaration(object) && object != written &&
         (LLVMIsAAllocaInst(written) || ld_role_of(written) == LD_ALLOCATES ||
          (LLVMIsAGlobalVariable(written) && !LLVMIsDeclaration(written)));
}

/* Did the program get the pointer from memory or from a call? The body's context does not count. */
static bool is_handed_over(const ld_tamer *t, LLVMValueRef object) {
  LLVMValueRef holder;
  if (LLVMIsALoadInst(object))
    return ld_underlying_objects(LLVMGetOperand(object, 0), &holder, 1) != 1 ||
           holder != LLVMGetFirstParam(t->body);
  return LLVMIsAArgument(object) || LLVMIsAAllocaInst(object) || ld_role_of(object) ||
         ld_is_constant_data(object);
}

static bool may_reach(const ld_tamer *t, LLVMValueRef pointer, const ld_written_array *array) {
  enum { MOST_OBJECTS = 8 };
  const ld_symbol *written = array->base ? ld_as(array->base, LD_PARAMETER) : NULL;
  LLVMValueRef objects[MOST_OBJECTS];
  if (ld_has_left_array(t, pointer, array->base))
    return false;
  int count = ld_underlying_objects(ld_before_copies(pointer), objects, MOST_OBJECTS);
  bool may = !written || count > MOST_OBJECTS;
  for (int k = 0; !may && k < count; k++)
    may = !is_in_other_variable(objects[k], written->origin) &&
          !(array->is_hidden && is_handed_over(t, objects[k]));
  return may;
}

static void check_string(ld_tamer *t, LLVMBuilderRef builder, LLVMValueRef text) {
  LD_EACH (array, ((const ld_tentative *)t->emitter->plan->details)->written)
    if (may_reach(t, text, array)) {
      ld_add_check(t->emitter, builder, "reads_string", &text, 1);
      return;
    }
}

void ld_check_read(ld_tamer *t, LLVMBuilderRef builder, LLVMValueRef pointer, LLVMValueRef bytes) {
  ld_emitter *e = t->emitter;
  const ld_tentative *own = e->plan->details;
  for (int k = 0; k < own->written.count; k++) {
    if (!may_reach(t, pointer, &own->written.items[k]))
      continue;
    for (int end = 2 * k; end < 2 * k + 2; end++)
      if (!t->ends[end])
        t->ends[end] = end_of_span(t, LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)), end);
    LLVMValueRef check = ld_check_bytes(e, builder, pointer, bytes, "avoids", t->ends + 2L * k, 2);
    if (own->written.items[k].stride)
      ld_mark_call(check, LD_MAY_BE_SPARED);
  }
}

static void check_access(ld_tamer *t, ld_tamed in, LLVMBuilderRef builder, LLVMValueRef access) {
  bool is_bulk = LLVMIsAMemIntrinsic(access);
  LLVMValueRef bytes = ld_bytes_of(t->emitter, access);
  if ((is_bulk ? !ld_is_intrinsic(access, "memset")
               : LLVMIsALoadInst(access) && ld_virtual_slot(access) < 0) &&
      !ld_needs_no_check(in, LLVMGetOperand(access, ld_address_operand(access, false))) &&
      !ld_is_modelled(access, false) &&
      !ld_follow_copies(t, in, access, ld_address_operand(access, false), bytes, LD_COPY_READ))
    ld_check_read(t, builder, LLVMGetOperand(access, ld_address_operand(access, false)), bytes);
  if (!LLVMIsALoadInst(access) && !ld_is_modelled(access, true) &&
      !ld_follow_copies(t, in, access, ld_address_operand(access, true), bytes, LD_COPY_WRITE))
    ld_check_own_write(t, in, builder, LLVMGetOperand(access, ld_address_operand(access, true)),
                       bytes);
}

/* A write that starts in an object of the thread's own stays there. */
static void check_library_call(ld_tamer *t, ld_tamed in, LLVMBuilderRef builder,
                               LLVMValueRef call) {
  ld_emitter *e = t->emitter;
  ld_call_effects effects = ld_known_effects(e->program, call);
  const ld_libcall *listed = ld_libcall_of(call);
  for (unsigned k = 0;
       k < LLVMGetNumArgOperands(call) && (effects.reads_arguments || effects.writes_arguments);
       k++) {
    LLVMValueRef pointer = LLVMGetOperand(call, k);
    if (!ld_is_pointer(pointer) || ld_needs_no_check(in, pointer))
      continue;
    if (listed->role == LD_ADVANCES && !ld_is_modelled(call, false) &&
        ld_follow_copies(t, in, call, k, ld_i64(e, listed->state), LD_COPY_READ | LD_COPY_WRITE))
      continue;
    if (listed->role != LD_READS) {
      if (!ld_is_modelled(call, false) ||
          (effects.writes_arguments && !ld_only_reads_argument(call, k)))
        ld_check_bytes(e, builder, LLVMGetOperand(call, k),
                       ld_i64(e, listed->role == LD_ADVANCES ? listed->state : 1), "owns", NULL, 0);
    } else if (listed->size) {
      LLVMValueRef bytes = ld_argument(call, listed->size);
      if (!ld_is_modelled(call, false) &&
          (ld_is_pointer(call) || !ld_follow_copies(t, in, call, k, bytes, LD_COPY_READ)))
        ld_check_read(t, builder, LLVMGetOperand(call, k), bytes);
    } else {
      check_string(t, builder, pointer);
    }
  }
}

/* qsort may allocate, so it must not be interrupted. Within its range it cannot fault. */
static void shield_sort(ld_tamer *t, ld_tamed in, LLVMBuilderRef builder, LLVMValueRef call) {
  ld_emitter *e = t->emitter;
  const ld_libcall *listed = ld_libcall_of(call);
  LLVMValueRef factors[2];
  for (int k = 0; k < 2; k++)
    factors[k] = ld_argument(call, k ? listed->size : listed->count);
  LLVMValueRef product = ld_call_intrinsic(builder, "llvm.umul.with.overflow", factors, 2);
  ld_require(e, builder, LLVMBuildNot(builder, LLVMBuildExtractValue(builder, product, 1, ""), ""));
  LLVMValueRef start = ld_argument(call, listed->data), object,
               size = ld_size_of_local(e, start, &object);
  LLVMValueRef bytes = LLVMBuildExtractValue(builder, product, 0, "");
  ld_require(e, builder,
             LLVMBuildICmp(builder, LLVMIntULE, bytes, size ? size : ld_i64(e, INT32_MAX), ""));
  ld_check_own_write(t, in, builder, start, bytes);
  ld_shield_call(e, call);
}

static void check_output(ld_tamer *t, LLVMBuilderRef builder, LLVMValueRef call) {
  ld_emitter *e = t->emitter;
  const ld_libcall *listed = ld_libcall_of(call);
  LLVMValueRef stream =
      listed->stream ? ld_argument(call, listed->stream) : LLVMConstNull(e->pointer);
  if (listed->channel <= LD_TO_OSTREAM)
    ld_add_check(e, builder,
                 listed->channel == LD_TO_OSTREAM ? "is_plain_ostream" : "is_plain_file", &stream,
                 1);
  for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++) {
    LLVMValueRef pointer = LLVMGetOperand(call, k);
    if (ld_prints_from(call, k) && !listed->size)
      ld_add_check(e, builder, "reads_string", &pointer, 1);
    else if (ld_prints_from(call, k) && !ld_is_modelled(call, false))
      ld_check_read(t, builder, pointer, ld_bytes_of(e, call));
  }
  ld_log_output(t, call);
}

/* The text's length is found first, unless the call has a limit. */
static void check_formatting(ld_tamer *t, ld_tamed in, LLVMBuilderRef builder, LLVMValueRef call) {
  ld_emitter *e = t->emitter;
  const ld_libcall *listed = ld_libcall_of(call);
  LLVMValueRef bytes = ld_argument(call, listed->size);
  ld_values arguments = {0};
  LD_PUSH(e->arena, arguments, LLVMConstNull(e->pointer));
  LD_PUSH(e->arena, arguments, ld_i64(e, 0));
  for (unsigned k = (unsigned)listed->format - 1; k < LLVMGetNumArgOperands(call); k++) {
    LLVMValueRef argument = LLVMGetOperand(call, k);
    LD_PUSH(e->arena, arguments, argument);
    if (ld_prints_from(call, k))
      ld_add_check(e, builder, "reads_string", &argument, 1);
  }
  if (!bytes) {
    LLVMTypeRef type =
        LLVMFunctionType(e->i32, (LLVMTypeRef[]){e->pointer, e->i64, e->pointer}, 3, true);
    LLVMValueRef measure = LLVMGetNamedFunction(e->output->module, "\1snprintf");
    measure = measure ? measure : LLVMAddFunction(e->output->module, "\1snprintf", type);
    LLVMValueRef length =
        LLVMBuildCall2(builder, type, measure, arguments.items, (unsigned)arguments.count, "");
    ld_shield_call(e, length);
    bytes = LLVMBuildAdd(builder, LLVMBuildZExt(builder, length, e->i64, ""), ld_i64(e, 1), "");
  }
  ld_check_own_write(t, in, builder, ld_argument(call, listed->data), bytes);
  ld_shield_call(e, call);
}

static void check_parsing(ld_tamer *t, ld_tamed in, LLVMBuilderRef builder, LLVMValueRef call) {
  ld_emitter *e = t->emitter;
  LLVMValueRef text = LLVMGetOperand(call, 0), end = ld_argument(call, ld_libcall_of(call)->data);
  check_string(t, builder, text);
  if (!LLVMIsNull(end))
    ld_check_own_write(t, in, builder, end, ld_i64(e, sizeof(char *)));
}

static void check_scanning(ld_tamer *t, LLVMBuilderRef builder, LLVMValueRef call) {
  ld_emitter *e = t->emitter;
  LLVMValueRef text = ld_argument(call, ld_libcall_of(call)->source);
  check_string(t, builder, text);
  for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++)
    if (ld_written_operands(call) >> k & 1)
      ld_check_bytes(e, builder, LLVMGetOperand(call, k), ld_i64(e, ld_size_of_field(call, k)),
                     "owns", NULL, 0);
  ld_shield_call(e, call);
}

/* By its exponent, since subnormal numbers may count as zero. */
static void check_divisor(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef divisor) {
  LLVMTypeRef bits = LLVMIntTypeInContext(
      e->context, (unsigned)LLVMSizeOfTypeInBits(e->program->layout, LLVMTypeOf(divisor)));
  uint64_t exponent = LLVMGetIntTypeWidth(bits) == 32 ? 0xffULL << 23 : 0x7ffULL << 52;
  ld_require(e, builder,
             LLVMBuildIsNotNull(builder,
                                LLVMBuildAnd(builder, LLVMBuildBitCast(builder, divisor, bits, ""),
                                             LLVMConstInt(bits, exponent, false), ""),
                                ""));
}

static void keep_sign(ld_tamer *t, LLVMBuilderRef builder, LLVMValueRef call) {
  ld_emitter *e = t->emitter;
  LLVMValueRef sign =
      ld_entry_alloca(e, LLVMGetBasicBlockParent(LLVMGetInstructionParent(call)), e->i32, "sign");
  LLVMValueRef result =
      ld_call_named(e, builder, ld_format(e->arena, "%s_r", ld_callee_name(call)), LLVMTypeOf(call),
                    (LLVMValueRef[]){LLVMGetOperand(call, 0), sign}, 2);
  ld_log_sign(t, builder, LLVMBuildLoad2(builder, e->i32, sign, ""));
  ld_replace(call, result);
}

static void confine(ld_tamer *t, ld_tamed in, LLVMBuilderRef builder, LLVMValueRef each) {
  ld_role role = ld_role_of(each);
  if (LLVMIsALoadInst(each) || LLVMIsAStoreInst(each) || LLVMIsAMemIntrinsic(each))
    check_access(t, in, builder, each);
  else if (!LLVMIsACallInst(each) || ld_is_marker(each) || ld_calls_runtime(each))
    return;
  else if (role == LD_ALLOCATES || role == LD_FREES)
    ld_use_own_heap(t->emitter, builder, each);
  else if (role == LD_PRINTS)
    check_output(t, builder, each);
  else if (role == LD_SORTS && ld_libcall_of(each)->size)
    shield_sort(t, in, builder, each);
  else if (ld_formats_text(each))
    check_formatting(t, in, builder, each);
  else if (ld_parses_number(each))
    check_parsing(t, in, builder, each);
  else if (ld_scans_text(each))
    check_scanning(t, builder, each);
  else if (ld_may_divide_by_zero(each))
    check_divisor(t->emitter, builder, LLVMGetOperand(each, 1));
  else if (role == LD_FINDS_TABLE)
    ld_replace(each, ld_add_pointer_check(
                         t->emitter, builder, "table",
                         (LLVMValueRef[]){ld_i64(t->emitter, ld_libcall_of(each)->state)}, 1));
  else if (role == LD_SETS_SIGN)
    keep_sign(t, builder, each);
  else if (ld_calls_program(each))
    ld_call_copy(t, in, builder, each);
  else
    check_library_call(t, in, builder, each);
}

static void finish(ld_tamer *t, LLVMValueRef function) {
  memset((void *)t->ends, 0, sizeof t->ends);
  ld_hoist_checks(t->emitter, function, false);
}

const ld_rules ld_tentative_rules = {confine, finish};
