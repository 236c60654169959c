#include "model/hazards.h"
#include "model/lifter.h"
#include "model/runs.h"
#include "model/vector_form.h"
#include "model/walks.h"

#include <string.h>

enum { MAX_INSTRUCTIONS = 400, MOST_IN_ORDER = 24, MOST_REPEATED = 4, STEADY_FUEL = 7 };

bool ld_is_checked_root(ld_program *program, LLVMValueRef instruction) {
  return !strncmp(ld_callee_name(instruction), "sqrt", strlen("sqrt")) &&
         ld_fixed_errno(program, instruction);
}

static bool is_lanewise_call(LLVMValueRef call) {
  static const char *const names[] = {
      "fmuladd",  "fma",      "fabs",     "sqrt",     "smin", "smax",   "umin",   "umax",
      "floor",    "ceil",     "trunc",    "copysign", "abs",  "minnum", "maxnum", "usub.sat",
      "uadd.sat", "ssub.sat", "sadd.sat", "fshl",     "fshr", "bswap",  "ctpop"};
  return ld_is_intrinsic_among(call, names, LD_COUNT(names));
}

static bool fits_in_lane(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
  case LLVMIntegerTypeKind:
    return LLVMGetIntTypeWidth(type) <= 64 && __builtin_popcount(LLVMGetIntTypeWidth(type)) == 1;
  case LLVMFloatTypeKind:
  case LLVMDoubleTypeKind:
  case LLVMPointerTypeKind:
  case LLVMVoidTypeKind:
  case LLVMLabelTypeKind:
    return true;
  default:
    return false;
  }
}

static bool is_number(LLVMValueRef value) {
  LLVMTypeRef type = LLVMTypeOf(value);
  return fits_in_lane(type) &&
         (ld_is_float(type) ||
          (LLVMGetTypeKind(type) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) >= 8));
}

bool ld_is_only_hint(LLVMValueRef instruction) {
  return ld_is_intrinsic(instruction, "assume") || ld_is_intrinsic(instruction, "lifetime");
}

bool ld_is_called_by_lane(ld_program *program, LLVMValueRef instruction) {
  return LLVMIsACallInst(instruction) && !is_lanewise_call(instruction) &&
         !ld_is_only_hint(instruction) && !ld_is_checked_root(program, instruction);
}

/* LLVM makes `c ? log(x) : y` unconditional, and its code generator conditional again. */
static bool may_be_passed_over(LLVMValueRef value, int fuel) {
  LD_EACH_USER (user, value)
    if (LLVMIsASelectInst(user) ||
        (fuel && !LLVMIsAPHINode(user) && may_be_passed_over(user, fuel - 1)))
      return true;
  return false;
}

/* A function from numbers to a number, which may set errno. Where it has a vector form, LLVM uses
 * that. Without errno, the code generator makes one call of a sine and a cosine, with other bits.
 */
static bool can_call_by_lane(ld_program *program, LLVMValueRef call) {
  static const char *const paired[] = {"sin", "cos"};
  ld_call_effects effects = ld_effects_of(program->analyses, call);
  bool takes_numbers = is_number(call) && ld_callee_of(call);
  for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++)
    takes_numbers &= is_number(LLVMGetOperand(call, k));
  return takes_numbers && !(ld_is_speculatable(call) && may_be_passed_over(call, 1)) &&
         !ld_known_effects(program, call).touches_other && !effects.touches_other &&
         effects.will_return && !effects.may_throw && !effects.has_vector_form &&
         !ld_is_intrinsic_among(call, paired, LD_COUNT(paired)) &&
         (effects.writes_errno || !effects.is_library_function);
}

static bool can_widen(ld_program *program, LLVMValueRef instruction) {
  if (ld_is_called_by_lane(program, instruction))
    return can_call_by_lane(program, instruction);
  if (LLVMIsACallInst(instruction))
    return fits_in_lane(LLVMTypeOf(instruction));
  bool fits = fits_in_lane(LLVMTypeOf(instruction));
  for (int k = 0; k < LLVMGetNumOperands(instruction); k++)
    fits &= fits_in_lane(LLVMTypeOf(LLVMGetOperand(instruction, (unsigned)k)));
  if (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction)) {
    LLVMTypeRef type =
        LLVMTypeOf(LLVMIsALoadInst(instruction) ? instruction : LLVMGetOperand(instruction, 0));
    return fits && (LLVMGetTypeKind(type) != LLVMIntegerTypeKind || LLVMGetIntTypeWidth(type) >= 8);
  }
  return fits && ld_opcode(instruction) != LLVMFRem &&
         (LLVMIsABinaryOperator(instruction) || LLVMIsAUnaryOperator(instruction) ||
          LLVMIsACastInst(instruction) || LLVMIsACmpInst(instruction) ||
          LLVMIsASelectInst(instruction) || LLVMIsAGetElementPtrInst(instruction) ||
          LLVMIsAFreezeInst(instruction) || LLVMIsAPHINode(instruction) ||
          LLVMIsABranchInst(instruction));
}

static bool put_in_order(ld_lanes *lanes, ld_ir_loop *loop, LLVMValueRef value) {
  ld_program *program = lanes->strides.program;
  ld_put(program->arena, &lanes->in_order, value, value);
  LD_EACH_USER (user, value) {
    LLVMBasicBlockRef block = LLVMGetInstructionParent(user);
    if (!ld_ir_loop_contains(loop, block) || ld_get(&lanes->in_order, user))
      continue;
    if (ld_get(&lanes->memory.updates, user))
      return false;
    bool is_plain = LLVMIsAPHINode(user)
                        ? block == ld_ir_loop_header(loop)
                        : ld_is_pure(program, user) &&
                              ld_ir_loop_of(program->analyses, block) == loop &&
                              ld_dominates(program->analyses, block, ld_ir_loop_latch(loop));
    if (!is_plain || lanes->in_order.count > MOST_IN_ORDER || !put_in_order(lanes, loop, user))
      return false;
  }
  return true;
}

LLVMValueRef ld_phi_fed_by(ld_ir_loop *loop, LLVMValueRef value) {
  LD_EACH_PHI (phi, ld_ir_loop_header(loop))
    if (ld_incoming(phi, ld_ir_loop_latch(loop)) == value)
      return phi;
  return NULL;
}

ld_lanes *ld_lanes_in(ld_program *program, ld_ir_loop *loop, ld_values fixed,
                      const ld_lane_memory *memory) {
  LLVMBasicBlockRef latch = ld_ir_loop_latch(loop), exit = ld_ir_loop_exit(loop);
  if (!latch || !exit || !ld_ir_loop_entering(loop) || ld_ir_loop_exiting(loop) != latch)
    return NULL;
  ld_lanes *lanes = LD_NEW(program->arena, ld_lanes);
  ld_values seeds = {0};
  lanes->memory = *memory;
  lanes->fixed = fixed;
  LD_EACH (load, memory->loads)
    LD_PUSH(program->arena, seeds, *load);
  LD_EACH (scratch, memory->scratch)
    LD_EACH (access, scratch->accesses) {
      if (!ld_is_computed_in(loop, *access))
        return NULL;
      LD_PUSH(program->arena, seeds, *access);
    }
  lanes->strides = lanes->piecewise = ld_strides_from(program, loop, seeds, fixed);
  lanes->piecewise.is_piecewise = lanes->piecewise.tests_wrapping = true;
  LD_EACH_PHI (phi, ld_ir_loop_header(loop))
    if (!ld_values_contain(fixed, phi) && !ld_increment_of(program, phi).amount &&
        !put_in_order(lanes, loop, phi))
      return NULL;
  LD_EACH_PHI (phi, exit) {
    LLVMValueRef value = ld_incoming(phi, latch);
    if (ld_varies(lanes->strides.divergence, value) && !ld_phi_fed_by(loop, value))
      return NULL;
  }
  return lanes;
}

/* Only the outermost loop's iterations have their own. */
static bool add_locals(const ld_nest *nest, const ld_loop *loop, ld_lane_memory *memory) {
  ld_program *program = nest->lifter->program;
  LD_EACH (local, nest->locals) {
    ld_values all = {0}, inside = {0};
    if (loop->parent)
      return true;
    if (!ld_collect_accesses(program, *local, &all))
      return false;
    LD_EACH (access, all)
      if (ld_is_computed_in(loop->origin, *access))
        LD_PUSH(program->arena, inside, *access);
    if (!ld_add_lane_scratch(program, memory, *local, inside))
      return false;
  }
  return true;
}

/* The model leaves out an iteration's own memory, so nothing else would see lanes meet there. */
static bool is_shared_by_lanes(ld_lifter *lifter, const ld_lane_memory *memory,
                               LLVMValueRef instruction) {
  bool writes = LLVMIsAStoreInst(instruction);
  return (writes || LLVMIsALoadInst(instruction)) && !ld_scratch_of(memory, instruction) &&
         ld_is_local(lifter->root, LLVMGetOperand(instruction, writes));
}

ld_lanes *ld_find_lanes(const ld_nest *nest, const ld_loop *loop, ld_lane_memory *memory) {
  ld_lifter *lifter = nest->lifter;
  ld_values fixed = {0};
  if (lifter->instruction_count > MAX_INSTRUCTIONS || loop->in_callee || !loop->exact ||
      !add_locals(nest, loop, memory) || !ld_has_whole_elements(memory))
    return NULL;
  LD_EACH (shortcut, nest->shortcuts)
    LD_PUSH(lifter->arena, fixed, (LLVMValueRef)shortcut->instruction);
  LD_EACH (inner, nest->loops)
    if (!ld_ir_loop_latch((*inner)->origin))
      return NULL;
  ld_blocks blocks = ld_blocks_of(lifter->program, loop->origin);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      if ((!can_widen(lifter->program, instruction) &&
           !(LLVMIsAMemIntrinsic(instruction) && ld_scratch_of(memory, instruction))) ||
          is_shared_by_lanes(lifter, memory, instruction))
        return NULL;
  ld_lanes *lanes = ld_lanes_in(lifter->program, loop->origin, fixed, memory);
  LD_EACH (access, nest->accesses)
    if (lanes && ld_walks_evenly(nest, access, loop))
      ld_put(lifter->arena, &lanes->even, access->instruction, ld_stride_in(nest, access, loop));
  return lanes;
}

/* Does each lane add the same to a pointer that it has had since before `inner`? */
static bool walks_own_row(ld_lanes *lanes, ld_ir_loop *inner, LLVMValueRef pointer) {
  if (!ld_is_computed_in(inner, pointer) || ld_stride_of(&lanes->strides, pointer).is_linear)
    return true;
  bool walks = LLVMIsAGetElementPtrInst(pointer);
  for (int k = 0; walks && k < LLVMGetNumOperands(pointer); k++)
    walks = walks_own_row(lanes, inner, LLVMGetOperand(pointer, (unsigned)k));
  return walks;
}

bool ld_is_in_own_row(ld_lanes *lanes, LLVMValueRef load_or_store) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(load_or_store);
  ld_ir_loop *inner = ld_ir_loop_of(lanes->strides.program->analyses, block);
  return inner != lanes->strides.divergence->loop &&
         !ld_diverges(lanes->strides.divergence, block) &&
         walks_own_row(lanes, inner, ld_pointer_operand(load_or_store));
}

ld_layout ld_layout_of_instruction(ld_lanes *lanes, LLVMValueRef load_or_store) {
  bool writes = LLVMIsAStoreInst(load_or_store);
  LLVMValueRef pointer = LLVMGetOperand(load_or_store, writes);
  if (ld_scratch_of(&lanes->memory, load_or_store))
    return ld_varies(lanes->strides.divergence, pointer) ? LD_SCATTERED : LD_SIDE_BY_SIDE;
  if (!ld_varies(lanes->strides.divergence, pointer))
    return LD_SAME_FOR_ALL;
  uint64_t bytes =
      LLVMStoreSizeOfType(lanes->strides.program->layout,
                          LLVMTypeOf(writes ? LLVMGetOperand(load_or_store, 0) : load_or_store));
  bool is_masked = ld_diverges(lanes->strides.divergence, LLVMGetInstructionParent(load_or_store));
  const ld_poly *stride = ld_get(&lanes->even, load_or_store);
  if (ld_is_side_by_side(&lanes->strides, pointer, bytes, is_masked) ||
      (ld_is_constant(stride) && ld_constant_term(stride) == (int64_t)bytes))
    return LD_SIDE_BY_SIDE;
  if (!is_masked && (stride || ld_stride_of(&lanes->strides, pointer).is_linear))
    return LD_STRIDED;
  if (writes || is_masked)
    return ld_is_in_own_row(lanes, load_or_store) ? LD_STRIDED : LD_SCATTERED;
  if (ld_is_side_by_side(&lanes->piecewise, pointer, bytes, false))
    return LD_PIECEWISE;
  return ld_stride_of(&lanes->piecewise, pointer).wraps || ld_is_in_own_row(lanes, load_or_store)
             ? LD_STRIDED
             : LD_SCATTERED;
}

/* Does it depend on nothing that changes but the iteration of `loop`, in the loop around that? */
static bool is_repeated(ld_program *program, ld_values constant, ld_ir_loop *loop,
                        LLVMValueRef value, ld_table *seen) {
  if (!ld_is_computed_in(ld_ir_loop_parent(loop), value) || ld_get(seen, value))
    return true;
  ld_put(program->arena, seen, value, value);
  bool repeats = LLVMIsAPHINode(value)
                     ? LLVMGetInstructionParent(value) == ld_ir_loop_header(loop) &&
                           LLVMCountIncoming(value) == 2
                 : LLVMIsALoadInst(value) ? ld_values_contain(constant, value)
                                          : ld_is_pure(program, value);
  for (int k = 0; repeats && k < LLVMGetNumOperands(value); k++)
    repeats = is_repeated(program, constant, loop, LLVMGetOperand(value, (unsigned)k), seen);
  return repeats;
}

/* Has it one value in each lane throughout `loop`? */
static bool is_steady(const ld_lanes *lanes, ld_values constant, ld_ir_loop *loop,
                      LLVMValueRef value, int fuel) {
  if (!ld_is_computed_in(loop, value) || ld_values_contain(lanes->fixed, value))
    return true;
  bool is = fuel && (LLVMIsALoadInst(value)
                         ? ld_values_contain(constant, value)
                         : !LLVMIsAPHINode(value) && ld_is_pure(lanes->strides.program, value));
  for (int k = 0; is && k < LLVMGetNumOperands(value); k++)
    is = is_steady(lanes, constant, loop, LLVMGetOperand(value, (unsigned)k), fuel - 1);
  return is;
}

void ld_find_repeated(ld_lanes *lanes, ld_values constant) {
  ld_program *program = lanes->strides.program;
  const ld_divergence *divergence = lanes->strides.divergence;
  LD_EACH (load, constant) {
    LLVMBasicBlockRef block = LLVMGetInstructionParent(*load);
    ld_ir_loop *loop = ld_ir_loop_of(program->analyses, block);
    if (ld_ir_loop_contains(divergence->loop, block) && loop != divergence->loop &&
        ld_diverges(divergence, block) && ld_varies(divergence, *load) &&
        is_steady(lanes, constant, loop, *load, STEADY_FUEL))
      LD_PUSH(program->arena, lanes->steady, *load);
    if (lanes->repeated.count < MOST_REPEATED && ld_ir_loop_contains(divergence->loop, block) &&
        loop != divergence->loop && ld_ir_loop_parent(loop) != divergence->loop &&
        !ld_diverges(divergence, block) && ld_ir_loop_latch(loop) &&
        ld_dominates(program->analyses, block, ld_ir_loop_latch(loop)) &&
        ld_layout_of_instruction(lanes, *load) >= LD_STRIDED &&
        is_repeated(program, constant, loop, *load, &(ld_table){0}))
      LD_PUSH(program->arena, lanes->repeated, *load);
  }
}

ld_layout ld_layout_of(ld_lanes *lanes, const ld_access *access) {
  return access->is_bulk ? LD_SCATTERED : ld_layout_of_instruction(lanes, access->instruction);
}

bool ld_is_masked(const ld_lanes *lanes, const ld_loop *loop) {
  ld_blocks blocks = ld_blocks_of(lanes->strides.program, loop->origin);
  LD_EACH (block, blocks)
    if (ld_diverges(lanes->strides.divergence, *block))
      return true;
  return false;
}

bool ld_can_run_in_parts(const ld_nest *nest, const ld_loop *inner) {
  ld_lifter *lifter = nest->lifter;
  LLVMBasicBlockRef exit = ld_ir_loop_exit(lifter->root_loop);
  if (inner->in_callee || !inner->exact || nest->locals.count || !exit ||
      LLVMIsAPHINode(LLVMGetFirstInstruction(exit)))
    return false;
  LD_EACH (scalar, nest->scalars)
    if (scalar->kind > LD_RELOADED)
      return false;
  LD_EACH (block, lifter->root->blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      if (!ld_ir_loop_contains(inner->origin, *block) &&
          !ld_is_pure(lifter->program, instruction) && !LLVMIsALoadInst(instruction) &&
          !LLVMIsAPHINode(instruction) && !LLVMIsABranchInst(instruction))
        return false;
  return true;
}
