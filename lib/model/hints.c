#include "model/hints.h"

#include "ir/operators.h"
#include "model/lifter.h"

/* The most that the vectorizer takes of its own accord. */
enum { WIDEST_VECTOR = 16, MOST_INTERLEAVED = 4 };

/* A request that is to follow a distribution is hidden in the properties of that. */
static bool asks_for_vectors(ld_ir_loop *loop) {
  return ld_ir_loop_property(loop, "llvm.loop.vectorize.enable") > 0 ||
         ld_ir_loop_property(loop, "llvm.loop.vectorize.width") > 1 ||
         ld_ir_loop_property(loop, "llvm.loop.distribute.followup_all") > 0;
}

/* In a variable, or in a cell that better knowledge of aliasing would turn into one. */
static bool may_accumulate(ld_ir_loop *loop, LLVMValueRef instruction) {
  if (LLVMIsAPHINode(instruction))
    return LLVMGetInstructionParent(instruction) == ld_ir_loop_header(loop) &&
           ld_is_float(LLVMTypeOf(instruction));
  if (!LLVMIsAStoreInst(instruction) || !ld_is_float(LLVMTypeOf(LLVMGetOperand(instruction, 0))))
    return false;
  return !ld_is_computed_in(loop, LLVMGetOperand(instruction, 1));
}

static bool has_accumulator(ld_program *program, ld_ir_loop *loop) {
  ld_blocks blocks = ld_blocks_of(program, loop);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      if (may_accumulate(loop, instruction))
        return true;
  return false;
}

static LLVMValueRef function_of(ld_ir_loop *loop) {
  return LLVMGetBasicBlockParent(ld_ir_loop_header(loop));
}

static bool is_contractible(LLVMValueRef value, LLVMOpcode opcode) {
  return ld_opcode(value) == opcode && LLVMGetFastMathFlags(value) & LLVMFastMathAllowContract;
}

/* What the instruction adds a product to, in order and with one rounding; NULL if it does not. */
static LLVMValueRef fused_addend(ld_program *program, ld_ir_loop *loop, LLVMValueRef value) {
  LLVMValueRef addend = ld_is_intrinsic(value, "fmuladd") ? LLVMGetOperand(value, 2) : NULL;
  for (unsigned k = 0; k < 2 && is_contractible(value, LLVMFAdd); k++)
    if (is_contractible(LLVMGetOperand(value, k), LLVMFMul))
      addend = LLVMGetOperand(value, !k);
  return addend && !(LLVMGetFastMathFlags(value) & LLVMFastMathAllowReassoc) &&
                 ld_fuses(program, function_of(loop), LLVMTypeOf(value))
             ? addend
             : NULL;
}

static bool defeats_vectorizer(ld_program *program, LLVMValueRef instruction) {
  if (!ld_is_call(instruction) || LLVMIsAIntrinsicInst(instruction))
    return false;
  ld_call_effects effects = ld_effects_of(program->analyses, instruction);
  return effects.is_library_function && effects.writes_errno && !effects.has_vector_form;
}

static bool may_get_vectors(ld_program *program, ld_ir_loop *loop) {
  ld_blocks blocks = ld_blocks_of(program, loop);
  LD_EACH (block, blocks) {
    if (ld_ir_loop_of(program->analyses, *block) != loop)
      return false;
    LD_EACH_INSTRUCTION (instruction, *block)
      if (defeats_vectorizer(program, instruction))
        return false;
  }
  return true;
}

/* The vectorizer takes no sum whose running values the loop needs, except to store to one cell. */
static bool is_used_only_by(ld_ir_loop *loop, LLVMValueRef value, LLVMValueRef next) {
  LD_EACH_USER (user, value)
    if (user != next && ld_is_computed_in(loop, user) &&
        !(LLVMIsAStoreInst(user) && !ld_is_computed_in(loop, LLVMGetOperand(user, 1))))
      return false;
  return true;
}

/* Is it `sum += a * b`, which the vectorizer may take as it stands? */
static bool may_unfuse(ld_program *program, ld_ir_loop *loop) {
  if (!ld_vectorizes_in_order(program->analyses, function_of(loop)))
    return false;
  LD_EACH_PHI (phi, ld_ir_loop_header(loop))
    for (unsigned k = 0; k < LLVMCountIncoming(phi); k++) {
      LLVMValueRef next = LLVMGetIncomingValue(phi, k);
      if (fused_addend(program, loop, next) == phi && is_used_only_by(loop, phi, next) &&
          is_used_only_by(loop, next, phi))
        return may_get_vectors(program, loop);
    }
  return false;
}

/* The link may yet keep a cell in a register, or unroll the loops inside. */
static bool may_unfuse_at_link(ld_program *program, ld_ir_loop *loop) {
  if (!ld_vectorizes_in_order(program->analyses, function_of(loop)))
    return false;
  ld_blocks blocks = ld_blocks_of(program, loop);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      if (fused_addend(program, loop, instruction))
        return has_accumulator(program, loop);
  return false;
}

bool ld_is_hinted_sum(ld_program *program, ld_ir_loop *loop) {
  return asks_for_vectors(loop) ? has_accumulator(program, loop) : may_unfuse(program, loop);
}

bool ld_is_in_hinted_sum(const ld_nest *nest, LLVMValueRef instruction) {
  LD_EACH (loop, nest->loops)
    if ((*loop)->is_hinted_sum &&
        ld_ir_loop_contains((*loop)->origin, LLVMGetInstructionParent(instruction)))
      return true;
  return false;
}

static bool has_strict_arithmetic(ld_program *program, ld_ir_loop *loop) {
  ld_blocks blocks = ld_blocks_of(program, loop);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      if (ld_operator_of(instruction) && ld_keeps_order(instruction))
        return true;
  return false;
}

/* Such a limit makes the vectorizer take fewer elements at once. */
static bool has_small_limit(ld_program *program, ld_ir_loop *loop) {
  ld_wide at_once =
      ld_wide_max(ld_ir_loop_property(loop, "llvm.loop.vectorize.width"), WIDEST_VECTOR) *
      ld_wide_max(ld_ir_loop_property(loop, "llvm.loop.interleave.count"), MOST_INTERLEAVED);
  unsigned most = ld_scev_most_trips(program->analyses, loop);
  if (!most || most >= 2 * at_once)
    return false;
  LLVMBasicBlockRef exiting = ld_ir_loop_exiting(loop);
  const ld_scev *count = exiting ? ld_scev_exit_count(program->analyses, loop, exiting) : NULL;
  return !count || !LLVMIsAConstantInt(ld_scev_inspect(count).value);
}

ld_blocks ld_find_short_sums(ld_program *program, LLVMValueRef function) {
  ld_blocks headers = {0};
  LD_EACH (block, ld_order_of(program, function)->blocks) {
    ld_ir_loop *loop = ld_loop_headed_by(program, *block);
    if (loop && ld_is_hinted_sum(program, loop) && has_strict_arithmetic(program, loop) &&
        has_small_limit(program, loop))
      LD_PUSH(program->arena, headers, *block);
  }
  return headers;
}

static ld_refusal refusal_for(ld_program *program, ld_ir_loop *sum, ld_place own, const char *why) {
  ld_place place = ld_place_at(program, ld_ir_loop_location(sum));
  return (ld_refusal){
      LD_HINTED_SUM,
      ld_format(program->arena,
                "%s the sum%s, which a change here might make it do otherwise, since %s",
                asks_for_vectors(sum) ? "a pragma lets the vectorizer regroup"
                                      : "the vectorizer may round apart the products of",
                ld_at(program->arena, place, own), why),
      {place}};
}

/* The limit may come from branches before the sum, and LLVM looks for those only up to a join. */
ld_refusal ld_check_short_sums(ld_program *program, ld_blocks sums, ld_ir_loop *loop) {
  LD_EACH (sum, sums)
    if (ld_dominates(program->analyses, ld_ir_loop_header(loop), *sum))
      return refusal_for(program, ld_loop_headed_by(program, *sum),
                         ld_place_at(program, ld_ir_loop_location(loop)), "it has few iterations");
  return (ld_refusal){0};
}

/* The vectorizer guesses that a stride is 1, unless it sees where that comes from. */
static bool has_stride_from_outer_loop(const ld_nest *nest, const ld_loop *loop) {
  LD_EACH (access, nest->accesses) {
    const ld_poly *stride = ld_divide(nest->algebra, access->offset, loop->counter->poly).quotient;
    if (access->loop == loop && stride && ld_contains(stride, LD_OUTER_COUNTER))
      return true;
  }
  return false;
}

static bool has_shortcut(const ld_nest *nest, const ld_loop *loop) {
  LD_EACH (shortcut, nest->shortcuts)
    if (ld_is_computed_in(loop->origin, shortcut->instruction))
      return true;
  return false;
}

static bool stores(const ld_nest *nest, const ld_loop *loop) {
  LD_EACH (access, nest->accesses)
    if (access->loop == loop && LLVMIsAStoreInst(access->instruction))
      return true;
  return false;
}

/* NULL if nothing would. */
static const char *what_would_differ(const ld_nest *nest, const ld_loop *loop, bool link_follows) {
  if (link_follows)
    return "the link may yet learn more about it";
  /* Their cost, which depends on the loops around, sets the fewest iterations that get vectors. */
  if (!asks_for_vectors(loop->origin) && stores(nest, loop))
    return "its stores need checks for overlap";
  if (has_stride_from_outer_loop(nest, loop))
    return "a loop around it changes its stride";
  return has_shortcut(nest, loop) ? "it loads a bound or a pointer again and again" : NULL;
}

ld_refusal ld_check_hinted_sums(const ld_nest *nest, bool link_follows) {
  ld_program *program = nest->lifter->program;
  LD_EACH (each, nest->loops) {
    const ld_loop *loop = *each;
    bool is_delicate = loop->is_hinted_sum ||
                       (link_follows && loop->origin && may_unfuse_at_link(program, loop->origin));
    const char *why =
        is_delicate && !loop->in_callee && has_strict_arithmetic(program, loop->origin)
            ? what_would_differ(nest, loop, link_follows)
            : NULL;
    if (why)
      return refusal_for(program, loop->origin, nest->place, why);
  }
  return (ld_refusal){0};
}
