/* Whether a GPU can run a loop's instructions, with the same bits. */
#include "ir/divergence.h"
#include "ir/operators.h"
#include "model/hazards.h"
#include "model/lifter.h"
#include "model/summary.h"
#include "plan/gpu/gpu.h"

#include <string.h>

enum { MOST_CALLS = 150, DEEPEST_CALL = 8, MOST_INSTRUCTIONS = 6000 };

static bool is_named(LLVMValueRef call, const char *name) {
  const char *own = ld_callee_name(call);
  size_t length = strlen(name);
  return ld_is_intrinsic(call, name) ||
         (!strncmp(own, name, length) && (!own[length] || !strcmp(own + length, "f")));
}

ld_portable_call ld_portable_call_of(ld_program *program, LLVMValueRef call) {
  static const char *const NATIVE[] = {
      "fmuladd", "fma",   "fabs",   "copysign",   "floor",  "ceil",      "trunc",    "minnum",
      "maxnum",  "smin",  "smax",   "umin",       "umax",   "abs",       "ctpop",    "ctlz",
      "cttz",    "bswap", "fshl",   "bitreverse", "fshr",   "usub.sat",  "uadd.sat", "ssub.sat",
      "scmp",    "ucmp",  "memset", "sadd.sat",   "memcpy", "is.fpclass"};
  static const char *const APPROXIMATED[] = {
      "exp",  "exp2", "expm1", "log",   "log2", "log10", "log1p", "pow", "sin",  "cos",  "tan",
      "asin", "acos", "atan",  "atan2", "sinh", "cosh",  "tanh",  "erf", "erfc", "cbrt", "hypot"};
  if (ld_is_marker(call) || ld_is_intrinsic(call, "prefetch"))
    return (ld_portable_call){LD_NEEDLESS};
  if (ld_is_intrinsic_among(call, NATIVE, LD_COUNT(NATIVE)))
    return (ld_portable_call){LD_NATIVE};
  if (!LLVMIsAIntrinsicInst(call) && !ld_effects_of(program->analyses, call).is_library_function)
    return (ld_portable_call){LD_NOT_PORTABLE};
  for (int k = 0; k < LD_COUNT(APPROXIMATED); k++)
    if (is_named(call, APPROXIMATED[k]))
      return (ld_portable_call){LD_APPROXIMATED, APPROXIMATED[k]};
  return (ld_portable_call){is_named(call, "sqrt") ? LD_ROOT : LD_NOT_PORTABLE};
}

/* In memory, it also has the same layout on both. */
static bool is_portable_type(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
  case LLVMIntegerTypeKind:
    return LLVMGetIntTypeWidth(type) <= 64;
  case LLVMPointerTypeKind:
    return !LLVMGetPointerAddressSpace(type);
  case LLVMArrayTypeKind:
    return is_portable_type(LLVMGetElementType(type));
  case LLVMStructTypeKind:
    for (unsigned k = 0; k < LLVMCountStructElementTypes(type); k++)
      if (!is_portable_type(LLVMStructGetTypeAtIndex(type, k)))
        return false;
    return true;
  case LLVMFloatTypeKind:
  case LLVMDoubleTypeKind:
  case LLVMVoidTypeKind:
  case LLVMLabelTypeKind:
  case LLVMMetadataTypeKind:
    return true;
  default:
    return false;
  }
}

static bool has_portable_types(LLVMValueRef instruction) {
  bool has = is_portable_type(LLVMTypeOf(instruction));
  for (int k = 0; k < LLVMGetNumOperands(instruction); k++)
    has &= is_portable_type(LLVMTypeOf(LLVMGetOperand(instruction, (unsigned)k)));
  return has &&
         (!LLVMIsAGetElementPtrInst(instruction) ||
          is_portable_type(LLVMGetGEPSourceElementType(instruction))) &&
         (!LLVMIsAAllocaInst(instruction) || is_portable_type(LLVMGetAllocatedType(instruction)));
}

typedef struct {
  ld_plan *plan;
  ld_offload *offload;
  ld_program *program;
  int calls, instructions;
  bool approximates;
} survey;

static void check_blocks(survey *s, ld_blocks blocks, int depth);

static void check_call(survey *s, LLVMValueRef call, int depth) {
  ld_arena *arena = s->program->arena;
  LLVMValueRef callee = ld_callee_of(call);
  ld_portable_call known = ld_portable_call_of(s->program, call);
  if (known.kind == LD_APPROXIMATED) {
    s->plan->regroups = s->approximates = true;
    if (!(LLVMGetFastMathFlags(call) & LLVMFastMathApproxFunc))
      ld_keep_on_cpu(s->plan,
                     ld_format(arena, "'%s' would give other bits there; -fapprox-func allows that",
                               LLVMIsAIntrinsicInst(call) ? known.name : ld_callee_name(call)));
  } else if (known.kind) {
    return;
  } else if (!callee || LLVMIsDeclaration(callee) || ld_is_interposable(callee)) {
    ld_keep_on_cpu(s->plan, ld_format(arena, "the device has no '%s'", ld_callee_name(call)));
  } else if (depth == DEEPEST_CALL || ++s->calls > MOST_CALLS) {
    ld_keep_on_cpu(s->plan, "it makes too many calls");
  } else {
    check_blocks(s, ld_order_of(s->program, callee)->blocks, depth + 1);
  }
}

static void check_instruction(survey *s, LLVMValueRef instruction, int depth) {
  bool is_access = LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction);
  bool is_known = (ld_is_pure(s->program, instruction) && ld_opcode(instruction) != LLVMFRem) ||
                  (is_access && ld_is_plain_access(instruction)) || LLVMIsACallInst(instruction) ||
                  LLVMIsAPHINode(instruction) || LLVMIsAAllocaInst(instruction) ||
                  LLVMIsABranchInst(instruction) || LLVMIsASwitchInst(instruction) ||
                  LLVMIsAReturnInst(instruction) || LLVMIsAUnreachableInst(instruction);
  if (++s->instructions > MOST_INSTRUCTIONS)
    ld_keep_on_cpu(s->plan, "its body is too large");
  else if (!has_portable_types(instruction))
    ld_keep_on_cpu(s->plan, "it uses long double, vectors or another type that the device lacks");
  else if (!is_known)
    ld_keep_on_cpu(s->plan, "it has an operation that the device lacks");
  else if (LLVMIsACallInst(instruction))
    check_call(s, instruction, depth);
  bool computes = !is_access && !LLVMIsAPHINode(instruction) && LLVMGetNumOperands(instruction);
  s->offload->has_floats |= computes && (ld_is_float(LLVMTypeOf(instruction)) ||
                                         ld_is_float(LLVMTypeOf(LLVMGetOperand(instruction, 0))));
  s->offload->may_flush |= LLVMCanValueUseFastMathFlags(instruction) &&
                           LLVMGetFastMathFlags(instruction) & LLVMFastMathAllowReassoc;
}

static void check_blocks(survey *s, ld_blocks blocks, int depth) {
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      if (!s->plan->refusal.reason)
        check_instruction(s, instruction, depth);
}

/* Has it a loop with no limit, whose end may follow from a floating-point value? */
static bool may_not_end(const ld_nest *nest, const ld_offload *offload) {
  ld_program *program = nest->lifter->program;
  ld_ir_loop *root = nest->loops.items[0]->origin;
  ld_table steady = ld_steady_loads(program->arena, offload);
  ld_blocks blocks = ld_blocks_of(program, root);
  ld_values seeds = {0};
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (each, *block)
      if (ld_may_trap(each) || ld_is_defined_here(ld_callee_of(each)) ||
          (LLVMIsALoadInst(each) && !ld_get(&steady, each)))
        LD_PUSH(program->arena, seeds, each);
  const ld_divergence *rounded = ld_find_divergence(program, root, seeds, (ld_values){0});
  LD_EACH (loop, nest->loops) {
    if ((*loop)->counter->last)
      continue;
    LLVMBasicBlockRef exiting = (*loop)->in_callee ? NULL : ld_ir_loop_exiting((*loop)->origin);
    LLVMValueRef branch = exiting ? LLVMIsABranchInst(LLVMGetBasicBlockTerminator(exiting)) : NULL;
    if (!branch || ld_varies(rounded, LLVMGetCondition(branch)) || ld_diverges(rounded, exiting))
      return true;
  }
  return false;
}

void ld_check_portability(ld_plan *plan, ld_offload *offload) {
  const ld_nest *nest = plan->nest;
  ld_program *program = nest->lifter->program;
  survey s = {plan, offload, program};
  check_blocks(&s, ld_blocks_of(program, nest->loops.items[0]->origin), 0);
  LD_EACH (local, nest->locals)
    check_instruction(&s, *local, 0);
  bool is_hinted = false;
  LD_EACH (loop, nest->loops)
    is_hinted |= (*loop)->is_hinted_sum;
  /* As in `for (x = 1; x > 0; x *= 0.75)`, which ends only where subnormal numbers are flushed. */
  if ((offload->may_flush || s.approximates) && may_not_end(nest, offload))
    ld_keep_on_cpu(plan, "a loop in it has no limit, and might not end with other rounding");
  if (is_hinted || nest->is_rigid || nest->has_alien_callee || nest->has_summarized_calls)
    ld_keep_on_cpu(plan, "a copy of it might not give the same bits");
  else if (nest->has_any_depth || ld_range_of(nest->stack).high > LD_GPU_LOCAL_BYTES)
    ld_keep_on_cpu(plan, "its local arrays are too large");
}
