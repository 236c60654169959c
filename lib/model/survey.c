/* The first, cheap walk over a nest and its callees: what touches memory, what it costs, and what
 * rules out running it on other threads whatever its dependences. */
#include "ir/checks.h"
#include "ir/costs.h"
#include "ir/liberties.h"
#include "ir/operators.h"
#include "ir/pragmas.h"
#include "ir/targets.h"
#include "model/hints.h"
#include "model/lifter.h"
#include "model/summary.h"
#include "pack/names.h"

#include <string.h>

/* A nest of many loops is not worth more: its inner loops are the ones to share. */
enum { MAX_INSTRUCTIONS = 10000, LARGE_FACTOR = 100, FEW_LOOPS = 16 };

void ld_add_effect(ld_lifter *lifter, LLVMValueRef site, ld_refusal refusal) {
  LD_PUSH(lifter->arena, lifter->nest->effects, (ld_effect){refusal, site, false});
}

void ld_give_up(ld_lifter *lifter, const char *obstacle) {
  ld_add_effect(lifter, NULL, (ld_refusal){.reason = LD_TOO_COMPLEX, .obstacle = obstacle});
}

static void note_effect(ld_frame *frame, LLVMValueRef instruction, ld_reason reason,
                        const char *what, bool is_tame) {
  ld_lifter *lifter = frame->lifter;
  LLVMValueRef site = ld_site_of(frame, instruction);
  ld_effect *last = lifter->nest->effects.count
                        ? &lifter->nest->effects.items[lifter->nest->effects.count - 1]
                        : NULL;
  if (last && last->site == site && (is_tame || !last->is_tame))
    return;
  ld_arena *arena = lifter->arena;
  ld_place place = ld_place_of(lifter->program, site);
  const char *via = "";
  if (frame->caller)
    via = ld_format(arena, " (inside '%s')", ld_function_name(lifter->program, frame->function));
  const char *obstacle =
      ld_format(arena, "it %s%s%s", what, ld_at(arena, place, lifter->nest->place), via);
  LD_PUSH(arena, lifter->nest->effects,
          (ld_effect){{reason, obstacle, {place}, .instruction = instruction}, site, is_tame});
}

void ld_note_effect(ld_frame *frame, LLVMValueRef instruction, ld_reason reason, const char *what) {
  note_effect(frame, instruction, reason, what, false);
}

void ld_note_tame_effect(ld_frame *frame, LLVMValueRef instruction, unsigned kinds,
                         const char *what) {
  frame->lifter->nest->tame_effects |= kinds;
  note_effect(frame, instruction,
              kinds == LD_MAY_EXIT || kinds == LD_MAY_STRAY ? LD_CHECK : LD_CALL, what, true);
}

void ld_note_kept_memory(ld_frame *frame, LLVMValueRef instruction, const char *what) {
  ld_lifter *lifter = frame->lifter;
  if (lifter->keeping)
    return;
  lifter->keeper = (ld_framed){frame, instruction};
  lifter->keeping = what;
}

static void give_up(ld_lifter *lifter, const char *what, int limit) {
  lifter->nest->incomplete = true;
  if (lifter->entered.count && lifter->thoroughness == LD_STOP_AT_EFFECT &&
      !lifter->lessons->prefers_summaries)
    lifter->has_learnt = lifter->lessons->prefers_summaries = true;
  ld_give_up(lifter, ld_format(lifter->arena, "it has more than %d %s", limit, what));
}

void ld_refuse_size(ld_lifter *lifter) {
  give_up(lifter, "separate memory accesses", LD_MAX_ACCESSES);
}

static int size_factor(const ld_lifter *lifter) {
  bool may_be_large = lifter->thoroughness == LD_STOP_AT_EFFECT && lifter->root_loop &&
                      !ld_firm_effect(lifter->nest) && lifter->nest->loops.count <= FEW_LOOPS;
  return may_be_large ? LARGE_FACTOR : 1;
}

void ld_add_operation(ld_operation operation) {
  ld_lifter *lifter = operation.frame->lifter;
  if (LLVMIsAGlobalVariable(operation.pointer) &&
      !strncmp(ld_ir_name(operation.pointer), LD_RUNTIME_PREFIX, strlen(LD_RUNTIME_PREFIX)))
    return;
  operation.is_local = operation.pointer && (ld_get2(&lifter->lessons->untraced,
                                                     operation.instruction, operation.pointer) ||
                                             ld_is_local(operation.frame, operation.pointer));
  if (operation.is_local && (lifter->thoroughness != LD_LIFT_EVERYTHING ||
                             !ld_pointer_in_root(operation.frame, operation.pointer)))
    return;
  LD_PUSH(lifter->arena, lifter->operations, operation);
  lifter->is_large = lifter->lessons->merges || lifter->operations.count > LD_MAX_ACCESSES;
  if (lifter->operations.count > LD_MAX_ACCESSES * size_factor(lifter))
    give_up(lifter, "memory accesses", LD_MAX_ACCESSES * size_factor(lifter));
}

static void add_typed(ld_frame *frame, LLVMValueRef instruction, LLVMValueRef pointer,
                      LLVMValueRef value, bool writes) {
  LLVMTypeRef type = LLVMTypeOf(value);
  bool fixed = LLVMGetTypeKind(type) != LLVMScalableVectorTypeKind;
  uint64_t size = fixed ? LLVMStoreSizeOfType(frame->lifter->program->layout, type) : 0;
  ld_add_operation((ld_operation){frame, instruction, pointer, .size = size, .writes = writes});
}

void ld_add_anything(ld_frame *frame, LLVMValueRef instruction, bool writes) {
  if (frame->lifter->lessons->passes_effects)
    return;
  ld_add_operation((ld_operation){frame, instruction, .writes = false});
  if (writes)
    ld_add_operation((ld_operation){frame, instruction, .writes = true});
}

void ld_add_cost(ld_frame *frame, LLVMValueRef instruction, int cost) {
  ld_loop *loop = ld_loop_around(frame, LLVMGetInstructionParent(instruction));
  if (loop)
    loop->cost += cost;
}

static void note_folded_product(ld_frame *frame, LLVMValueRef call) {
  if (LLVMGetFastMathFlags(call) & LLVMFastMathAllowReassoc)
    frame->lifter->nest->is_inexact = true;
  else if (frame->caller)
    frame->lifter->nest->has_alien_callee = true;
  else
    ld_note_effect(
        frame, call, LD_FOLDED_PRODUCT,
        "has a fused multiply-add whose rounding depends on whether a short loop is unrolled,");
}

/* Whether a product is fused with a sum follows from the target of the function that has them. */
static bool fuses_otherwise(const ld_frame *frame, LLVMValueRef instruction) {
  ld_program *program = frame->lifter->program;
  LLVMTypeRef type = LLVMTypeOf(instruction);
  return frame->caller && ld_is_float(type) &&
         (ld_is_intrinsic(instruction, "fmuladd") || ld_may_only_contract(instruction)) &&
         ld_fuses(program, frame->function, type) !=
             ld_fuses(program, frame->lifter->root->function, type);
}

static void survey_local(ld_frame *frame, LLVMValueRef local) {
  ld_lifter *lifter = frame->lifter;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(local);
  bool released = !ld_ir_loop_of(lifter->program->analyses, block);
  LD_EACH_INSTRUCTION (neighbour, block)
    released |= ld_is_intrinsic(neighbour, "stacksave");
  if (!released)
    ld_note_effect(frame, local, LD_THREAD_STATE,
                   "allocates stack memory that outlives the iteration");
  LD_PUSH(lifter->arena, lifter->dynamic_locals, (ld_framed){frame, local});
}

static bool keeps_own_memory(ld_frame *frame, LLVMValueRef store) {
  LLVMValueRef value = LLVMGetOperand(store, 0);
  return frame->lifter->lessons->uses_heap && ld_is_pointer(value) && !LLVMIsAConstant(value) &&
         ld_is_local(frame, value) && !ld_is_local(frame, LLVMGetOperand(store, 1));
}

static void survey_instruction(ld_frame *frame, LLVMValueRef instruction) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  ld_add_cost(frame, instruction, ld_cost_of_instruction(frame->lifter->program, instruction));
  ld_nest *nest = frame->lifter->nest;
  nest->is_inexact |=
      ld_is_inexact(frame->lifter->program, instruction) &&
      (frame->caller || !ld_has_spare_liberties(frame->lifter->program, instruction));
  nest->may_trap |= ld_may_trap(instruction);
  nest->has_alien_callee |= fuses_otherwise(frame, instruction);
  ld_hazard hazard = ld_hazard_of(instruction);
  if (hazard.reason)
    ld_note_effect(frame, instruction, hazard.reason, hazard.what);
  switch (opcode) {
  case LLVMLoad:
    if (ld_virtual_slot(instruction) >= 0 && frame->lifter->thoroughness == LD_STOP_AT_EFFECT)
      break;
    /* fall through */
  case LLVMStore:
    add_typed(frame, instruction, LLVMGetOperand(instruction, opcode == LLVMStore),
              opcode == LLVMStore ? LLVMGetOperand(instruction, 0) : instruction,
              opcode == LLVMStore);
    if (ld_get(&frame->lifter->lessons->lenders, instruction) &&
        !frame->lifter->lessons->lends_no_records)
      ld_add_operation((ld_operation){frame, instruction, LLVMGetOperand(instruction, 0),
                                      .writes = true, .is_loan = true, .has_any_type = true});
    if (opcode == LLVMStore && keeps_own_memory(frame, instruction))
      ld_note_kept_memory(frame, instruction, "keeps memory that it has allocated");
    break;
  case LLVMAtomicRMW:
  case LLVMAtomicCmpXchg:
    for (int writes = 0; writes < 2; writes++)
      add_typed(frame, instruction, LLVMGetOperand(instruction, 0), LLVMGetOperand(instruction, 1),
                writes);
    break;
  case LLVMVAArg:
  case LLVMCallBr:
    ld_add_anything(frame, instruction, true);
    break;
  case LLVMInvoke:
    ld_survey_call(frame, instruction);
    if (!frame->caller || frame->lifter->thoroughness == LD_LIFT_EVERYTHING)
      ld_note_effect(frame, instruction, LD_THROWS, "makes a call that may throw");
    break;
  case LLVMCall:
    ld_survey_call(frame, instruction);
    if (ld_may_fold_product(frame->lifter->program, instruction))
      note_folded_product(frame, instruction);
    break;
  case LLVMAlloca:
    survey_local(frame, instruction);
    break;
  default:
    break;
  }
}

static void heed_pragmas(ld_frame *frame, LLVMBasicBlockRef block) {
  ld_nest *nest = frame->lifter->nest;
  ld_ir_loop *loop = ld_loop_headed_by(frame->lifter->program, block);
  if (!loop)
    return;
  bool is_hinted_sum = ld_is_hinted_sum(frame->lifter->program, loop);
  ld_loop_for(frame, loop)->is_hinted_sum = is_hinted_sum;
  nest->is_rigid |= is_hinted_sum || (!frame->caller && ld_is_off_limits(loop));
  nest->is_inexact |= is_hinted_sum;
}

static bool has_seen_enough(const ld_lifter *lifter) {
  const ld_nest *nest = lifter->nest;
  return nest->incomplete || lifter->has_learnt ||
         (nest->effects.count && !nest->effects.items[nest->effects.count - 1].is_tame &&
          lifter->thoroughness == LD_STOP_AT_EFFECT && !lifter->lessons->passes_effects);
}

/* Generated code never runs a block that leads to a failure, nor what the library does rarely. */
static bool is_left_out(ld_frame *frame, LLVMBasicBlockRef block, ld_table *live) {
  if (frame->lifter->thoroughness == LD_LIFT_EVERYTHING)
    return false;
  if (!frame->caller && !ld_has_rare_call(block) &&
      (block == ld_entry_of(frame) ||
       ld_get(live, ld_dominator(frame->lifter->program->analyses, block))))
    ld_put(frame->lifter->arena, live, block, block);
  bool is_live = ld_get(live, block);
  if (frame->caller ? is_live && ld_may_fail_after(live, block) : !is_live)
    ld_note_tame_effect(frame, LLVMGetBasicBlockTerminator(block), LD_MAY_EXIT, LD_MAY_FAIL);
  if (!is_live && block == ld_entry_of(frame))
    ld_note_effect(frame, LLVMGetBasicBlockTerminator(block), LD_CALL,
                   "makes a call that does not return");
  return !is_live;
}

void ld_survey(ld_frame *frame) {
  ld_lifter *lifter = frame->lifter;
  ld_table live =
      frame->caller ? ld_find_live_blocks(lifter->arena, frame->function) : (ld_table){0};
  for (int at = 0; at < frame->blocks.count && !has_seen_enough(lifter); at++) {
    LLVMBasicBlockRef block = frame->blocks.items[at];
    if (is_left_out(frame, block, &live))
      continue;
    ld_loop *loop = ld_loop_around(frame, block);
    if (loop && loop->depth + lifter->nest->outer_depth > LD_MAX_DEPTH)
      give_up(lifter, "levels of loops in and around it", LD_MAX_DEPTH);
    heed_pragmas(frame, block);
    if (ld_get(&frame->order->tangled, block))
      ld_note_effect(frame, LLVMGetBasicBlockTerminator(block), LD_CONTROL_FLOW,
                     "jumps into the middle of a loop");
    LD_EACH_INSTRUCTION (instruction, block) {
      if (++lifter->instruction_count > MAX_INSTRUCTIONS * size_factor(lifter))
        give_up(lifter, "instructions", MAX_INSTRUCTIONS * size_factor(lifter));
      if (has_seen_enough(lifter))
        return;
      survey_instruction(frame, instruction);
    }
  }
}
