/* A GPU has no floating-point status flags, and sets no errno. So a kernel reports wherever the
 * host might, and the loop then runs there.
 *
 * - Overflow, division by zero and invalid operations give an infinity or a NaN. Most operations
 *   hand that on, so only the last value of a chain is tested.
 * - Only a product, a quotient or a narrowing can underflow. A product that is not tiny is a
 * multiple of the least subnormal number, so that a fused sum with it cannot underflow either.
 * - The inexact flag is usually up already. Where it is not, a careful kernel tests each result. */
#include "emit/gpu/kernel.h"

#include <float.h>
#include <math.h>

static const char FACTOR[] = "loopdep.factor", ANCHOR[] = "loopdep.anchor";

typedef struct {
  ld_emitter *emitter;
  LLVMBuilderRef builder;
  LLVMValueRef doubts; /* A variable. */
  bool may_flush;
  bool is_optional; /* The host may skip the operation that is being watched. */
} watcher;

static bool is_own_function(LLVMValueRef value) {
  return LLVMIsACallInst(value) && !LLVMIsAIntrinsicInst(value) && ld_is_float(LLVMTypeOf(value));
}

static bool computes(LLVMValueRef value) {
  LLVMOpcode opcode = ld_opcode(value);
  return opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul || opcode == LLVMFDiv ||
         opcode == LLVMFPTrunc || opcode == LLVMFPExt || ld_is_intrinsic(value, "fma") ||
         ld_is_intrinsic(value, "sqrt") || is_own_function(value);
}

static bool hands_on(LLVMValueRef user, LLVMValueRef value) {
  return computes(user) && (ld_opcode(user) != LLVMFDiv || LLVMGetOperand(user, 0) == value);
}

static LLVMValueRef phi_taking(LLVMBasicBlockRef block, LLVMValueRef value,
                               LLVMBasicBlockRef from) {
  LD_EACH_PHI (phi, block)
    if (ld_incoming(phi, from) == value)
      return phi;
  return NULL;
}

/* Is it sure to reach another value that is tested? Phis that it goes to are added to `chain`. */
static bool is_handed_on(ld_program *program, LLVMValueRef value, ld_values *chain) {
  LLVMBasicBlockRef block = LLVMGetInstructionParent(value);
  LD_EACH_USER (user, value) {
    LLVMBasicBlockRef own = LLVMGetInstructionParent(user);
    if (hands_on(user, value) && (own == block || (ld_ir_loop_of(program->analyses, own) ==
                                                       ld_ir_loop_of(program->analyses, block) &&
                                                   ld_always_reaches(program, block, own))))
      return true;
  }
  LLVMValueRef branch = LLVMGetBasicBlockTerminator(block);
  unsigned count = LLVMGetNumSuccessors(branch);
  for (unsigned n = 0; n < count; n++)
    if (!phi_taking(LLVMGetSuccessor(branch, n), value, block))
      return false;
  /* Outside a loop, the phi might also take an infinity that the program means. */
  if (count < 2)
    return false;
  for (unsigned n = 0; n < count; n++) {
    LLVMValueRef phi = phi_taking(LLVMGetSuccessor(branch, n), value, block);
    if (!ld_values_contain(*chain, phi))
      LD_PUSH(program->arena, *chain, phi);
  }
  return true;
}

static void doubt_if(const watcher *w, LLVMValueRef condition, unsigned doubt) {
  const ld_emitter *e = w->emitter;
  LLVMValueRef more = LLVMBuildSelect(w->builder, condition, LLVMConstInt(e->i32, doubt, false),
                                      LLVMConstNull(e->i32), "");
  LLVMBuildStore(
      w->builder,
      LLVMBuildOr(w->builder, LLVMBuildLoad2(w->builder, e->i32, w->doubts, ""), more, ""),
      w->doubts);
}

static LLVMValueRef compare_size(const watcher *w, LLVMValueRef value, LLVMRealPredicate predicate,
                                 double limit) {
  return LLVMBuildFCmp(w->builder, predicate, ld_call_intrinsic(w->builder, "llvm.fabs", &value, 1),
                       LLVMConstReal(LLVMTypeOf(value), limit), "");
}

static void stand_after(const watcher *w, LLVMValueRef instruction) {
  LLVMPositionBuilderBefore(w->builder,
                            LLVMIsAPHINode(instruction)
                                ? ld_first_non_phi(LLVMGetInstructionParent(instruction))
                                : LLVMGetNextInstruction(instruction));
}

static void watch_chains(const watcher *w, ld_values all) {
  ld_values chain = {0};
  LD_EACH (each, all)
    if (computes(*each))
      LD_PUSH(w->emitter->arena, chain, *each);
  ld_values last = {0};
  for (int n = 0; n < chain.count; n++)
    if (!is_handed_on(w->emitter->program, chain.items[n], &chain))
      LD_PUSH(w->emitter->arena, last, chain.items[n]);
  LD_EACH (value, last) {
    stand_after(w, *value);
    doubt_if(w, compare_size(w, *value, LLVMRealUEQ, INFINITY), LD_GPU_NOT_FINITE);
  }
}

/* From that size on, a number of so many `significands` is a multiple of the least that the host
 * would keep. */
static double least_size(const watcher *w, LLVMValueRef value, int significands) {
  bool is_float = LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMFloatTypeKind;
  return ldexp(is_float ? FLT_MIN : DBL_MIN,
               1 + (is_float ? FLT_MANT_DIG : DBL_MANT_DIG) * (significands - !w->may_flush));
}

/* Unless `a` or `b` is zero, which makes it exact. */
static void doubt_if_below(const watcher *w, LLVMValueRef value, double least, LLVMValueRef a,
                           LLVMValueRef b) {
  LLVMValueRef both = LLVMBuildAnd(w->builder, compare_size(w, a, LLVMRealUNE, 0),
                                   compare_size(w, b, LLVMRealUNE, 0), "");
  doubt_if(w, LLVMBuildAnd(w->builder, compare_size(w, value, LLVMRealOLT, least), both, ""),
           LD_GPU_TINY);
}

void ld_anchor_result(const ld_emitter *e, LLVMValueRef call) {
  LLVMBuilderRef builder = ld_builder_before(e, LLVMGetNextInstruction(call));
  bool is_float = LLVMGetTypeKind(LLVMTypeOf(call)) == LLVMFloatTypeKind;
  LLVMValueRef anchor = ld_call_named(e, builder, ld_format(e->arena, "%s.%d", ANCHOR, is_float),
                                      LLVMVoidTypeInContext(e->context), &call, 1);
  ld_isolate_call(anchor, true);
  ld_mark_call(anchor, ANCHOR);
  LLVMDisposeBuilder(builder);
}

bool ld_is_factor(LLVMValueRef value) {
  LD_EACH_USER (user, value)
    if (ld_opcode(user) == LLVMFMul || ld_is_intrinsic(user, "fma"))
      return true;
  return false;
}

LLVMValueRef ld_mark_staged(LLVMValueRef access, bool is_factor) {
  if (is_factor)
    ld_set_mark(access, FACTOR);
  return access;
}

static bool is_tested_factor(LLVMValueRef value) {
  return LLVMIsALoadInst(value) && ld_has_mark(value, FACTOR);
}

static void watch_size(const watcher *w, LLVMValueRef each) {
  LLVMOpcode opcode = ld_opcode(each);
  LLVMValueRef a = LLVMGetOperand(each, 0);
  if (opcode == LLVMFMul || ld_is_intrinsic(each, "fma")) {
    LLVMValueRef b = LLVMGetOperand(each, 1);
    if (!is_tested_factor(a) || !is_tested_factor(b))
      doubt_if_below(w, opcode == LLVMFMul ? each : LLVMBuildFMul(w->builder, a, b, ""),
                     least_size(w, each, opcode == LLVMFMul ? 1 : 2), a, b);
  } else if (opcode == LLVMFDiv || opcode == LLVMFPTrunc) {
    doubt_if_below(w, each, least_size(w, each, 1), a, a);
  } else if (opcode == LLVMStore && ld_has_mark(each, FACTOR)) {
    doubt_if_below(w, a, sqrt(least_size(w, a, 2)), a, a);
  } else if (opcode == LLVMLoad && w->may_flush && ld_is_float(LLVMTypeOf(each)) &&
             !is_tested_factor(each)) {
    doubt_if_below(w, each, least_size(w, each, 1), each, each);
  }
}

/* Operations that take a NaN and give none, or that the two machines define differently. */
static void watch_operands(const watcher *w, LLVMValueRef each) {
  static const char *const KEEPS_NAN[] = {"floor", "ceil", "trunc", "fabs", "copysign"};
  LLVMBuilderRef builder = w->builder;
  LLVMOpcode opcode = ld_opcode(each);
  LLVMValueRef a = LLVMGetOperand(each, 0);
  bool is_extremum = ld_is_intrinsic(each, "minnum") || ld_is_intrinsic(each, "maxnum");
  if (opcode == LLVMFCmp || is_extremum)
    doubt_if(w, LLVMBuildFCmp(builder, LLVMRealUNO, a, LLVMGetOperand(each, 1), ""),
             LD_GPU_NOT_FINITE);
  if (opcode == LLVMFNeg || ld_is_intrinsic_among(each, KEEPS_NAN, LD_COUNT(KEEPS_NAN)))
    doubt_if(w, LLVMBuildFCmp(builder, LLVMRealUNO, a, a, ""), LD_GPU_NOT_FINITE);
  if (opcode == LLVMFPToSI || opcode == LLVMFPToUI)
    doubt_if(
        w,
        compare_size(w, a, LLVMRealUGE,
                     ldexp(1, (int)LLVMGetIntTypeWidth(LLVMTypeOf(each)) - (opcode == LLVMFPToSI))),
        LD_GPU_NOT_FINITE);
  if (opcode == LLVMFPToUI)
    doubt_if(w, LLVMBuildFCmp(builder, LLVMRealOLE, a, LLVMConstReal(LLVMTypeOf(a), -1), ""),
             LD_GPU_NOT_FINITE);
  if (!is_extremum)
    return;
  /* Zeros of different signs. */
  LLVMValueRef b = LLVMGetOperand(each, 1);
  LLVMTypeRef bits =
      LLVMGetTypeKind(LLVMTypeOf(a)) == LLVMFloatTypeKind ? w->emitter->i32 : w->emitter->i64;
  LLVMValueRef differ = LLVMBuildICmp(builder, LLVMIntNE, LLVMBuildBitCast(builder, a, bits, ""),
                                      LLVMBuildBitCast(builder, b, bits, ""), "");
  doubt_if(w, LLVMBuildAnd(builder, differ, LLVMBuildFCmp(builder, LLVMRealOEQ, a, b, ""), ""),
           LD_GPU_NOT_FINITE);
}

/* The result is exact if a * b + c is `d`. NULL stands for 1 as `b`, and for 0 as `c`. */
static void compare(const watcher *w, LLVMValueRef a, LLVMValueRef b, LLVMValueRef c,
                    LLVMValueRef d) {
  const ld_emitter *e = w->emitter;
  LLVMTypeRef wide = LLVMDoubleTypeInContext(e->context);
  LLVMValueRef arguments[] = {LLVMBuildLoad2(w->builder, e->i32, w->doubts, ""), a,
                              b ? b : LLVMConstReal(wide, 1), c ? c : LLVMConstNull(wide), d};
  for (int n = 1; n < LD_COUNT(arguments); n++)
    arguments[n] = LLVMBuildFPCast(w->builder, arguments[n], wide, "");
  LLVMValueRef doubts =
      ld_call_runtime(e, w->builder, "gpu_compare", e->i32, arguments, LD_COUNT(arguments));
  if (w->is_optional)
    doubt_if(w, LLVMBuildICmp(w->builder, LLVMIntNE, doubts, arguments[0], ""),
             LD_GPU_MAYBE_INEXACT);
  else
    LLVMBuildStore(w->builder, doubts, w->doubts);
}

/* Each half of an integer is exact as a double. */
static void compare_integer(const watcher *w, LLVMValueRef integer, bool is_signed,
                            LLVMValueRef real) {
  enum { HALF = 32 };
  const ld_emitter *e = w->emitter;
  LLVMBuilderRef builder = w->builder;
  LLVMTypeRef wide = LLVMDoubleTypeInContext(e->context);
  integer = LLVMBuildIntCast2(builder, integer, e->i64, is_signed, "");
  LLVMValueRef high = (is_signed ? LLVMBuildAShr : LLVMBuildLShr)(builder, integer, ld_i64(e, HALF),
                                                                  ""),
               low = LLVMBuildAnd(builder, integer, ld_i64(e, UINT32_MAX), "");
  compare(w, LLVMBuildSIToFP(builder, high, wide, ""), LLVMConstReal(wide, ldexp(1, HALF)),
          LLVMBuildSIToFP(builder, low, wide, ""), real);
}

static void watch_exactness(const watcher *w, LLVMValueRef each) {
  LLVMOpcode opcode = ld_opcode(each);
  LLVMValueRef a = LLVMGetOperand(each, 0),
               b = LLVMGetNumOperands(each) > 1 ? LLVMGetOperand(each, 1) : NULL;
  if (opcode == LLVMFAdd || opcode == LLVMFSub)
    compare(w, a, NULL, opcode == LLVMFAdd ? b : LLVMBuildFNeg(w->builder, b, ""), each);
  else if (opcode == LLVMFMul || opcode == LLVMFPTrunc)
    compare(w, a, b, NULL, each);
  else if (opcode == LLVMFDiv || ld_is_intrinsic(each, "sqrt"))
    compare(w, each, opcode == LLVMFDiv ? b : each, NULL, a);
  else if (ld_is_intrinsic(each, "fma"))
    compare(w, a, b, LLVMGetOperand(each, 2), each);
  else if (opcode == LLVMSIToFP || opcode == LLVMUIToFP)
    compare_integer(w, a, opcode == LLVMSIToFP, each);
  else if (opcode == LLVMFPToSI || opcode == LLVMFPToUI)
    compare_integer(w, LLVMBuildFreeze(w->builder, each, ""), opcode == LLVMFPToSI, a);
}

/* Does only a choice use it? The host's code generator may put that behind a branch. */
static bool is_only_chosen(LLVMValueRef value, int fuel) {
  LD_EACH_USER (user, value)
    if (LLVMIsASelectInst(user) ? LLVMGetOperand(user, 0) == value
                                : !fuel || LLVMIsAPHINode(user) || !LLVMGetFirstUse(user) ||
                                      !is_only_chosen(user, fuel - 1))
      return false;
  return true;
}

void ld_watch_floats(ld_kernel_builder *k, LLVMValueRef thread, bool is_careful) {
  enum { FUEL = 4 };
  ld_emitter *e = k->emitter;
  ld_values all = ld_instructions_of(e->arena, thread);
  watcher w = {e, ld_builder_before(e, all.items[0]), ld_entry_alloca(e, thread, e->i32, "doubts"),
               .may_flush = k->offload->may_flush};
  LLVMValueRef status =
      ld_load_from_frame(e, w.builder, e->pointer, offsetof(ld_gpu_frame, status));
  LLVMBuildStore(w.builder,
                 is_careful ? ld_call_runtime(e, w.builder, "gpu_doubts", e->i32, &status, 1)
                            : LLVMConstNull(e->i32),
                 w.doubts);
  ld_table optional = {0};
  LD_EACH (each, all)
    if (is_careful && is_only_chosen(*each, FUEL))
      ld_put(e->arena, &optional, *each, *each);
  watch_chains(&w, all);
  LD_EACH (each, all) {
    if (LLVMIsAReturnInst(*each)) {
      LLVMPositionBuilderBefore(w.builder, *each);
      ld_call_runtime(e, w.builder, "gpu_report", NULL,
                      (LLVMValueRef[]){status, LLVMBuildLoad2(w.builder, e->i32, w.doubts, "")}, 2);
    }
    if (LLVMIsATerminatorInst(*each) || LLVMIsAPHINode(*each))
      continue;
    stand_after(&w, *each);
    if (ld_is_marked_call(*each, ANCHOR)) {
      doubt_if(&w, compare_size(&w, LLVMGetOperand(*each, 0), LLVMRealUEQ, INFINITY),
               LD_GPU_NOT_FINITE);
      LLVMInstructionEraseFromParent(*each);
      continue;
    }
    w.is_optional = ld_get(&optional, *each);
    watch_operands(&w, *each);
    if (ld_is_exact(e->plan))
      watch_size(&w, *each);
    if (is_careful)
      watch_exactness(&w, *each);
  }
  LLVMDisposeBuilder(w.builder);
}
