/* The rules for a task: each access to the program's memory goes through a window of its own
 * (runtime/pipeline.h). Where it can, an innermost loop sets the window once for all iterations. */
#include "emit/pipeline/pipeline.h"

#include "ir/library.h"
#include "ir/targets.h"
#include "model/hazards.h"

static void track(ld_tamer *t, ld_tamed in, LLVMBuilderRef builder, ld_tracked access) {
  ld_windows *w = t->state;
  LLVMValueRef pointer = LLVMGetOperand(access.user, access.operand);
  if (access.writes && ld_is_own(in, pointer)) {
    ld_check_own_write(t, in, builder, pointer, access.bytes);
  } else if (access.writes || !ld_needs_no_check(in, pointer)) {
    access.window = w->count++;
    LD_PUSH(t->emitter->arena, w->tracked, access);
  }
}

/* A load of the same bytes in the same block, if nothing between the two can use its window. */
static ld_tracked *load_before(const ld_windows *w, LLVMValueRef store) {
  for (LLVMValueRef at = store;
       (at = LLVMGetPreviousInstruction(at)) && !ld_calls_program(at) && !ld_is_generated_call(at);)
    if (LLVMIsALoadInst(at) && LLVMGetOperand(at, 0) == LLVMGetOperand(store, 1) &&
        LLVMTypeOf(at) == LLVMTypeOf(LLVMGetOperand(store, 0)))
      for (int k = w->tracked.count - 1; k >= 0; k--)
        if (w->tracked.items[k].user == at)
          return w->tracked.items[k].store ? NULL : &w->tracked.items[k];
  return NULL;
}

static void track_access(ld_tamer *t, ld_tamed in, LLVMBuilderRef builder, LLVMValueRef access) {
  LLVMValueRef bytes = ld_bytes_of(t->emitter, access);
  ld_tracked *load = LLVMIsAStoreInst(access) ? load_before(t->state, access) : NULL;
  if (load) {
    load->writes = true;
    load->store = access;
    return;
  }
  if (LLVMIsALoadInst(access))
    ld_drop_promises(access);
  if (LLVMIsAMemIntrinsic(access) ? !ld_is_intrinsic(access, "memset")
                                  : LLVMIsALoadInst(access) && ld_virtual_slot(access) < 0)
    track(t, in, builder,
          (ld_tracked){access, ld_address_operand(access, false), bytes, .reads = true});
  if (!LLVMIsALoadInst(access) && !ld_is_modelled(access, true))
    track(t, in, builder,
          (ld_tracked){access, ld_address_operand(access, true), bytes, .writes = true});
}

static void track_call(ld_tamer *t, ld_tamed in, LLVMBuilderRef builder, LLVMValueRef call) {
  ld_emitter *e = t->emitter;
  const ld_libcall *listed = ld_libcall_of(call);
  ld_call_effects effects = ld_known_effects(e->program, call);
  for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++) {
    LLVMValueRef pointer = LLVMGetOperand(call, k);
    if (!ld_is_pointer(pointer))
      continue;
    if (listed->role == LD_PRINTS ? ld_prints_from(call, k) : listed->role == LD_READS)
      track(t, in, builder,
            (ld_tracked){call, k, listed->size ? ld_bytes_of(e, call) : NULL, .reads = true});
    else if (listed->role == LD_ADVANCES)
      track(t, in, builder, (ld_tracked){call, k, ld_i64(e, listed->state), true, .writes = true});
    else if (listed->role != LD_PRINTS && (effects.reads_arguments || effects.writes_arguments) &&
             !ld_needs_no_check(in, pointer))
      ld_check_bytes(e, builder, pointer, ld_i64(e, 1), "owns", NULL, 0);
  }
  if (listed->role != LD_PRINTS)
    return;
  LLVMValueRef stream =
      listed->stream ? ld_argument(call, listed->stream) : LLVMConstNull(e->pointer);
  ld_add_check(e, builder, "stays_plain", &stream, 1);
  LD_PUSH(e->arena, ((ld_windows *)t->state)->prints, call);
}

static void apply(ld_tamer *t, ld_tamed in, LLVMBuilderRef builder, LLVMValueRef each) {
  ld_role role = ld_role_of(each);
  if (LLVMIsALoadInst(each) || LLVMIsAStoreInst(each) || LLVMIsAMemIntrinsic(each))
    track_access(t, in, builder, each);
  else if (ld_is_intrinsic(each, "assume"))
    LLVMInstructionEraseFromParent(each);
  else if (!LLVMIsACallInst(each) || ld_is_marker(each) || ld_calls_runtime(each))
    return;
  else if (role == LD_ALLOCATES || role == LD_FREES)
    ld_use_own_heap(t->emitter, builder, each);
  else if (ld_calls_program(each))
    ld_call_copy(t, in, builder, each);
  else
    track_call(t, in, builder, each);
}

static ld_ir_loop *loop_of(const ld_emitter *e, LLVMValueRef instruction) {
  return ld_ir_loop_of(e->program->analyses, LLVMGetInstructionParent(instruction));
}

/* Has the loops that hold others, or call the program. A callee may come back to the same window,
 * and a read for many rows at once would seem to need those that the loop has yet to write. */
static ld_table find_compound_loops(const ld_emitter *e, LLVMValueRef function) {
  ld_table compound = {0};
  LD_EACH_BLOCK (block, function) {
    ld_ir_loop *loop = ld_ir_loop_of(e->program->analyses, block);
    if (loop && ld_ir_loop_parent(loop))
      ld_put(e->arena, &compound, ld_ir_loop_parent(loop), loop);
    LD_EACH_INSTRUCTION (call, block)
      if (loop && ld_is_generated_call(call))
        ld_put(e->arena, &compound, loop, loop);
  }
  return compound;
}

static void add_check(const ld_emitter *e, ld_tracked *access, bool may_leave_loop) {
  LLVMBuilderRef builder = ld_builder_before(e, access->user);
  LLVMValueRef pointer = LLVMGetOperand(access->user, access->operand);
  LLVMValueRef more[] = {ld_i64(e, access->window),
                         ld_i64(e, LLVMIsACallInst(access->user) != NULL)};
  if (access->bytes)
    access->check = ld_check_bytes(e, builder, pointer, access->bytes,
                                   !access->writes ? "reads"
                                   : access->reads ? "updates"
                                                   : "writes",
                                   more, access->writes ? 1 : 2);
  else
    access->check = ld_add_check(e, builder, "reads_text", (LLVMValueRef[]){pointer, more[0]}, 2);
  ld_mark_call(access->check,
               may_leave_loop && !LLVMIsACallInst(access->user) ? LD_LEAVES_ONE_LOOP : LD_STAYS);
  LLVMDisposeBuilder(builder);
}

static bool has_left_loop(const ld_tracked *access) {
  return LLVMGetInstructionParent(access->check) != LLVMGetInstructionParent(access->user);
}

/* Bytes that a loop is yet to write count as written, so no read may come to them after that. */
static void add_checks(ld_emitter *e, ld_windows *w, LLVMValueRef function) {
  ld_canonicalize(e, function, NULL);
  for (int is_late = 0; is_late < 2; is_late++) {
    ld_table barred = find_compound_loops(e, function);
    LD_EACH (access, w->tracked)
      if (access->check && !has_left_loop(access) && loop_of(e, access->user))
        ld_put(e->arena, &barred, loop_of(e, access->user), access);
    LD_EACH (access, w->tracked)
      if (access->reads != is_late)
        add_check(e, access,
                  loop_of(e, access->user) && !ld_get(&barred, loop_of(e, access->user)));
    ld_hoist_checks(e, function, false);
  }
  LD_EACH (access, w->tracked)
    if (!access->writes && has_left_loop(access))
      LLVMSetOperand(access->check, 4, ld_i64(e, true));
}

/* The shift is the base, so that LLVM does not take the address for one in the same object. */
static LLVMValueRef shift(const ld_emitter *e, LLVMValueRef user, unsigned operand, int window,
                          LLVMMetadataRef scope) {
  LLVMBuilderRef builder = ld_builder_before(e, user);
  LLVMValueRef worker = LLVMGetLastParam(LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)));
  LLVMValueRef place =
      ld_i64(e, (int64_t)offsetof(ld_window, shift) - (window + 1L) * (int64_t)sizeof(ld_window));
  LLVMValueRef base = LLVMBuildLoad2(builder, e->pointer,
                                     LLVMBuildGEP2(builder, e->i8, worker, &place, 1, ""), "shift");
  ld_append_scopes(base, "alias.scope", &scope, 1);
  LLVMValueRef address = LLVMBuildPtrToInt(builder, LLVMGetOperand(user, operand), e->i64, "");
  LLVMSetOperand(user, operand, LLVMBuildGEP2(builder, e->i8, base, &address, 1, ""));
  LLVMDisposeBuilder(builder);
  return base;
}

/* What a function such as strchr finds is in its first argument. */
static void shift_back(const ld_emitter *e, LLVMValueRef call, LLVMValueRef start) {
  LLVMBuilderRef builder = ld_builder_before(e, LLVMGetNextInstruction(call));
  LLVMValueRef found = LLVMBuildFreeze(builder, LLVMConstNull(e->pointer), "");
  LLVMValueRef offset = LLVMBuildPtrDiff2(builder, e->i8, found, LLVMGetOperand(call, 0), "");
  LLVMReplaceAllUsesWith(
      call, LLVMBuildSelect(builder, LLVMBuildIsNull(builder, found, ""), LLVMConstNull(e->pointer),
                            LLVMBuildGEP2(builder, e->i8, start, &offset, 1, ""), ""));
  LLVMSetOperand(found, 0, call);
  LLVMDisposeBuilder(builder);
}

static void finish(ld_tamer *t, LLVMValueRef function) {
  ld_emitter *e = t->emitter;
  ld_windows *w = t->state;
  add_checks(e, w, function);
  LLVMMetadataRef scope;
  ld_new_scopes(e->context, &scope, 1);
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (access, block)
      if (LLVMIsAStoreInst(access) || LLVMIsAMemIntrinsic(access))
        ld_append_scopes(access, "noalias", &scope, 1);
  LD_EACH (access, w->tracked) {
    LLVMValueRef start = LLVMGetOperand(access->user, access->operand);
    shift(e, access->user, access->operand, access->window, scope);
    if (access->store)
      shift(e, access->store, 1, access->window, scope);
    if (LLVMIsACallInst(access->user) && ld_is_pointer(access->user) && !access->operand)
      shift_back(e, access->user, start);
  }
  LD_EACH (call, w->prints)
    ld_log_output(t, *call);
  w->tracked.count = w->prints.count = 0;
}

const ld_rules ld_window_rules = {apply, finish};
