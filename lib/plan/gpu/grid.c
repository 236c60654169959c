/* Maps a nest's loops to threads, so that neighbours access neighbouring addresses.
 *
 * A loop with a count from memory gets a static upper bound as its extent where there is one, and
 * each thread tests its own count, after Zhao, Kruse and Cohen's "A Polyhedral Compilation
 * Framework for Loops with Dynamic Data-Dependent Bounds". */
#include "ir/slices.h"
#include "ir/strides.h"
#include "model/lifter.h"
#include "model/rows.h"
#include "model/updates.h"
#include "model/vectors.h"
#include "plan/gpu/gpu.h"

#include <math.h>

enum { NEAR_BYTES = 16, FEW_TRIPS = 8, INNER_WEIGHT = 8 };

/* Does the solver find that the two meet only in the same iteration of `loop`, wherever they are in
 * the same iteration of `scope`? */
static bool meet_in_step(ld_plan *plan, const ld_access *a, const ld_access *b, const ld_loop *loop,
                         const ld_loop *scope) {
  ld_algebra *algebra = plan->nest->algebra;
  if (a->base != b->base || a->base->depth > 1)
    return false;
  ld_answer answer = ld_test_pair(&plan->graph->tester, (ld_question){a, b, LD_EQUAL});
  LD_EACH (vector, answer.vectors) {
    bool is_within = true;
    for (int level = 0; level < scope->depth && level < loop->depth - 1; level++)
      is_within &= (vector->direction[level] & LD_EQUAL) != 0;
    if (is_within &&
        (loop->depth > answer.levels || vector->direction[loop->depth - 1] != LD_EQUAL))
      return false;
  }
  const ld_poly *needs = ld_and(algebra, answer.assumes, ld_and(algebra, a->assumes, b->assumes));
  return !ld_is_exhausted() &&
         ld_if_plausible(plan->graph, ld_always(algebra, needs, plan->nest->context),
                         plan->nest->context) &&
         ld_try_assuming(plan, (ld_assumption){LD_ASSUME_BOUNDS, needs, {a->name}});
}

static bool is_reduced(const ld_plan *plan, LLVMValueRef value) {
  LD_EACH (scalar, plan->data.scalars)
    if (scalar->kind == LD_REDUCTION && ld_is_link(scalar, value))
      return true;
  return false;
}

/* With `reduces`, each iteration may start the plan's reductions anew. */
static bool can_start_anywhere(const ld_plan *plan, const ld_offload *offload, const ld_loop *loop,
                               bool reduces) {
  ld_program *program = plan->nest->lifter->program;
  ld_table steady = ld_steady_loads(program->arena, offload);
  if (!reduces)
    return ld_can_start_anywhere(program, loop->origin, &steady);
  ld_slicer slicer = {program, loop->origin, &steady, .looks_back = true};
  LD_EACH_PHI (phi, ld_ir_loop_header(loop->origin))
    if (!is_reduced(plan, phi) && ld_traits_of(&slicer, phi) & LD_IN_ORDER)
      return false;
  LD_EACH_PHI (phi, ld_ir_loop_exit(loop->origin))
    if (!is_reduced(plan, phi))
      return false;
  return true;
}

/* Two arrays of rows may be one where the loop has the same element of both. */
static bool are_twins(const ld_nest *nest, const ld_access *a, const ld_access *b) {
  return a->base != b->base && ld_rows_at(a->base) && ld_rows_at(b->base) && a->size == b->size &&
         ld_is_same_element(nest->algebra, ld_rows_at(a->base), a->offset, ld_rows_at(b->base),
                            b->offset);
}

/* As ld_is_independent_within. Loops between the two may carry dependences, which then stay within
 * a thread. */
static bool is_independent(ld_plan *plan, const ld_offload *offload, const ld_loop *loop,
                           const ld_loop *scope) {
  if (loop->in_callee || !loop->exact || !loop->counter->last || !ld_tests_at_end(loop->origin) ||
      !can_start_anywhere(plan, offload, loop, offload->has_results && loop != scope))
    return false;
  LD_EACH (write, plan->nest->accesses)
    LD_EACH (other, plan->nest->accesses) {
      if (!write->writes || ld_is_hoisted(plan, other) || !ld_encloses(scope, write->loop) ||
          !ld_encloses(scope, other->loop) || ld_are_apart(plan, offload, write, other))
        continue;
      if (ld_is_exhausted() || !ld_encloses(loop, write->loop) || !ld_encloses(loop, other->loop) ||
          (other->base != write->base && plan->trusts) ||
          !(are_twins(plan->nest, write, other) ||
            (ld_is_invariant(write->base) && ld_keep_step(plan, write, other, loop, scope)) ||
            meet_in_step(plan, write, other, loop, scope)))
        return false;
    }
  return true;
}

static ld_axis axis_for(const ld_nest *nest, const ld_loop *loop) {
  ld_algebra *algebra = nest->algebra;
  const ld_poly *trips = ld_plus(algebra, loop->counter->last, 1);
  if (ld_is_invariant(trips))
    return (ld_axis){loop, trips, LD_IS_TRIPS};
  const ld_poly *bound = ld_upper(algebra, trips, nest->context);
  if (bound && !ld_contains(trips, LD_UNKNOWN))
    return (ld_axis){loop, bound, LD_IS_BOUND};
  /* A bound on data may be that of their type. */
  bool is_tight = bound && ld_range_of(bound).high <= LD_GPU_THREADS;
  return is_tight ? (ld_axis){loop, bound, LD_IS_BOUND}
                  : (ld_axis){loop, ld_constant(algebra, LD_GPU_WARP), LD_IS_GUESS};
}

static bool is_mirror(const ld_plan *plan, LLVMValueRef store) {
  LD_EACH (cell, plan->data.cells)
    LD_EACH (access, cell->stores)
      if (cell->mirrored && (*access)->instruction == store)
        return true;
  return false;
}

/* As ld_can_run_in_parts. The host merges the points' results in the order of the iterations, so
 * that there must be few of them, and each must have its updates to itself. */
static bool can_reduce_in_parts(const ld_plan *plan, const ld_loop *loop, const ld_loop *scope) {
  const ld_nest *nest = plan->nest;
  bool can = loop->parent == scope && !loop->in_callee && !ld_is_innermost(nest, loop) &&
             !nest->locals.count && ld_is_invariant(loop->counter->last);
  LD_EACH (scalar, plan->data.scalars)
    can &= !scalar->cell &&
           (scalar->operation != LD_OP_LAST || (scalar->leader && !scalar->takes_ties));
  LD_EACH (block, nest->lifter->root->blocks)
    LD_EACH_INSTRUCTION (each, *block)
      can = can && (ld_ir_loop_contains(loop->origin, *block) || LLVMIsAPHINode(each) ||
                    LLVMIsABranchInst(each) || LLVMIsALoadInst(each) || is_mirror(plan, each) ||
                    (ld_is_pure(nest->lifter->program, each) && !is_reduced(plan, each)));
  return can;
}

static const ld_loop *next_axis(ld_plan *plan, const ld_offload *offload, const ld_loop *scope) {
  LD_EACH (loop, plan->nest->loops)
    if (*loop != scope && ld_encloses(scope, *loop) &&
        (offload->has_results ? can_reduce_in_parts(plan, *loop, scope)
                              : ld_can_run_in_parts(plan->nest, *loop)) &&
        is_independent(plan, offload, *loop, scope))
      return *loop;
  return NULL;
}

/* Does the next iteration of `loop` take the access to another part of memory? */
static bool jumps(const ld_nest *nest, const ld_access *access, const ld_loop *loop) {
  ld_division parts = ld_divide(nest->algebra, access->offset, loop->counter->poly);
  if (!parts.remainder || access->base->depth >= loop->depth ||
      ld_mentions(parts.remainder, loop->counter) || !ld_is_constant(parts.quotient) ||
      ld_wide_abs(ld_constant_term(parts.quotient)) > NEAR_BYTES)
    return true;
  LD_EACH_TERM (term, parts.remainder)
    for (int k = 0; k < term->degree; k++)
      if (term->factor[k]->kind != LD_COUNTER && term->factor[k]->depth >= loop->depth)
        return true;
  return false;
}

/* The model knows nothing of a subscript that may wrap around. */
static bool steps_closely(const ld_nest *nest, const ld_access *access, const ld_loop *loop) {
  if (!ld_is_own_instruction(access) || !access->operation->pointer)
    return false;
  ld_strides strides = ld_strides_in(nest->lifter->program, loop->origin, (ld_values){0});
  strides.is_piecewise = true;
  ld_stride stride = ld_stride_of(&strides, access->operation->pointer);
  return stride.is_linear && stride.is_known && ld_wide_abs(stride.step) <= NEAR_BYTES;
}

/* For the accesses in `within`, if neighbouring threads differ in `loop`. */
static double scatter_of(const ld_nest *nest, const ld_loop *loop, const ld_loop *within) {
  double sum = 0;
  LD_EACH (access, nest->accesses)
    if (!access->preloaded && ld_encloses(within, access->loop) && jumps(nest, access, loop) &&
        !steps_closely(nest, access, loop))
      sum += pow(INNER_WEIGHT, access->loop->depth);
  return sum;
}

static void put_best_first(const ld_nest *nest, ld_offload *offload) {
  ld_axis *axes = offload->axes.items;
  const ld_loop *innermost = axes[0].loop;
  for (int k = 1; k < offload->axes.count; k++)
    if (scatter_of(nest, axes[k].loop, innermost) < scatter_of(nest, axes[0].loop, innermost)) {
      ld_axis better = axes[k];
      axes[k] = axes[0];
      axes[0] = better;
    }
}

/* An inner loop whose own iterations access memory more closely than neighbouring points do. */
static void plan_groups(ld_plan *plan, ld_offload *offload, const ld_loop *last_axis) {
  const ld_nest *nest = plan->nest;
  double most = 0;
  LD_EACH (loop, nest->loops) {
    bool is_free = *loop != last_axis && ld_encloses(last_axis, *loop) && !(*loop)->in_callee &&
                   (*loop)->counter->range.high + 1 >= FEW_TRIPS;
    LD_EACH (shared, offload->shared)
      is_free &= !ld_encloses(*shared, *loop);

    double gain = is_free ? scatter_of(nest, offload->axes.items[0].loop, *loop) -
                                scatter_of(nest, *loop, *loop)
                          : 0;
    if (gain > 0 && !nest->locals.count && !plan->data.cells.count &&
        is_independent(plan, offload, *loop, *loop)) {
      LD_PUSH(nest->algebra->arena, offload->shared, (const ld_loop *)*loop);
    } else if (gain > most && ld_is_innermost(nest, *loop)) {
      most = gain;
      offload->staged = *loop;
    }
  }
}

void ld_plan_grid(ld_plan *plan, ld_offload *offload) {
  const ld_loop *loops[LD_GPU_DIMENSIONS] = {plan->nest->loops.items[0]};
  int count = 1;
  while (count < LD_GPU_DIMENSIONS) {
    loops[count] = next_axis(plan, offload, loops[count - 1]);
    if (!loops[count])
      break;
    count++;
  }
  for (int k = count - 1; k >= 0; k--)
    LD_PUSH(plan->nest->algebra->arena, offload->axes, axis_for(plan->nest, loops[k]));
  if (!offload->has_results)
    put_best_first(plan->nest, offload);
  plan_groups(plan, offload, loops[count - 1]);
}
