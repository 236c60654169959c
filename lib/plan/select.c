/* Builds a function's plan tree. Each loop gets the cheaper of its own best plan and those of the
 * loops inside it. Where its own wins, theirs stay as the next best version, for when its guard
 * fails or it loses at run time. */
#include "model/lifter.h"
#include "plan/loops.h"
#include "plan/strategy.h"
#include "runtime/abi.h"

#include <math.h>

/* An iteration with this much work has room for inner loops that are worth threads. */
enum { LONG_ITERATION = 2 * LD_LEAST_WORK };
/* With this much, their forks do not count. */
enum { VERY_LONG_ITERATION = 32 * LD_LEAST_WORK };

/* The versions of a loop and of those in it, and their time over the original's. */
typedef struct {
  ld_step *tree;
  ld_estimate time;
} choice;

/* What the loops around have chosen. */
typedef struct {
  const ld_nest *model; /* Of the innermost that has a plan; NULL if none has. */
  bool is_reordered;    /* So nothing in it is reordered again. */
  bool is_fallback;
  bool is_raced; /* Timing decides whether it runs at all, so it must be exact too. */
  bool is_long;  /* It runs only where its iterations are very long, however little they look. */
} scope;

typedef LD_LIST(ld_ir_loop *) loop_list;

static choice choose_inside(ld_planner *planner, LLVMValueRef function, ld_ir_loop *loop, scope in);

static ld_step *new_step(const ld_planner *planner, ld_step step) {
  ld_step *made = LD_NEW(planner->program->arena, ld_step);
  *made = step;
  return made;
}

static ld_step *in_sequence(const ld_planner *planner, ld_step *first, ld_step *second) {
  return first && second
             ? new_step(planner, (ld_step){LD_SEQUENCE, .body = first, .otherwise = second})
         : first ? first
                 : second;
}

static choice as_written(void) { return (choice){NULL, ld_sequential(1)}; }

/* A division for each element makes the original several times slower than its interior, which the
 * plan's estimate leaves out. */
static double time_of_original(const ld_plan *plan) {
  enum { WITH_DIVISIONS = 4 };
  LD_EACH (border, plan->tree->borders)
    if (LLVMIsABinaryOperator((*border)->instruction))
      return WITH_DIVISIONS;
  return 1;
}

/* Behind a loop's own plan are mostly its inner loops, whose estimates leave out that they fork in
 * each iteration. So only a new order is held against its fallback. */
static choice version_of(const ld_planner *planner, ld_plan *plan, scope in, choice otherwise) {
  ld_start_task();
  plan->guard.steady = ld_steadiness_of(plan->nest);
  return (choice){
      new_step(planner, (ld_step){LD_TRY, .body = plan->tree, .otherwise = otherwise.tree,
                                  .plan = plan, .is_fallback = in.is_fallback,
                                  .rival_time = plan->run ? ld_expected_time(otherwise.time)
                                                          : time_of_original(plan)}),
      plan->time};
}

static ld_estimate all_threads(void) { return ld_estimate_of((ld_demand){.total = 1}); }

static bool is_cheaper(ld_estimate a, ld_estimate b) {
  return ld_expected_time(a) < ld_expected_time(b);
}

static const ld_loop *loop_in(const ld_nest *model, ld_ir_loop *loop) {
  LD_EACH (each, model->loops)
    if ((*each)->origin == loop && !(*each)->in_callee)
      return *each;
  return NULL;
}

/* May the plan not run, or do badly, where those of its inner loops would do well? */
static bool needs_fallback(const ld_plan *plan) {
  return ld_guard_may_fail(plan) || ld_assumes_doubtful_check(plan->nest) ||
         !ld_scales(plan->time) || plan->data.privates.count ||
         plan->strategy != &ld_doall_strategy;
}

/* When each of the versions in `inner` has less than that much work each time that it starts,
 * besides what pays for its guard. */
static const ld_poly *if_all_shorter(const ld_nest *model, const ld_step *inner, int64_t work) {
  enum { GUARDS = 4 };
  ld_algebra *algebra = model->algebra;
  if (inner->kind == LD_SEQUENCE)
    return ld_and(algebra, if_all_shorter(model, inner->body, work),
                  if_all_shorter(model, inner->otherwise, work));
  const ld_poly *own = algebra->zero;
  LD_EACH (each, inner->plan->nest->loops) {
    const ld_loop *loop = (*each)->parent ? NULL : loop_in(model, (*each)->origin);
    own = loop ? ld_add(algebra, own, ld_work_of_loop(model, loop)) : own;
  }
  return ld_below(algebra, own,
                  ld_constant(algebra, work + GUARDS * ld_cost_of_guard(inner->plan)));
}

/* When the versions in `inner` would have less than that much work for each start. NULL if the
 * choice cannot be left to that. */
static const ld_poly *if_shorter(const ld_plan *plan, const ld_step *inner, int64_t work) {
  ld_algebra *algebra = plan->nest->algebra;
  const ld_poly *trips = ld_plus(algebra, plan->nest->loops.items[0]->counter->last, 1);
  const ld_poly *is_short = inner ? if_all_shorter(plan->nest, inner, work) : NULL;
  if (!is_short)
    is_short = ld_below(algebra, plan->cost.work, ld_times(algebra, trips, work));
  const ld_poly *runs = ld_at_most(algebra, algebra->one, trips);
  return !ld_scales(plan->time) || plan->regroups || !is_short ? NULL
         : ld_proves(algebra, is_short, runs)                  ? algebra->one
         : ld_proves(algebra, ld_not(algebra, is_short), runs) ? algebra->zero
                                                               : is_short;
}

enum { CACHED_BYTES = 256 << 10 };

/* Scratch of several dimensions is mostly the result of a computation that the loop repeats. */
static bool may_be_large(const ld_nest *nest, const ld_private *own) {
  const ld_poly *most = ld_size_of_variable(nest, own->accesses.items[0]->base);
  bool is_result =
      own->operation || ld_is_only_written(own) || ld_range_of(own->bytes).low > CACHED_BYTES;
  LD_EACH (access, own->accesses) {
    int dimensions = (*access)->is_bulk;
    for (const ld_loop *loop = (*access)->loop; loop; loop = loop->parent)
      dimensions += loop->parent && (ld_mentions((*access)->offset, loop->counter) ||
                                     ld_contains((*access)->offset, LD_UNKNOWN));
    is_result |= dimensions > 1;
  }
  return is_result && ld_range_of(own->bytes).high > CACHED_BYTES &&
         (!most || ld_constant_term(most) > CACHED_BYTES);
}

/* Does it log the updates of an array, or have copies of one that may not fit the caches? */
static bool moves_arrays(const ld_plan *plan) {
  LD_EACH (copy, plan->data.privates)
    if (may_be_large(plan->nest, copy))
      return true;
  return plan->strategy == &ld_tentative_strategy &&
         ((const ld_tentative *)plan->details)->deferral.accesses.count;
}

/* Lanes gain nothing where that is large. */
static bool has_scratch(const ld_plan *plan) {
  LD_EACH (own, plan->data.privates)
    if (!own->operation && may_be_large(plan->nest, own))
      return true;
  return false;
}

/* As with a time loop that adds to an image, whose pixels are independent. */
static bool is_detour(ld_planner *planner, ld_ir_loop *loop, const ld_plan *plan, scope behind) {
  const double TIE = 1.1, COPYING = 1.5;
  if (!moves_arrays(plan))
    return false;
  behind.is_long = true;
  choice inner =
      choose_inside(planner, LLVMGetBasicBlockParent(ld_ir_loop_header(loop)), loop, behind);
  ld_versions versions = {0};
  ld_list_versions(planner->program->arena, inner.tree, &versions);
  return versions.count && !moves_arrays(versions.items[0]->plan) &&
         ld_expected_time(inner.time) <= (has_scratch(plan)
                                              ? COPYING * ld_expected_time(all_threads())
                                              : TIE * ld_expected_time(plan->time));
}

/* When the plan is better kept, although the loops in it could do as well. */
static const ld_poly *if_no_detour(const ld_plan *plan) {
  ld_algebra *algebra = plan->nest->algebra;
  const ld_poly *is_short = if_shorter(plan, NULL, VERY_LONG_ITERATION), *is_cached = algebra->one;
  LD_EACH (own, plan->data.privates)
    /* What only the guard finds out is not known yet. */
    is_cached = ld_contains(own->bytes, LD_GREATEST)
                    ? algebra->zero
                    : ld_and(algebra, is_cached,
                             ld_at_most(algebra, own->bytes, ld_constant(algebra, CACHED_BYTES)));
  return has_scratch(plan) ? ld_or(algebra, is_short, is_cached) : is_short;
}

/* What runs where the loop's best plan does not: a second one of its own, or else `inner`. */
static choice instead_of(ld_planner *planner, ld_ir_loop *loop, scope behind, choice inner) {
  ld_plan *second = ld_candidates_for(planner, loop)->second;
  return second && !second->strategy->resumes && second->strategy != &ld_profiling_strategy &&
                 (ld_is_exact(second) || !behind.is_raced)
             ? version_of(planner, second, behind, as_written())
             : inner;
}

/* An inspector's estimate is for data that leave it something to share. */
static bool depends_on_data(const ld_planner *planner, ld_step *tree) {
  ld_versions versions = {0};
  ld_list_versions(planner->program->arena, tree, &versions);
  LD_EACH (version, versions)
    if ((*version)->plan->strategy == &ld_inspector_strategy)
      return true;
  return false;
}

static choice choose_for_loop(ld_planner *planner, ld_ir_loop *loop, scope in) {
  LLVMValueRef function = LLVMGetBasicBlockParent(ld_ir_loop_header(loop));
  ld_plan *plan = ld_best_plan(planner, loop);
  bool instruments = plan->strategy == &ld_profiling_strategy;
  if (plan->refusal.reason == LD_ALREADY_DONE)
    return (choice){NULL, all_threads()};
  if (plan->refusal.reason || (in.is_raced && !ld_is_exact(plan)) ||
      (instruments && (in.is_fallback || in.is_reordered)))
    return choose_inside(planner, function, loop, in);
  if (instruments)
    return version_of(planner, plan, in, choose_inside(planner, function, loop, in));
  /* The original of a search is entered halfway, and a fallback is not worth one of its own. */
  if (plan->strategy->resumes ||
      ((in.is_fallback || (in.is_reordered && !moves_arrays(plan))) && ld_scales(plan->time)))
    return version_of(planner, plan, in, as_written());

  scope instead = {plan->nest, in.is_reordered, in.is_fallback, in.is_raced};
  scope behind = {plan->nest, in.is_reordered, true, in.is_raced || ld_is_exact(plan)};
  /* Forcing keeps plans that cannot pay, but not at the expense of any other. */
  choice inner = choose_inside(planner, function, loop, plan->least_threads ? behind : instead);
  if (!plan->least_threads)
    return inner.tree ? inner : version_of(planner, plan, in, as_written());
  /* The inner loops fork once for each iteration, so they have to do clearly better. Not so against
   * an inspector, which may find nothing. */
  double margin =
      ld_scales(plan->time) && plan->strategy != &ld_inspector_strategy ? LD_WORTHWHILE_TIME : 1;
  bool is_beaten = ld_expected_time(inner.time) < margin * ld_expected_time(plan->time) &&
                   (plan->strategy != &ld_doall_strategy || !ld_scales(plan->time) ||
                    !depends_on_data(planner, inner.tree));
  /* Inner loops still need long iterations. A plan that is good enough keeps the short ones. */
  const ld_poly *is_short =
      is_beaten ? if_shorter(plan, inner.tree,
                             (int64_t)(LONG_ITERATION / fmin(inner.time.on[0] + 0.01, 1)))
      : is_detour(planner, loop, plan, behind) ? if_no_detour(plan)
                                               : NULL;
  bool is_decided = !is_short || ld_is_constant(is_short);
  if (!is_beaten && is_decided && is_short != plan->nest->algebra->zero)
    return version_of(planner, plan, in,
                      needs_fallback(plan) ? instead_of(planner, loop, behind, inner)
                                           : as_written());
  instead.is_long = !is_beaten;
  if (is_decided)
    return choose_inside(planner, function, loop, instead);
  plan->limit = is_short;
  instead.is_raced = behind.is_raced;
  inner = choose_inside(planner, function, loop, instead);
  return (choice){version_of(planner, plan, in, inner).tree, inner.time};
}

static loop_list loops_directly_in(ld_program *program, ld_blocks blocks, ld_ir_loop *parent) {
  loop_list found = {0};
  LD_EACH (block, blocks) {
    ld_ir_loop *loop = ld_loop_headed_by(program, *block);
    if (loop && ld_ir_loop_parent(loop) == parent)
      LD_PUSH(program->arena, found, loop);
  }
  return found;
}

static void start_budget(ld_ir_loop *loop) {
  if (!ld_ir_loop_parent(loop))
    ld_set_budget(LD_NEST_BUDGET);
}

/* A new order is held against the parallel loops of the old one, but not against other strategies.
 * It has to respect the reuse of storage, and so has to be clearly better than copies of that. */
static bool beats(const ld_plan *own, const ld_plan *reordering, bool if_small) {
  double margin =
      (own->data.privates.count ? LD_WORTHWHILE_TIME : 1) / (if_small ? 1 + own->touching : 1);
  return own->collects && margin * ld_expected_time(own->time) < ld_expected_time(reordering->time);
}

/* The loops' own plans stay in place, for the sizes at which the new order does not pay. */
static choice choose_for_run(ld_planner *planner, ld_plan *plan, ld_ir_loop *first, scope in) {
  ld_program *program = planner->program;
  loop_list loops = loops_directly_in(program, plan->run->blocks, ld_ir_loop_parent(first));
  scope inside = {plan->nest, true, in.is_fallback, in.is_raced || ld_is_exact(plan)};
  LD_EACH (block, plan->run->blocks)
    ld_put(program->arena, &program->bypassed, *block, plan->run);
  choice own = {0};
  LD_EACH (loop, loops) {
    if (*loop != first)
      start_budget(*loop);
    choice more = in.is_fallback ? as_written() : choose_for_loop(planner, *loop, inside);
    const ld_plan *rival =
        loops.count == 1 && more.tree && more.tree->kind == LD_TRY ? more.tree->plan : NULL;
    if (rival && beats(rival, plan, true)) {
      plan->pays = ld_and(plan->nest->algebra, plan->pays, plan->outgrows);
      if (!plan->pays || beats(rival, plan, false))
        return more;
    }
    own = (choice){in_sequence(planner, own.tree, more.tree),
                   ld_add_estimate(own.time, 1.0 / loops.count, more.time)};
  }
  return version_of(planner, plan, in, own);
}

/* At scale, for all the loops of a run; 0 if the model has not the loop. */
static double work_of(const ld_nest *model, const ld_loop *around, ld_blocks blocks) {
  double work = 0;
  LD_EACH (each, model->loops)
    LD_EACH (block, blocks)
      if ((*each)->parent == around && !(*each)->in_callee &&
          ld_ir_loop_header((*each)->origin) == *block)
        work += ld_work_at_scale(model, *each);
  return work;
}

/* `loop` is NULL for the function's outermost loops. */
static choice choose_inside(ld_planner *planner, LLVMValueRef function, ld_ir_loop *loop,
                            scope in) {
  ld_program *program = planner->program;
  const ld_loop *around = in.model && loop ? loop_in(in.model, loop) : NULL;
  loop_list loops = loops_directly_in(
      program, loop ? ld_blocks_of(program, loop) : ld_order_of(program, function)->blocks, loop);
  choice all = as_written();
  for (int at = 0; at < loops.count;) {
    ld_ir_loop *first = loops.items[at];
    LLVMBasicBlockRef header = ld_ir_loop_header(first);
    double work = around ? work_of(in.model, around, (ld_blocks){&header, 1, 1}) : 0;
    bool is_large =
        work >= LD_LEAST_WORK ||
        (in.is_long && loops_directly_in(program, ld_blocks_of(program, first), first).count);
    if (in.is_fallback && !is_large) {
      at++;
      continue;
    }
    start_budget(first);
    ld_plan *reordering = in.is_reordered ? NULL : ld_reordering_from(planner, first);
    if (reordering && ((in.is_fallback && !is_cheaper(reordering->time, all_threads())) ||
                       (in.is_raced && !ld_is_exact(reordering))))
      reordering = NULL;
    choice own = reordering ? choose_for_run(planner, reordering, first, in)
                            : choose_for_loop(planner, first, in);
    at += reordering ? reordering->run->loops : 1;
    all.tree = in_sequence(planner, all.tree, own.tree);
    if (around && reordering)
      work = work_of(in.model, around, reordering->run->blocks);
    const ld_loop *model = around ? loop_in(in.model, first) : NULL;
    /* A count from memory, as of a cell or a sparse row, is seldom enough to share. */
    bool is_narrow = model && model->counter->last &&
                     ld_contains(model->counter->last, LD_UNKNOWN) &&
                     !ld_contains(model->counter->last, LD_PARAMETER);
    if (around && (is_large || work >= LD_LEAST_WORK) && !is_narrow) {
      double share = work / ld_iteration_at_scale(in.model, around);
      all.time =
          ld_add_estimate(ld_add_estimate(all.time, -share, ld_sequential(1)), share, own.time);
    }
  }
  return all;
}

ld_step *ld_select_plans(ld_planner *planner, LLVMValueRef function) {
  return choose_inside(planner, function, NULL, (scope){0}).tree;
}
