/* Chooses the work of a pipeline: as many of an iteration's heavy parts in a row as a task can run,
 * and as the producer can predict the inputs of. */
#include "plan/pipeline/pipeline.h"

#include "ir/library.h"
#include "ir/names.h"
#include "model/hazards.h"
#include "model/summary.h"

#include <stdlib.h>

/* In operations, for guessed trip counts. The clock decides in the end. */
enum { LEAST_PART = 48, LEAST_WORK = 160 };
enum { MOST_PARTS = 12, MOST_TRIES = 24, MOST_ENTRIES = 3, LARGEST_LOOP = 600 };

/* An inner loop or a call. */
typedef struct {
  LLVMValueRef start, mark; /* The work has it if it starts at the first, and has the second. */
  double weight;
  ld_place place;
} part;

typedef LD_LIST(part) parts;

static bool is_hopeless(ld_reason reason) {
  return reason <= LD_NAME_REUSE || reason == LD_FOLDED_PRODUCT || reason == LD_HINTED_SUM ||
         (reason >= LD_TOO_SMALL && reason != LD_TOO_COMPLEX);
}

bool ld_may_be_pipeline(ld_program *program, ld_ir_loop *loop, const ld_plan *refused,
                        const ld_settings *settings) {
  if (is_hopeless(refused->refusal.reason) || !refused->nest || settings->instruments ||
      settings->link_follows || settings->disabled & LD_PIPELINING ||
      ld_ir_loop_size(loop) > LARGEST_LOOP)
    return false;
  ld_blocks blocks = ld_blocks_of(program, loop);
  LD_EACH (block, blocks) {
    if (ld_ir_loop_of(program->analyses, *block) != loop)
      return true;
    LD_EACH_INSTRUCTION (call, *block)
      if (ld_is_call(call) && (!ld_callee_of(call) || ld_is_defined_here(ld_callee_of(call))))
        return true;
  }
  return false;
}

/* The one from which the program as it was written gets to the block; else NULL. */
static LLVMBasicBlockRef only_way_to(const ld_pipelining *p, LLVMBasicBlockRef block) {
  ld_blocks all = ld_predecessors(p->program, block);
  LLVMBasicBlockRef found = NULL;
  LD_EACH (from, all)
    if (ld_get(&p->is_reached, *from)) {
      if (found)
        return NULL;
      found = *from;
    }
  return found;
}

/* A task is better than the version of an inner loop, so it is looked for first. */
static LLVMValueRef before_versions(const ld_pipelining *p, LLVMValueRef at) {
  for (;;) {
    LLVMValueRef before = LLVMGetPreviousInstruction(at);
    LLVMBasicBlockRef from = before ? NULL : only_way_to(p, LLVMGetInstructionParent(at));
    if (from && !ld_is_source_way(p, LLVMGetBasicBlockTerminator(from), 0))
      at = LLVMGetBasicBlockTerminator(from);
    else if (before && !ld_is_source(p, before) && !LLVMIsAPHINode(before))
      at = before;
    else
      return at;
  }
}

static parts find_parts(ld_pipelining *p) {
  ld_program *program = p->program;
  parts all = {0};
  LD_EACH (block, p->blocks) {
    ld_ir_loop *loop = ld_ir_loop_of(program->analyses, *block);
    LLVMBasicBlockRef before =
        ld_ir_loop_parent(loop) == p->loop && ld_ir_loop_header(loop) == *block
            ? only_way_to(p, *block)
            : NULL;
    ld_burden burden = before ? ld_burden_of_loop(p, loop) : (ld_burden){0};
    if (!burden.is_unfit && burden.weight >= LEAST_PART)
      LD_PUSH(program->arena, all,
              (part){before_versions(p, LLVMGetBasicBlockTerminator(before)),
                     LLVMGetBasicBlockTerminator(*block), burden.weight,
                     ld_place_at(program, ld_ir_loop_location(loop))});
    LD_EACH_INSTRUCTION (call, *block) {
      burden = loop == p->loop && ld_is_call(call) && ld_is_source(p, call)
                   ? ld_burden_of_instruction(p, call)
                   : (ld_burden){0};
      if (!burden.is_unfit && burden.weight >= LEAST_PART)
        LD_PUSH(program->arena, all, (part){call, call, burden.weight, ld_place_of(program, call)});
    }
  }
  return all;
}

/* The last place before both that every way to either goes through. */
static LLVMValueRef before_both(const ld_pipelining *p, LLVMValueRef earlier, LLVMValueRef later) {
  ld_analyses *analyses = p->program->analyses;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(earlier);
  while (ld_ir_loop_of(analyses, block) != p->loop ||
         !ld_dominates(analyses, block, LLVMGetInstructionParent(later)))
    block = ld_dominator(analyses, block);
  return before_versions(
      p, block == LLVMGetInstructionParent(earlier) ? earlier : LLVMGetBasicBlockTerminator(block));
}

/* The work should have all of the life of its scratch. */
static bool sets_up_scratch(const ld_pipelining *p, LLVMValueRef instruction) {
  return ld_is_source(p, instruction) && ld_is_call(instruction) &&
         (ld_is_intrinsic(instruction, "lifetime.start") ||
          ld_is_intrinsic(instruction, "stacksave") ||
          ld_summary_of_instruction(p->program, instruction).effects & LD_USES_HEAP);
}

/* Earliest first. None is before an instruction that a task cannot run. */
static ld_values find_entries(ld_pipelining *p, LLVMValueRef start) {
  ld_values found = {0};
  LD_EACH (block, p->blocks)
    LD_EACH_INSTRUCTION (each, *block) {
      if (each == start) {
        LD_PUSH(p->program->arena, found, start);
        return found;
      }
      if (ld_is_source(p, each) && ld_burden_of_instruction(p, each).is_unfit &&
          ld_dominates(p->program->analyses, *block, LLVMGetInstructionParent(start)))
        found.count = 0;
      else if (found.count < MOST_ENTRIES && sets_up_scratch(p, each) &&
               !ld_values_contain(found, before_both(p, each, start)))
        LD_PUSH(p->program->arena, found, before_both(p, each, start));
    }
  return found;
}

static bool depends_on_iteration(const ld_pipelining *p, LLVMValueRef value, ld_table *seen) {
  if (!ld_is_computed_in(p->loop, value) || ld_get(seen, value) || !ld_is_source(p, value))
    return false;
  ld_put(p->program->arena, seen, value, value);
  if (LLVMIsAPHINode(value) && LLVMGetInstructionParent(value) == ld_ir_loop_header(p->loop))
    return !ld_is_pointer(value) || !LLVMIsAPHINode(ld_incoming(value, ld_ir_loop_latch(p->loop)));
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(value); k++)
    if (depends_on_iteration(p, LLVMGetOperand(value, k), seen))
      return true;
  return false;
}

/* A variable with no markers may be Fortran's scratch. */
static bool is_scratch(const ld_pipelining *p, LLVMValueRef object) {
  if (!LLVMIsAAllocaInst(object))
    return ld_role_of(object) == LD_ALLOCATES;
  LD_EACH_USER (user, object)
    if (ld_is_intrinsic(user, "lifetime.start"))
      return ld_is_scoped(p, object);
  return true;
}

static bool is_same_each_time(const ld_pipelining *p, LLVMValueRef pointer) {
  LLVMValueRef object;
  return ld_is_pointer(pointer) && ld_underlying_objects(pointer, &object, 1) &&
         !is_scratch(p, object) && !depends_on_iteration(p, pointer, &(ld_table){0});
}

/* Can the work tell one iteration from another, apart from what it writes itself? */
static bool gets_news(const ld_pipelining *p) {
  LD_EACH (input, p->inputs)
    if (depends_on_iteration(p, *input, &(ld_table){0}))
      return true;
  LD_EACH (block, p->blocks)
    LD_EACH_INSTRUCTION (each, *block) {
      if (ld_get(&p->inside, each) || !ld_is_source(p, each))
        continue;
      ld_summary summary = ld_summary_of_instruction(p->program, each);
      if (summary.obstacle || summary.writes)
        return true;
    }
  return false;
}

/* Such memory is most likely the state of a time loop, if the loop is counted, since other
 * strategies take scratch there, or if the work has nothing else to go on. */
static bool rewrites_state(const ld_pipelining *p) {
  LD_EACH (block, p->blocks)
    LD_EACH_INSTRUCTION (each, *block) {
      if (!ld_get(&p->inside, each) || !ld_is_source(p, each))
        continue;
      if (LLVMIsAStoreInst(each) || LLVMIsAMemIntrinsic(each)) {
        if (is_same_each_time(p, ld_pointer_operand(each)))
          return true;
        continue;
      }
      ld_summary summary = ld_summary_of_instruction(p->program, each);
      bool varies = false;
      for (unsigned k = 0; summary.writes && k < LLVMGetNumArgOperands(each); k++)
        varies |= depends_on_iteration(p, LLVMGetOperand(each, k), &(ld_table){0});
      if (summary.writes && !varies)
        return true;
    }
  return false;
}

/* Is there a total in memory among the heavy parts? Tasks would conflict over it. */
static bool updates_total(const ld_pipelining *p) {
  LD_EACH (block, p->blocks)
    LD_EACH_INSTRUCTION (store, *block) {
      LLVMValueRef pointer = LLVMIsAStoreInst(store) ? LLVMGetOperand(store, 1) : NULL, object;
      if (!pointer || !ld_get(&p->inside, store) || !ld_is_source(p, store) ||
          ld_ir_loop_of(p->program->analyses, *block) != p->loop ||
          !ld_underlying_objects(pointer, &object, 1) || is_scratch(p, object) ||
          depends_on_iteration(p, object, &(ld_table){0}))
        continue;
      LD_EACH_USER (load, pointer)
        if (LLVMIsALoadInst(load) && ld_get(&p->inside, load))
          return true;
    }
  return false;
}

typedef struct {
  int first, last;
  double weight;
} span;

static int heavier_first(const void *a, const void *b) {
  const span *x = a, *y = b;
  return x->weight != y->weight ? (x->weight < y->weight ? 1 : -1) : x->first - y->first;
}

static ld_pipelining *choose_work(ld_pipelining *start, bool is_counted) {
  ld_arena *arena = start->program->arena;
  parts all = find_parts(start);
  LD_LIST(span) spans = {0};
  for (int first = 0; first < all.count && all.count <= MOST_PARTS; first++)
    for (span s = {first, first, 0}; s.last < all.count; s.last++)
      if ((s.weight += all.items[s.last].weight) >= LEAST_WORK)
        LD_PUSH(arena, spans, s);
  if (spans.count)
    qsort(spans.items, (size_t)spans.count, sizeof *spans.items, heavier_first);
  int tries = 0;
  LD_EACH (s, spans) {
    /* The rest would run in order, and twice. */
    if (s->weight < spans.items[0].weight / 4)
      break;
    LLVMValueRef latest = all.items[s->first].start;
    ld_values heavy = {0};
    const part *heaviest = &all.items[s->first];
    for (const part *each = heaviest; each <= &all.items[s->last]; each++) {
      latest = before_both(start, latest, each->start);
      heaviest = each->weight > heaviest->weight ? each : heaviest;
      LD_PUSH(arena, heavy, each->mark);
    }
    ld_values entries = find_entries(start, latest);
    LD_EACH (entry, entries) {
      ld_pipelining *p = LD_NEW(arena, ld_pipelining);
      *p = *start;
      p->place = heaviest->place;
      if (++tries > MOST_TRIES)
        return NULL;
      if (ld_find_work(p, *entry, all.items[s->last].mark) && ld_get(&p->inside, heaviest->mark) &&
          !(s->last > s->first && !is_counted && updates_total(p)) && ld_find_variables(p) &&
          !((is_counted || !gets_news(p)) && rewrites_state(p)) && ld_find_producer(p, heavy))
        return p;
    }
  }
  return NULL;
}

static void add_preemptible(ld_program *program, ld_nest *nest, ld_table *seen, ld_values callees) {
  LD_EACH (callee, callees) {
    if (ld_get(seen, *callee))
      continue;
    ld_put(program->arena, seen, *callee, *callee);
    if (ld_is_preemptible(*callee) && !ld_has_other_copies(*callee))
      LD_PUSH(program->arena, nest->preemptible, (void *)*callee);
    add_preemptible(program, nest, seen, ld_summary_of(program, *callee)->callees);
  }
}

static bool is_counted(ld_program *program, ld_ir_loop *loop) {
  LLVMBasicBlockRef latch = ld_ir_loop_latch(loop);
  return ld_leaves_loop(loop, latch) && ld_scev_exit_count(program->analyses, loop, latch);
}

ld_plan *ld_plan_pipeline(ld_program *program, ld_ir_loop *loop, const ld_plan *refused,
                          const ld_table *source, const ld_settings *settings) {
  ld_table callees = {0}, seen = {0};
  ld_pipelining start = {program, loop, source, .callees = &callees};
  if (!ld_ir_loop_latch(loop) || !ld_ir_loop_entering(loop))
    return NULL;
  ld_find_body(&start);
  LD_EACH (block, start.blocks)
    if (ld_get(&ld_order_of(program, LLVMGetBasicBlockParent(*block))->tangled, *block) ||
        ld_hazard_of(LLVMGetBasicBlockTerminator(*block)).reason)
      return NULL;
  bool has_count = is_counted(program, loop);
  ld_pipelining *p = choose_work(&start, has_count);
  if (!p)
    return NULL;
  p->callees = NULL;
  ld_nest *nest = LD_NEW(program->arena, ld_nest);
  *nest = (ld_nest){.algebra = refused->nest->algebra,
                    .place = refused->nest->place,
                    .tame_effects = p->effects | LD_MAY_EXIT,
                    .writes_errno = p->effects & LD_SETS_ERRNO};
  LD_EACH (local, p->locals)
    LD_PUSH(program->arena, nest->locals, (void *)*local);
  LD_EACH (block, p->blocks)
    LD_EACH_INSTRUCTION (call, *block)
      if (ld_is_call(call) && ld_get(&p->inside, call) && ld_is_source(p, call))
        add_preemptible(program, nest, &seen, ld_summary_of_instruction(program, call).callees);
  ld_plan *plan = LD_NEW(program->arena, ld_plan);
  *plan = (ld_plan){.nest = nest,
                    .graph = LD_NEW(program->arena, ld_graph),
                    .strategy = &ld_pipeline_strategy,
                    .details = p,
                    .tree = ld_new_step(nest->algebra, (ld_step){.kind = LD_OUTLINE}),
                    .guard = {.condition = nest->algebra->one},
                    .techniques = has_count ? LD_SPECULATIVE : LD_PIPELINE,
                    .forced = settings->force};
  return plan;
}

static const char *describe(ld_arena *arena, const ld_plan *plan, ld_technique technique) {
  const ld_pipelining *p = plan->details;
  return ld_format(arena, "%sthreads do the work%s ahead, and the rest runs in order",
                   technique == LD_SPECULATIVE ? "with no profile; " : "",
                   ld_at(arena, p->place, plan->nest->place));
}

const ld_strategy ld_pipeline_strategy = {.describe = describe, .tames = true};
