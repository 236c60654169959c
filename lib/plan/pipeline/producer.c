/* The producer of a pipeline: the loop without its heavy work, its effects, and all that follows
 * from them. Where it cannot decide a branch, it takes the shortest way to the next task. */
#include "ir/checks.h"
#include "ir/library.h"
#include "model/hazards.h"
#include "model/summary.h"
#include "plan/pipeline/pipeline.h"

ld_ahead ld_ahead_of(ld_program *program, LLVMValueRef instruction) {
  /* It runs on the loop's own thread, and may look at that and at its streams. */
  if (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction))
    return ld_is_plain_access(instruction) &&
                   !LLVMGetPointerAddressSpace(LLVMTypeOf(ld_pointer_operand(instruction)))
               ? LD_AHEAD_AS_IS
               : LD_AHEAD_OMITTED;
  if (ld_is_intrinsic(instruction, "threadlocal.address"))
    return LD_AHEAD_AS_IS;
  if (ld_hazard_of(instruction).reason)
    return LD_AHEAD_OMITTED;
  if (!ld_is_call(instruction) || LLVMIsAMemIntrinsic(instruction) ||
      ld_can_call_ahead(instruction) || ld_is_intrinsic(instruction, "stacksave") ||
      ld_is_intrinsic(instruction, "stackrestore"))
    return LD_AHEAD_AS_IS;
  LLVMValueRef callee = ld_callee_of(instruction);
  ld_role role = ld_role_of(instruction);
  if (role == LD_ALLOCATES || role == LD_FREES)
    return LD_AHEAD_HEAP;
  if (!callee || ld_is_marker(instruction) ||
      LLVMIsFunctionVarArg(LLVMGlobalGetValueType(callee)) ||
      LLVMGlobalGetValueType(callee) != LLVMGetCalledFunctionType(instruction))
    return LD_AHEAD_OMITTED;
  if (ld_is_defined_here(callee))
    return ld_can_copy_into(program, program->original, callee) ? LD_AHEAD_COPY : LD_AHEAD_OMITTED;
  ld_call_effects effects = ld_known_effects(program, instruction);
  bool has_pointers = false;
  for (unsigned k = 0; k < LLVMGetNumArgOperands(instruction); k++)
    has_pointers |= ld_is_pointer(LLVMGetOperand(instruction, k));
  return role == LD_ADVANCES || ld_only_reads(instruction) ||
                 (!effects.touches_other && !effects.may_throw &&
                  !(effects.writes_arguments && has_pointers))
             ? LD_AHEAD_AS_IS
             : LD_AHEAD_OMITTED;
}

/* What the functions that a call leads to do. */
typedef struct {
  int size;
  bool takes_input, has_effects;
  ld_values functions;
} reach;

enum { LARGEST_PRODUCER = 2000 };

static void look_into(ld_program *program, reach *r, LLVMValueRef callee) {
  if (ld_values_contain(r->functions, callee))
    return;
  LD_PUSH(program->arena, r->functions, callee);
  LD_EACH_BLOCK (block, callee)
    LD_EACH_INSTRUCTION (each, block) {
      if (++r->size > LARGEST_PRODUCER)
        return;
      ld_ahead how = ld_ahead_of(program, each);
      r->takes_input |= ld_takes_input(each);
      r->has_effects |= how > LD_AHEAD_COPY && !ld_is_marker(each) &&
                        !LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(block));
      if (how == LD_AHEAD_COPY)
        look_into(program, r, ld_callee_of(each));
    }
}

/* After the work, a call with effects and no result just disposes of the results. */
static bool is_worth_calling(const ld_pipelining *p, LLVMValueRef call) {
  reach r = {0};
  look_into(p->program, &r, ld_callee_of(call));
  return r.size <= LARGEST_PRODUCER &&
         (r.takes_input || !r.has_effects || LLVMGetFirstUse(call) || !ld_get(&p->follows, call));
}

static bool lacks(const ld_pipelining *p, LLVMValueRef value) { return ld_get(&p->lacks, value); }

static bool is_left_out(const ld_pipelining *p, LLVMValueRef instruction, ld_values heavy) {
  ld_ir_loop *loop = ld_ir_loop_of(p->program->analyses, LLVMGetInstructionParent(instruction));
  if (!ld_is_source(p, instruction) || ld_values_contain(heavy, instruction) ||
      (ld_get(&p->inside, instruction) && loop != p->loop))
    return true;
  ld_ahead how = ld_ahead_of(p->program, instruction);
  return how > LD_AHEAD_COPY || (how == LD_AHEAD_COPY && !is_worth_calling(p, instruction));
}

/* A rare call may be an invoke, which ends its block. */
static bool is_usual(const ld_pipelining *p, LLVMBasicBlockRef block) {
  ld_blocks before = ld_predecessors(p->program, block);
  return ld_get(&p->is_reached, block) && !ld_has_rare_call(block) &&
         !(before.count == 1 && ld_has_rare_call(before.items[0]));
}

static bool uses_what_it_lacks(const ld_pipelining *p, LLVMValueRef instruction) {
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(instruction); k++) {
    LLVMValueRef operand = LLVMGetOperand(instruction, k);
    if (LLVMIsAPHINode(instruction) && !is_usual(p, LLVMGetIncomingBlock(instruction, k)))
      continue;
    if (lacks(p, operand) || ld_values_contain(p->locals, ld_object_of(operand)))
      return true;
  }
  return false;
}

static bool is_branch(LLVMValueRef instruction) {
  return LLVMIsATerminatorInst(instruction) && !LLVMIsAInvokeInst(instruction);
}

static void find_lacking(ld_pipelining *p, ld_values heavy) {
  ld_arena *arena = p->program->arena;
  LLVMBasicBlockRef header = ld_ir_loop_header(p->loop);
  for (bool is_first = true, has_grown = true; has_grown; is_first = false) {
    has_grown = false;
    LD_EACH (block, p->blocks)
      LD_EACH_INSTRUCTION (each, *block) {
        bool is_carried = *block == header && LLVMIsAPHINode(each);
        if (lacks(p, each) || is_branch(each) ||
            !((is_first && is_left_out(p, each, heavy)) || uses_what_it_lacks(p, each)))
          continue;
        ld_put(arena, is_carried ? &p->stale : &p->lacks, each, each);
        has_grown |= !is_carried;
      }
  }
}

/* In blocks, from the start of each to the work's entry, plus 1. */
static ld_table find_distances(const ld_pipelining *p) {
  ld_arena *arena = p->program->arena;
  ld_table distances = {0};
  ld_blocks found = {0};
  LD_PUSH(arena, found, LLVMGetInstructionParent(p->entry));
  ld_put(arena, &distances, found.items[0], (void *)1);
  for (int next = 0; next < found.count; next++) {
    LLVMBasicBlockRef block = found.items[next];
    LD_EACH_USER (branch, LLVMBasicBlockAsValue(block)) {
      LLVMBasicBlockRef from = LLVMGetInstructionParent(branch);
      if (!ld_get(&p->is_reached, from) || ld_get(&distances, from))
        continue;
      ld_put(arena, &distances, from, (char *)ld_get(&distances, block) + 1);
      LD_PUSH(arena, found, from);
    }
  }
  return distances;
}

static void choose_ways(ld_pipelining *p) {
  ld_table distances = find_distances(p);
  LD_EACH (block, p->blocks) {
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(*block);
    bool is_in_work =
        ld_get(&p->inside, branch) && ld_ir_loop_of(p->program->analyses, *block) != p->loop;
    if (!is_branch(branch) || !(is_in_work || uses_what_it_lacks(p, branch)))
      continue;
    uintptr_t least = UINTPTR_MAX, chosen = 0;
    for (unsigned k = 0; k < LLVMGetNumSuccessors(branch); k++) {
      uintptr_t distance = (uintptr_t)ld_get(&distances, LLVMGetSuccessor(branch, k)) - 1;
      if (ld_is_source_way(p, branch, k) && (!chosen || distance < least)) {
        least = distance;
        chosen = k + 1;
      }
    }
    ld_put(p->program->arena, &p->ways, branch, (void *)chosen);
  }
}

/* As the best so far, which seldom changes. */
static bool may_keep(LLVMValueRef next, LLVMValueRef phi, int fuel) {
  static const char *const extrema[] = {"smin", "smax", "umin", "umax", "minnum", "maxnum"};
  bool is_choice = LLVMIsAPHINode(next) || LLVMIsASelectInst(next) ||
                   ld_is_intrinsic_among(next, extrema, LD_COUNT(extrema));
  for (int k = 0; next != phi && is_choice && fuel && k < LLVMGetNumOperands(next); k++)
    if (may_keep(LLVMGetOperand(next, (unsigned)k), phi, fuel - 1))
      return true;
  return next == phi;
}

typedef struct {
  const ld_pipelining *plan;
  ld_table seen;
  bool is_wrong, varies;
  bool is_doubtful; /* It may follow from a way that the producer has guessed, or from a total in
                       memory. */
} tracer;

/* A phi alone may just be one of some pointers that a time loop swaps. */
static void trace(tracer *t, LLVMValueRef value) {
  enum { FUEL = 3 };
  const ld_pipelining *p = t->plan;
  if (!ld_is_computed_in(p->loop, value) || ld_get(&t->seen, value) || !ld_is_source(p, value))
    return;
  ld_put(p->program->arena, &t->seen, value, value);
  t->is_doubtful |=
      lacks(p, value) || ld_get(&p->stale, value) ||
      (LLVMIsAPHINode(value) && LLVMGetInstructionParent(value) != ld_ir_loop_header(p->loop)) ||
      (LLVMIsALoadInst(value) && !ld_is_computed_in(p->loop, LLVMGetOperand(value, 0)));
  if (ld_get(&p->stale, value)) {
    t->is_wrong |= !may_keep(ld_incoming(value, ld_ir_loop_latch(p->loop)), value, FUEL);
    return;
  }
  bool is_carried =
      LLVMIsAPHINode(value) && LLVMGetInstructionParent(value) == ld_ir_loop_header(p->loop);
  t->varies |= is_carried && !LLVMIsAPHINode(ld_incoming(value, ld_ir_loop_latch(p->loop)));
  t->varies |= is_carried && !ld_is_pointer(value);
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(value); k++)
    trace(t, LLVMGetOperand(value, k));
}

/* Does a call that it cannot make fill a variable for the work? */
static bool hides_input(const ld_pipelining *p, LLVMValueRef call) {
  if (!ld_is_call(call) || ld_is_marker(call) || ld_role_of(call) || !ld_is_source(p, call) ||
      ld_get(&p->inside, call) || (ld_get(&p->follows, call) && !LLVMGetFirstUse(call)))
    return false;
  for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++) {
    LLVMValueRef object = ld_object_of(LLVMGetOperand(call, k));
    if (LLVMIsAAllocaInst(object) && !ld_only_reads_argument(call, k))
      LD_EACH (input, p->inputs)
        if (ld_object_of(LLVMIsALoadInst(*input) ? LLVMGetOperand(*input, 0) : *input) == object)
          return true;
  }
  return false;
}

static bool may_miss_end(const ld_pipelining *p) {
  tracer t = {.plan = p};
  LD_EACH (block, p->blocks) {
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(*block);
    for (unsigned k = 0; is_branch(branch) && k < LLVMGetNumSuccessors(branch); k++)
      if (!ld_ir_loop_contains(p->loop, LLVMGetSuccessor(branch, k)) &&
          !LLVMIsAUnreachableInst(LLVMGetBasicBlockTerminator(LLVMGetSuccessor(branch, k))))
        trace(&t, branch);
  }
  return t.is_doubtful;
}

bool ld_find_producer(ld_pipelining *p, ld_values heavy) {
  find_lacking(p, heavy);
  choose_ways(p);
  p->may_miss_end = may_miss_end(p);
  tracer t = {.plan = p};
  LD_EACH (input, p->inputs) {
    t.is_wrong |= lacks(p, *input) && !ld_values_contain(p->locals, ld_object_of(*input));
    trace(&t, *input);
  }
  LD_EACH (block, p->blocks)
    LD_EACH_INSTRUCTION (each, *block) {
      t.is_wrong |= lacks(p, each) && hides_input(p, each);
      t.varies |= !lacks(p, each) && !ld_get(&p->inside, each) &&
                  (LLVMIsAStoreInst(each) ||
                   (ld_is_call(each) && !ld_only_reads(each) && !ld_is_pure(p->program, each)));
    }
  return t.varies && !t.is_wrong;
}
