/* Tests for the border of a grid: (j + 1) % n, j > 0 ? j - 1 : 0, if (j < n - 1). Away from the
 * ends of the loop they always come out alike, and a copy without them can run in vectors. */
#include "model/lifter.h"

enum { WIDEST_BORDER = 8, SHORTEST_LOOP = 32 };

/* The conditions for each outcome. */
typedef struct {
  const ld_poly *when[2], *valid;
} outcomes;

static outcomes outcomes_of(ld_frame *frame, LLVMValueRef instruction) {
  ld_algebra *algebra = frame->lifter->algebra;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
  LLVMOpcode opcode = ld_opcode(instruction);
  bool is_least = ld_is_intrinsic(instruction, "smin") || ld_is_intrinsic(instruction, "umin");
  bool is_signed = opcode == LLVMSRem || ld_is_intrinsic(instruction, "smin") ||
                   ld_is_intrinsic(instruction, "smax");
  bool is_extremum =
      is_least || ld_is_intrinsic(instruction, "smax") || ld_is_intrinsic(instruction, "umax");
  if ((!is_extremum && opcode != LLVMICmp && opcode != LLVMSRem && opcode != LLVMURem) ||
      !ld_is_lifted(frame, LLVMGetOperand(instruction, 0)) ||
      !ld_is_lifted(frame, LLVMGetOperand(instruction, 1)) ||
      !ld_width_of(frame->lifter, LLVMTypeOf(LLVMGetOperand(instruction, 0))))
    return (outcomes){0};
  if (opcode == LLVMICmp) {
    ld_lifted test = ld_lift_comparison(frame, instruction, block);
    return test.value ? (outcomes){{ld_not(algebra, test.value), test.value}, test.valid}
                      : (outcomes){0};
  }
  ld_lifted a = ld_lift_exact(frame, LLVMGetOperand(instruction, 0), is_signed, block),
            b = ld_lift_exact(frame, LLVMGetOperand(instruction, 1), is_signed, block);
  outcomes found = {{ld_at_most(algebra, a.value, b.value), ld_at_most(algebra, b.value, a.value)},
                    ld_and(algebra, a.valid, b.valid)};
  if (is_extremum)
    return (outcomes){{found.when[!is_least], found.when[is_least]}, found.valid};
  for (int laps = 0; laps < 2; laps++) {
    const ld_poly *rest = ld_sub(algebra, a.value, ld_times(algebra, b.value, laps));
    found.when[laps] =
        ld_and(algebra, ld_nonnegative(algebra, rest), ld_below(algebra, rest, b.value));
  }
  return found;
}

static void consider(ld_frame *frame, const ld_loop *loop, LLVMValueRef instruction) {
  ld_lifter *lifter = frame->lifter;
  ld_algebra *algebra = lifter->algebra;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
  outcomes all = outcomes_of(frame, instruction);
  if (!all.when[0] || !all.when[1] || !ld_mentions(all.when[0], loop->counter) ||
      ld_contains(all.when[0], LD_UNKNOWN))
    return;
  const ld_poly *counter = loop->counter->poly, *facts = ld_facts_at(frame, block);
  const ld_poly *valid =
      ld_and(algebra, ld_always(algebra, all.valid, facts), ld_assumptions_at(frame, block));
  for (int width = 1; valid && width <= WIDEST_BORDER; width *= 2) {
    const ld_poly *inside =
        ld_and(algebra, ld_at_most(algebra, ld_constant(algebra, width), counter),
               ld_at_most(algebra, ld_plus(algebra, counter, width), loop->counter->last));
    for (int outcome = 0; outcome < 2; outcome++)
      if (ld_proves(algebra, all.when[outcome],
                    ld_and(algebra, ld_and(algebra, facts, valid), inside))) {
        LD_PUSH(lifter->arena, lifter->nest->borders,
                (ld_border){loop, instruction, width, outcome, valid});
        return;
      }
  }
}

void ld_find_borders(ld_lifter *lifter) {
  LD_EACH (each, lifter->nest->loops) {
    const ld_loop *loop = *each;
    bool is_wanted = !loop->in_callee && loop->exact && ld_is_invariant(loop->counter->last) &&
                     loop->counter->range.high >= SHORTEST_LOOP &&
                     ld_ir_loop_exiting(loop->origin) == ld_ir_loop_latch(loop->origin);
    LD_EACH (other, lifter->nest->loops)
      is_wanted &= (*other)->parent != loop;
    LLVMValueRef branch =
        is_wanted ? LLVMIsABranchInst(LLVMGetBasicBlockTerminator(ld_ir_loop_latch(loop->origin)))
                  : NULL;
    ld_blocks blocks = branch ? ld_blocks_of(lifter->program, loop->origin) : (ld_blocks){0};
    LD_EACH (block, blocks)
      LD_EACH_INSTRUCTION (instruction, *block) {
        LLVMUseRef use = LLVMGetFirstUse(instruction);
        if (use && !ld_is_exhausted() && (LLVMGetUser(use) != branch || LLVMGetNextUse(use)))
          consider(lifter->root, loop, instruction);
      }
  }
}
