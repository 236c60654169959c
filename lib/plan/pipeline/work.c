/* Grows the work of a pipeline from its entry. Up to its last heavy part it takes all that a task
 * can run. After that it takes only what no other iteration is likely to have a part in. */
#include "ir/checks.h"
#include "ir/library.h"
#include "model/hazards.h"
#include "model/summary.h"
#include "plan/pipeline/pipeline.h"

enum { LARGEST_WORK = 8000, MOST_EXITS = 32 };

typedef struct {
  ld_pipelining *plan;
  LLVMValueRef last;
  bool is_past_last;
  ld_table is_used; /* Values from before the work. */
  int size;
} grower;

static bool is_inside(const grower *g, LLVMValueRef value) {
  return ld_get(&g->plan->inside, value);
}

static bool is_own_memory(const grower *g, LLVMValueRef pointer) {
  enum { MOST_OBJECTS = 8 };
  LLVMValueRef objects[MOST_OBJECTS];
  int count = ld_underlying_objects(pointer, objects, MOST_OBJECTS);
  bool is = count <= MOST_OBJECTS;
  for (int k = 0; is && k < count; k++)
    is = LLVMIsNull(objects[k]) ||
         (ld_is_scoped(g->plan, objects[k]) && ld_get(&g->is_used, objects[k])) ||
         (is_inside(g, objects[k]) &&
          (ld_role_of(objects[k]) == LD_ALLOCATES || LLVMIsAAllocaInst(objects[k])));
  return is;
}

static bool is_stored_to(LLVMValueRef pointer) {
  LD_EACH_USER (user, pointer)
    if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 1) == pointer)
      return true;
  return false;
}

/* `inner` is the inner loop that it would be taken with, or NULL. */
static bool belongs_to_tail(const grower *g, LLVMValueRef instruction, ld_ir_loop *inner) {
  ld_ir_loop *loop = g->plan->loop;
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(instruction); k++) {
    LLVMValueRef operand = LLVMGetOperand(instruction, k);
    if (ld_is_computed_in(loop, operand) && !is_inside(g, operand) &&
        !ld_get(&g->is_used, operand) && !(inner && ld_is_computed_in(inner, operand)))
      return false;
  }
  if (LLVMIsALoadInst(instruction)) {
    LLVMValueRef pointer = LLVMGetOperand(instruction, 0);
    return is_own_memory(g, pointer) ||
           (ld_is_computed_in(loop, pointer) && !is_stored_to(pointer));
  }
  if (LLVMIsAStoreInst(instruction))
    return is_own_memory(g, LLVMGetOperand(instruction, 1));
  if (!ld_is_call(instruction) || ld_is_marker(instruction))
    return true;
  ld_summary summary = ld_summary_of_instruction(g->plan->program, instruction);
  if (summary.effects & LD_HAS_OUTPUT || summary.writes & LD_IS_SHARED ||
      ld_role_of(instruction) == LD_ALLOCATES)
    return false;
  for (unsigned k = 0; k < LLVMGetNumArgOperands(instruction); k++)
    if (ld_is_pointer(LLVMGetOperand(instruction, k)) &&
        !is_own_memory(g, LLVMGetOperand(instruction, k)))
      return false;
  return true;
}

static bool can_take(const grower *g, LLVMValueRef instruction) {
  ld_pipelining *p = g->plan;
  return !ld_is_source(p, instruction) ||
         (!ld_burden_of_instruction(p, instruction).is_unfit &&
          (!g->is_past_last || belongs_to_tail(g, instruction, NULL)));
}

static void note_use(grower *g, LLVMValueRef value) {
  LLVMValueRef object = ld_object_of(value);
  ld_put(g->plan->program->arena, &g->is_used, value, value);
  if (object)
    ld_put(g->plan->program->arena, &g->is_used, object, object);
}

static void take(grower *g, LLVMValueRef instruction) {
  ld_pipelining *p = g->plan;
  ld_put(p->program->arena, &p->inside, instruction, instruction);
  if (!ld_is_source(p, instruction))
    return;
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(instruction); k++)
    note_use(g, LLVMGetOperand(instruction, k));
  ld_burden burden = ld_burden_of_instruction(p, instruction);
  g->size = (int)ld_wide_min((ld_wide)g->size + burden.size, INT32_MAX);
  p->effects |= burden.effects;
}

/* The loop keeps its own test and back edge. */
static bool ends_iteration(const ld_pipelining *p, LLVMValueRef instruction) {
  for (unsigned k = 0; LLVMIsATerminatorInst(instruction) && k < LLVMGetNumSuccessors(instruction);
       k++)
    if (LLVMGetSuccessor(instruction, k) == ld_ir_loop_header(p->loop))
      return true;
  return false;
}

static void take_from(grower *g, LLVMValueRef at) {
  for (; at; at = LLVMGetNextInstruction(at)) {
    if (!LLVMIsAPHINode(at) && (ends_iteration(g->plan, at) || !can_take(g, at))) {
      LD_PUSH(g->plan->program->arena, g->plan->stops, at);
      return;
    }
    take(g, at);
    g->is_past_last |= at == g->last;
  }
}

static bool comes_from_inside(const grower *g, LLVMBasicBlockRef block) {
  const ld_pipelining *p = g->plan;
  ld_blocks before = ld_predecessors(p->program, block);
  LD_EACH (from, before)
    if (ld_get(&p->is_reached, *from) && !is_inside(g, LLVMGetBasicBlockTerminator(*from)) &&
        !ld_get(&p->inside, *from))
      return false;
  /* In the tail, a phi may not bring in what the last iteration has left. */
  LD_EACH_PHI (phi, block)
    if (g->is_past_last && ld_is_source(p, phi))
      for (unsigned k = 0; k < LLVMCountIncoming(phi); k++) {
        LLVMValueRef value = LLVMGetIncomingValue(phi, k);
        if (ld_get(&p->is_reached, LLVMGetIncomingBlock(phi, k)) &&
            ld_is_computed_in(p->loop, value) && !is_inside(g, value) &&
            !ld_get(&g->is_used, value) &&
            !ld_is_back_edge(p->program, LLVMGetIncomingBlock(phi, k), block))
          return false;
      }
  return block != ld_ir_loop_header(p->loop);
}

/* All of it or nothing. Its rare blocks count as inside, but not their instructions. */
static void take_loop(grower *g, ld_ir_loop *loop) {
  ld_pipelining *p = g->plan;
  ld_blocks blocks = ld_blocks_of(p->program, loop);
  if (ld_burden_of_loop(p, loop).is_unfit)
    return;
  LD_EACH (block, blocks)
    LD_EACH_INSTRUCTION (each, *block)
      if (g->is_past_last && ld_get(&p->is_reached, *block) && ld_is_source(p, each) &&
          !belongs_to_tail(g, each, loop))
        return;
  LD_EACH (block, blocks) {
    if (ld_has_rare_call(*block))
      ld_put(p->program->arena, &p->inside, *block, *block);
    else if (ld_get(&p->is_reached, *block))
      LD_EACH_INSTRUCTION (instruction, *block)
        take(g, instruction);
  }
  g->is_past_last = is_inside(g, g->last);
}

static bool is_fatal(LLVMBasicBlockRef block) {
  return LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(block));
}

static void find_exits(const grower *g) {
  ld_pipelining *p = g->plan;
  LD_EACH (block, p->blocks) {
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(*block);
    for (unsigned k = 0; is_inside(g, branch) && k < LLVMGetNumSuccessors(branch); k++) {
      LLVMBasicBlockRef to = LLVMGetSuccessor(branch, k);
      LLVMValueRef first = LLVMGetFirstInstruction(to);
      if (ld_is_source_way(p, branch, k) && !is_fatal(to) && !ld_get(&p->inside, to) &&
          (to == ld_ir_loop_header(p->loop) ||
           (!is_inside(g, first) && !ld_values_contain(p->stops, first))))
        LD_PUSH(p->program->arena, p->exits, (ld_way){branch, k});
    }
  }
}

bool ld_find_work(ld_pipelining *p, LLVMValueRef entry, LLVMValueRef last) {
  ld_program *program = p->program;
  grower g = {p, last};
  bool has_started = false;
  p->entry = entry;
  LD_EACH (block, p->blocks) {
    ld_ir_loop *own = ld_ir_loop_of(program->analyses, *block);
    if (*block == LLVMGetInstructionParent(entry)) {
      has_started = true;
      take_from(&g, entry);
    } else if (has_started && own == p->loop && comes_from_inside(&g, *block)) {
      take_from(&g, LLVMGetFirstInstruction(*block));
    } else if (has_started && ld_ir_loop_parent(own) == p->loop &&
               ld_ir_loop_header(own) == *block && comes_from_inside(&g, *block)) {
      take_loop(&g, own);
    }
  }
  find_exits(&g);
  ld_find_what_follows(p);
  return is_inside(&g, last) && g.size <= LARGEST_WORK && p->stops.count + p->exits.count &&
         p->stops.count + p->exits.count <= MOST_EXITS;
}
