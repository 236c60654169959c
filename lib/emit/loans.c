/* A summarized callee may write the iteration's own record of an array. If it keeps to fixed fields
 * of that, one check before the call stands for all of its accesses. */
#include "emit/tame.h"
#include "model/lifter.h"
#include "model/summary.h"

enum { UNKNOWN = -1, LARGEST = 1 << 20 };

static int64_t reach_of(const ld_emitter *e, LLVMValueRef pointer, ld_values *open);

static int64_t farther(int64_t a, int64_t b) { return a < 0 || b < 0 ? UNKNOWN : a > b ? a : b; }

static int64_t reach_in_callees(const ld_emitter *e, LLVMValueRef call, unsigned operand,
                                ld_values *open) {
  LLVMValueRef callee = ld_callee_of(call);
  ld_values targets = callee ? (ld_values){&callee, 1, 1} : ld_targets_of(e->program, call);
  int64_t reach = 0;
  LD_EACH (target, targets)
    reach = ld_is_defined_here(*target) && operand < LLVMCountParams(*target)
                ? farther(reach, reach_of(e, LLVMGetParam(*target, operand), open))
                : UNKNOWN;
  return reach;
}

static int64_t reach_of_use(const ld_emitter *e, LLVMValueRef pointer, LLVMValueRef user,
                            ld_values *open) {
  if (LLVMIsALoadInst(user) || (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != pointer) ||
      LLVMIsAMemIntrinsic(user)) {
    LLVMValueRef bytes = LLVMIsAConstantInt(ld_bytes_of(e, user));
    return bytes && LLVMConstIntGetZExtValue(bytes) < LARGEST
               ? (int64_t)LLVMConstIntGetZExtValue(bytes)
               : UNKNOWN;
  }
  if (ld_field_offset(user) >= 0) {
    /* A recursion must not move on with each step. */
    int count = open->count;
    LD_PUSH(e->arena, *open, NULL);
    int64_t reach = reach_of(e, user, open);
    open->count = count;
    return reach < 0 || ld_field_offset(user) > LARGEST ? UNKNOWN : reach + ld_field_offset(user);
  }
  int64_t reach = ld_is_call(user) || LLVMIsAICmpInst(user) ? 0 : UNKNOWN;
  for (unsigned k = 0; ld_is_call(user) && k < LLVMGetNumArgOperands(user); k++)
    if (LLVMGetOperand(user, k) == pointer)
      reach = farther(reach, reach_in_callees(e, user, k, open));
  return reach;
}

/* How many bytes from the pointer on its uses may touch. `open` has the pointers that have led
 * here, and NULL for each step to a field. */
static int64_t reach_of(const ld_emitter *e, LLVMValueRef pointer, ld_values *open) {
  enum { DEEPEST = 8 };
  for (int k = open->count - 1; k >= 0 && open->items[k]; k--)
    if (open->items[k] == pointer)
      return 0;
  int64_t reach = open->count > DEEPEST ? UNKNOWN : 0;
  LD_PUSH(e->arena, *open, pointer);
  LD_EACH_USER (user, pointer)
    reach = reach < 0 ? reach : farther(reach, reach_of_use(e, pointer, user, open));
  open->count--;
  return reach;
}

LLVMValueRef *ld_find_lent_variables(ld_outline *o) {
  const ld_nest *nest = o->emitter->plan->nest;
  LLVMValueRef *variables = LD_NEW_ARRAY(o->emitter->arena, LLVMValueRef, nest->accesses.count);
  /* The freeze carries each into the function when that is closed. */
  LD_EACH (access, nest->accesses)
    if (ld_is_loan(access) && access->record && !nest->lifter->lessons->shares)
      variables[access->index] =
          LLVMBuildFreeze(o->copier.entry, ld_as_symbol(access->base)->origin, "");
  return variables;
}

void ld_check_loans(ld_tamer *t, ld_outline *o, const LLVMValueRef *variables) {
  ld_emitter *e = o->emitter;
  LD_EACH (access, e->plan->nest->accesses) {
    LLVMValueRef call =
        ld_is_loan(access) && ld_is_call(access->instruction) ? ld_copy_in_body(o, access) : NULL;
    if (call && access->record && !variables[access->index]) {
      ld_lend_copy(t, access, call);
      continue;
    }
    if (call && access->record) {
      LLVMBuilderRef builder = ld_builder_before(e, call);
      ld_check_bytes(e, builder, variables[access->index],
                     ld_i64(e, ld_constant_term(access->size)), "borrow", NULL, 0);
      LLVMDisposeBuilder(builder);
    }
    for (unsigned k = 0; call && k < LLVMGetNumArgOperands(call); k++) {
      int64_t reach = LLVMGetOperand(access->instruction, k) == access->operation->pointer
                          ? reach_in_callees(e, access->instruction, k, &(ld_values){0})
                          : UNKNOWN;
      if (reach <= 0 || (ld_is_constant(access->size) && reach > ld_constant_term(access->size)))
        continue;
      LLVMBuilderRef builder = ld_builder_before(e, call);
      LLVMValueRef arguments[] = {LLVMGetOperand(call, k), ld_i64(e, reach)};
      LLVMSetOperand(call, k, ld_add_pointer_check(e, builder, "loan", arguments, 2));
      LLVMDisposeBuilder(builder);
    }
  }
}
