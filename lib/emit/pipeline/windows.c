/* The rules for a task: each access to the program's memory goes through a window of its own
 * (runtime/pipeline.h). Where it can, a loop sets the window once for all iterations. */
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

static LLVMValueRef base_of(LLVMValueRef pointer, int64_t *offset) {
  for (*offset = 0; ld_field_offset(pointer) >= 0; pointer = LLVMGetOperand(pointer, 0))
    *offset += ld_field_offset(pointer);
  return pointer;
}

/* A store may go where a load has been, and a load right beside one. */
static bool try_following(const ld_emitter *e, ld_tracked *leader, LLVMValueRef access) {
  bool writes = LLVMIsAStoreInst(access);
  int64_t low, start;
  if (!LLVMIsALoadInst(leader->user) || base_of(LLVMGetOperand(access, writes), &low) !=
                                            base_of(LLVMGetOperand(leader->user, 0), &start))
    return false;
  low -= start;
  int64_t high = low + LLVMConstIntGetSExtValue(ld_bytes_of(e, access)),
          end = leader->offset + LLVMConstIntGetSExtValue(leader->bytes);
  if (writes ? low < leader->offset || high > end
             : low > end || high < leader->offset || leader->writes)
    return false;
  leader->offset = low < leader->offset ? low : leader->offset;
  leader->bytes = ld_i64(e, (high > end ? high : end) - leader->offset);
  leader->writes |= writes;
  LD_PUSH(e->arena, leader->followers, access);
  return true;
}

/* No callee may come between the two, and before a load no store. */
static bool shares_window(ld_tamer *t, LLVMValueRef access) {
  enum { MOST_TRIED = 16 };
  ld_windows *w = t->state;
  int next = w->tracked.count - 1, last = next - MOST_TRIED;
  for (LLVMValueRef at = access;
       next > last && next >= 0 && (at = LLVMGetPreviousInstruction(at));) {
    if (ld_is_generated_call(at) ||
        (LLVMIsALoadInst(access) &&
         (LLVMIsAStoreInst(at) || (LLVMIsACallInst(at) && !ld_is_pure(t->emitter->program, at)))))
      return false;
    for (; next >= 0 && w->tracked.items[next].user == at; next--)
      if (try_following(t->emitter, &w->tracked.items[next], access))
        return true;
  }
  return false;
}

static void track_access(ld_tamer *t, ld_tamed in, LLVMBuilderRef builder, LLVMValueRef access) {
  LLVMValueRef bytes = ld_bytes_of(t->emitter, access);
  if (LLVMIsALoadInst(access))
    ld_drop_promises(access);
  if (!LLVMIsAMemIntrinsic(access) && shares_window(t, access))
    return;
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

static void keep_checks_in(ld_ir_loop *loop) {
  for (; loop && !ld_ir_loop_is_marked(loop, LD_KEEPS_CHECKS); loop = ld_ir_loop_parent(loop))
    ld_ir_loop_mark(loop, LD_KEEPS_CHECKS);
}

static void add_check(const ld_emitter *e, ld_tracked *access) {
  LLVMBuilderRef builder = ld_builder_before(e, access->user);
  LLVMValueRef pointer = LLVMGetOperand(access->user, access->operand);
  if (access->offset)
    pointer =
        LLVMBuildGEP2(builder, e->i8, pointer, (LLVMValueRef[]){ld_i64(e, access->offset)}, 1, "");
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

  LLVMDisposeBuilder(builder);
}

static bool has_left_loop(const ld_tracked *access) {
  return LLVMGetInstructionParent(access->check) != LLVMGetInstructionParent(access->user);
}

/* A callee may come back to the same window. A read for many rows at once would seem to need those
 * that the loop has yet to write. And bytes that a loop is yet to write count as written, so no
 * read may come to them after that. */
static void add_checks(ld_emitter *e, ld_windows *w, LLVMValueRef function) {
  ld_canonicalize(e, function, NULL);
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (call, block)
      if (ld_is_generated_call(call))
        keep_checks_in(loop_of(e, call));
  LD_EACH (access, w->tracked) {
    if (access->writes && loop_of(e, access->user))
      keep_checks_in(ld_ir_loop_parent(loop_of(e, access->user)));
    if (access->reads)
      add_check(e, access);
  }
  ld_hoist_checks(e, function, false);
  LD_EACH (access, w->tracked)
    if (!access->reads)
      add_check(e, access);
    else
      keep_checks_in(loop_of(e, access->check));
  ld_hoist_checks(e, function, false);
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
    LD_EACH (each, access->followers)
      shift(e, *each, ld_address_operand(*each, true), access->window, scope);
    if (LLVMIsACallInst(access->user) && ld_is_pointer(access->user) && !access->operand)
      shift_back(e, access->user, start);
  }
  LD_EACH (call, w->prints)
    ld_log_output(t, *call);
  w->tracked.count = w->prints.count = 0;
}

const ld_rules ld_window_rules = {apply, finish};
