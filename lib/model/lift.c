/* The steps that build a nest, in order. */
#include "ir/pragmas.h"
#include "model/lifter.h"
#include "model/probe.h"
#include "model/rows.h"
#include "model/summary.h"

bool ld_is_inside(const ld_frame *frame, LLVMBasicBlockRef block) {
  return frame->caller ? ld_position(frame->order, block) >= 0
                       : ld_get(&frame->inside, block) != NULL;
}

bool ld_is_own_edge(const ld_frame *frame, LLVMBasicBlockRef from, LLVMBasicBlockRef to) {
  return ld_is_inside(frame, from) || !ld_is_inside(frame, to) || to == ld_entry_of(frame);
}

ld_blocks ld_edges_into(const ld_frame *frame, LLVMBasicBlockRef block) {
  ld_blocks all = ld_predecessors(frame->lifter->program, block), own = {0};
  LD_EACH (from, all)
    if (ld_is_own_edge(frame, *from, block))
      LD_PUSH(frame->lifter->arena, own, *from);
  return own;
}

bool ld_is_computed_inside(const ld_frame *frame, LLVMValueRef value) {
  return LLVMIsAInstruction(value) && ld_is_inside(frame, LLVMGetInstructionParent(value));
}

bool ld_is_at_hand(const ld_frame *frame, LLVMValueRef instruction, LLVMBasicBlockRef block) {
  ld_analyses *analyses = frame->lifter->program->analyses;
  LLVMBasicBlockRef place = LLVMGetInstructionParent(instruction);
  if (LLVMGetBasicBlockParent(place) != frame->function)
    return false;
  ld_ir_loop *loop = ld_ir_loop_of(analyses, place);
  return ld_dominates(analyses, place, block) && (!loop || ld_ir_loop_contains(loop, block));
}

LLVMBasicBlockRef ld_entry_of(const ld_frame *frame) { return frame->blocks.items[0]; }

LLVMValueRef ld_site_of(const ld_frame *frame, LLVMValueRef instruction) {
  for (; frame->caller; frame = frame->caller)
    instruction = frame->call;
  return instruction;
}

LLVMValueRef ld_passed_for(const ld_frame *frame, LLVMValueRef value) {
  for (unsigned k = 0; frame->caller && k < LLVMCountParams(frame->function); k++)
    if (LLVMGetParam(frame->function, k) == value)
      return ld_copied_type(frame->call, k) ? NULL : LLVMGetOperand(frame->call, k);
  return NULL;
}

static ld_lifter *new_lifter(ld_program *program, ld_blocks blocks, ld_lessons *lessons) {
  ld_ir_loop *loop = ld_loop_headed_by(program, blocks.items[0]);
  ld_arena *arena = program->arena;
  ld_lifter *lifter = LD_NEW(arena, ld_lifter);
  ld_algebra *algebra = ld_algebra_new(arena);
  *lifter = (ld_lifter){.program = program,
                        .arena = arena,
                        .algebra = algebra,
                        .nest = LD_NEW(arena, ld_nest),
                        .root = LD_NEW(arena, ld_frame),
                        .root_loop = blocks.count == ld_ir_loop_size(loop) ? loop : NULL,
                        .lessons = lessons,
                        .contiguity = algebra->one};
  *lifter->nest = (ld_nest){.algebra = algebra,
                            .place = ld_place_at(program, ld_ir_loop_location(loop)),
                            .outer_depth = ld_ir_loop_depth(loop) - 1,
                            .context = algebra->one,
                            .assumes = algebra->one,
                            .stack = algebra->zero,
                            .is_vouched_for = lifter->root_loop && ld_is_vouched_for(loop),
                            .lifter = lifter};
  LLVMValueRef function = LLVMGetBasicBlockParent(blocks.items[0]);
  *lifter->root = (ld_frame){.lifter = lifter,
                             .function = function,
                             .order = ld_order_of(program, function),
                             .blocks = blocks};
  LD_EACH (block, blocks)
    ld_put(arena, &lifter->root->inside, *block, *block);
  return lifter;
}

static void check_exits(ld_lifter *lifter) {
  ld_ir_loop *loop = lifter->root_loop;
  if (!loop || (ld_ir_loop_exiting(loop) && ld_ir_loop_exit(loop)))
    return;
  /* The exit to blame is one that is not the loop's own test. */
  ld_place place = {0};
  LLVMValueRef exit = NULL;
  for (int at = 0; at < lifter->root->blocks.count; at++) {
    LLVMBasicBlockRef block = lifter->root->blocks.items[at];
    if (!ld_leaves_loop(loop, block))
      continue;
    if (!place.line || place.line == lifter->nest->place.line) {
      exit = LLVMGetBasicBlockTerminator(block);
      place = ld_place_of(lifter->program, exit);
    }
  }
  const char *obstacle = exit ? ld_format(lifter->arena, "it can exit early%s",
                                          ld_at(lifter->arena, place, lifter->nest->place))
                              : "it has no exit";
  ld_add_effect(lifter, exit, (ld_refusal){exit ? LD_EARLY_EXIT : LD_UNCOUNTED, obstacle, {place}});
}

/* With one inner loop at most, an iteration does little but fill what it allocates. */
static void check_kept_memory(ld_lifter *lifter) {
  const ld_nest *nest = lifter->nest;
  if (lifter->allocation && !lifter->frees)
    ld_note_kept_memory(lifter->root, lifter->allocation, "keeps memory that it allocates");
  if (lifter->keeping && !ld_firm_effect(nest) &&
      (lifter->thoroughness == LD_LIFT_EVERYTHING ||
       (nest->loops.count <= 2 && !nest->has_any_depth)))
    ld_note_effect(lifter->keeper.frame, lifter->keeper.value, LD_CALL, lifter->keeping);
}

static void add_dynamic_stack(ld_lifter *lifter) {
  ld_algebra *algebra = lifter->algebra;
  LD_EACH (local, lifter->dynamic_locals) {
    LLVMBasicBlockRef block = LLVMGetInstructionParent(local->value);
    ld_lifted count = ld_lift_exact(local->frame, LLVMGetOperand(local->value, 0), false, block);
    const ld_poly *facts = ld_facts_at(local->frame, block);
    const ld_poly *valid = ld_and(algebra, ld_assumptions_at(local->frame, block),
                                  ld_always(algebra, count.valid, facts));
    uint64_t size = LLVMABISizeOfType(lifter->program->layout, LLVMGetAllocatedType(local->value));
    const ld_poly *most = ld_max(algebra, ld_upper(algebra, count.value, facts), algebra->zero);
    const ld_poly *stack = ld_select(
        algebra, valid, ld_add(algebra, lifter->nest->stack, ld_times(algebra, most, size)),
        ld_constant(algebra, INT64_MAX));
    if (ld_is_invariant(stack))
      lifter->nest->stack = stack;
    else
      lifter->nest->has_any_depth = true;
  }
}

static bool has_writes(const ld_lifter *lifter) {
  LD_EACH (operation, lifter->operations)
    if (operation->writes)
      return true;
  return false;
}

/* Bounds on indices may save a check or an array of rows, and are dropped again if they do not.
 * Rows that cannot be checked must not be taken to have one length. */
static bool reconsiders(ld_lifter *lifter) {
  ld_lessons *lessons = lifter->lessons;
  bool is_stuck = lifter->has_loose_rows;
  LD_EACH (check, lifter->nest->checks)
    is_stuck |= !check->passes;
  if (is_stuck && lifter->root_loop && !lessons->has_tried_bounds &&
      ld_has_unbounded_indices(lifter, false))
    return lessons->bounds_indices = lessons->has_tried_bounds = true;
  if (is_stuck && lessons->bounds_indices && !lessons->keeps_bounds) {
    lessons->bounds_indices = false;
    return true;
  }
  if (lifter->lengths.count && !lifter->nest->rows.count)
    return lessons->is_ragged = true;
  return false;
}

/* False if the nest must be lifted again. */
static bool lift_contents(ld_lifter *lifter) {
  ld_find_context(lifter);
  for (;;) {
    lifter->nest->accesses.count = lifter->nest->scalars.count = 0;
    ld_lift_accesses(lifter);
    if (lifter->nest->incomplete || lifter->has_learnt)
      return !lifter->has_learnt;
    ld_lift_checks(lifter);
    ld_classify_scalars(lifter);
    if (ld_is_exhausted())
      return true;
    if (!ld_discover_inductions(lifter) && !ld_discover_monotonic(lifter) &&
        !(lifter->lessons->bounds_indices && ld_bound_indices(lifter))) {
      if (!lifter->hopeful || lifter->settled)
        break;
      lifter->settled = true;
    }
    lifter->values = lifter->reaches = *lifter->nest->extents = (ld_table){0};
    ld_recount_loops(lifter);
  }
  if (lifter->lessons->uses_heap && lifter->thoroughness == LD_STOP_AT_EFFECT &&
      !ld_firm_effect(lifter->nest) && ld_take_untraced_for_own(lifter))
    return false;
  add_dynamic_stack(lifter);
  if (lifter->lessons->confines)
    ld_confine_accesses(lifter);
  if (lifter->lessons->guesses_ends)
    ld_confine_to_arrays(lifter->nest);
  if (lifter->thoroughness == LD_STOP_AT_EFFECT && lifter->root_loop)
    ld_find_borders(lifter);
  if (lifter->thoroughness == LD_STOP_AT_EFFECT && !lifter->lessons->keeps_pointers &&
      (has_writes(lifter) || lifter->lengths.count))
    ld_flatten_rows(lifter);
  lifter->has_ended = true;
  ld_assume_checks(lifter);
  if (reconsiders(lifter))
    return false;
  ld_probe *probe = lifter->lessons->probes ? ld_find_probe(lifter) : NULL;
  if (probe)
    ld_use_probe(lifter, probe);
  bool is_confirmed = ld_confirm_reloads(lifter);
  if (!is_confirmed && !lifter->lessons->unconfined)
    lifter->lessons->unconfined = ld_first_unconfined(lifter);
  lifter->lessons->had_indices |= !is_confirmed && ld_has_unbounded_indices(lifter, true);
  return is_confirmed;
}

static void check_budget(ld_nest *nest) {
  if (!ld_is_exhausted())
    return;
  nest->accesses.count = nest->scalars.count = 0;
  nest->incomplete = true;
  ld_give_up(nest->lifter, LD_TOO_SLOW);
}

static void mark_replayed(const ld_nest *nest) {
  LD_EACH (scalar, nest->scalars)
    LD_EACH (link, scalar->chain)
      LD_EACH (access, nest->accesses)
        access->replayed |=
            scalar->kind == LD_FORWARDED && *link == access->instruction && !access->hoisted;
}

static ld_nest *lift(ld_program *program, ld_blocks blocks, ld_thoroughness thoroughness,
                     const ld_table *element_sizes, ld_lessons given) {
  ld_lessons *lessons = LD_NEW(program->arena, ld_lessons);
  *lessons = given;
  for (;;) {
    ld_lifter *lifter = new_lifter(program, blocks, lessons);
    ld_nest *nest = lifter->nest;
    nest->extents = LD_NEW(program->arena, ld_table);
    lifter->thoroughness = thoroughness;
    lifter->element_sizes = element_sizes;
    nest->incomplete = program->outline_only;
    ld_survey(lifter->root);
    lifter->is_pinned = nest->is_rigid;
    nest->is_rigid |= lifter->is_large;
    if (lifter->is_large && nest->effects.count && !ld_firm_effect(nest) &&
        !lessons->prefers_summaries && lifter->entered.count)
      ld_refuse_size(lifter);
    if (lifter->has_learnt)
      continue;
    check_kept_memory(lifter);
    if (lessons->confines)
      ld_note_tame_effect(lifter->root, lessons->unconfined, LD_MAY_STRAY,
                          "may reach into other rows");
    check_exits(lifter);
    bool may_be_search = nest->effects.count == 1 && !has_writes(lifter) &&
                         nest->effects.items[0].refusal.reason == LD_EARLY_EXIT;
    if (nest->incomplete || (ld_firm_effect(nest) && !may_be_search &&
                             thoroughness == LD_STOP_AT_EFFECT && !lessons->passes_effects))
      return nest;
    bool is_final = lift_contents(lifter);
    check_budget(nest);
    nest->is_described = !nest->incomplete;
    mark_replayed(nest);
    if (is_final || (nest->incomplete && (!lifter->has_learnt || ld_is_exhausted())))
      return nest;
  }
}

static ld_nest *lift_again(const ld_nest *nest, ld_lessons lessons) {
  const ld_lifter *lifter = nest->lifter;
  lessons.lends_no_records = lifter->lessons->lends_no_records && !lessons.shares;
  lessons.keeps_checks |= lifter->lessons->keeps_checks;
  lessons.shares |= lifter->lessons->shares;
  lessons.locals = lessons.locals.count ? lessons.locals : lifter->lessons->locals;
  return lift(lifter->program, lifter->root->blocks, lifter->thoroughness, lifter->element_sizes,
              lessons);
}

bool ld_is_whole(const ld_nest *nest) {
  return nest->is_described && !nest->effects.count && !nest->locals.count && !nest->rows.count &&
         !nest->lifter->bounded && !nest->lifter->dynamic_locals.count &&
         !nest->lifter->element_sizes && !nest->lifter->is_large && !nest->probe;
}

ld_nest *ld_lift_nest(ld_program *program, ld_blocks blocks, ld_thoroughness thoroughness) {
  return lift(program, blocks, thoroughness, NULL, (ld_lessons){0});
}

ld_nest *ld_lift_past_effects(const ld_nest *nest) {
  return lift_again(nest, (ld_lessons){.passes_effects = true, .has_tried_bounds = true});
}

ld_nest *ld_lift_with_bounded_indices(const ld_nest *nest) {
  const ld_lifter *lifter = nest->lifter;
  if (ld_firm_effect(nest) || lifter->lessons->bounds_indices ||
      !(lifter->lessons->had_indices || ld_has_unbounded_indices(nest->lifter, true)))
    return NULL;
  ld_nest *bounded =
      lift_again(nest, (ld_lessons){.bounds_indices = true,
                                    .has_tried_bounds = true,
                                    .keeps_bounds = true,
                                    .is_ragged = true,
                                    .keeps_pointers = lifter->lessons->keeps_pointers});
  return bounded->lifter->bounded ? bounded : NULL;
}

ld_nest *ld_lift_confined(const ld_nest *nest, bool to_arrays) {
  ld_lifter *lifter = nest->lifter;
  if (!nest->is_described || ld_firm_effect(nest) || lifter->is_large)
    return NULL;
  LLVMValueRef first = to_arrays                     ? ld_first_without_ends(nest)
                       : lifter->lessons->unconfined ? lifter->lessons->unconfined
                                                     : ld_first_unconfined(lifter);
  if (!first)
    return NULL;
  ld_nest *confined = lift_again(nest, (ld_lessons){.confines = true,
                                                    .guesses_ends = to_arrays,
                                                    .unconfined = first,
                                                    .is_ragged = true});
  LD_EACH (access, confined->accesses)
    if (access->record && !access->record->is_proved)
      return confined;
  return NULL;
}

ld_nest *ld_lift_with_loans(const ld_nest *nest, ld_values *variables) {
  ld_nest *lending =
      nest->lifter->could_lend ? lift_again(nest, (ld_lessons){.lends = true}) : NULL;
  if (!lending || !lending->is_described || ld_firm_effect(lending) || !lending->lifter->lent.count)
    return NULL;
  *variables = lending->lifter->lent;
  return lending;
}

ld_nest *ld_lift_with_shared_scratch(const ld_nest *nest) {
  const ld_lifter *lifter = nest->lifter;
  ld_nest *sharing = lifter->root_loop && !lifter->lessons->shares
                         ? lift_again(nest, (ld_lessons){.shares = true})
                         : NULL;
  if (!sharing || !sharing->is_described || ld_firm_effect(sharing))
    return NULL;
  LD_EACH (access, sharing->accesses)
    if (ld_is_loan(access) && access->record)
      return sharing;
  return NULL;
}

ld_nest *ld_lift_with_locals(const ld_nest *nest, ld_values variables) {
  return lift_again(nest, (ld_lessons){.locals = variables});
}

ld_nest *ld_lift_with_probe(const ld_nest *nest) {
  ld_nest *probed = nest->is_described && ld_find_probe(nest->lifter)
                        ? lift_again(nest, (ld_lessons){.probes = true, .has_tried_bounds = true})
                        : NULL;
  return probed && probed->probe ? probed : NULL;
}

/* Pointers to single objects, unlike those to rows, often lead to the same one, or lie among other
 * fields. */
static bool has_objects(const ld_nest *nest) {
  LD_EACH (rows, nest->rows) {
    bool is_doubtful = (*rows)->is_written && nest->rows.count > 1;
    LD_EACH (access, nest->accesses)
      is_doubtful |= access->writes && access->base == (*rows)->holder;
    if (is_doubtful && ld_is_constant((*rows)->columns.high))
      return true;
  }
  return false;
}

bool ld_has_counted_rows(const ld_nest *nest) {
  LD_EACH (access, nest->accesses)
    for (const ld_loop *loop = access->loop; loop && access->writes && ld_rows_at(access->base);
         loop = loop->parent)
      if (nest->scans.count && loop->counter->last &&
          ld_contains(loop->counter->last, LD_UNKNOWN) &&
          ld_mentions(access->offset, loop->counter))
        return true;
  return false;
}

bool ld_is_only_large(const ld_nest *nest) {
  return nest->lifter->is_large && !nest->lifter->is_pinned;
}

bool ld_assumes_doubtful_check(const ld_nest *nest) {
  LD_EACH (check, nest->checks)
    if (check->passes && check->is_doubtful)
      return true;
  return false;
}

ld_nest *ld_lift_otherwise(const ld_nest *nest, ld_reason refused, const ld_nest *chosen) {
  enum { MANY_ACCESSES = 64 };
  const ld_lifter *lifter = nest->lifter;
  ld_lessons lessons = {.is_ragged = true,
                        .keeps_pointers = has_objects(nest) || ld_has_counted_rows(nest),
                        .keeps_checks = !refused && ld_assumes_doubtful_check(chosen),
                        .prefers_summaries = refused && lifter->is_large && nest->is_described &&
                                             lifter->entered.count,
                        .merges = refused == LD_TOO_COMPLEX && !lifter->is_large &&
                                  nest->accesses.count > MANY_ACCESSES};
  return lifter->lengths.count || lessons.keeps_pointers || lessons.keeps_checks ||
                 lessons.prefers_summaries || lessons.merges
             ? lift_again(nest, lessons)
             : NULL;
}

ld_nest *ld_lift_as_contiguous(const ld_nest *nest) {
  const ld_lifter *lifter = nest->lifter;
  const ld_table *sizes = ld_find_element_sizes(lifter);
  return sizes->count ? lift(lifter->program, lifter->root->blocks, lifter->thoroughness, sizes,
                             (ld_lessons){.passes_effects = lifter->lessons->passes_effects})
                      : NULL;
}
