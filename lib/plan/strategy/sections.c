/* What a tentative loop really hands on, such as the state of a generator or the best result so
 * far, it uses in ordered sections. An iteration enters one when the iteration before has left it.
 *
 *     for (i = 0; i < n; i++) {
 *       start = engine() % size;         the first section
 *       score = search(start);
 *       if (score > best) keep(start);   the second
 *     }
 */
#include "ir/costs.h"
#include "ir/library.h"
#include "model/lifter.h"
#include "model/summary.h"
#include "plan/strategy.h"
#include "runtime/abi.h"

#include <stdlib.h>

/* In operations: for a chunk of one iteration, and the news from another core. */
static const double TURN = 600;

typedef struct {
  const ld_nest *nest;
  ld_values all;   /* The loop's instructions, in order. */
  ld_table places; /* Their indices, plus 1. */
} body;

static int place_of(const body *b, LLVMValueRef instruction) {
  return (int)(intptr_t)ld_get(&b->places, instruction) - 1;
}

/* Does every iteration pass it just once, and can code go right before it? */
static bool is_on_spine(const body *b, int place) {
  ld_analyses *analyses = b->nest->lifter->program->analyses;
  ld_ir_loop *loop = b->nest->lifter->root_loop;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(b->all.items[place]);
  return !LLVMIsAPHINode(b->all.items[place]) && ld_ir_loop_of(analyses, block) == loop &&
         ld_dominates(analyses, block, ld_ir_loop_latch(loop));
}

static void include(ld_section *section, int place) {
  if (place < 0)
    return;
  section->start = place < section->start ? place : section->start;
  section->end = place >= section->end ? place + 1 : section->end;
}

static ld_section section_of_scalar(const body *b, const ld_scalar *scalar) {
  ld_section section = {.start = b->all.count - 1};
  LD_EACH_USER (user, scalar->phi) {
    if (!LLVMIsAPHINode(user))
      include(&section, place_of(b, user));
    for (unsigned k = 0; LLVMIsAPHINode(user) && k < LLVMCountIncoming(user); k++)
      if (LLVMGetIncomingValue(user, k) == scalar->phi)
        include(&section, place_of(b, LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(user, k))));
  }
  /* As in a = b: what another variable starts with is known only once that has its turn. */
  bool is_handed_on = LLVMIsAPHINode(scalar->next) && LLVMGetInstructionParent(scalar->next) ==
                                                          LLVMGetInstructionParent(scalar->phi);
  include(&section, is_handed_on ? b->all.count - 1 : place_of(b, scalar->next));
  return section;
}

/* It runs from before one instruction on the spine to before another. */
static void add_section(const body *b, ld_tentative *own, ld_section section) {
  int last = b->all.count - 1;
  while (section.start && !is_on_spine(b, section.start))
    section.start--;
  while (!is_on_spine(b, section.start))
    section.start++;
  section.end = (int)ld_wide_min(ld_wide_max(section.end, section.start), last);
  while (section.end < last && !is_on_spine(b, section.end))
    section.end++;
  LD_PUSH(b->nest->algebra->arena, own->sections, section);
}

static int by_start(const void *a, const void *b) {
  return ((const ld_section *)a)->start - ((const ld_section *)b)->start;
}

static void join_sections(ld_tentative *own) {
  qsort(own->sections.items, (size_t)own->sections.count, sizeof(ld_section), by_start);
  int count = 0;
  LD_EACH (section, own->sections) {
    ld_section *before = count ? &own->sections.items[count - 1] : NULL;
    if (before && section->start <= before->end)
      before->end = (int)ld_wide_max(before->end, section->end);
    else
      own->sections.items[count++] = *section;
  }
  own->sections.count = count;
}

/* LLVM copies addresses as numbers too. One that is computed with counts only after a cast. */
static bool may_be_address(LLVMValueRef value, bool is_copy, int fuel) {
  LLVMTypeRef type = LLVMTypeOf(value);
  type = LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
  LLVMTypeKind kind = LLVMGetTypeKind(type);
  if (LLVMIsAConstant(value) || kind != LLVMIntegerTypeKind || LLVMGetIntTypeWidth(type) < 64)
    return !LLVMIsAConstant(value) && (kind == LLVMPointerTypeKind || kind == LLVMStructTypeKind);
  if (!LLVMIsAInstruction(value) || LLVMIsALoadInst(value) || ld_is_call(value) || !fuel)
    return is_copy;
  for (int k = 0; k < LLVMGetNumOperands(value); k++)
    if (may_be_address(LLVMGetOperand(value, (unsigned)k), is_copy && !LLVMIsABinaryOperator(value),
                       fuel - 1))
      return true;
  return false;
}

enum { FUEL = 4 };

static bool is_on_stack(LLVMValueRef pointer) {
  LLVMValueRef object;
  return ld_underlying_objects(pointer, &object, 1) == 1 && LLVMIsAAllocaInst(object);
}

static bool stores_address(LLVMValueRef instruction) {
  return LLVMIsAStoreInst(instruction)
             ? may_be_address(LLVMGetOperand(instruction, 0), true, FUEL)
             : LLVMIsAMemCpyInst(instruction) || LLVMIsAMemMoveInst(instruction);
}

static bool may_write_heap(LLVMValueRef instruction) {
  if (LLVMIsAStoreInst(instruction) || LLVMIsAMemIntrinsic(instruction))
    return !is_on_stack(LLVMGetOperand(instruction, LLVMIsAStoreInst(instruction) != NULL));
  return ld_role_of(instruction) == LD_ADVANCES || ld_role_of(instruction) == LD_SORTS ||
         ld_formats_text(instruction) || ld_parses_number(instruction);
}

/* Is it true of the instruction, or of one in what that calls? */
static bool leads_to(const body *b, LLVMValueRef instruction, bool (*is)(LLVMValueRef),
                     ld_values *seen) {
  LLVMValueRef callee = ld_is_call(instruction) ? ld_callee_of(instruction) : NULL;
  if (!ld_is_defined_here(callee) || ld_values_contain(*seen, callee))
    return is(instruction) || (ld_is_call(instruction) && !callee);
  LD_PUSH(b->nest->algebra->arena, *seen, callee);
  LD_EACH_BLOCK (block, callee)
    LD_EACH_INSTRUCTION (each, block)
      if (leads_to(b, each, is, seen))
        return true;
  return false;
}

/* Once a section has handed a new block on, later iterations may read it. So the section lasts
 * until the iteration has written the heap for the last time. */
static void wait_for_blocks(const body *b, const ld_plan *plan, ld_tentative *own) {
  ld_section section = {.start = b->all.count - 1};
  ld_values seen = {0};
  LD_EACH (access, own->ordered)
    if ((*access)->writes && leads_to(b, (*access)->instruction, stores_address, &seen))
      include(&section, place_of(b, (*access)->site));
  LD_EACH (scalar, plan->data.scalars)
    if (scalar->is_in_section && may_be_address(scalar->next, true, FUEL))
      include(&section, section_of_scalar(b, scalar).start);
  if (!section.end)
    return;
  ld_table modelled = {0};
  LD_EACH (access, b->nest->accesses)
    if (!ld_is_loan(access))
      ld_put(b->nest->algebra->arena, &modelled, access->instruction, (void *)access);
  seen.count = 0;
  for (int place = b->all.count - 1; place > section.start; place--)
    if (!(LLVMIsAStoreInst(b->all.items[place]) && ld_get(&modelled, b->all.items[place])) &&
        leads_to(b, b->all.items[place], may_write_heap, &seen)) {
      section.end = place + 1;
      add_section(b, own, section);
      return;
    }
}

/* The number of the section that has it, or -1. */
static int section_at(const ld_tentative *own, int place) {
  LD_EACH (section, own->sections)
    if (place >= section->start && place < section->end)
      return (int)(section - own->sections.items);
  return -1;
}

/* Do only some data lead to it, as to the refill of a generator? */
static bool is_occasional(const ld_nest *nest, const ld_loop *loop) {
  bool has_accesses = false;
  LD_EACH (access, nest->accesses)
    if (access->loop == loop) {
      if (!ld_contains(access->domain, LD_UNKNOWN))
        return false;
      has_accesses = true;
    }
  return has_accesses;
}

static double work_of_loop(const ld_nest *nest, const ld_loop *loop) {
  const double SELDOM = 1.0 / 256;
  double iteration = loop->cost + 1;
  LD_EACH (inner, nest->loops)
    iteration += (*inner)->parent == loop ? work_of_loop(nest, *inner) : 0;
  /* A quotient of two sizes need not be large. */
  double trips = loop->counter->last && ld_contains(loop->counter->last, LD_DIV)
                     ? ld_guess_trips(loop)
                     : ld_work_at_scale(nest, loop) / ld_iteration_at_scale(nest, loop);
  return trips * iteration * (is_occasional(nest, loop) ? SELDOM : 1);
}

static double work_of_call(ld_frame *frame, LLVMValueRef call) {
  const ld_nest *nest = frame->lifter->nest;
  ld_frame *callee = ld_get(&frame->callees, call);
  if (!callee)
    return ld_is_defined_here(ld_callee_of(call))
               ? ld_summary_of(frame->lifter->program, ld_callee_of(call))->cost
               : 0;
  double work = 0;
  LD_EACH (block, callee->blocks) {
    const ld_loop *loop = ld_loop_around(callee, *block);
    if (loop->depth == 2 && ld_ir_loop_header(loop->origin) == *block)
      work += work_of_loop(nest, loop);
    LD_EACH_INSTRUCTION (each, *block)
      work += loop->parent ? 0 : work_of_call(callee, each) + 1;
  }
  return work;
}

static double work_in_sections(const body *b, const ld_tentative *own) {
  ld_frame *root = b->nest->lifter->root;
  double work = 0;
  for (int place = 0; place < b->all.count; place++) {
    LLVMValueRef each = b->all.items[place];
    LLVMBasicBlockRef block = LLVMGetInstructionParent(each);
    const ld_loop *loop = section_at(own, place) < 0 ? NULL : ld_loop_around(root, block);
    if (loop && !loop->parent)
      work += ld_cost_of_instruction(root->lifter->program, each) + work_of_call(root, each);
    else if (loop && loop->depth == 2 && LLVMIsATerminatorInst(each) &&
             ld_ir_loop_header(loop->origin) == block)
      work += work_of_loop(b->nest, loop);
  }
  return work;
}

/* A search outside the sections is likely to be far longer than the guess for a sparse row. */
static double work_of_searches(const body *b, const ld_tentative *own) {
  LD_EACH (access, b->nest->accesses)
    for (const ld_loop *loop = access->loop; loop->parent; loop = loop->parent)
      if (!loop->counter->last && section_at(own, place_of(b, access->site)) < 0)
        return LD_LEAST_WORK;
  return 0;
}

bool ld_find_sections(ld_plan *plan, ld_tentative *own, ld_demand *demand) {
  const ld_nest *nest = plan->nest;
  body b = {.nest = nest};
  LD_EACH (block, nest->lifter->root->blocks)
    LD_EACH_INSTRUCTION (each, *block) {
      LD_PUSH(nest->algebra->arena, b.all, each);
      ld_put(nest->algebra->arena, &b.places, each, (void *)(intptr_t)b.all.count);
    }
  if (!b.all.items)
    return false;
  LD_EACH (array, plan->graph->arrays) {
    ld_section section = {.start = b.all.count - 1};
    LD_EACH (access, array->accesses)
      if (ld_accesses_contain(own->ordered, *access))
        include(&section, place_of(&b, (*access)->site));
    if (section.end)
      add_section(&b, own, section);
  }
  LD_EACH (scalar, plan->data.scalars)
    if (scalar->is_in_section)
      add_section(&b, own, section_of_scalar(&b, scalar));
  if (nest->tame_effects & LD_USES_HEAP)
    wait_for_blocks(&b, plan, own);
  join_sections(own);
  LD_EACH (scalar, plan->data.scalars) {
    int start = section_of_scalar(&b, scalar).start;
    while (scalar->is_in_section && scalar->section + 1 < own->sections.count &&
           own->sections.items[scalar->section + 1].start <= start)
      scalar->section++;
  }
  LD_EACH (section, own->sections) {
    section->first = b.all.items[section->start];
    section->after = b.all.items[section->end];
  }
  const ld_loop *root = nest->loops.items[0];
  double iteration = root->cost + work_of_searches(&b, own) + 1;
  LD_EACH (inner, nest->loops)
    iteration += (*inner)->parent == root ? work_of_loop(nest, *inner) : 0;
  double turns = TURN * own->sections.count / iteration;
  demand->total += turns;
  double share = work_in_sections(&b, own) / iteration;
  demand->serial += share + turns / 2;
  return 2 * share < 1;
}
