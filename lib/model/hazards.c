#include "model/hazards.h"

#include "ir/checks.h"
#include "ir/library.h"
#include "ir/operators.h"
#include "model/hints.h"

#include <string.h>

/* Whatever their attributes say, these neither read nor write anything that a program can see. */
static const char *const MARKERS[] = {"assume",
                                      "is.constant",
                                      "lifetime",
                                      "invariant",
                                      "prefetch",
                                      "donothing",
                                      "sideeffect",
                                      "pseudoprobe",
                                      "stacksave",
                                      "stackrestore",
                                      "fake.use",
                                      "var.annotation",
                                      "experimental.noalias.scope.decl"};

/* These touch no memory, yet answer differently on another thread or in another frame. */
static const char *const INTROSPECTION[] = {"threadlocal.address",
                                            "thread.pointer",
                                            "frameaddress",
                                            "returnaddress",
                                            "sponentry",
                                            "addressofreturnaddress",
                                            "read_register",
                                            "localaddress",
                                            "eh",
                                            "coro",
                                            "va_start"};

bool ld_is_marker(LLVMValueRef call) {
  return ld_is_intrinsic_among(call, MARKERS, LD_COUNT(MARKERS));
}

/* As ferror_unlocked does. */
static bool looks_into_file(LLVMValueRef access) {
  LLVMValueRef object;
  if (ld_underlying_objects(ld_pointer_operand(access), &object, 1) == 1 &&
      !LLVMIsAConstant(object)) {
    LD_EACH_USER (call, object)
      if (ld_libcall_of(call)->channel == LD_TO_FILE &&
          ld_argument(call, ld_libcall_of(call)->stream) == object)
        return true;
  }
  return !strcmp(ld_enclosing_type(access), "_IO_FILE") ||
         !strcmp(ld_enclosing_type(access), "_ZTS8_IO_FILE");
}

static ld_hazard hazard_of_operation(LLVMValueRef instruction) {
  switch (LLVMGetInstructionOpcode(instruction)) {
  case LLVMLoad:
  case LLVMStore:
    /* Output that is made later would change it too late. */
    if (looks_into_file(instruction) ||
        (!strcmp(ld_accessed_type(instruction), "_ZTSSt12_Ios_Iostate") &&
         !ld_has_rare_call(LLVMGetInstructionParent(instruction))))
      return (ld_hazard){LD_CALL, "looks at the state of a stream"};
    return ld_is_plain_access(instruction)
               ? (ld_hazard){0}
               : (ld_hazard){LD_ORDERED_MEMORY, LLVMGetVolatile(instruction)
                                                    ? "makes a volatile access"
                                                    : "makes an atomic access"};
  case LLVMAtomicRMW:
  case LLVMAtomicCmpXchg:
    return (ld_hazard){LD_ORDERED_MEMORY, "makes an atomic access"};
  case LLVMFence:
    return (ld_hazard){LD_ORDERED_MEMORY, "has a memory fence"};
  case LLVMVAArg:
  case LLVMCallBr:
    return (ld_hazard){LD_THREAD_STATE, "uses va_arg or asm goto"};
  case LLVMIndirectBr:
    return (ld_hazard){LD_CONTROL_FLOW, "has a computed goto"};
  default:
    break;
  }
  if (LLVMIsAMemIntrinsic(instruction) && !LLVMIsNull(LLVMGetOperand(instruction, 3)))
    return (ld_hazard){LD_ORDERED_MEMORY, "makes a volatile access"};
  if (ld_is_intrinsic_among(instruction, INTROSPECTION, LD_COUNT(INTROSPECTION)))
    return (ld_hazard){LD_THREAD_STATE, "inspects its own thread or stack"};
  if (ld_is_call(instruction) && LLVMIsAInlineAsm(LLVMGetCalledValue(instruction)))
    return (ld_hazard){LD_THREAD_STATE, "contains inline assembly"};
  return (ld_hazard){0};
}

ld_hazard ld_hazard_of(LLVMValueRef instruction) {
  for (int k = 0; k < LLVMGetNumOperands(instruction); k++) {
    LLVMValueRef operand = LLVMGetOperand(instruction, (unsigned)k);
    if (!ld_is_pointer(operand))
      continue;
    if (LLVMIsAConstant(operand) && ld_depends_on_thread(operand))
      return (ld_hazard){LD_THREAD_STATE, "looks up a thread-local variable"};
    if (LLVMGetPointerAddressSpace(LLVMTypeOf(operand)))
      return (ld_hazard){LD_THREAD_STATE, "uses another address space"};
  }
  return hazard_of_operation(instruction);
}

/* With no arguments to compute it from, an answer such as pthread_self's comes from the thread. */
bool ld_asks_about_thread(LLVMValueRef call) {
  for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++)
    if (!LLVMIsAConstant(LLVMGetOperand(call, k)))
      return !strncmp(ld_callee_name(call), "omp_", strlen("omp_"));
  return !LLVMIsAIntrinsicInst(call);
}

ld_call_effects ld_known_effects(ld_program *program, LLVMValueRef call) {
  bool is_math = ld_is_unmarked_math(ld_callee_of(call));
  if (ld_role_of(call) == LD_DRAWS)
    return (ld_call_effects){
        .touches_other = true, .will_return = true, .is_library_function = true};
  if (ld_role_of(call) == LD_ASKS_LOCALE ||
      (ld_role_of(call) == LD_DIVIDES && !ld_may_divide_by_zero(call)))
    return (ld_call_effects){.will_return = true, .is_library_function = true};
  if (ld_role_of(call) == LD_READS)
    return (ld_call_effects){
        .reads_arguments = true, .will_return = true, .is_library_function = true};
  if (is_math || ld_role_of(call) == LD_ADVANCES)
    return (ld_call_effects){.reads_arguments = true,
                             .writes_arguments = true,
                             .writes_errno = is_math,
                             .will_return = true,
                             .is_library_function = true};
  ld_call_effects effects = ld_effects_of(program->analyses, call);
  effects.touches_other |= effects.is_convergent || strstr(ld_callee_name(call), "lgamma");
  return effects;
}

static bool depends_on(ld_ir_loop *loop, LLVMValueRef value, LLVMValueRef phi, int fuel) {
  bool does = value == phi;
  for (int k = 0; !does && fuel && ld_is_computed_in(loop, value) && !LLVMIsAPHINode(value) &&
                  k < LLVMGetNumOperands(value);
       k++)
    does = depends_on(loop, LLVMGetOperand(value, (unsigned)k), phi, fuel - 1);
  return does;
}

/* Does a floating-point variable go into its own next value by way of a strict product? LLVM
 * vectorizes no such loop, unless a pragma lets it regroup. */
static bool has_strict_recurrence(ld_program *program, ld_ir_loop *loop) {
  enum { FUEL = 4 };
  LLVMBasicBlockRef latch = ld_ir_loop_latch(loop);
  if (!latch || ld_is_hinted_sum(program, loop))
    return false;
  LD_EACH_PHI (phi, ld_ir_loop_header(loop))
    LD_EACH_INSTRUCTION (product, latch)
      if (ld_is_float(LLVMTypeOf(phi)) &&
          (ld_opcode(product) == LLVMFMul || ld_is_intrinsic(product, "fmuladd")) &&
          !(LLVMGetFastMathFlags(product) & LLVMFastMathAllowReassoc) &&
          (depends_on(loop, LLVMGetOperand(product, 0), phi, FUEL) ||
           depends_on(loop, LLVMGetOperand(product, 1), phi, FUEL)) &&
          depends_on(loop, ld_incoming(phi, latch), product, FUEL))
        return true;
  return false;
}

/* Could LLVM still unroll the loop completely, with or without vectorizing it first? */
static bool may_vanish(ld_program *program, ld_ir_loop *loop) {
  enum { UNROLLED_SIZE = 400, WIDEST_VECTOR = 16 };
  ld_analyses *analyses = program->analyses;
  LLVMBasicBlockRef exiting = ld_ir_loop_exiting(loop);
  const ld_scev *count = exiting ? ld_scev_exit_count(analyses, loop, exiting) : NULL;
  LLVMValueRef trips = count ? LLVMIsAConstantInt(ld_scev_inspect(count).value) : NULL;
  if (!trips || LLVMGetIntTypeWidth(LLVMTypeOf(trips)) > 64)
    return false;
  uint64_t size = 0, limit = (uint64_t)UNROLLED_SIZE *
                             (has_strict_recurrence(program, loop) ? 1 : WIDEST_VECTOR);
  ld_blocks blocks = ld_blocks_of(program, loop);
  LD_EACH (block, blocks) {
    if (ld_ir_loop_of(analyses, *block) != loop)
      limit = UNROLLED_SIZE;
    LD_EACH_INSTRUCTION (instruction, *block)
      size++;
  }
  return size && LLVMConstIntGetZExtValue(trips) < limit / size;
}

static bool may_become_constant(ld_program *program, LLVMValueRef value, int fuel) {
  ld_charge(LD_BUILDING_COST);
  if (LLVMIsAGlobalVariable(value))
    return LLVMIsGlobalConstant(value);
  if (!LLVMIsAInstruction(value) || !fuel || ld_is_exhausted())
    return LLVMIsAConstant(value);
  if (LLVMIsAPHINode(value)) {
    ld_ir_loop *loop = ld_loop_headed_by(program, LLVMGetInstructionParent(value));
    return loop && ld_ir_loop_entering(loop) && may_vanish(program, loop) &&
           may_become_constant(program, ld_incoming(value, ld_ir_loop_entering(loop)), fuel - 1);
  }
  if (LLVMIsALoadInst(value) ? !ld_is_constant_data(LLVMGetOperand(value, 0))
                             : !ld_is_pure(program, value))
    return false;
  for (int k = 0; k < LLVMGetNumOperands(value); k++)
    if (!may_become_constant(program, LLVMGetOperand(value, (unsigned)k), fuel - 1))
      return false;
  return true;
}

bool ld_may_fold_product(ld_program *program, LLVMValueRef instruction) {
  enum { FUEL = 6 };
  return ld_is_intrinsic(instruction, "fmuladd") &&
         may_become_constant(program, LLVMGetOperand(instruction, 0), FUEL) &&
         may_become_constant(program, LLVMGetOperand(instruction, 1), FUEL) &&
         ld_fuses(program, LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction)),
                  LLVMTypeOf(instruction));
}
