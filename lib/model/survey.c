/* The first, cheap walk over a nest and its callees: what touches memory, what it costs, and what
 * rules out running it on other threads whatever its dependences. */
#include "ir/costs.h"
#include "ir/liberties.h"
#include "ir/operators.h"
#include "ir/pragmas.h"
#include "model/hints.h"
#include "model/lifter.h"
#include "pack/names.h"

#include <string.h>

enum {
  MAX_INSTRUCTIONS = 10000,
  MAX_OPERATIONS = 512,
  MAX_CALL_DEPTH = 6,
};

void ld_add_effect(ld_lifter *lifter, LLVMValueRef site, ld_refusal refusal) {
  LD_PUSH(lifter->arena, lifter->nest->effects, (ld_effect){refusal, site});
}

void ld_give_up(ld_lifter *lifter, const char *obstacle) {
  ld_add_effect(lifter, NULL, (ld_refusal){.reason = LD_TOO_COMPLEX, .obstacle = obstacle});
}

static bool has_effect(const ld_nest *nest, LLVMValueRef site) {
  return nest->effects.count && nest->effects.items[nest->effects.count - 1].site == site;
}

/* Notes "it WHAT at line N", and the call through which that happens. */
static void add_effect(ld_frame *frame, LLVMValueRef instruction, ld_reason reason,
                       const char *what) {
  ld_lifter *lifter = frame->lifter;
  if (has_effect(lifter->nest, ld_site_of(frame, instruction)))
    return;
  ld_arena *arena = lifter->arena;
  ld_place place = ld_place_of(lifter->program, ld_site_of(frame, instruction));
  const char *via = "";
  if (frame->caller)
    via = ld_format(arena, " (inside '%s')", ld_function_name(lifter->program, frame->function));
  const char *obstacle =
      ld_format(arena, "it %s%s%s", what, ld_at(arena, place, lifter->nest->place), via);
  ld_add_effect(lifter, ld_site_of(frame, instruction), (ld_refusal){reason, obstacle, {place}});
}

static void give_up(ld_frame *frame, const char *what, int limit) {
  ld_lifter *lifter = frame->lifter;
  lifter->nest->incomplete = true;
  ld_give_up(lifter, ld_format(lifter->arena, "it has more than %d %s", limit, what));
}

static void add_operation(ld_operation operation) {
  ld_lifter *lifter = operation.frame->lifter;
  if (LLVMIsAGlobalVariable(operation.pointer) &&
      !strncmp(ld_ir_name(operation.pointer), LD_RUNTIME_PREFIX, strlen(LD_RUNTIME_PREFIX)))
    return;
  operation.is_local = operation.pointer && ld_is_local(operation.frame, operation.pointer);
  if (operation.is_local && (lifter->thoroughness != LD_LIFT_EVERYTHING ||
                             !ld_pointer_in_root(operation.frame, operation.pointer)))
    return;
  LD_PUSH(lifter->arena, lifter->operations, operation);
  if (lifter->operations.count > MAX_OPERATIONS)
    give_up(operation.frame, "memory accesses", MAX_OPERATIONS);
}

static void add_typed(ld_frame *frame, LLVMValueRef instruction, LLVMValueRef pointer,
                      LLVMValueRef value, bool writes) {
  LLVMTypeRef type = LLVMTypeOf(value);
  bool fixed = LLVMGetTypeKind(type) != LLVMScalableVectorTypeKind;
  uint64_t size = fixed ? LLVMStoreSizeOfType(frame->lifter->program->layout, type) : 0;
  add_operation((ld_operation){frame, instruction, pointer, .size = size, .writes = writes});
}

static void add_anything(ld_frame *frame, LLVMValueRef instruction, bool writes) {
  add_operation((ld_operation){frame, instruction, .writes = false});
  if (writes)
    add_operation((ld_operation){frame, instruction, .writes = true});
}

static void add_cost(ld_frame *frame, LLVMValueRef instruction, int cost) {
  ld_loop *loop = ld_loop_around(frame, LLVMGetInstructionParent(instruction));
  if (loop)
    loop->cost += cost;
}

static bool can_enter(const ld_frame *frame, LLVMValueRef callee) {
  if (LLVMIsDeclaration(callee) || ld_is_interposable(callee))
    return false;
  int depth = 0;
  for (; frame; frame = frame->caller, depth++)
    if (frame->function == callee)
      return false;
  return depth <= MAX_CALL_DEPTH;
}

/* The model is of this definition. Generated code calls a clone where there may be other copies. */
static void note_callee(ld_lifter *lifter, LLVMValueRef callee) {
  ld_nest *nest = lifter->nest;
  if (ld_get(&lifter->entered, callee))
    return;
  ld_put(lifter->arena, &lifter->entered, callee, callee);
  nest->has_alien_callee |=
      !ld_may_inline(lifter->program->analyses, lifter->root->function, callee);
  if (ld_is_preemptible(callee) && !ld_has_other_copies(callee))
    LD_PUSH(lifter->arena, nest->preemptible, (void *)callee);
}

static void enter(ld_frame *frame, LLVMValueRef call, LLVMValueRef callee) {
  ld_lifter *lifter = frame->lifter;
  note_callee(lifter, callee);
  const ld_order *order = ld_order_of(lifter->program, callee);
  ld_frame *inner = LD_NEW(lifter->arena, ld_frame);
  *inner = (ld_frame){lifter, frame, callee, call, order, .blocks = order->blocks};
  ld_put(lifter->arena, &frame->callees, call, inner);
  ld_survey(inner);
}

static void add_argument_effects(ld_frame *frame, LLVMValueRef call, ld_call_effects effects) {
  const char *name = ld_callee_name(call);
  bool has_length =
      LLVMIsAMemIntrinsic(call) ||
      (effects.is_library_function && (!strcmp(name, "memcmp") || !strcmp(name, "bcmp")));
  for (int writes = 0; writes <= effects.writes_arguments; writes++)
    for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++) {
      LLVMValueRef argument = LLVMGetOperand(call, k);
      LLVMTypeRef type = LLVMTypeOf(argument);
      bool read_only = ld_only_reads_argument(call, k);
      if (LLVMGetTypeKind(type) == LLVMVectorTypeKind &&
          LLVMGetTypeKind(LLVMGetElementType(type)) == LLVMPointerTypeKind)
        add_operation((ld_operation){frame, call, .writes = writes});
      else if (ld_is_pointer(argument) && !ld_copied_type(call, k) &&
               (writes ? !read_only : effects.reads_arguments && (read_only || !has_length)))
        add_operation((ld_operation){
            frame, call, argument, has_length ? LLVMGetOperand(call, 2) : NULL, .writes = writes});
    }
}

/* Not if it is given a variable that may be declared inside the loop, for all that the IR tells. */
static bool can_trust(ld_frame *frame, LLVMValueRef call) {
  enum { MAX_OBJECTS = 8 };
  for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++) {
    LLVMValueRef argument = LLVMGetOperand(call, k), objects[MAX_OBJECTS];
    if (!ld_is_pointer(argument) || ld_is_local(frame, argument) ||
        !(argument = ld_pointer_in_root(frame, argument)))
      continue;
    int count = ld_underlying_objects(argument, objects, MAX_OBJECTS);
    while (count && count <= MAX_OBJECTS &&
           !ld_may_be_declared_inside(frame->lifter, objects[count - 1]))
      count--;
    if (count)
      return false;
  }
  return true;
}

static void survey_trusted_call(ld_frame *frame, LLVMValueRef call, ld_call_effects effects) {
  ld_nest *nest = frame->lifter->nest;
  if (effects.may_throw || effects.is_convergent)
    add_effect(frame, call, LD_THROWS, "makes a call that may throw");
  nest->has_trusted_calls = nest->may_trap = nest->is_rigid = nest->cost_varies =
      nest->writes_errno = true;
  nest->has_any_depth = true;
}

/* A call of code that we do not read is what its attributes say. */
static void survey_opaque_call(ld_frame *frame, LLVMValueRef call, LLVMValueRef callee) {
  ld_lifter *lifter = frame->lifter;
  ld_call_effects effects = ld_known_effects(lifter->program, call);
  bool is_recursive = callee && !LLVMIsDeclaration(callee) && !ld_is_interposable(callee);
  bool is_safe = !effects.touches_other && (effects.will_return || is_recursive);
  if (!is_safe && lifter->nest->is_vouched_for && can_trust(frame, call)) {
    survey_trusted_call(frame, call, effects);
    return;
  }
  if (!is_safe || effects.may_throw) {
    const char *name =
        callee ? ld_format(lifter->arena, "'%s'", ld_function_name(lifter->program, callee))
               : "a function through a pointer";
    add_effect(frame, call, is_safe ? LD_THROWS : LD_CALL,
               ld_format(lifter->arena, "calls %s, which may %s,", name,
                         is_safe ? "throw" : "have side effects"));
  } else if (!effects.is_library_function && ld_asks_about_thread(call)) {
    add_effect(frame, call,
               strcmp(ld_callee_name(call), "__errno_location") ? LD_THREAD_STATE : LD_ERRNO,
               ld_format(lifter->arena, "calls '%s', whose result depends on the thread,",
                         ld_callee_name(call)));
  }
  if (effects.touches_other)
    add_anything(frame, call, true);
  else if (effects.reads_arguments || effects.writes_arguments)
    add_argument_effects(frame, call, effects);
  lifter->nest->writes_errno |= effects.writes_errno && !effects.touches_other;

  bool is_math = effects.is_library_function && LLVMGetNumArgOperands(call) &&
                 ld_is_float(LLVMTypeOf(LLVMGetOperand(call, 0)));
  lifter->nest->cost_varies |= !LLVMIsAIntrinsicInst(call) && !is_math;
  if (!LLVMIsAIntrinsicInst(call) && !effects.is_library_function) {
    lifter->nest->has_any_depth = true;
    lifter->nest->may_trap = true;
  }
}

static void survey_call(ld_frame *frame, LLVMValueRef call) {
  LLVMValueRef called = LLVMGetCalledValue(call), callee = LLVMIsAFunction(called);
  if (callee && LLVMGlobalGetValueType(callee) != LLVMGetCalledFunctionType(call))
    callee = NULL;
  for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++) {
    LLVMTypeRef copied = ld_copied_type(call, k);
    uint64_t size = copied ? LLVMABISizeOfType(frame->lifter->program->layout, copied) : 0;
    if (size) {
      add_operation(
          (ld_operation){frame, call, LLVMGetOperand(call, k), .size = size, .writes = false});
      frame->lifter->nest->stack =
          ld_plus(frame->lifter->algebra, frame->lifter->nest->stack, size);
    }
  }
  if (ld_is_marked_call(call, LD_STAND_IN)) {
    frame->lifter->nest->has_stand_ins = frame->lifter->nest->is_rigid = true;
    frame->lifter->nest->has_any_depth = true;
  } else if (ld_is_marker(call)) {
    if (ld_is_intrinsic(call, "lifetime.start"))
      ld_is_local(frame, LLVMGetOperand(call, LLVMGetNumArgOperands(call) - 1));
    frame->lifter->declares_scopes |= ld_is_intrinsic(call, "experimental.noalias.scope.decl");
  } else if (LLVMIsAInlineAsm(called)) {
    add_anything(frame, call, true);
  } else if (callee && can_enter(frame, callee)) {
    enter(frame, call, callee);
  } else {
    survey_opaque_call(frame, call, callee);
  }
}

static void note_folded_product(ld_frame *frame, LLVMValueRef call) {
  if (LLVMGetFastMathFlags(call) & LLVMFastMathAllowReassoc)
    frame->lifter->nest->is_inexact = true;
  else if (frame->caller)
    frame->lifter->nest->has_alien_callee = true;
  else
    add_effect(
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
    add_effect(frame, local, LD_THREAD_STATE, "allocates stack memory that outlives the iteration");
  LD_PUSH(lifter->arena, lifter->dynamic_locals, (ld_framed){frame, local});
}

static void survey_instruction(ld_frame *frame, LLVMValueRef instruction) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
  add_cost(frame, instruction, ld_cost_of_instruction(frame->lifter->program, instruction));
  ld_nest *nest = frame->lifter->nest;
  nest->is_inexact |=
      ld_is_inexact(frame->lifter->program, instruction) &&
      (frame->caller || !ld_has_spare_liberties(frame->lifter->program, instruction));
  nest->may_trap |= ld_may_raise(instruction);
  nest->has_alien_callee |= fuses_otherwise(frame, instruction);
  ld_hazard hazard = ld_hazard_of(instruction);
  if (hazard.reason)
    add_effect(frame, instruction, hazard.reason, hazard.what);
  switch (opcode) {
  case LLVMLoad:
  case LLVMStore:
    add_typed(frame, instruction, LLVMGetOperand(instruction, opcode == LLVMStore),
              opcode == LLVMStore ? LLVMGetOperand(instruction, 0) : instruction,
              opcode == LLVMStore);
    break;
  case LLVMAtomicRMW:
  case LLVMAtomicCmpXchg:
    for (int writes = 0; writes < 2; writes++)
      add_typed(frame, instruction, LLVMGetOperand(instruction, 0), LLVMGetOperand(instruction, 1),
                writes);
    break;
  case LLVMVAArg:
  case LLVMCallBr:
    add_anything(frame, instruction, true);
    break;
  case LLVMInvoke:
    survey_call(frame, instruction);
    add_effect(frame, instruction, LD_THROWS, "makes a call that may throw");
    break;
  case LLVMCall:
    survey_call(frame, instruction);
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
  return lifter->nest->incomplete ||
         (lifter->nest->effects.count && lifter->thoroughness == LD_STOP_AT_EFFECT);
}

void ld_survey(ld_frame *frame) {
  ld_lifter *lifter = frame->lifter;
  for (int at = 0; at < frame->blocks.count && !has_seen_enough(lifter); at++) {
    LLVMBasicBlockRef block = frame->blocks.items[at];
    ld_loop *loop = ld_loop_around(frame, block);
    if (loop && loop->depth + lifter->nest->outer_depth > LD_MAX_DEPTH)
      give_up(frame, "levels of loops in and around it", LD_MAX_DEPTH);
    heed_pragmas(frame, block);
    if (ld_get(&frame->order->tangled, block))
      add_effect(frame, LLVMGetBasicBlockTerminator(block), LD_CONTROL_FLOW,
                 "jumps into the middle of a loop");
    LD_EACH_INSTRUCTION (instruction, block) {
      if (++lifter->instruction_count > MAX_INSTRUCTIONS)
        give_up(frame, "instructions", MAX_INSTRUCTIONS);
      if (has_seen_enough(lifter))
        return;
      survey_instruction(frame, instruction);
    }
  }
}
