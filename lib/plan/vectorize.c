/* Strip-mines a loop and moves the strip innermost, into vector lanes. That needs only independent
 * iterations, so inner loops may have bounds from memory: such a loop goes on while any lane is in
 * it, and no time goes to iterations that no lane has. Each lane keeps its own order. */
#include "cost/vectors.h"
#include "cost/work.h"
#include "model/lifter.h"
#include "model/summary.h"
#include "model/updates.h"
#include "model/vector_form.h"
#include "plan/strategy.h"

enum { CACHE_LINE = 64, MASKING_VECTOR_BYTES = 32 };
/* Bytes for each lane. Up to the second, all lanes' fit into the first-level cache. */
enum { LARGEST_SCRATCH = 32 << 10, SHORT_SCRATCH = 1 << 10 };

/* The first leaves room for errors in the estimate, which has none for calls that stay as they are.
 * With those, the second is enough. */
static const double WORTHWHILE_GAIN = 1.6, GAIN_WITH_CALLS = 1.07;

/* Does each iteration of its own loop take the access to another cache line? */
static bool jumps(const ld_nest *nest, const ld_access *access) {
  ld_division parts = ld_divide(nest->algebra, access->offset, access->loop->counter->poly);
  return !parts.remainder || parts.remainder->depth == access->loop->depth ||
         access->base->depth == access->loop->depth || !ld_is_constant(parts.quotient) ||
         ld_wide_abs(ld_constant_term(parts.quotient)) >= CACHE_LINE;
}

/* Do the lanes use whole cache lines where each inner loop jumps from one to the next? That gains
 * more than a count of operations shows. */
static bool mends_jumps(const ld_plan *plan, ld_lanes *lanes, const ld_loop *vectorized,
                        const ld_settings *settings) {
  const ld_nest *nest = plan->nest;
  int mended = 0, gathers = 0;
  LD_EACH (loop, nest->loops) {
    if (*loop == vectorized || !ld_encloses(vectorized, *loop) || !ld_is_innermost(nest, *loop))
      continue;
    int before = mended;
    LD_EACH (access, nest->accesses) {
      ld_layout layout = access->loop == *loop ? ld_layout_of(lanes, access) : LD_SAME_FOR_ALL;
      if (layout > LD_SIDE_BY_SIDE && !jumps(nest, access))
        return false;
      mended += layout == LD_SIDE_BY_SIDE && jumps(nest, access);
      gathers += layout > LD_SIDE_BY_SIDE;
    }
    if (mended == before ||
        (ld_is_masked(lanes, *loop) && settings->machine.vector_bytes < MASKING_VECTOR_BYTES &&
         !plan->forced))
      return false;
  }
  return mended && gathers <= mended;
}

ld_values ld_reads_of_constants(const ld_plan *plan) {
  ld_values reads = {0};
  LD_EACH (array, plan->graph->arrays) {
    bool is_constant = !array->is_written && !plan->trusts;
    LD_EACH (other, plan->graph->arrays)
      is_constant &= !other->is_written || ld_get2(&plan->guard.separate, array, other);
    LD_EACH (read, array->accesses)
      if (is_constant && ld_is_direct(*read))
        LD_PUSH(plan->nest->algebra->arena, reads, (LLVMValueRef)(*read)->instruction);
  }
  return reads;
}

/* There, neighbours that are side by side need not be gathered. */
static bool is_left_to_interior(const ld_plan *plan, const ld_loop *loop) {
  LD_EACH (border, plan->nest->borders)
    if (plan->strategy == &ld_doall_strategy && ld_encloses(loop, border->loop) &&
        ld_guard_implies(plan, border->valid) && ld_interior_vectorizes(plan->nest, border->loop))
      return true;
  return false;
}

/* Other strategies inline what they have to check. */
static bool keeps_calls(const ld_plan *plan, const ld_loop *loop) {
  ld_blocks blocks = ld_blocks_of(plan->nest->lifter->program, loop->origin);
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (call, *block)
      if (plan->strategy != &ld_doall_strategy && ld_is_defined_here(ld_callee_of(call)))
        return false;
  return true;
}

static bool is_worthwhile(const ld_plan *plan, ld_lane_times times) {
  return plan->forced
             ? times.together < times.alone
             : (times.together - times.calls) * WORTHWHILE_GAIN < times.alone - times.calls &&
                   times.together * GAIN_WITH_CALLS < times.alone;
}

/* To an inner loop, a thread's copies are arrays like any other. */
static bool add_privates(const ld_plan *plan, const ld_loop *loop, ld_lane_memory *memory) {
  ld_program *program = plan->nest->lifter->program;
  LD_EACH (own, plan->data.privates) {
    if (own->grows || own->is_checked || own->needs_inlining ||
        (!loop->parent && ld_is_only_written(own)))
      return false;
    if (loop->parent)
      continue;
    ld_values accesses = {0};
    LD_EACH (access, own->accesses) {
      if (!ld_is_direct(*access) && !((*access)->is_bulk && ld_is_own_instruction(*access)))
        return false;
      LD_PUSH(program->arena, accesses, (LLVMValueRef)(*access)->instruction);
    }
    if (!(own->operation ? ld_add_lane_updates(program, memory, accesses)
                         : ld_add_lane_scratch(program, memory, NULL, accesses)))
      return false;
  }
  return true;
}

/* As far as that is known before it runs. What only the guard finds may be all of its variable. */
static bool has_room(const ld_plan *plan, int64_t bytes) {
  bool has = ld_range_of(plan->nest->stack).high <= bytes;
  LD_EACH (own, plan->data.privates) {
    const ld_poly *whole = ld_contains(own->bytes, LD_GREATEST)
                               ? ld_size_of_variable(plan->nest, own->accesses.items[0]->base)
                               : NULL;
    has &= own->operation || ld_range_of(whole ? whole : own->bytes).low <= bytes;
  }
  return has;
}

static bool follows_load(ld_ir_loop *loop, LLVMValueRef value, int fuel) {
  if (!ld_is_computed_in(loop, value) || LLVMIsAPHINode(value))
    return false;
  bool follows = !fuel || LLVMIsALoadInst(value);
  for (int k = 0; !follows && k < LLVMGetNumOperands(value); k++)
    follows = follows_load(loop, LLVMGetOperand(value, (unsigned)k), fuel - 1);
  return follows;
}

/* For each iteration, in cycles. Without lanes, a check that follows only counters leaves its inner
 * loop. */
static double time_of_checks(const ld_plan *plan, ld_lanes *lanes, const ld_loop *loop) {
  enum { EACH = 2, FUEL = 10 };
  double time = 0;
  LD_EACH (check, plan->data.checks) {
    const ld_access *access = check->access;
    if (access->loop == loop || !ld_encloses(loop, access->loop) || access->writes ||
        !ld_is_direct(access) || ld_layout_of(lanes, access) < LD_STRIDED ||
        follows_load(access->loop->origin, LLVMGetOperand(access->instruction, 0), FUEL))
      continue;
    double runs = 1;
    for (const ld_loop *inner = access->loop; inner != loop; inner = inner->parent)
      runs *= ld_guess_trips(inner);
    time += EACH * runs;
  }
  return time;
}

typedef struct {
  double share; /* Of the loop's time, that is left; 1 if lanes are not worthwhile. */
  ld_vector_loop vectors;
} outcome;

static outcome try_lanes(const ld_plan *plan, const ld_loop *loop, const ld_settings *settings) {
  const ld_nest *nest = plan->nest;
  ld_lane_memory memory = {0};
  ld_lanes *lanes = (loop->depth == 1 || plan->freedom == LD_ANY_LOOP) &&
                            !is_left_to_interior(plan, loop) && keeps_calls(plan, loop) &&
                            add_privates(plan, loop, &memory)
                        ? ld_find_lanes(nest, loop, &memory)
                        : NULL;
  if (lanes)
    ld_find_repeated(lanes, ld_reads_of_constants(plan));
  int bytes = settings->machine.vector_bytes;
  int count = lanes ? ld_lane_count(lanes, nest, loop, bytes) : 0;
  if (count < 2 || loop->counter->range.high + 1 < count ||
      (memory.scratch.count && !has_room(plan, LARGEST_SCRATCH)) ||
      (loop->depth > 1 && !ld_is_independent_within(plan, loop, loop)))
    return (outcome){1};
  ld_lane_times times = ld_time_lanes(lanes, nest, loop, count, bytes, false);
  times.together += time_of_checks(plan, lanes, loop);
  outcome o = {times.together / times.alone, {loop, count, LARGEST_SCRATCH}};
  if (mends_jumps(plan, lanes, loop, settings)) {
    o.share = o.share < 1 / (2 * WORTHWHILE_GAIN) ? o.share : 1 / (2 * WORTHWHILE_GAIN);
    return o;
  }
  if (!is_worthwhile(plan, times) && memory.scratch.count && has_room(plan, SHORT_SCRATCH)) {
    times = ld_time_lanes(lanes, nest, loop, count, bytes, true);
    o = (outcome){times.together / times.alone, {loop, count, SHORT_SCRATCH}};
  }
  return is_worthwhile(plan, times) ? o : (outcome){1};
}

static ld_transformation name_of(const ld_nest *nest, const ld_loop *loop) {
  return ld_is_innermost(nest, loop) ? LD_VECTORIZED : LD_INTERCHANGED;
}

/* Adds the best loops for lanes, among this one and those in it. Returns the share of its time that
 * is left. */
static double choose_within(ld_plan *plan, const ld_loop *loop, const ld_settings *settings) {
  /* An inner loop leaves the threads more to share, and has neighbours that are more alike. */
  const double INNER_BONUS = 1.1;
  const ld_nest *nest = plan->nest;
  outcome own =
      settings->disabled & name_of(nest, loop) ? (outcome){1} : try_lanes(plan, loop, settings);
  int before = plan->tree->vectorized.count;
  double share = 1;
  LD_EACH (inner, nest->loops)
    if ((*inner)->parent == loop)
      share -= (1 - choose_within(plan, *inner, settings)) * ld_work_at_scale(nest, *inner) /
               ld_iteration_at_scale(nest, loop);
  if (own.share >= 1 || (plan->tree->vectorized.count > before && share <= INNER_BONUS * own.share))
    return share;
  plan->tree->vectorized.count = before;
  LD_PUSH(nest->algebra->arena, plan->tree->vectorized, own.vectors);
  return own.share;
}

double ld_plan_vectorization(ld_plan *plan, const ld_settings *settings) {
  double share = plan->freedom ? choose_within(plan, plan->nest->loops.items[0], settings) : 1;
  LD_EACH (each, plan->tree->vectorized)
    plan->transformations |= name_of(plan->nest, each->loop);
  return share;
}
