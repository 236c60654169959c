/* Arrays of which each thread has its own copy. */
#include "emit/outline.h"
#include "model/lifter.h"
#include "model/updates.h"

static LLVMValueRef start_of(const ld_parallel_loop *s, const ld_private *own) {
  LLVMValueRef low = ld_evaluate(s->invariants, own->low);
  return LLVMBuildGEP2(s->invariants->builder, s->emitter->i8,
                       ld_evaluate_base(s->invariants, own->accesses.items[0]->base), &low, 1, "");
}

static bool is_part_of_sum(ld_redirection r) {
  LLVMValueRef own = r.access->instruction;
  LD_EACH (load, r.own->accesses) {
    LLVMValueRef store =
        r.own->is_lent && !r.own->is_covered ? ld_store_of_sum((*load)->instruction) : NULL;
    if (store && (store == own || (*load)->instruction == own))
      return true;
  }
  return false;
}

static void check_shadow(const ld_emitter *e, LLVMBuilderRef builder, ld_redirection r,
                         LLVMValueRef user, LLVMValueRef offset) {
  bool adds = is_part_of_sum(r);
  if (adds && r.access->writes) {
    ld_drop_poison_flags(LLVMGetOperand(user, 0));
    return;
  }
  LLVMValueRef bytes = LLVMBuildZExtOrBitCast(builder, ld_bytes_of(e, user), e->i64, "");
  LLVMValueRef arguments[] = {offset, LLVMBuildAdd(builder, offset, bytes, ""),
                              ld_i64(e, r.own - e->plan->data.privates.items), r.shadow};
  ld_add_check(e, builder,
               r.own->is_covered  ? "stamp"
               : adds             ? "scratch_add"
               : r.access->writes ? "scratch_write"
                                  : "scratch_read",
               arguments, LD_COUNT(arguments));
}

/* Checks need the offset itself. As a subscript plus an invariant it costs least, and the freeze
 * keeps LLVM from joining the two again. */
static LLVMValueRef offset_in_copy(const ld_emitter *e, LLVMBuilderRef builder,
                                   LLVMValueRef pointer, ld_redirection r) {
  LLVMValueRef base = pointer;
  while ((r.own->is_checked || r.access->record) && ld_opcode(base) == LLVMGetElementPtr)
    base = LLVMGetOperand(base, 0);
  LLVMValueRef address = LLVMBuildPtrToInt(builder, base, e->i64, "");
  LLVMValueRef offset =
      LLVMBuildSub(builder, address, LLVMBuildPtrToInt(builder, r.start, e->i64, ""), "");
  if (base == pointer)
    return offset;
  LLVMValueRef steps =
      LLVMBuildSub(builder, LLVMBuildPtrToInt(builder, pointer, e->i64, ""), address, "");
  return LLVMBuildAdd(builder, LLVMBuildFreeze(builder, offset, ""), steps, "");
}

static void redirect(const ld_emitter *e, LLVMValueRef user, unsigned operand, ld_redirection r) {
  LLVMValueRef index = ld_i64(e, r.own - e->plan->data.privates.items);
  LLVMBuilderRef builder = ld_builder_before(e, user);
  LLVMValueRef offset = offset_in_copy(e, builder, LLVMGetOperand(user, operand), r);
  if (ld_is_shadowed(r.own, r.access))
    check_shadow(e, builder, r, user, offset);
  else if (r.own->grows && !r.access->writes)
    ld_add_check(e, builder, "extend", (LLVMValueRef[]){offset, index}, 2);
  LLVMSetOperand(user, operand, LLVMBuildGEP2(builder, e->i8, r.copy, &offset, 1, ""));
  LLVMDisposeBuilder(builder);
}

static LLVMTypeRef bits_of(const ld_emitter *e, LLVMTypeRef type) {
  return LLVMIntTypeInContext(e->context,
                              8 * (unsigned)LLVMStoreSizeOfType(e->program->layout, type));
}

/* From an element to what a copy holds for it, or back. */
static LLVMValueRef flip_neutral(const ld_emitter *e, LLVMBuilderRef builder, ld_operator operation,
                                 LLVMValueRef value) {
  LLVMTypeRef type = LLVMTypeOf(value), bits = bits_of(e, type);
  LLVMValueRef flipped = LLVMBuildXor(builder, LLVMBuildBitCast(builder, value, bits, ""),
                                      LLVMConstBitCast(ld_identity(operation, type), bits), "");
  return LLVMBuildBitCast(builder, flipped, type, "");
}

static void flip_access(const ld_emitter *e, ld_operator operation, LLVMValueRef access) {
  bool writes = LLVMIsAStoreInst(access);
  LLVMValueRef value = writes ? LLVMGetOperand(access, 0) : access;
  if (LLVMIsNull(ld_identity(operation, LLVMTypeOf(value))))
    return;
  LLVMBuilderRef builder = ld_builder_before(e, writes ? access : LLVMGetNextInstruction(access));
  if (writes) {
    LLVMSetOperand(access, 0, flip_neutral(e, builder, operation, value));
  } else {
    LLVMValueRef loaded = LLVMBuildFreeze(builder, access, "");
    LLVMReplaceAllUsesWith(access, flip_neutral(e, builder, operation, loaded));
    LLVMSetOperand(loaded, 0, access);
  }
  LLVMDisposeBuilder(builder);
}

static void use_copy(ld_outline *o, const ld_private *own, ld_values *checked) {
  ld_emitter *e = o->emitter;
  LLVMValueRef index = ld_i64(e, own - e->plan->data.privates.items),
               start = start_of(o->whole, own);
  LLVMValueRef copy = ld_call_runtime(e, o->copier.entry, "copy", e->pointer,
                                      (LLVMValueRef[]){o->worker, index}, 2);
  if (ld_lanes_around(e->plan->tree, e->plan->nest->loops.items[0]))
    ld_set_mark(copy, own->operation ? LD_UPDATED : LD_SCRATCH);
  LLVMValueRef shadow = own->is_checked ? ld_call_runtime(e, o->copier.entry, "shadow", e->pointer,
                                                          (LLVMValueRef[]){o->worker, index}, 2)
                                        : NULL;
  o->copies[own - e->plan->data.privates.items] = (ld_redirection){NULL, own, start, copy};
  ld_values calls = {0};
  LD_EACH (each, own->accesses) {
    const ld_access *access = *each;
    LLVMValueRef user = ld_get(&o->copier.copies, access->site);
    if (!user || ld_is_loan(access) || ld_values_contain(calls, user))
      continue;
    ld_redirection r = {access, own, start, copy, shadow};
    if (own->needs_inlining && access->site != access->instruction) {
      LLVMBuilderRef builder = ld_builder_before(e, user);
      /* The freeze carries the value into the function when that is closed. */
      r.start = LLVMBuildFreeze(builder, start, "");
      LD_PUSH(e->arena, o->redirections, r);
      LLVMDisposeBuilder(builder);
      continue;
    }
    if (access->site == access->instruction) {
      redirect(e, user, ld_address_operand(user, access->writes), r);
      if (own->grows)
        LD_PUSH(e->arena, *checked, user);
      if (own->operation)
        flip_access(e, own->operation, user);
      continue;
    }
    LD_PUSH(e->arena, calls, user);
    for (unsigned k = 0; k < LLVMGetNumArgOperands(user); k++)
      if (ld_points_into(e->plan->nest, LLVMGetOperand(access->site, k), access->base))
        redirect(e, user, k, r);
  }
}

void ld_use_private_copies(ld_outline *o, ld_values *checked) {
  LD_EACH (own, o->emitter->plan->data.privates)
    use_copy(o, own, checked);
}

LLVMValueRef ld_address_in_copy(const ld_outline *o, LLVMBuilderRef builder,
                                const ld_access *access, LLVMValueRef address) {
  const ld_emitter *e = o->emitter;
  for (int k = 0; k < e->plan->data.privates.count; k++)
    if (ld_accesses_contain(e->plan->data.privates.items[k].accesses, access))
      return LLVMBuildAdd(builder, LLVMBuildPtrToInt(builder, o->copies[k].copy, e->i64, ""),
                          LLVMBuildSub(builder, address,
                                       LLVMBuildPtrToInt(builder, o->copies[k].start, e->i64, ""),
                                       ""),
                          "");
  return address;
}

void ld_redirect_callees(ld_outline *o) {
  LD_EACH (each, o->redirections) {
    LLVMValueRef access = ld_copy_in_body(o, each->access);
    if (access)
      redirect(o->emitter, access, ld_address_operand(access, each->access->writes), *each);
  }
}

static LLVMValueRef same_bits(LLVMBuilderRef builder, LLVMValueRef a, LLVMValueRef b,
                              LLVMTypeRef bits) {
  return LLVMBuildICmp(builder, LLVMIntEQ, LLVMBuildBitCast(builder, a, bits, ""),
                       LLVMBuildBitCast(builder, b, bits, ""), "");
}

/* An element that is still neutral may lie outside the array, so it is not touched. One that does
 * not change is not stored to: after `if (x > best[k]) best[k] = x` it may be read-only. */
static LLVMValueRef emit_fold(ld_emitter *e, ld_operator operation, LLVMTypeRef type) {
  LLVMTypeRef parameters[] = {e->pointer, e->pointer, e->i64};
  LLVMValueRef fold = ld_new_function(
      e, ".fold", LLVMFunctionType(LLVMVoidTypeInContext(e->context), parameters, 3, false));
  LLVMBasicBlockRef entry = ld_new_block(e, fold, "entry"), test = ld_new_block(e, fold, "test"),
                    add = ld_new_block(e, fold, "add"), store = ld_new_block(e, fold, "store"),
                    next = ld_new_block(e, fold, "next"), exit = ld_new_block(e, fold, "exit");
  uint64_t size = LLVMStoreSizeOfType(e->program->layout, type);
  LLVMTypeRef bits = bits_of(e, type);
  LLVMValueRef neutral = LLVMConstNull(type), at[2];
  LLVMBuilderRef builder = ld_builder_at_end(e, entry);
  LLVMBuildBr(builder, test);

  LLVMPositionBuilderAtEnd(builder, test);
  LLVMValueRef offset = LLVMBuildPhi(builder, e->i64, "offset");
  for (unsigned k = 0; k < 2; k++)
    at[k] = LLVMBuildGEP2(builder, e->i8, LLVMGetParam(fold, k), &offset, 1, "");
  LLVMValueRef part = LLVMBuildLoad2(builder, type, at[1], "");
  LLVMBuildCondBr(builder, same_bits(builder, part, neutral, bits), next, add);

  LLVMPositionBuilderAtEnd(builder, add);
  LLVMValueRef before = LLVMBuildLoad2(builder, type, at[0], "");
  LLVMValueRef after = ld_combine(builder, operation, false, before,
                                  flip_neutral(e, builder, operation, part)),
               reset = LLVMBuildStore(builder, neutral, at[1]);
  bool may_stay = operation >= LD_OP_MIN;
  LLVMBuildCondBr(builder,
                  may_stay ? same_bits(builder, before, after, bits) : LLVMConstNull(e->i1), next,
                  store);
  LLVMPositionBuilderAtEnd(builder, store);
  LLVMValueRef accesses[] = {part, before, reset, LLVMBuildStore(builder, after, at[0])};
  for (int k = 0; k < LD_COUNT(accesses); k++)
    LLVMSetAlignment(accesses[k], 1);
  LLVMBuildBr(builder, next);

  LLVMPositionBuilderAtEnd(builder, next);
  LLVMValueRef further = LLVMBuildAdd(builder, offset, ld_i64(e, (int64_t)size), "");
  ld_add_incoming(offset, ld_i64(e, 0), entry);
  ld_add_incoming(offset, further, next);
  LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntULT, further, LLVMGetParam(fold, 2), ""),
                  test, exit);
  LLVMPositionBuilderAtEnd(builder, exit);
  LLVMBuildRetVoid(builder);
  LLVMDisposeBuilder(builder);
  ld_finish_function(e, fold);
  return fold;
}

void ld_describe_private_copies(const ld_parallel_loop *s, ld_launch *launch) {
  ld_emitter *e = s->emitter;
  size_t at = offsetof(ld_call, copies);
  LD_SET(launch, copy_count, ld_i64(e, e->plan->data.privates.count));
  LD_EACH (own, e->plan->data.privates) {
    ld_set_at(launch, at + offsetof(ld_copy, start), start_of(s, own));
    ld_set_at(launch, at + offsetof(ld_copy, bytes), ld_evaluate(s->invariants, own->bytes));
    ld_set_at(launch, at + offsetof(ld_copy, grows), ld_i64(e, own->grows));
    ld_set_at(launch, at + offsetof(ld_copy, is_checked), ld_i64(e, own->is_checked));
    launch->flags |= own->is_seen_after ? LD_RUN_KEEPS_SCRATCH : 0;
    if (own->operation) {
      LLVMTypeRef type = LLVMTypeOf(own->accesses.items[0]->instruction);
      ld_set_at(launch, at + offsetof(ld_copy, fold), emit_fold(e, own->operation, type));

      launch->flags |= ld_is_float(type) ? LD_RUN_FOLDS_IN_ORDER : 0;
    }
    at += sizeof(ld_copy);
  }
}
