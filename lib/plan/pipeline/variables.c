/* The values that go into the work of a pipeline and come out of it, and the memory that is its
 * own.
 */
#include "ir/library.h"
#include "model/hazards.h"
#include "plan/pipeline/pipeline.h"

enum { MOST_OBJECTS = 8, MOST_VALUES = 64, FUEL = 4 };

static bool is_inside(const ld_pipelining *p, LLVMValueRef value) {
  return ld_get(&p->inside, value);
}

bool ld_is_scoped(const ld_pipelining *p, LLVMValueRef variable) {
  if (LLVMIsAAllocaInst(variable))
    LD_EACH_USER (call, variable)
      if (ld_is_intrinsic(call, "lifetime.start") && ld_is_computed_in(p->loop, call))
        return true;
  return false;
}

/* For an address as a number. A difference counts as a comparison. */
static bool is_only_compared(const ld_pipelining *p, LLVMValueRef number, int fuel) {
  LD_EACH_USER (user, number)
    if (ld_is_source(p, user) && ld_opcode(user) != LLVMSub && !LLVMIsAICmpInst(user) &&
        !(LLVMIsAPHINode(user) && fuel && is_only_compared(p, user, fuel - 1)))
      return false;
  return true;
}

/* The instructions that use an object, and the addresses that lead to them. */
static ld_values users_of(const ld_pipelining *p, LLVMValueRef object, bool *is_kept) {
  ld_arena *arena = p->program->arena;
  ld_values addresses = {0}, all = {0};
  ld_table seen = {0};
  LD_PUSH(arena, addresses, object);
  for (int next = 0; next < addresses.count; next++) {
    LLVMValueRef address = addresses.items[next];
    LD_EACH_USER (user, address) {
      if (!ld_is_source(p, user))
        continue;
      bool derives = ld_is_pointer(user) && (ld_derives_address(user) || LLVMIsAPHINode(user));
      if (LLVMIsAStoreInst(user))
        *is_kept |= LLVMGetOperand(user, 0) == address;
      else if (LLVMIsAPtrToIntInst(user))
        *is_kept |= !is_only_compared(p, user, FUEL);
      else if (ld_is_call(user))
        for (unsigned k = 0; k < LLVMGetNumArgOperands(user); k++)
          *is_kept |= LLVMGetOperand(user, k) == address && ld_may_keep_argument(user, k) &&
                      ld_role_of(user) != LD_FREES;
      else
        *is_kept |= !derives && !LLVMIsALoadInst(user) && !LLVMIsAICmpInst(user);
      if (ld_get(&seen, user))
        continue;
      ld_put(arena, &seen, user, user);
      LD_PUSH(arena, all, user);
      if (derives)
        LD_PUSH(arena, addresses, user);
    }
  }
  return all;
}

static bool is_elsewhere(const ld_pipelining *p, LLVMValueRef instruction) {
  return ld_get(&p->follows, instruction) ||
         (!is_inside(p, instruction) &&
          ld_get(&p->is_reached, LLVMGetInstructionParent(instruction)));
}

/* If its address may be kept, its life must begin and end in the work. */
static bool is_local(const ld_pipelining *p, LLVMValueRef variable) {
  bool is_kept = false, outlives = false;
  if (!ld_is_scoped(p, variable))
    return false;
  ld_values users = users_of(p, variable, &is_kept);
  LD_EACH (user, users) {
    if (!is_elsewhere(p, *user))
      continue;
    if (!ld_is_intrinsic(*user, "lifetime") && !LLVMIsAGetElementPtrInst(*user))
      return false;
    outlives |= ld_is_intrinsic(*user, "lifetime.end");
  }
  return !(is_kept && outlives);
}

static bool is_freed_only(const ld_pipelining *p, LLVMValueRef value, int fuel);

/* As in `if (p) delete[] p`. */
static bool only_guards_free(const ld_pipelining *p, LLVMValueRef test) {
  LLVMUseRef use = LLVMGetFirstUse(test);
  LLVMValueRef branch = use && !LLVMGetNextUse(use) ? LLVMIsABranchInst(LLVMGetUser(use)) : NULL;
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(test);
  if (!branch || !LLVMIsNull(LLVMGetOperand(test, 1)) ||
      (predicate != LLVMIntEQ && predicate != LLVMIntNE))
    return false;
  LLVMBasicBlockRef frees = LLVMGetSuccessor(branch, predicate == LLVMIntEQ),
                    after = LLVMGetSuccessor(branch, predicate != LLVMIntEQ);
  LD_EACH_PHI (phi, after)
    if (ld_incoming(phi, frees) != ld_incoming(phi, LLVMGetInstructionParent(branch)))
      return false;
  LD_EACH_INSTRUCTION (each, frees)
    if (LLVMIsATerminatorInst(each)
            ? LLVMGetNumSuccessors(each) != 1 || LLVMGetSuccessor(each, 0) != after
        : ld_role_of(each) == LD_FREES ? LLVMGetOperand(each, 0) != LLVMGetOperand(test, 0)
                                       : !ld_is_pure(p->program, each))
      return false;
  return true;
}

static bool only_frees(const ld_pipelining *p, LLVMValueRef user, int fuel) {
  if (LLVMIsAICmpInst(user))
    return only_guards_free(p, user);
  return ld_role_of(user) == LD_FREES ||
         ((LLVMIsAPHINode(user) || LLVMIsAPtrToIntInst(user) || ld_opcode(user) == LLVMSub) &&
          fuel && LLVMGetInstructionParent(user) != ld_ir_loop_header(p->loop) &&
          is_freed_only(p, user, fuel - 1));
}

static bool is_freed_only(const ld_pipelining *p, LLVMValueRef value, int fuel) {
  LD_EACH_USER (user, value)
    if (is_inside(p, user)
            ? ld_role_of(user) == LD_FREES
            : is_elsewhere(p, user) && ld_is_source(p, user) && !only_frees(p, user, fuel))
      return false;
  return true;
}

static bool leads_to_free(LLVMValueRef pointer, const ld_pipelining *p, int fuel) {
  LD_EACH_USER (user, pointer)
    if (ld_get(&p->follows, user) &&
        (ld_role_of(user) == LD_FREES ||
         (LLVMIsAPHINode(user) && fuel && leads_to_free(user, p, fuel - 1))))
      return true;
  return false;
}

/* Then the task can free it, and leave a null pointer. */
static bool is_disposed(const ld_pipelining *p, LLVMValueRef output) {

  LLVMValueRef objects[MOST_OBJECTS];
  int count = ld_is_pointer(output) ? ld_underlying_objects(output, objects, MOST_OBJECTS) : 0;
  bool is_kept = !count || count > MOST_OBJECTS;
  for (int k = 0; k < count && !is_kept; k++) {
    if (LLVMIsNull(objects[k]))
      continue;
    is_kept = !is_inside(p, objects[k]) || ld_role_of(objects[k]) != LD_ALLOCATES;
    users_of(p, objects[k], &is_kept);
  }
  return !is_kept && leads_to_free(output, p, FUEL) && is_freed_only(p, output, FUEL);
}

static bool is_used_afterwards(const ld_pipelining *p, LLVMValueRef value) {
  LD_EACH_USER (user, value)
    for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(user); k++)
      if (LLVMGetOperand(user, k) == value && ld_uses_afterwards(p, user, k))
        return true;
  return false;
}

/* An address in the task's own stack means nothing to the loop. */
static bool can_be_output(const ld_pipelining *p, LLVMValueRef value) {
  LLVMValueRef objects[MOST_OBJECTS];
  int count = ld_is_pointer(value) ? ld_underlying_objects(value, objects, MOST_OBJECTS) : 0;
  for (int k = 0; k < count && k < MOST_OBJECTS; k++)
    if (is_inside(p, objects[k]) && (LLVMIsAAllocaInst(objects[k]) || ld_is_marker(objects[k])))
      return false;
  LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
  return ld_is_source(p, value) && count <= MOST_OBJECTS && kind != LLVMTokenTypeKind &&
         kind != LLVMScalableVectorTypeKind;
}

static bool add_inputs(ld_pipelining *p, LLVMValueRef instruction) {
  ld_arena *arena = p->program->arena;
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(instruction); k++) {
    LLVMValueRef operand = LLVMGetOperand(instruction, k);
    if ((LLVMIsAPHINode(instruction) &&
         !ld_get(&p->is_reached, LLVMGetIncomingBlock(instruction, k))) ||
        !(LLVMIsAInstruction(operand) || LLVMIsAArgument(operand)) || is_inside(p, operand) ||
        !ld_is_source(p, operand) || ld_values_contain(p->inputs, operand))
      continue;
    if (ld_is_intrinsic(instruction, "stackrestore") ||
        LLVMGetTypeKind(LLVMTypeOf(operand)) == LLVMScalableVectorTypeKind)
      return false;
    LD_PUSH(arena, p->inputs, operand);
    LLVMValueRef object = ld_object_of(operand);
    if (object && !ld_values_contain(p->locals, object) && is_local(p, object))
      LD_PUSH(arena, p->locals, object);
  }
  return p->inputs.count <= MOST_VALUES * 4;
}

bool ld_find_variables(ld_pipelining *p) {
  ld_arena *arena = p->program->arena;
  bool keeps_stack = false, has_variable_stack = false;
  LD_EACH (block, p->blocks)
    LD_EACH_INSTRUCTION (each, *block) {
      if (!is_inside(p, each))
        continue;
      has_variable_stack |= LLVMIsAAllocaInst(each) != NULL;
      keeps_stack |= ld_is_intrinsic(each, "stacksave");
      if (ld_is_source(p, each) && !add_inputs(p, each))
        return false;
      if (!is_used_afterwards(p, each))
        continue;
      if (!can_be_output(p, each) || p->outputs.count == MOST_VALUES)
        return false;
      LD_PUSH(arena, p->outputs, each);
      if (is_disposed(p, each))
        LD_PUSH(arena, p->disposed, each);
    }
  /* What alloca() gives lasts until the function returns. */
  return !has_variable_stack || keeps_stack;
}
