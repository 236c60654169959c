/* Stack variables that are private to an iteration, so that each thread can have its own. */
#include "model/lifter.h"

enum { MAX_OBJECTS = 8 };

/* Collects the instructions of the nest that use the variable through `address`. False if its
 * address may be kept somewhere before the nest, where a thread's copy could not replace it. */
static bool collect_uses(ld_frame *frame, LLVMValueRef address, ld_values *uses, ld_table *seen) {
  ld_lifter *lifter = frame->lifter;
  if (ld_get(seen, address))
    return true;
  ld_put(lifter->arena, seen, address, address);
  LD_EACH_USER (user, address) {
    LLVMBasicBlockRef block = LLVMGetInstructionParent(user);
    if (ld_derives_address(user)) {
      if (!collect_uses(frame, user, uses, seen))
        return false;
    } else if (ld_is_inside(frame, block)) {
      LD_PUSH(lifter->arena, *uses, user);
    } else if (ld_dominates(lifter->program->analyses, block, ld_entry_of(frame)) &&
               !LLVMIsALoadInst(user) && !LLVMIsAMemIntrinsic(user) &&
               !ld_is_intrinsic(user, "lifetime") &&
               !(LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != address)) {
      return false;
    }
  }
  return true;
}

/* Does this lifetime.start come before all uses, with a lifetime.end after it? */
static bool spans_uses(ld_program *program, LLVMValueRef start, ld_values uses) {
  bool ends = false;
  LD_EACH (use, uses) {
    if (*use != start && !ld_instruction_dominates(program->analyses, start, *use))
      return false;
    ends |=
        ld_is_intrinsic(*use, "lifetime.end") &&
        ld_always_reaches(program, LLVMGetInstructionParent(start), LLVMGetInstructionParent(*use));
  }
  return ends;
}

static bool lives_one_iteration(ld_frame *frame, LLVMValueRef variable) {
  ld_values uses = {0};
  if (!LLVMIsAConstantInt(LLVMGetOperand(variable, 0)) ||
      !collect_uses(frame, variable, &uses, &(ld_table){0}))
    return false;
  LD_EACH (use, uses)
    if (ld_is_intrinsic(*use, "lifetime.start") && spans_uses(frame->lifter->program, *use, uses))
      return true;
  return false;
}

static bool is_local_variable(ld_frame *frame, LLVMValueRef variable) {
  ld_lifter *lifter = frame->lifter;
  if (ld_is_computed_inside(frame, variable))
    return true;
  const void *verdict = ld_get(&lifter->locals, variable);
  if (verdict)
    return verdict == variable;
  bool local = lives_one_iteration(frame, variable);
  ld_put(lifter->arena, &lifter->locals, variable, local ? (void *)variable : (void *)lifter);
  if (local) {
    ld_wide bytes = (ld_wide)LLVMConstIntGetZExtValue(LLVMGetOperand(variable, 0)) *
                    LLVMABISizeOfType(lifter->program->layout, LLVMGetAllocatedType(variable));
    lifter->nest->stack = ld_plus(lifter->algebra, lifter->nest->stack, bytes);
    LD_PUSH(lifter->arena, lifter->nest->locals, (void *)variable);
  }
  return local;
}

bool ld_may_be_declared_inside(ld_lifter *lifter, LLVMValueRef object) {
  if (!LLVMIsAAllocaInst(object))
    return false;
  LD_EACH_USER (user, object)
    if (ld_is_intrinsic(user, "lifetime.start"))
      return ld_is_computed_inside(lifter->root, user);
  return LLVMIsAConstant(LLVMGetOperand(object, 0));
}

bool ld_is_local(ld_frame *frame, LLVMValueRef pointer) {
  LLVMValueRef objects[MAX_OBJECTS];
  int count = ld_underlying_objects(pointer, objects, MAX_OBJECTS);
  ld_charge(LD_QUERY_COST);
  bool local = count <= MAX_OBJECTS && !(frame->caller && ld_is_exhausted());
  for (int k = 0; local && k < count; k++) {
    LLVMValueRef passed = frame->caller ? ld_passed_for(frame, objects[k]) : NULL;
    local = passed ? ld_is_local(frame->caller, passed)
                   : (frame->caller && LLVMIsAArgument(objects[k])) ||
                         (LLVMIsAAllocaInst(objects[k]) && is_local_variable(frame, objects[k]));
  }
  return local;
}

LLVMValueRef ld_pointer_in_root(ld_frame *frame, LLVMValueRef pointer) {
  if (!pointer || !frame->caller)
    return pointer;
  LLVMValueRef object;
  if (ld_underlying_objects(pointer, &object, 1) != 1)
    return NULL;
  return LLVMIsAGlobalVariable(object)
             ? object
             : ld_pointer_in_root(frame->caller, ld_passed_for(frame, object));
}
