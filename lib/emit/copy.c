/* Copies the nest's instructions, and tells later passes what the guard has established. */
#include "emit/emitter.h"
#include "ir/operators.h"
#include "model/fortran.h"
#include "model/hints.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

/* More alias scopes than this cost more compile time than they are worth. */
enum { MAX_SCOPES = 32 };
enum { MOST_REPEATED = 200 };

void ld_start_copying(ld_copier *copier, ld_evaluator *invariants) {
  ld_emitter *e = copier->emitter;
  const ld_plan *plan = e->plan;
  LD_EACH (local, plan->nest->locals) {
    LLVMValueRef own = LLVMInstructionClone(*local);
    LLVMInsertIntoBuilderWithName(copier->entry, own, ld_ir_name(*local));
    ld_put(e->arena, &copier->copies, *local, own);
    if (plan->tree && plan->tree->vectorized.count)
      ld_set_mark(own, LD_SCRATCH);
  }
  LD_EACH (shortcut, plan->nest->shortcuts)
    if (shortcut->same_as || ld_guard_implies(plan, shortcut->valid))
      ld_put(e->arena, &copier->shortcuts, shortcut->instruction,
             shortcut->same_as ? shortcut->same_as
                               : ld_evaluate_load(invariants, ld_as_symbol(shortcut->value)));
  copier->scopes = ld_scopes_for_arrays(e);
  LD_EACH (loop, plan->nest->loops)
    if ((*loop)->is_hinted_sum && !(*loop)->in_callee)
      copier->repeats_left = MOST_REPEATED;
}

void ld_restart_copying(ld_copier *copier) {
  ld_table copies = {0};
  LD_EACH (local, copier->emitter->plan->nest->locals)
    ld_put(copier->emitter->arena, &copies, *local, ld_get(&copier->copies, *local));
  copier->copies = copies;
}

void ld_replace_copy(ld_copier *copier, LLVMValueRef original, LLVMValueRef value) {
  LLVMValueRef copy = ld_get(&copier->copies, original);
  if (!LLVMIsAInstruction(copy))
    return;
  if (LLVMGetFirstUse(copy))
    LLVMReplaceAllUsesWith(copy, value ? value : LLVMGetPoison(LLVMTypeOf(copy)));
  LLVMInstructionEraseFromParent(copy);
  ld_put(copier->emitter->arena, &copier->copies, original, value);
}

LLVMMetadataRef *ld_scopes_for_arrays(const ld_emitter *e) {
  int count = e->plan->graph->arrays.count;
  LLVMMetadataRef *scopes =
      count <= MAX_SCOPES ? LD_NEW_ARRAY(e->arena, LLVMMetadataRef, count) : NULL;
  if (scopes)
    ld_new_scopes(e->context, scopes, count);
  return scopes;
}

/* LLVM may have moved the address of a local array's element out of the nest. */
static bool points_into_local(ld_copier *copier, LLVMValueRef value) {
  if (!ld_derives_address(value) || ld_get(&copier->foreign, value))
    return LLVMIsAAllocaInst(value) && ld_get(&copier->copies, value);
  for (int k = 0; k < LLVMGetNumOperands(value); k++)
    if (points_into_local(copier, LLVMGetOperand(value, (unsigned)k)))
      return true;
  ld_put(copier->emitter->arena, &copier->foreign, value, value);
  return false;
}

/* The vectorizer goes by how the counts and strides of a hinted sum were computed. */
static bool informs_vectorizer(ld_copier *copier, LLVMValueRef value) {
  bool informs =
      LLVMIsAInstruction(value) && copier->repeats_left > 0 &&
      (ld_is_pointer(value) || LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind) &&
      !LLVMIsAFreezeInst(value) && !ld_may_raise(value) &&
      ld_is_pure(copier->emitter->program, value);
  copier->repeats_left -= informs;
  return informs;
}

LLVMValueRef ld_copy_of(ld_copier *copier, LLVMValueRef value) {
  ld_emitter *e = copier->emitter;
  LLVMValueRef copy = ld_get(&copier->shortcuts, value);
  if (copy || (copy = ld_get(&copier->copies, value)))
    return copy;
  if (!points_into_local(copier, value) && !informs_vectorizer(copier, value))
    return value;
  copy = LLVMInstructionClone(value);
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(value); k++)
    LLVMSetOperand(copy, k, ld_copy_of(copier, LLVMGetOperand(value, k)));
  LLVMInsertIntoBuilder(copier->entry, copy);
  ld_put(e->arena, &copier->copies, value, copy);
  return copy;
}

/* The one array that the instruction touches, or NULL. */
static const ld_array *array_of(const ld_plan *plan, LLVMValueRef instruction) {
  const ld_array *found = NULL;
  LD_EACH (array, plan->graph->arrays)
    LD_EACH (access, array->accesses)
      if ((*access)->site == instruction) {
        if (found && found != array)
          return NULL;
        found = array;
      }
  return found;
}

/* Does LLVM know without the guard that the access keeps out of the array? */
static bool is_plainly_apart(const ld_array *own, LLVMValueRef instruction, const ld_array *other) {
  LD_EACH (access, own->accesses)
    LD_EACH (theirs, other->accesses)
      if ((*access)->site == instruction && ld_may_alias(*access, *theirs))
        return false;
  return true;
}

void ld_add_scopes(const ld_copier *copier, LLVMValueRef original, LLVMValueRef copy) {
  const ld_plan *plan = copier->emitter->plan;
  const ld_array *own = copier->scopes ? array_of(plan, original) : NULL;
  if (!own)
    return;
  LLVMMetadataRef others[MAX_SCOPES];
  int count = 0;
  bool keeps_secret = ld_is_in_hinted_sum(plan->nest, original) ||
                      ld_get(&plan->conditionals.fixed_loads, original);
  LD_EACH (array, plan->graph->arrays)
    if (ld_get2(&plan->guard.separate, own, array) &&
        (!keeps_secret || is_plainly_apart(own, original, array)))
      others[count++] = copier->scopes[array - plan->graph->arrays.items];
  if (!count)
    return;
  /* Otherwise, the scopes of the other arrays' accesses would give it away. */
  if (!ld_get(&plan->conditionals.fixed_loads, original))
    ld_append_scopes(copy, "alias.scope", &copier->scopes[own - plan->graph->arrays.items], 1);
  ld_append_scopes(copy, "noalias", others, count);
}

/* LLVM rounds the product of llvm.fmuladd on its own once it is a constant, which our copy may make
 * it. So the copy says what the code generator would have done with the original. */
static LLVMValueRef pin_multiply_add(ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef original,
                                     LLVMValueRef *operands) {
  LLVMValueRef result =
      ld_fuses(e->program, e->source, LLVMTypeOf(original))
          ? ld_call_intrinsic(builder, "llvm.fma", operands, 3)
          : LLVMBuildFAdd(builder, LLVMBuildFMul(builder, operands[0], operands[1], ""),
                          operands[2], "");
  if (LLVMIsAInstruction(result))
    LLVMSetFastMathFlags(result, LLVMGetFastMathFlags(original) & ~LLVMFastMathAllowContract);
  return result;
}

static bool needs_pinning(LLVMValueRef instruction) {
  return ld_is_intrinsic(instruction, "fmuladd") &&
         !(LLVMGetFastMathFlags(instruction) & LLVMFastMathAllowReassoc);
}

void ld_pin_multiply_adds(ld_emitter *e, LLVMValueRef function) {
  ld_values found = {0};
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (instruction, block)
      if (needs_pinning(instruction))
        LD_PUSH(e->arena, found, instruction);
  LD_EACH (each, found) {
    LLVMBuilderRef builder = ld_builder_before(e, *each);
    LLVMValueRef operands[] = {LLVMGetOperand(*each, 0), LLVMGetOperand(*each, 1),
                               LLVMGetOperand(*each, 2)};
    LLVMReplaceAllUsesWith(*each, pin_multiply_add(e, builder, *each, operands));
    LLVMDisposeBuilder(builder);
    LLVMInstructionEraseFromParent(*each);
  }
}

LLVMValueRef ld_widen_intrinsic(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef call,
                                LLVMValueRef *operands) {
  const char *name = ld_callee_name(call);
  name = ld_format(e->arena, "%.*s", (int)(strrchr(name, '.') - name), name);
  LLVMValueRef wide = ld_call_intrinsic(builder, name, operands, (int)LLVMGetNumArgOperands(call));
  if (LLVMCanValueUseFastMathFlags(wide))
    LLVMSetFastMathFlags(wide, LLVMGetFastMathFlags(call));
  return wide;
}

/* The same value, which LLVM cannot have any earlier. */
static LLVMValueRef held_back(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef value) {
  LLVMValueRef variable = ld_entry_alloca(e, LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)),
                                          LLVMTypeOf(value), "held");
  LLVMBuildStore(builder, value, variable);
  value = LLVMBuildLoad2(builder, LLVMTypeOf(value), variable, "");
  LLVMSetVolatile(value, true);
  return value;
}

static LLVMValueRef pinned_operand(const ld_plan *plan, LLVMValueRef instruction) {
  LLVMValueRef operand = ld_get(&plan->conditionals.pinned, instruction);
  return operand &&
                 (plan->strategy->splits_body || plan->data.logged.count || plan->data.cells.count)
             ? operand
             : NULL;
}

LLVMValueRef ld_copy_instruction(ld_copier *copier, LLVMBuilderRef builder,
                                 LLVMValueRef instruction, LLVMValueRef *operands) {
  LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(instruction));
  const ld_plan *plan = copier->emitter->plan;
  LLVMValueRef pin = pinned_operand(plan, instruction);
  for (int k = 0; pin && k < LLVMGetNumOperands(instruction); k++)
    if (LLVMGetOperand(instruction, (unsigned)k) == pin)
      operands[k] = held_back(copier->emitter, builder, operands[k]);
  /* The vectorizer takes only llvm.fmuladd for a sum. */
  bool stays_as_is = ld_is_in_hinted_sum(plan->nest, instruction);
  if (needs_pinning(instruction) && !stays_as_is)
    return pin_multiply_add(copier->emitter, builder, instruction, operands);
  LLVMTypeRef first = LLVMGetNumOperands(instruction) ? LLVMTypeOf(operands[0]) : NULL;
  bool is_widened = first && first != LLVMTypeOf(LLVMGetOperand(instruction, 0));
  if (is_widened && LLVMIsACallInst(instruction))
    return ld_widen_intrinsic(copier->emitter, builder, instruction, operands);
  LLVMValueRef copy = LLVMInstructionClone(instruction);
  if (is_widened)
    ld_widen_type(copy, LLVMGetVectorSize(first));
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(instruction); k++)
    LLVMSetOperand(copy, k, operands[k]);
  LLVMInsertIntoBuilderWithName(builder, copy, ld_ir_name(instruction));
  /* A tail call promises that it is given no stack variable of its caller. */
  if (LLVMIsACallInst(copy) && LLVMGetTailCallKind(copy) == LLVMTailCallKindTail)
    LLVMSetTailCall(copy, false);
  if (LLVMIsALoadInst(copy) || LLVMIsAStoreInst(copy))
    ld_add_scopes(copier, instruction, copy);
  if (plan->collects)
    ld_drop_expiring_tag(copy, plan->nest->loops.items[0]->origin);
  if (ld_get(&plan->conditionals.scalar_latches, instruction))
    ld_mark_scalar(copy);
  /* A product that the original keeps apart from sums may meet one in a copy. */
  if (ld_opcode(copy) == LLVMFMul && ld_may_only_contract(copy) && !stays_as_is &&
      !ld_is_inexact(copier->emitter->program, instruction))
    ld_drop_fast_math_flags(copy, LLVMFastMathAllowContract);
  return copy;
}

/* Is it the start or end of the life of a variable that stays in the original function? That has
 * to be alive during the call of the generated code, so it will lose all such markers. */
static bool marks_foreign_variable(ld_copier *copier, LLVMValueRef instruction) {
  if (!ld_is_intrinsic(instruction, "lifetime"))
    return false;
  LLVMValueRef variable = LLVMGetOperand(instruction, LLVMGetNumArgOperands(instruction) - 1);
  if (ld_copy_of(copier, variable) != variable)
    return false;
  ld_output *output = copier->emitter->output;
  if (LLVMIsAInstruction(variable) && !ld_values_contain(output->lent, variable))
    LD_PUSH(output->arena, output->lent, variable);
  return true;
}

static void copy_block(ld_copier *copier, LLVMBasicBlockRef block) {
  ld_emitter *e = copier->emitter;
  LLVMBuilderRef builder = ld_builder_at_end(e, ld_copy_of_block(copier, block));
  LD_EACH_INSTRUCTION (instruction, block) {
    if (ld_get(&copier->shortcuts, instruction) || marks_foreign_variable(copier, instruction))
      continue;
    LLVMValueRef copy;
    if (LLVMIsAPHINode(instruction)) {
      copy = LLVMBuildPhi(builder, LLVMTypeOf(instruction), ld_ir_name(instruction));
      if (LLVMCanValueUseFastMathFlags(copy))
        LLVMSetFastMathFlags(copy, LLVMGetFastMathFlags(instruction));
    } else {
      LLVMValueRef *operands =
          LD_NEW_ARRAY(e->arena, LLVMValueRef, LLVMGetNumOperands(instruction));
      for (int k = 0; k < LLVMGetNumOperands(instruction); k++)
        operands[k] = ld_copy_of(copier, LLVMGetOperand(instruction, (unsigned)k));
      copy = ld_copy_instruction(copier, builder, instruction, operands);
    }
    ld_put(e->arena, &copier->copies, instruction, copy);
  }
  LLVMDisposeBuilder(builder);
}

LLVMBasicBlockRef ld_copy_of_block(const ld_copier *copier, LLVMBasicBlockRef block) {
  LLVMValueRef copy = ld_get(&copier->copies, LLVMBasicBlockAsValue(block));
  return copy ? LLVMValueAsBasicBlock(copy) : NULL;
}

void ld_copy_blocks(ld_copier *copier, LLVMValueRef function, ld_blocks blocks) {
  ld_emitter *e = copier->emitter;
  for (int k = 0; k < blocks.count; k++)
    ld_put(e->arena, &copier->copies, LLVMBasicBlockAsValue(blocks.items[k]),
           LLVMBasicBlockAsValue(
               ld_new_block(e, function, ld_ir_name(LLVMBasicBlockAsValue(blocks.items[k])))));
  for (int k = 0; k < blocks.count; k++)
    copy_block(copier, blocks.items[k]);
  for (int k = 0; k < blocks.count; k++)
    LD_EACH_PHI (phi, blocks.items[k])
      for (unsigned edge = 0; edge < LLVMCountIncoming(phi) && !ld_get(&copier->shortcuts, phi);
           edge++) {
        LLVMBasicBlockRef from = ld_copy_of_block(copier, LLVMGetIncomingBlock(phi, edge));
        if (from)
          ld_add_incoming(ld_copy_of(copier, phi),
                          ld_copy_of(copier, LLVMGetIncomingValue(phi, edge)), from);
      }
}
