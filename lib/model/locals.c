/* Stack variables that are private to an iteration, so that each thread can have its own. */
#include "ir/library.h"
#include "model/lifter.h"
#include "model/summary.h"

enum { MAX_OBJECTS = 32, MOST_STEPS = 64 };

typedef struct {
  ld_values uses;
  ld_values variables; /* A choice before the nest makes them local together, or not at all. */
  ld_table seen;
} usage;

static bool add_alternatives(ld_lifter *lifter, LLVMValueRef choice, usage *found) {
  LLVMValueRef objects[MAX_OBJECTS];
  int count = ld_underlying_objects(choice, objects, MAX_OBJECTS);
  for (int k = 0; k < count; k++) {
    if (k == MAX_OBJECTS || !LLVMIsAAllocaInst(objects[k]))
      return false;
    if (!ld_values_contain(found->variables, objects[k]))
      LD_PUSH(lifter->arena, found->variables, objects[k]);
  }
  return true;
}

/* Collects the instructions of the nest that use the variable through `address`. False if its
 * address may be kept somewhere before the nest, where a thread's copy could not replace it. */
static bool collect_uses(ld_frame *frame, LLVMValueRef address, usage *found) {
  ld_lifter *lifter = frame->lifter;
  if (ld_get(&found->seen, address))
    return true;
  ld_put(lifter->arena, &found->seen, address, address);
  LD_EACH_USER (user, address) {
    LLVMBasicBlockRef block = LLVMGetInstructionParent(user);
    if (ld_derives_address(user)) {
      if ((LLVMIsASelectInst(user) && !ld_is_inside(frame, block) &&
           !add_alternatives(lifter, user, found)) ||
          !collect_uses(frame, user, found))
        return false;
    } else if (ld_is_inside(frame, block)) {
      LD_PUSH(lifter->arena, found->uses, user);
    } else if (ld_dominates(lifter->program->analyses, block, ld_entry_of(frame)) &&
               !LLVMIsALoadInst(user) && !LLVMIsAMemIntrinsic(user) &&
               !ld_is_intrinsic(user, "lifetime") &&
               !(LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != address)) {
      return false;
    }
  }
  return true;
}

static bool is_ended(ld_program *program, LLVMValueRef start, ld_values uses) {
  LD_EACH (use, uses)
    if (ld_is_intrinsic(*use, "lifetime.end") &&
        ld_instruction_dominates(program->analyses, start, *use) &&
        ld_always_reaches(program, LLVMGetInstructionParent(start), LLVMGetInstructionParent(*use)))
      return true;
  return false;
}

/* Does each use come after a lifetime.start that a lifetime.end follows? Unrolling makes several.
 */
static bool has_lifetime_inside(ld_program *program, ld_values uses) {
  ld_values starts = {0};
  LD_EACH (use, uses)
    if (ld_is_intrinsic(*use, "lifetime.start") && is_ended(program, *use, uses))
      LD_PUSH(program->arena, starts, *use);
  LD_EACH (use, uses) {
    bool is_spanned = false;
    for (int k = 0; k < starts.count && !is_spanned; k++)
      is_spanned = starts.items[k] == *use ||
                   ld_instruction_dominates(program->analyses, starts.items[k], *use);
    if (!is_spanned)
      return false;
  }
  return starts.count;
}

static bool lives_one_iteration(ld_frame *frame, LLVMValueRef first) {
  ld_lifter *lifter = frame->lifter;
  ld_values variables = {0};
  LD_PUSH(lifter->arena, variables, first);
  for (int k = 0; k < variables.count; k++) {
    LLVMValueRef variable = variables.items[k];
    bool is_filled_first = ld_values_contain(lifter->lessons->locals, variable);
    usage found = {.variables = variables};
    if (!LLVMIsAConstantInt(LLVMGetOperand(variable, 0)) ||
        !collect_uses(is_filled_first ? lifter->root : frame, variable, &found) ||
        !(is_filled_first || has_lifetime_inside(lifter->program, found.uses) ||
          ld_is_temporary(lifter->root, variable, found.uses)))
      return false;
    variables = found.variables;
  }
  return true;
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

static bool is_local(ld_frame *frame, LLVMValueRef pointer, ld_values *seen);

static bool is_on_own_heap(ld_frame *frame, LLVMValueRef object, ld_values *seen) {
  if (LLVMIsAConstant(object))
    return LLVMIsNull(object) || LLVMIsUndef(object);
  if (!ld_is_computed_inside(frame, object))
    return false;
  if (ld_role_of(object) == LD_ALLOCATES || ld_values_contain(*seen, object))
    return true;
  LD_PUSH(frame->lifter->arena, *seen, object);
  if (LLVMIsAIntToPtrInst(object))
    return LLVMIsALoadInst(LLVMGetOperand(object, 0)) &&
           is_on_own_heap(frame, LLVMGetOperand(object, 0), seen);
  ld_framed store = LLVMIsALoadInst(object) ? ld_stored_for(frame, object) : (ld_framed){0};
  if (store.value)
    return is_local(store.frame, LLVMGetOperand(store.value, 0), seen);
  if (LLVMIsALoadInst(object)) {
    bool is_own = seen->count < MOST_STEPS && is_local(frame, LLVMGetOperand(object, 0), seen);
    frame->lifter->has_unseen_writes |= is_own;
    return is_own;
  }
  LLVMValueRef call = LLVMIsAExtractValueInst(object) ? LLVMGetOperand(object, 0) : object;
  const ld_summary *summary = ld_is_defined_here(ld_callee_of(call))
                                  ? ld_summary_of(frame->lifter->program, ld_callee_of(call))
                                  : NULL;
  bool is_own = summary && !summary->obstacle && !(summary->returns & LD_IS_SHARED);
  for (unsigned k = 0; is_own && k < LD_MOST_ARGUMENTS; k++)
    is_own = !(summary->returns >> k & 1) || (ld_is_pointer(LLVMGetOperand(call, k)) &&
                                              is_local(frame, LLVMGetOperand(call, k), seen));
  return is_own;
}

static bool is_local(ld_frame *frame, LLVMValueRef pointer, ld_values *seen) {
  LLVMValueRef objects[MAX_OBJECTS];
  int count = ld_underlying_objects(pointer, objects, MAX_OBJECTS);
  ld_charge(LD_QUERY_COST);
  bool local = count <= MAX_OBJECTS && !(frame->caller && ld_is_exhausted());
  for (int k = 0; local && k < count; k++) {
    LLVMValueRef passed = frame->caller ? ld_passed_for(frame, objects[k]) : NULL;
    local =
        passed ? is_local(frame->caller, passed, seen)
               : (frame->caller && LLVMIsAArgument(objects[k])) ||
                     (LLVMIsAAllocaInst(objects[k]) && is_local_variable(frame, objects[k])) ||
                     (frame->lifter->lessons->uses_heap && is_on_own_heap(frame, objects[k], seen));
  }
  return local;
}

bool ld_is_local(ld_frame *frame, LLVMValueRef pointer) {
  return is_local(frame, pointer, &(ld_values){0});
}

LLVMValueRef ld_pointer_in_root(ld_frame *frame, LLVMValueRef pointer) {
  if (!pointer || !frame->caller)
    return pointer;
  LLVMValueRef object;
  if (ld_underlying_objects(pointer, &object, 1) != 1)
    return NULL;
  ld_framed store = LLVMIsALoadInst(object) ? ld_stored_for(frame, object) : (ld_framed){0};
  if (store.value)
    return ld_pointer_in_root(store.frame, LLVMGetOperand(store.value, 0));
  return LLVMIsAGlobalVariable(object)
             ? object
             : ld_pointer_in_root(frame->caller, ld_passed_for(frame, object));
}
