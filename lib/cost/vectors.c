#include "cost/vectors.h"

#include "cost/work.h"
#include "ir/costs.h"
#include "ir/operators.h"
#include "model/lifter.h"
#include "model/updates.h"
#include "model/vector_form.h"

enum { MOST_LANES = 32, MOST_STRIDED_LANES = 8, MASKING_VECTOR_BYTES = 32, FREE_REGISTERS = 8 };
/* The operations that take a strip's elements from a transposed copy, or find that it has them. */
enum { COPIED_LOAD = 6, STEADY_LOAD = 3 };
/* Those that take a lane's operand to a call, and its result back. */
enum { LANE_CALL = 3, MASKED_LANE_CALL = 18 };
/* Cycles of a scalar iteration's arithmetic that go by during its calls. */
enum { HIDDEN_BY_CALLS = 4 };

/* Out of order, a chain overlaps with the start of the next one. Half of the masked lanes are idle.
 */
static const double OVERLAP = 0.75, BUSY_LANES = 0.5;
/* LLVM's vectors in a short loop over scratch: ends in scalars, and loads that wait for stores. */
static const double SHORT_LOOP_LOSS = 2.5;

typedef struct {
  ld_lanes *lanes;
  ld_program *program;
  const ld_nest *nest;
  const ld_loop *vectorized;
  int count, vector_bytes;
  bool has_short_loops;
} timer;

static bool is_wide(ld_lanes *lanes, LLVMValueRef value) {
  return !ld_stride_of(&lanes->piecewise, value).is_linear && !ld_get(&lanes->in_order, value);
}

static int bytes_of(const ld_program *program, LLVMValueRef instruction) {
  bool by_operand = LLVMIsAStoreInst(instruction) || LLVMIsACmpInst(instruction);
  LLVMTypeRef type = LLVMTypeOf(by_operand ? LLVMGetOperand(instruction, 0) : instruction);
  return LLVMTypeIsSized(type) ? (int)LLVMStoreSizeOfType(program->layout, type) : 0;
}

static bool is_access(LLVMValueRef instruction) {
  return LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction);
}

/* The call of sqrt is made only for a number below zero. */
static int operations_in(ld_program *program, LLVMValueRef instruction) {
  enum { ROOT = 12 };
  return ld_is_checked_root(program, instruction) ? ROOT
                                                  : ld_cost_of_instruction(program, instruction);
}

static double operations_for_access(const timer *t, LLVMValueRef access, double registers) {
  bool is_masked = ld_diverges(t->lanes->strides.divergence, LLVMGetInstructionParent(access));
  bool can_mask = t->vector_bytes >= MASKING_VECTOR_BYTES && bytes_of(t->program, access) >= 4;
  switch (ld_layout_of_instruction(t->lanes, access)) {
  case LD_SIDE_BY_SIDE:
    if (!is_masked || can_mask)
      return registers * (!is_masked ? 1 : LLVMIsALoadInst(access) ? 2 : 12);
    return 6.0 * t->count;
  case LD_PIECEWISE:
    return registers + 4;
  case LD_STRIDED:
    return 1.75 * t->count;
  default:
    return (is_masked ? 7.0 : 3.5) * t->count;
  }
}

/* Of memset or memcpy, which become loops. */
static double operations_for_bulk(const timer *t, LLVMValueRef call) {
  double size = (double)ld_scratch_of(&t->lanes->memory, call)->size;
  double each = 2 * size * t->count / t->vector_bytes;
  for (unsigned k = 0; k < 2; k++)
    each += ld_varies(t->lanes->strides.divergence, LLVMGetOperand(call, k)) ? 2.0 * t->count : 0;
  LLVMValueRef bytes = LLVMIsAConstantInt(LLVMGetOperand(call, 2));
  double elements = bytes ? (double)LLVMConstIntGetZExtValue(bytes) / size : LD_GUESSED_TRIPS;
  return each * (elements < LD_GUESSED_TRIPS ? elements : LD_GUESSED_TRIPS);
}

/* For a whole strip. */
static double operations_in_lanes(const timer *t, LLVMValueRef instruction) {
  int own = operations_in(t->program, instruction), bytes = bytes_of(t->program, instruction);
  double registers =
      bytes * t->count > t->vector_bytes ? (double)bytes * t->count / t->vector_bytes : 1;
  LLVMOpcode opcode = ld_opcode(instruction);
  if (ld_get(&t->lanes->in_order, instruction) || ld_get(&t->lanes->memory.updates, instruction))
    return 2.0 * own * t->count;
  if (LLVMIsAMemIntrinsic(instruction))
    return operations_for_bulk(t, instruction);
  if (!ld_varies(t->lanes->strides.divergence, instruction))
    return own;
  if (ld_is_called_by_lane(t->program, instruction))
    return (double)t->count *
           (own + (ld_diverges(t->lanes->strides.divergence, LLVMGetInstructionParent(instruction))
                       ? MASKED_LANE_CALL
                       : LANE_CALL));
  if (is_access(instruction))
    return operations_for_access(t, instruction, registers);
  if (opcode == LLVMBr)
    return LLVMGetInstructionParent(instruction) == ld_ir_loop_latch(t->vectorized->origin) ? 0
                                                                                            : 10;
  if (!is_wide(t->lanes, instruction))
    return ld_stride_of(&t->lanes->strides, instruction).is_linear ? own : 3 * own;
  double listed = ld_cost_in_lanes(t->program, instruction, t->count);
  return listed > registers * own && !ld_is_float(LLVMTypeOf(instruction)) ? listed
         : LLVMIsACastInst(instruction) && listed > 0                      ? listed
                                                                           : registers * own;
}

/* The cycles from `source` to `value` within one iteration; negative if it does not depend on it.
 */
static int latency_to(ld_program *program, ld_table *known, LLVMValueRef source,
                      LLVMValueRef value) {
  ld_ir_loop *loop = ld_ir_loop_of(program->analyses, LLVMGetInstructionParent(source));
  if (value == source || !LLVMIsAInstruction(value) ||
      !ld_ir_loop_contains(loop, LLVMGetInstructionParent(value)) ||
      (LLVMIsAPHINode(value) && ld_loop_headed_by(program, LLVMGetInstructionParent(value))))
    return value == source ? 0 : -1;
  if (ld_get2(known, source, value))
    return (int)(intptr_t)ld_get2(known, source, value) - 2;
  int longest = -1;
  for (int k = 0; k < LLVMGetNumOperands(value); k++)
    longest = (int)ld_wide_max(
        longest, latency_to(program, known, source, LLVMGetOperand(value, (unsigned)k)));
  if (longest >= 0)
    longest += ld_is_checked_root(program, value) ? operations_in(program, value)
                                                  : ld_latency_of_instruction(program, value);
  ld_put2(program->arena, known, source, value, (void *)(intptr_t)(longest + 2));
  return longest;
}

static bool is_counter(ld_program *program, LLVMValueRef value) {
  value = LLVMIsATruncInst(value) ? LLVMGetOperand(value, 0) : value;
  return !LLVMIsAInstruction(value) ||
         (LLVMIsAPHINode(value) && ld_loop_headed_by(program, LLVMGetInstructionParent(value)) &&
          ld_increment_of(program, value).amount);
}

static bool is_only_added_to(ld_program *program, ld_ir_loop *loop, LLVMValueRef value,
                             ld_values *sums) {
  enum { MOST_SUMS = 32 };
  LD_PUSH(program->arena, *sums, value);
  LD_EACH_USER (user, value)
    if (ld_is_computed_in(loop, user) && !ld_values_contain(*sums, user) &&
        (sums->count > MOST_SUMS ||
         (ld_opcode(user) != LLVMAdd && !LLVMIsAPHINode(user) && !LLVMIsASelectInst(user)) ||
         !is_only_added_to(program, loop, user, sums)))
      return false;
  return true;
}

/* An integer that some ways through the body add to, and none resets. */
static bool is_tally(ld_program *program, LLVMValueRef phi) {
  ld_values sums = {0};
  if (!is_only_added_to(program, ld_loop_headed_by(program, LLVMGetInstructionParent(phi)), phi,
                        &sums))
    return false;
  LD_EACH (sum, sums)
    for (int k = LLVMIsASelectInst(*sum) != NULL;
         *sum != phi && ld_opcode(*sum) != LLVMAdd && k < LLVMGetNumOperands(*sum); k++)
      if (!ld_values_contain(sums, LLVMGetOperand(*sum, (unsigned)k)))
        return false;
  return true;
}

/* Does LLVM take it for a reduction: a sum or an extremum that it may regroup, or the last counter
 * for which a test holds? */
static bool is_reduced(ld_program *program, LLVMValueRef phi, LLVMValueRef next) {
  LLVMUseRef use = LLVMGetFirstUse(phi);
  bool has_one_use = use && !LLVMGetNextUse(use);
  if (!LLVMIsASelectInst(next))
    return LLVMIsAInstruction(next) && ld_operator_of(next) && !ld_keeps_order(next) && has_one_use;
  bool is_first = LLVMGetOperand(next, 1) == phi;
  if (!is_first && LLVMGetOperand(next, 2) != phi)
    return false;
  LLVMValueRef test = LLVMIsAFCmpInst(LLVMGetOperand(next, 0)),
               fresh = LLVMGetOperand(next, is_first ? 2 : 1);
  if (has_one_use)
    return is_counter(program, fresh);
  return test && LLVMGetFastMathFlags(test) & LLVMFastMathNoNaNs &&
         LLVMGetOperand(test, LLVMGetOperand(test, 0) == phi) == fresh;
}

/* Of the longest chain that goes round the loop, but for sums that LLVM may regroup. */
static int latency_of(ld_program *program, const ld_loop *loop) {
  ld_table known = {0};
  int longest = 0;
  LD_EACH_PHI (phi, ld_ir_loop_header(loop->origin)) {
    LLVMValueRef next = ld_incoming(phi, ld_ir_loop_latch(loop->origin));
    int own = is_reduced(program, phi, next) || ld_increment_of(program, phi).amount ||
                      is_tally(program, phi)
                  ? 0
                  : latency_to(program, &known, phi, next);
    longest = own > longest ? own : longest;
  }
  return longest;
}

/* A call that may set errno stays scalar, and keeps the whole loop so. */
static bool has_scalar_calls(ld_program *program, const ld_loop *loop) {
  ld_blocks blocks = ld_blocks_of(program, loop->origin);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      if (LLVMIsACallInst(instruction) && !LLVMIsAIntrinsicInst(instruction))
        return true;
  return false;
}

/* The load with which the next iteration reads it first, or NULL. Where LLVM cannot see that, it
 * makes vector code behind a test that always fails. */
static const ld_access *read_next(const ld_nest *nest, const ld_access *write) {
  const ld_poly *stride =
      ld_divide(nest->algebra, write->offset, write->loop->counter->poly).quotient;
  const ld_poly *behind = ld_sub(nest->algebra, write->offset, stride);
  for (const ld_access *read = nest->accesses.items; behind && read != write; read++)
    if (!read->writes && read->loop == write->loop && read->base == write->base &&
        read->offset == behind)
      return read;
  return NULL;
}

/* Of the longest chain that goes round the loop through memory, as it does where the compiler
 * cannot rule out aliasing. */
static int latency_in_memory(const ld_nest *nest, const ld_loop *loop) {
  enum { STORE_TO_LOAD = 5 };
  ld_table known = {0};
  int longest = 0;
  LD_EACH (write, nest->accesses) {
    const ld_access *read = write->writes && write->loop == loop && ld_is_direct(write) &&
                                    !ld_contains(write->offset, LD_UNKNOWN)
                                ? read_next(nest, write)
                                : NULL;
    int own = read && ld_is_direct(read)
                  ? latency_to(nest->lifter->program, &known, read->instruction,
                               LLVMGetOperand(write->instruction, 0))
                  : -1;
    longest = own >= 0 && own + STORE_TO_LOAD > longest ? own + STORE_TO_LOAD : longest;
  }
  return longest;
}

/* In a copy, LLVM is told what the guard has found out. */
static bool vectorizes(const ld_nest *nest, const ld_loop *loop, bool is_independent) {
  ld_program *program = nest->lifter->program;
  LD_EACH (other, nest->loops)
    if ((*other)->parent == loop)
      return false;
  LD_EACH (access, nest->accesses) {
    ld_division parts = ld_divide(nest->algebra, access->offset, loop->counter->poly);
    if (access->loop == loop &&
        (!parts.remainder || parts.remainder->depth == loop->depth ||
         !ld_is_constant(parts.quotient) ||
         (access->writes && parts.quotient->count && read_next(nest, access))))
      return false;
  }
  /* LLVM would take long to say no. */
  return loop->exact && !nest->lifter->is_large && ld_ir_loop_latch(loop->origin) &&
         !has_scalar_calls(program, loop) && !latency_of(program, loop) &&
         (is_independent || ld_accesses_allow_vectors(program->analyses, loop->origin));
}

bool ld_llvm_vectorizes(const ld_nest *nest, const ld_loop *loop) {
  return vectorizes(nest, loop, false);
}

bool ld_interior_vectorizes(const ld_nest *nest, const ld_loop *loop) {
  ld_program *program = nest->lifter->program;
  LD_EACH (access, nest->accesses) {
    ld_division parts = ld_divide(nest->algebra, access->offset, loop->counter->poly);
    if (access->loop == loop &&
        (!ld_is_constant(parts.quotient) || ld_contains(access->offset, LD_UNKNOWN)))
      return false;
  }
  return !has_scalar_calls(program, loop) && !latency_of(program, loop);
}

/* Lanes that are not side by side are loaded and stored one by one, or shuffled. */
static int gain_in_vectors(const ld_nest *nest, const ld_loop *loop) {
  enum { MOST_GAIN = 8 };
  ld_program *program = nest->lifter->program;
  int gain = MOST_GAIN;
  int bytes = ld_target_of(program->analyses, nest->lifter->root->function).vector_bytes;
  LD_EACH (access, nest->accesses) {
    if (access->loop != loop)
      continue;
    const ld_poly *stride = ld_divide(nest->algebra, access->offset, loop->counter->poly).quotient;
    ld_wide step = ld_wide_abs(ld_constant_term(stride));
    gain = (int)ld_wide_min(gain, step ? ld_wide_max(bytes / step, 1) : gain);
  }
  return gain;
}

int ld_vector_gain(const ld_nest *nest, const ld_loop *loop) {
  return vectorizes(nest, loop, false) ? gain_in_vectors(nest, loop) : 1;
}

/* With lanes or without, a copy has no reloads, and LLVM hoists what is computed from them. */
static bool leaves_loop(const timer *t, const ld_loop *loop, LLVMValueRef instruction) {
  return ld_values_contain(t->lanes->fixed, instruction) ||
         (loop == t->vectorized && !ld_varies(t->lanes->strides.divergence, instruction) &&
          ld_is_pure(t->program, instruction));
}

/* A branch on which the lanes differ is not always foreseen without them. */
static int operations_alone(const timer *t, const ld_loop *loop, LLVMValueRef instruction) {
  enum { UNEVEN_BRANCH = 2 };
  bool is_uneven = LLVMIsABranchInst(instruction) && LLVMIsConditional(instruction) &&
                   LLVMGetInstructionParent(instruction) != ld_ir_loop_latch(loop->origin) &&
                   ld_varies(t->lanes->strides.divergence, LLVMGetCondition(instruction));
  return is_uneven ? UNEVEN_BRANCH : operations_in(t->program, instruction);
}

static ld_lane_times time_loop(const timer *t, const ld_loop *loop) {
  ld_lane_times own = {0};
  bool is_masked = ld_diverges(t->lanes->strides.divergence, ld_ir_loop_header(loop->origin));
  ld_blocks blocks = ld_blocks_of(t->program, loop->origin);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      if (ld_ir_loop_of(t->program->analyses, *block) == loop->origin &&
          !leaves_loop(t, loop, instruction)) {
        own.alone += (double)operations_alone(t, loop, instruction) / LD_ISSUE_WIDTH;
        if (ld_is_called_by_lane(t->program, instruction) && !LLVMIsAMemIntrinsic(instruction) &&
            ld_varies(t->lanes->strides.divergence, instruction))
          own.calls += (double)operations_in(t->program, instruction) / LD_ISSUE_WIDTH;
        double operations = operations_in_lanes(t, instruction);
        if (ld_values_contain(t->lanes->repeated, instruction))
          operations = COPIED_LOAD + operations / ld_guess_trips(loop->parent);
        if (ld_values_contain(t->lanes->steady, instruction))
          operations = STEADY_LOAD + operations / ld_guess_trips(loop) / 2;
        own.together += operations / LD_ISSUE_WIDTH;
      }
  int latency = (int)ld_wide_max(latency_of(t->program, loop),
                                 loop == t->vectorized ? 0 : latency_in_memory(t->nest, loop)),
      waits = loop == t->vectorized ? latency * t->count : latency;
  bool is_vector =
      vectorizes(t->nest, loop, true) && !(loop == t->vectorized && t->lanes->memory.scratch.count);
  /* LLVM does the same, and knows better how. */
  if (is_vector && loop == t->vectorized)
    return (ld_lane_times){1, 1};
  if (own.calls > 0)
    own.alone = own.alone - HIDDEN_BY_CALLS > own.calls ? own.alone - HIDDEN_BY_CALLS : own.calls;
  own.alone = is_vector ? own.alone / (gain_in_vectors(t->nest, loop) > 4 ? 6 : 4) *
                              (t->has_short_loops ? SHORT_LOOP_LOSS : 1)
              : own.alone > OVERLAP * latency ? own.alone
                                              : OVERLAP * latency;
  /* Idle lanes make no calls. */
  own.together =
      own.calls + ((own.together > waits ? own.together : waits) / t->count - own.calls) /
                      (is_masked ? BUSY_LANES : 1);
  own.calls = is_vector ? 0 : own.calls;
  LD_EACH (inner, t->nest->loops)
    if ((*inner)->parent == loop) {
      ld_lane_times more = time_loop(t, *inner);
      double trips = ld_guess_trips(*inner);
      own = (ld_lane_times){own.alone + trips * more.alone, own.together + trips * more.together,
                            own.calls + trips * more.calls};
    }
  return own;
}

ld_lane_times ld_time_lanes(ld_lanes *lanes, const ld_nest *nest, const ld_loop *loop, int count,
                            int vector_bytes, bool has_short_loops) {
  return time_loop(
      &(timer){lanes, nest->lifter->program, nest, loop, count, vector_bytes, has_short_loops},
      loop);
}

/* Several vectors hide each other's latency, as far as there are registers for them. */
int ld_lane_count(ld_lanes *lanes, const ld_nest *nest, const ld_loop *loop, int vector_bytes) {
  ld_program *program = nest->lifter->program;
  int widest = sizeof(float), most = MOST_LANES, vectors = 4;
  ld_blocks blocks = ld_blocks_of(program, loop->origin);
  LD_EACH (block, blocks) {
    int carried = 0;
    LD_EACH_INSTRUCTION (instruction, *block) {
      if (!is_wide(lanes, instruction) || LLVMIsAGetElementPtrInst(instruction))
        continue;
      widest = (int)ld_wide_max(widest, bytes_of(program, instruction));
      carried += LLVMIsAPHINode(instruction) && ld_loop_headed_by(program, *block);
      if (is_access(instruction) && !ld_values_contain(lanes->repeated, instruction) &&
          ld_layout_of_instruction(lanes, instruction) == LD_STRIDED &&
          ld_ir_loop_of(program->analyses, *block) != loop->origin)
        most = MOST_STRIDED_LANES;
    }
    if (ld_diverges(lanes->strides.divergence, *block) || carried * vectors > FREE_REGISTERS)
      vectors = 2;
  }
  return (int)ld_wide_min((ld_wide)(vector_bytes / widest) * vectors, most);
}
