/* What a task would have to do for some code, and whether it can. */
#include "ir/checks.h"
#include "ir/costs.h"
#include "ir/library.h"
#include "model/hazards.h"
#include "model/hints.h"
#include "model/summary.h"
#include "plan/pipeline/pipeline.h"

enum { GUESSED_TRIPS = 32, MOST_KNOWN_TRIPS = 1 << 16, TRACKING = 2 };

static const char BURDEN[] = "burden";

static ld_burden with(ld_burden a, double times, ld_burden b) {
  return (ld_burden){a.weight + times * b.weight,
                     (int)ld_wide_min((ld_wide)a.size + b.size, INT32_MAX),
                     a.is_unfit || b.is_unfit, a.effects | b.effects};
}

static ld_burden burden_of_blocks(ld_pipelining *p, ld_blocks blocks, ld_ir_loop *loop,
                                  const ld_table *live);

static ld_burden burden_of_inner(ld_pipelining *p, ld_ir_loop *loop, const ld_table *live) {
  unsigned most = ld_scev_most_trips(p->program->analyses, loop);
  ld_burden each = burden_of_blocks(p, ld_blocks_of(p->program, loop), loop, live);
  each.weight = each.weight > 0 ? each.weight : 0;
  each.is_unfit |= ld_is_hinted_sum(p->program, loop);
  return with((ld_burden){0}, most && most <= MOST_KNOWN_TRIPS ? most : GUESSED_TRIPS, each);
}

static ld_burden burden_of_blocks(ld_pipelining *p, ld_blocks blocks, ld_ir_loop *loop,
                                  const ld_table *live) {
  ld_burden all = {0};
  LD_EACH (block, blocks) {
    ld_ir_loop *own = ld_ir_loop_of(p->program->analyses, *block);
    if (!ld_get(live, *block) || ld_has_rare_call(*block) || all.is_unfit)
      continue;
    if (own == loop) {
      LD_EACH_INSTRUCTION (instruction, *block)
        if (live != &p->is_reached || ld_is_source(p, instruction))
          all = with(all, 1, ld_burden_of_instruction(p, instruction));
    } else if (ld_ir_loop_parent(own) == loop && ld_ir_loop_header(own) == *block) {
      all = with(all, 1, burden_of_inner(p, own, live));
    }
  }
  return all;
}

ld_burden ld_burden_of_loop(ld_pipelining *p, ld_ir_loop *loop) {
  return burden_of_inner(p, loop, &p->is_reached);
}

static ld_burden burden_of_callee(ld_pipelining *p, LLVMValueRef callee) {
  ld_program *program = p->program;
  ld_burden *known = ld_get2(p->callees, callee, BURDEN);
  if (known)
    return *known;
  known = LD_NEW(program->arena, ld_burden);
  ld_put2(program->arena, p->callees, callee, BURDEN, known);
  ld_table live = ld_find_live_blocks(program->arena, callee);
  ld_burden own = burden_of_blocks(p, ld_order_of(program, callee)->blocks, NULL, &live);
  own.weight *= ld_summary_of(program, callee)->effects & LD_RECURSES ? GUESSED_TRIPS : 1;
  own.is_unfit |=
      !ld_can_copy_into(program, LLVMGetBasicBlockParent(ld_ir_loop_header(p->loop)), callee);
  return *known = own;
}

/* Streams of C++ and Fortran have state that the calls around a deferred one may look at. */
static bool can_track(ld_program *program, LLVMValueRef call) {
  const ld_libcall *listed = ld_libcall_of(call);
  if (listed->role == LD_PRINTS)
    return listed->channel <= LD_TO_FILE;
  ld_call_effects effects = ld_known_effects(program, call);
  return !LLVMIsAIntrinsicInst(call) || LLVMIsAMemIntrinsic(call) || ld_is_marker(call) ||
         !(effects.reads_arguments || effects.writes_arguments);
}

static bool follows_counters(ld_ir_loop *loop, LLVMValueRef value, int fuel) {
  if (!ld_is_computed_in(loop, value))
    return true;
  if (LLVMIsAPHINode(value))
    return LLVMGetInstructionParent(value) == ld_ir_loop_header(loop);
  bool follows = fuel && !LLVMIsALoadInst(value) && !ld_is_call(value);
  for (int k = 0; follows && k < LLVMGetNumOperands(value); k++)
    follows = follows_counters(loop, LLVMGetOperand(value, (unsigned)k), fuel - 1);
  return follows;
}

/* Most such accesses are tracked once for their whole inner loop. */
static bool is_regular(const ld_pipelining *p, LLVMValueRef access) {
  enum { FUEL = 4 };
  ld_ir_loop *loop = ld_ir_loop_of(p->program->analyses, LLVMGetInstructionParent(access));
  return loop && loop != p->loop && ld_ir_loop_parent(loop) != p->loop &&
         follows_counters(loop, ld_pointer_operand(access), FUEL);
}

ld_burden ld_burden_of_instruction(ld_pipelining *p, LLVMValueRef instruction) {
  ld_program *program = p->program;
  ld_summary summary = ld_summary_of_instruction(program, instruction);
  ld_burden own = {.size = 1, .effects = summary.effects};
  own.is_unfit = summary.obstacle || summary.effects & LD_IS_INEXACT ||
                 (ld_is_call(instruction) && !can_track(program, instruction));
  if (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction))
    own.weight = (summary.reads | summary.writes) && !is_regular(p, instruction) ? -TRACKING : 1;
  else if (!ld_is_marker(instruction) && !summary.callees.count && !ld_role_of(instruction))
    own.weight = ld_cost_of_instruction(program, instruction);
  LD_EACH (callee, summary.callees)
    if (!own.is_unfit)
      own = with(own, 1.0 / summary.callees.count, burden_of_callee(p, *callee));
  return own;
}
