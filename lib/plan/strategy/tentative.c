/* Loops whose iterations are independent but for tame effects, and for updates that can be put off.
 * A chunk can be undone until it and all before it have run. */
#include "ir/costs.h"
#include "ir/library.h"
#include "model/fortran.h"
#include "model/lifter.h"
#include "model/summary.h"
#include "model/updates.h"
#include "plan/strategy.h"
#include "runtime/abi.h"

/* In operations: for each step that is put off, writing its operands and reading them again; and
 * the wait for a floating-point sum. */
static const double LOGGING = 1.5, REPLAY = 2, SUM_LATENCY = 8;
static const double CHECKING = 1.05, MOST_GUESSED = 0.3;
static const double SHADOWING = 2; /* For each access to checked scratch. */

/* Shares of the time, for each copy that summarized callees use with its shadow, or have to look
 * for at every access. */
static const double LENDING = 0.08, SEARCHING = 0.25;

static bool is_deferred(const ld_tentative *own, const ld_access *access) {
  return ld_accesses_contain(own->deferral.accesses, access);
}

/* An iteration hands a cell of its own to a later one. Stages take that without a log. */
static bool is_recurrence(const ld_nest *nest, const ld_edge *edge) {
  const ld_symbol *counter = nest->loops.items[0]->counter;
  return !ld_is_irregular(nest, edge->source) && !ld_is_irregular(nest, edge->sink) &&
         edge->source->offset != edge->sink->offset && ld_mentions(edge->source->offset, counter);
}

static bool try_deferring(const ld_nest *nest, ld_deferral *deferral, const ld_poly *base,
                          bool across_blocks) {
  ld_deferral before = *deferral;
  bool can = ld_defer_array(nest, deferral, base, across_blocks);
  *deferral = can ? *deferral : before;
  return can;
}

/* Stages take the others, with less waiting. */
static bool may_have_sections(const ld_plan *plan) {
  return !plan->nest->is_rigid && (plan->nest->effects.count || plan->data.privates.count);
}

static void order_array(ld_plan *plan, ld_tentative *own, const ld_array *array) {
  ld_drop_copies_of(plan, array->base);
  LD_EACH (access, array->accesses)
    if (!ld_is_hoisted(plan, *access) && !ld_is_last_private(plan, *access))
      LD_PUSH(plan->nest->algebra->arena, own->ordered, *access);
}

/* An array that is in conflict with itself has its updates put off, or is scratch, or else is used
 * in an ordered section. */
static bool resolve_arrays(ld_plan *plan, ld_tentative *own) {
  ld_accesses scratch = {0};
  LD_EACH (array, plan->graph->arrays) {
    bool is_involved = false;
    LD_EACH (edge, plan->conflicts)
      if (edge->source->base == array->base && edge->sink->base == array->base) {
        if (is_recurrence(plan->nest, edge) && !may_have_sections(plan) &&
            !array->accesses.items[0]->writes)
          return false;
        is_involved = true;
      }
    bool has_cell = false;
    LD_EACH (access, array->accesses)
      has_cell |= ld_is_last_private(plan, *access);
    if (!is_involved ||
        (!has_cell && try_deferring(plan->nest, &own->deferral, array->base, false)))
      continue;
    if (ld_is_lent_scratch(plan, array) || ld_looks_like_scratch(plan, array))
      LD_PUSH(plan->nest->algebra->arena, scratch, array->accesses.items[0]);
    else if (has_cell || !try_deferring(plan->nest, &own->deferral, array->base, true))
      order_array(plan, own, array);
  }
  own->checks_scratch |= scratch.count;
  return ld_check_scratch(plan, scratch);
}

static bool stores_link(const ld_scalar *scalar, LLVMValueRef store) {
  LLVMValueRef value = LLVMGetOperand(store, 0);
  return ld_is_link(scalar, value) && !LLVMIsAPHINode(value) &&
         LLVMGetInstructionParent(value) == LLVMGetInstructionParent(store);
}

/* As in *sum += x, where LLVM has kept the stores. They are then put off with the updates. */
static void defer_running_value(ld_plan *plan, ld_tentative *own, ld_scalar *scalar) {
  for (int k = 0; k < plan->data.cells.count && scalar->kind == LD_SCAN; k++) {
    ld_accesses stores = plan->data.cells.items[k].stores;
    bool is_all = stores.count == scalar->observers.count;
    LD_EACH (store, stores)
      is_all &= stores_link(scalar, (*store)->instruction);
    if (!is_all || !try_deferring(plan->nest, &own->deferral, stores.items[0]->base, false))
      continue;
    plan->data.cells.items[k] = plan->data.cells.items[--plan->data.cells.count];
    scalar->kind = LD_REDUCTION;
  }
}

static const ld_private *copy_of(const ld_plan *plan, const ld_poly *base) {
  LD_EACH (copy, plan->data.privates)
    if (copy->accesses.items[0]->base == base)
      return copy;
  return NULL;
}

/* What a string function reads, or output, is checked against all that the loop writes. */
static void check_library_reads(ld_plan *plan, ld_tentative *own) {
  LD_EACH (access, plan->nest->accesses) {
    int before = plan->conflicts.count;
    if (ld_role_of(access->instruction) == LD_READS || ld_role_of(access->instruction) == LD_PRINTS)
      ld_drop_conflicts_of(plan, access);
    if (plan->conflicts.count < before)
      LD_PUSH(plan->nest->algebra->arena, own->unmodelled, access);
  }
}

/* Are there reads that have to keep out of the spans? */
static bool needs_spans(const ld_nest *nest, const ld_tentative *own) {
  return own->unmodelled.count || nest->has_summarized_calls ||
         nest->tame_effects & ~(unsigned)(LD_MAY_EXIT | LD_MAY_STRAY);
}

static bool defer_conflicts(ld_plan *plan, ld_tentative *own) {
  check_library_reads(plan, own);
  LD_EACH (scalar, plan->data.scalars)
    if (scalar->ordered)
      defer_running_value(plan, own, scalar);
  if (!resolve_arrays(plan, own))
    return false;
  LD_EACH (access, own->deferral.accesses)
    if (ld_is_last_private(plan, *access) || copy_of(plan, (*access)->base))
      return false;
  bool has_sections = own->ordered.count;
  LD_EACH (access, own->ordered)
    if (is_deferred(own, *access) || !ld_is_invariant((*access)->base) ||
        ld_as((*access)->base, LD_ROWS) || (*access)->operation->is_hidden)
      return false;
  LD_EACH (scalar, plan->data.scalars) {
    scalar->is_deferred = ld_is_carried(scalar) && ld_can_defer_scalar(plan->nest, scalar);
    scalar->is_in_section = ld_is_carried(scalar) && !scalar->is_deferred;
    has_sections |= scalar->is_in_section;
    if (scalar->is_in_section && (scalar->cell || scalar->leader || scalar->monotonic))
      return false;
  }
  own->has_sections = has_sections;
  return !has_sections || may_have_sections(plan);
}

/* An access with no bounds checks that it keeps out of the other's. */
static bool check_conflict(ld_plan *plan, const ld_tentative *own, const ld_access *a,
                           const ld_access *b) {
  if (!ld_is_bounded(plan->nest, b) || ld_has_useful_bounds(plan->nest, a) || !ld_can_check(a) ||
      (a->writes && !is_deferred(own, a)) || (ld_as(b->base, LD_ROWS) && !b->writes))
    return false;
  ld_add_address_check(plan, a, b);
  return true;
}

static bool check_conflicts(ld_plan *plan, ld_tentative *own) {
  LD_EACH (edge, plan->conflicts) {
    if ((is_deferred(own, edge->source) && is_deferred(own, edge->sink)) ||
        (edge->source->base == edge->sink->base &&
         ld_accesses_contain(own->ordered, edge->source) &&
         ld_accesses_contain(own->ordered, edge->sink)))
      continue;
    if (!check_conflict(plan, own, edge->source, edge->sink) &&
        !check_conflict(plan, own, edge->sink, edge->source))
      return false;
  }
  /* The iterations after such a store may read what it should have changed. */
  LD_EACH (check, plan->data.checks)
    own->runs_ahead |= check->access->writes;
  return true;
}

/* False unless all writes so far keep to one record in each iteration. */
static bool add_to_record(const ld_nest *nest, ld_written_array *written, const ld_access *write) {
  ld_algebra *algebra = nest->algebra;
  ld_division parts = ld_divide(algebra, write->offset, nest->loops.items[0]->counter->poly);
  const ld_poly *start = ld_add(algebra, write->base, parts.remainder);
  if (!ld_is_invariant(parts.quotient) || (written->stride && written->stride != parts.quotient))
    return false;
  written->stride = parts.quotient;
  written->record =
      ld_hull(algebra, written->record,
              (ld_span){ld_lower(algebra, start, write->facts),
                        ld_upper(algebra, ld_add(algebra, start, write->size), write->facts)});
  return written->record.low && written->record.high;
}

static bool describe_writes(ld_plan *plan, const ld_tentative *own, const ld_array *array,
                            ld_written_array *written) {
  const ld_nest *nest = plan->nest;
  bool has_records = !copy_of(plan, array->base);
  LD_EACH (write, array->accesses) {
    if (!(*write)->writes)
      continue;
    const ld_poly *size = ld_size_of_variable(nest, array->base);
    if (size && is_deferred(own, *write) && !ld_is_bounded(nest, *write) &&
        needs_spans(nest, own)) {
      *written =
          (ld_written_array){array->base, {array->base, ld_add(nest->algebra, array->base, size)}};
      return true;
    }
    /* What the model leaves out is checked against spans. */
    bool is_ordered = ld_accesses_contain(own->ordered, *write);
    if (is_ordered && ld_is_loan(*write) && nest->lifter->lessons->shares)
      return false;
    written->is_lent |=
        ld_is_loan(*write) && !((is_ordered || copy_of(plan, array->base)) && (*write)->record);
    if (!(ld_is_loan(*write) || ld_can_check(*write) || (*write)->operation->is_merged) ||
        (!ld_is_bounded(nest, *write) && (needs_spans(nest, own) || is_ordered ||
                                          (nest->effects.count && !is_deferred(own, *write)))))
      return false;
    if (!ld_as(array->base, LD_ROWS) && ld_is_bounded(nest, *write))
      ld_widen_span(plan, &written->span, *write);
    has_records = has_records && !is_ordered && !is_deferred(own, *write) &&
                  !ld_is_last_private(plan, *write) && add_to_record(nest, written, *write);
  }
  written->stride = has_records ? written->stride : NULL;
  return has_records || !written->is_lent;
}

static bool is_hidden(const ld_poly *base) {
  const ld_symbol *symbol = ld_as(base, LD_PARAMETER);
  LLVMValueRef object = symbol ? symbol->origin : NULL;
  return object &&
         (LLVMIsAAllocaInst(object) ||
          (ld_role_of(object) == LD_ALLOCATES && !ld_libcall_of(object)->data) ||
          (LLVMIsAGlobalVariable(object) && LLVMGetLinkage(object) == LLVMInternalLinkage)) &&
         ld_is_only_accessed(object);
}

static bool find_written(ld_plan *plan, ld_tentative *own) {
  ld_algebra *algebra = plan->nest->algebra;
  bool has_rows = false;
  LD_EACH (array, plan->graph->arrays) {
    const ld_private *copy = copy_of(plan, array->base);
    ld_written_array written = {array->base};
    if (copy && copy->grows && needs_spans(plan->nest, own))
      return false;
    if (copy && copy->is_checked && !copy->has_ends && !copy->is_covered &&
        copy->accesses.count == array->accesses.count)
      written.span = copy->grows
                         ? (ld_span){0}
                         : (ld_span){array->base, ld_add(algebra, array->base, copy->bytes)};
    else if (!describe_writes(plan, own, array, &written))
      return false;
    has_rows |= array->is_written && ld_as(array->base, LD_ROWS);
    written.is_hidden = is_hidden(array->base);
    if (written.span.low)
      LD_PUSH(algebra->arena, own->written, written);
  }
  if (has_rows)
    LD_PUSH(algebra->arena, own->written, (ld_written_array){0});
  return own->written.count <= LD_MAX_SPANS;
}

/* A handler has to find in an array what the threads have left in their copies, and only checked
 * ones are stored back. */
static bool can_use_copies(ld_plan *plan, ld_tentative *own) {
  LD_EACH (copy, plan->data.privates) {
    if (copy->operation && copy->grows)
      return false;
    if (!copy->is_seen_after || !(plan->nest->tame_effects & (LD_MAY_EXIT | LD_DISPATCHES)))
      continue;
    LD_EACH (access, copy->accesses)
      if (!ld_can_move(*access))
        return false;
    copy->is_seen_after = false;
    copy->is_checked = copy->needs_inlining = own->checks_scratch = true;
  }
  return true;
}

static void add_step(const ld_nest *nest, LLVMValueRef step, double in_order, ld_demand *demand) {
  const ld_loop *loop = ld_loop_around(nest->lifter->root, LLVMGetInstructionParent(step));
  double share = ld_share_of_operation(nest, loop);
  demand->total += share * (LOGGING + REPLAY);
  demand->serial += share * in_order;
}

/* The share of the time that goes to the output which every iteration makes. */
static double share_of_output(const ld_nest *nest) {
  const double PRINTING = 300;
  ld_frame *root = nest->lifter->root;
  double share = 0;
  LD_EACH (effect, nest->effects) {
    LLVMBasicBlockRef block = LLVMGetInstructionParent(effect->site);
    const ld_loop *loop = ld_loop_around(root, block);
    LLVMBasicBlockRef latch = ld_ir_loop_latch(loop->origin);
    if (ld_role_of(effect->site) == LD_PRINTS && latch &&
        ld_dominates(nest->lifter->program->analyses, block, latch))
      share += PRINTING * ld_share_of_operation(nest, loop);
  }
  return share / (1 + share);
}

static ld_demand demand_of(const ld_plan *plan, const ld_tentative *own) {
  ld_demand demand = {.total = CHECKING + ld_share_of_checks(plan),
                      .serial = share_of_output(plan->nest)};
  LD_EACH (copy, plan->data.privates)
    LD_EACH (access, copy->accesses)
      if (ld_is_shadowed(copy, *access))
        demand.total +=
            (copy->is_covered ? 1 : SHADOWING) * ld_share_of_operation(plan->nest, (*access)->loop);
  LD_EACH (copy, plan->data.privates)
    if (copy->is_lent)
      demand.total += plan->nest->lifter->has_roaming_calls ? SEARCHING
                      : copy->is_covered                    ? 0
                                                            : LENDING;
  LD_EACH (step, own->deferral.steps)
    add_step(plan->nest, *step, ld_cost_of_instruction(plan->nest->lifter->program, *step) + REPLAY,
             &demand);
  LD_EACH (scalar, plan->data.scalars)
    LD_EACH (link, scalar->chain)
      if (scalar->is_deferred && !LLVMIsAPHINode(*link))
        add_step(plan->nest, *link, SUM_LATENCY, &demand);
  return demand;
}

/* Such a read gets a check. */
static bool may_read_errno(const ld_nest *nest) {
  LD_EACH (access, nest->accesses)
    if (nest->writes_errno && !ld_is_invariant(access->base) && ld_may_be_errno(access))
      return true;
  return false;
}

static bool is_regular(const ld_nest *nest, const ld_loop *loop) {
  LD_EACH (inner, nest->loops)
    if (ld_encloses(loop, *inner) && !(*inner)->counter->last)
      return false;
  LD_EACH (access, nest->accesses)
    if (ld_encloses(loop, access->loop) && access->writes && ld_is_irregular(nest, access))
      return false;
  return true;
}

/* Is most of the work in callees' long, counted nests? Those have plans of their own, which copies
 * of the callees would lack. */
static bool drives_kernel(const ld_nest *nest) {
  double work = 0;
  LD_EACH (loop, nest->loops) {
    const ld_poly *last = (*loop)->counter->last;
    bool is_kernel = (*loop)->in_callee && !(*loop)->parent->in_callee && (*loop)->exact &&
                     !ld_is_innermost(nest, *loop) && !ld_contains(last, LD_UNKNOWN) &&
                     ld_work_at_scale(nest, *loop) > LD_LEAST_WORK && is_regular(nest, *loop);
    work += is_kernel ? ld_work_at_scale(nest, *loop) * ld_share_of_operation(nest, (*loop)->parent)
                      : 0;
  }
  return 2 * work > 1;
}

static bool has_uncounted_loop(const ld_nest *nest) {
  LD_EACH (loop, nest->loops)
    if (!(*loop)->counter->last)
      return true;
  return false;
}

/* Only the checks keep such writes to where the model has them. */
static bool has_guessed_writes(const ld_nest *nest) {
  bool has = nest->lifter->has_unseen_writes || nest->lifter->lessons->untraced.count;
  LD_EACH (access, nest->accesses)
    has |= access->writes && (access->record || ld_is_loan(access));
  return has;
}

/* Do its copies have a value that the program reads from memory again and again? */
static bool remembers_loads(const ld_plan *plan) {
  bool does = plan->nest->rows.count || plan->nest->probe;
  LD_EACH (access, plan->nest->accesses)
    does |= access->hoisted || access->replayed;
  return does;
}

static bool delays_stores(const ld_plan *plan) {
  bool does = plan->data.cells.count;
  LD_EACH (scalar, plan->data.scalars)
    does |= scalar->cell != NULL;
  return does;
}

/* A plain copy could not get back to the original loop in the middle of an iteration, nor let an
 * exception pass. It has no checks either, so it must be right where the model's guesses are not.
 */
static bool can_run_plainly(const ld_plan *plan, const ld_tentative *own) {
  const ld_nest *nest = plan->nest;
  if ((has_guessed_writes(nest) && remembers_loads(plan)) ||
      (delays_stores(plan) && needs_spans(nest, own)))
    return false;
  LLVMValueRef function = nest->lifter->root->function;
  bool may_throw = !ld_has_attribute(function, "nounwind");
  LD_EACH (access, nest->accesses)
    may_throw &= !ld_has_fortran_tag(access->instruction);
  return !nest->effects.count ||
         (!(nest->tame_effects & (LD_MAY_EXIT | LD_DISPATCHES)) &&
          !(may_throw && nest->tame_effects & (LD_USES_HEAP | LD_HAS_OUTPUT)));
}

static void list_logged(ld_plan *plan, const ld_tentative *own) {
  ld_arena *arena = plan->nest->algebra->arena;
  LD_EACH (step, own->deferral.steps)
    LD_PUSH(arena, plan->data.logged, *step);
  LD_EACH (scalar, plan->data.scalars)
    LD_EACH (link, scalar->chain)
      if (scalar->is_deferred && !LLVMIsAPHINode(*link))
        LD_PUSH(arena, plan->data.logged, *link);
}

static bool propose(ld_plan *plan, const ld_settings *settings, ld_demand *demand) {
  (void)settings;
  const ld_nest *nest = plan->nest;
  ld_tentative *own = LD_NEW(nest->algebra->arena, ld_tentative);
  /* These cannot be left halfway. */
  if (nest->has_alien_callee || nest->has_trusted_calls || nest->has_stand_ins ||
      !can_use_copies(plan, own) || !defer_conflicts(plan, own) || !check_conflicts(plan, own) ||
      !find_written(plan, own))
    return false;
  own->defers = own->deferral.steps.count || ld_has_carried_scalars(plan) || own->has_sections;
  own->runs_ahead |= nest->effects.count || plan->data.may_be_stale;
  plan->details = own;
  list_logged(plan, own);
  plan->techniques |= own->defers ? LD_DOACROSS : LD_DOALL;
  own->has_plain = can_run_plainly(plan, own);
  *demand = demand_of(plan, own);
  /* Then the share in order is a guess too, and the runtime can measure what it costs. */
  if (own->has_plain && has_uncounted_loop(nest) && demand->serial > MOST_GUESSED) {
    demand->total = 1 + (demand->total - 1) * MOST_GUESSED / demand->serial;
    demand->serial = MOST_GUESSED;
  }
  if (((own->has_sections || plan->data.may_be_stale) && drives_kernel(nest)) ||
      (own->has_sections && !ld_find_sections(plan, own, demand)))
    return false;
  own->ordered_percent = (int)ld_wide_min((ld_wide)(100 * demand->serial) + 1, 100);
  return (own->defers || own->checks_scratch || nest->effects.count || own->unmodelled.count ||
          may_read_errno(nest)) &&
         !plan->refusal.reason;
}

const ld_strategy ld_tentative_strategy = {propose,
                                           ld_describe_tentative,
                                           .option = LD_ADDRESS_CHECKS,
                                           .takes_scalars = true,
                                           .takes_copies = true,
                                           .tames = true};
