/* A cell holds a loaded or stored value from then until it is written. One holds a phi if
 * each incoming value is there at the end of its edge; for a loop's header that is an induction
 * over the iterations, in which the cell may move. */
#include "plan/affine/demote.h"

/* Room between two instructions for the stores that we add. */
enum { SPACING = 64 };

typedef struct {
  ld_cell cell;
  LLVMBasicBlockRef block;
  ld_point since;
  bool is_load;
} holder;

typedef LD_LIST(holder) holders;

void ld_start_memory(ld_memory *memory) {
  intptr_t position = 0;
  LD_EACH (block, memory->lifter->root->blocks)
    LD_EACH_INSTRUCTION (instruction, *block)
      ld_put(memory->lifter->arena, &memory->positions, instruction, (void *)(position += SPACING));
}

ld_point ld_point_at(const ld_memory *memory, LLVMValueRef instruction) {
  ld_frame *frame = memory->lifter->root;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(instruction);
  return (ld_point){ld_loop_around(frame, block),
                    (int)(intptr_t)ld_get(&memory->positions, instruction),
                    ld_reach_block(frame, block).when};
}

bool ld_is_dead_edge(const ld_memory *memory, LLVMBasicBlockRef from, LLVMBasicBlockRef to) {
  ld_algebra *algebra = memory->lifter->algebra;
  const ld_poly *taken = ld_reach_edge(memory->lifter->root, from, to).when;
  return ld_and(algebra, memory->context, taken) == algebra->zero;
}

static bool is_touched(const ld_memory *memory, const ld_cell *cell, ld_point since, ld_point until,
                       bool by_writes) {
  LD_EACH (event, memory->events)
    if (event->writes == by_writes &&
        ld_touched_between(memory->lifter->nest, memory->isl, memory->context, cell, since, until,
                           &event->touch))
      return true;
  return false;
}

static const holders *holders_of(ld_memory *memory, LLVMValueRef value);

static bool holds_at(const ld_memory *memory, const holder *h, LLVMBasicBlockRef block,
                     ld_point at) {
  if (!ld_encloses(h->since.loop, at.loop))
    return false;
  /* A load may be made earlier in its block, too. */
  if (h->since.position >= at.position)
    return h->block == block && h->is_load &&
           !is_touched(memory, &h->cell, (ld_point){at.loop, at.position - 1, at.domain}, h->since,
                       true);
  return ld_dominates(memory->lifter->program->analyses, h->block, block) &&
         !is_touched(memory, &h->cell, h->since, at, true);
}

static bool same_cell(ld_algebra *algebra, const ld_cell *a, const ld_cell *b,
                      const ld_poly *facts) {
  bool same = a->access->base == b->access->base && a->size == b->size &&
              (a->dimensions || ld_proves(algebra, ld_equal(algebra, a->offset, b->offset), facts));
  for (int d = 0; same && d < a->dimensions; d++)
    same = ld_proves(algebra, ld_equal(algebra, a->subscript[d], b->subscript[d]), facts);
  return same;
}

/* The cells that hold what `phi` gets from `from`, in the counters of the loops around `scope`. */
static holders holders_on_edge(ld_memory *memory, LLVMValueRef phi, LLVMBasicBlockRef from,
                               const ld_loop *scope) {
  ld_lifter *lifter = memory->lifter;
  ld_point end = ld_point_at(memory, LLVMGetBasicBlockTerminator(from));
  holders found = {0};
  const holders *incoming = holders_of(memory, ld_incoming(phi, from));
  LD_EACH (each, *incoming) {
    if (!holds_at(memory, each, from, end))
      continue;
    holder h = *each;
    for (const ld_loop *left = end.loop; left && !ld_encloses(left, scope); left = left->parent)
      h.cell = ld_substitute_cell(lifter->algebra, h.cell, left->counter, left->counter->last);
    if (ld_is_whole_cell(&h.cell))
      LD_PUSH(lifter->arena, found, h);
  }
  return found;
}

static bool arrives_in(ld_memory *memory, LLVMValueRef phi, LLVMBasicBlockRef from,
                       const ld_cell *cell) {
  ld_lifter *lifter = memory->lifter;
  ld_algebra *algebra = lifter->algebra;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(phi);
  if (!ld_is_inside(lifter->root, from))
    return ld_value_at_entry(lifter, ld_add(algebra, cell->access->base, cell->offset)) ==
           ld_incoming(phi, from);
  const ld_poly *facts =
      ld_and(algebra, memory->context, ld_reach_edge(lifter->root, from, block).when);
  holders there = holders_on_edge(memory, phi, from, ld_loop_around(lifter->root, block));
  LD_EACH (h, there)
    if (same_cell(algebra, &h->cell, cell, facts))
      return true;
  return false;
}

static void add_holders_of_phi(ld_memory *memory, LLVMValueRef phi, holders *found) {
  ld_lifter *lifter = memory->lifter;
  ld_algebra *algebra = lifter->algebra;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(phi);
  ld_point since = ld_point_at(memory, phi);
  ld_ir_loop *loop = ld_loop_headed_by(lifter->program, block);
  ld_blocks edges = ld_edges_into(lifter->root, block);
  LLVMBasicBlockRef proposing = loop ? ld_ir_loop_latch(loop) : NULL;
  LD_EACH (from, edges)
    proposing = proposing || ld_is_dead_edge(memory, *from, block) ? proposing : *from;
  holders proposed = proposing ? holders_on_edge(memory, phi, proposing, since.loop) : (holders){0};
  LD_EACH (h, proposed) {
    ld_cell cell = h->cell, on_entry = cell;
    if (loop) {
      const ld_symbol *counter = since.loop->counter;
      cell = ld_substitute_cell(algebra, cell, counter, ld_plus(algebra, counter->poly, -1));
      on_entry = ld_substitute_cell(algebra, cell, counter, algebra->zero);
    }
    bool agreed = ld_is_whole_cell(&cell) && ld_is_whole_cell(&on_entry);
    LD_EACH (from, edges)
      agreed = agreed && (*from == proposing || (!loop && ld_is_dead_edge(memory, *from, block)) ||
                          arrives_in(memory, phi, *from, &on_entry));
    if (agreed)
      LD_PUSH(lifter->arena, *found, (holder){cell, block, since, false});
  }
}

static const holders *holders_of(ld_memory *memory, LLVMValueRef value) {
  ld_lifter *lifter = memory->lifter;
  holders *found = ld_get(&memory->holders, value);
  if (found)
    return found;
  holders complete = {0};
  found = LD_NEW(lifter->arena, holders);
  ld_put(lifter->arena, &memory->holders, value, found);
  LD_EACH (event, memory->events)
    if (event->value == value && !event->touch.cell.access->is_bulk)
      LD_PUSH(lifter->arena, complete,
              (holder){event->touch.cell, event->block, event->touch.at, !event->writes});
  if (LLVMIsAPHINode(value) && ld_is_computed_inside(lifter->root, value))
    add_holders_of_phi(memory, value, &complete);
  *found = complete;
  return found;
}

bool ld_find_holder(ld_memory *memory, LLVMValueRef value, LLVMBasicBlockRef block, ld_point at,
                    ld_cell *cell) {
  const holders *known = holders_of(memory, value);
  LD_EACH (h, *known)
    if (holds_at(memory, h, block, at)) {
      *cell = h->cell;
      return true;
    }
  return false;
}

/* Adds a store of `value` to the final cell at the end of `block`. */
static bool add_store(ld_memory *memory, LLVMValueRef value, LLVMBasicBlockRef block,
                      ld_event final) {
  ld_program *program = memory->lifter->program;
  ld_point at = ld_point_at(memory, LLVMGetBasicBlockTerminator(block));
  at.position -= SPACING / 2;
  LD_EACH (event, memory->events) {
    if (event->demotes && event->block == block && event->value == value &&
        event->touch.cell.access == final.touch.cell.access)
      return true;
    at.position += event->demotes && event->block == block;
  }
  ld_point start = {final.touch.at.loop, at.position, final.touch.at.domain};
  for (const ld_loop *loop = at.loop; loop && loop != start.loop; loop = loop->parent)
    start.position =
        ld_point_at(memory, LLVMGetFirstInstruction(ld_ir_loop_header(loop->origin))).position;
  if (!ld_encloses(start.loop, at.loop) || at.position % SPACING == 0 ||
      !ld_always_reaches(program, block, final.block) || at.position > final.touch.at.position ||
      is_touched(memory, &final.touch.cell, start, final.touch.at, false))
    return false;
  LD_PUSH(memory->lifter->arena, memory->events,
          (ld_event){{at, final.touch.cell}, block, value, true, true});
  memory->holders = (ld_table){0};
  return true;
}

static bool demote(ld_memory *memory, LLVMValueRef phi, ld_event final, ld_values *visited) {
  ld_frame *frame = memory->lifter->root;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(phi);
  if (ld_values_contain(*visited, phi))
    return true;
  LD_PUSH(memory->lifter->arena, *visited, phi);
  for (unsigned k = 0; k < LLVMCountIncoming(phi); k++) {
    LLVMValueRef value = LLVMGetIncomingValue(phi, k);
    LLVMBasicBlockRef from = LLVMGetIncomingBlock(phi, k);
    if (!ld_is_own_edge(frame, from, block) ||
        (!ld_loop_headed_by(memory->lifter->program, block) &&
         ld_is_dead_edge(memory, from, block)))
      continue;
    bool is_phi = LLVMIsAPHINode(value) && ld_is_computed_inside(frame, value);
    if (is_phi ? !demote(memory, value, final, visited)
               : !ld_is_inside(frame, from) || !add_store(memory, value, from, final))
      return false;
  }
  return true;
}

bool ld_demote(ld_memory *memory, LLVMValueRef phi, ld_event final) {
  int before = memory->events.count;
  return !final.touch.cell.access->is_bulk && LLVMTypeOf(phi) == LLVMTypeOf(final.value) &&
         demote(memory, phi, final, &(ld_values){0}) && memory->events.count > before;
}
