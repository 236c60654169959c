/* Says in a loop's copy what the guard has shown: that its inner loops are counted, and that its
 * addresses move evenly. With 32-bit or unsigned subscripts, LLVM cannot tell.
 *
 *     for (j = j0; j < m; j += 2)        p = &a[i * m + j0];
 *       a[i * m + j] = a[i * m + j - 1];     for (k = 0; k <= last; k++)
 *                                          p[2 * k] = p[2 * k - 1];
 */
#include "model/walks.h"
#include "emit/outline.h"
#include "ir/operators.h"
#include "model/updates.h"

enum { FUEL = 12 };

/* The copy of one loop. */
typedef struct {
  const ld_loop *model;
  ld_table blocks;
  LLVMBasicBlockRef before, header, latch;
  LLVMValueRef counter; /* From 0; NULL until it is needed. */
  ld_table firsts;      /* What values are in its first iteration. */
} copied_loop;

typedef struct {
  ld_outline *outline;
  ld_emitter *emitter;
  const ld_nest *nest;
  ld_table loops;
  ld_evaluator invariants;
} straightener;

static copied_loop *copy_of(straightener *s, const ld_loop *loop) {
  copied_loop *l = ld_get(&s->loops, loop);
  if (l)
    return l;
  const ld_copier *copier = &s->outline->copier;
  l = LD_NEW(s->emitter->arena, copied_loop);
  *l = (copied_loop){loop,
                     .before = loop->parent
                                   ? ld_copy_of_block(copier, ld_ir_loop_entering(loop->origin))
                                   : s->outline->preheader,
                     ld_copy_of_block(copier, ld_ir_loop_header(loop->origin)),
                     ld_copy_of_block(copier, ld_ir_loop_latch(loop->origin))};
  ld_blocks blocks = ld_blocks_of(s->emitter->program, loop->origin);
  LD_EACH (block, blocks)
    ld_put(s->emitter->arena, &l->blocks, ld_copy_of_block(copier, *block), l);
  ld_put(s->emitter->arena, &s->loops, loop, l);
  return l;
}

static bool is_inside(const copied_loop *l, LLVMValueRef value) {
  return LLVMIsAInstruction(value) && ld_get(&l->blocks, LLVMGetInstructionParent(value));
}

static LLVMValueRef counter_of(straightener *s, copied_loop *l) {
  if (!l->counter)
    l->counter = ld_add_counter(s->emitter, l->header, l->latch);
  return l->counter;
}

static bool is_computable_before(const straightener *s, const copied_loop *l, LLVMValueRef value,
                                 int fuel) {
  if (!is_inside(l, value) || LLVMIsAPHINode(value))
    return !is_inside(l, value) || LLVMGetInstructionParent(value) == l->header;
  bool is = fuel && !LLVMIsALoadInst(value) && ld_is_pure(s->emitter->program, value) &&
            ld_is_speculatable(value) && !ld_may_raise(value);
  for (int k = 0; is && k < LLVMGetNumOperands(value); k++)
    is = is_computable_before(s, l, LLVMGetOperand(value, (unsigned)k), fuel - 1);
  return is;
}

static LLVMValueRef first_value(straightener *s, copied_loop *l, LLVMValueRef value) {
  if (!is_inside(l, value) || LLVMIsAPHINode(value))
    return is_inside(l, value) ? ld_incoming(value, l->before) : value;
  LLVMValueRef first = ld_get(&l->firsts, value);
  if (first)
    return first;
  first = LLVMInstructionClone(value);
  for (unsigned k = 0; k < (unsigned)LLVMGetNumOperands(value); k++)
    LLVMSetOperand(first, k, first_value(s, l, LLVMGetOperand(value, k)));
  LLVMBuilderRef builder = ld_builder_before(s->emitter, LLVMGetBasicBlockTerminator(l->before));
  LLVMInsertIntoBuilder(builder, first);
  LLVMDisposeBuilder(builder);
  ld_put(s->emitter->arena, &l->firsts, value, first);
  return first;
}

static bool is_narrowed(const copied_loop *l, LLVMValueRef value, int fuel) {
  if (!is_inside(l, value) || LLVMIsAPHINode(value) || LLVMIsALoadInst(value) || !fuel)
    return false;
  bool is = LLVMIsACastInst(value) || ld_opcode(value) == LLVMAShr || ld_opcode(value) == LLVMAnd;
  for (int k = 0; !is && k < LLVMGetNumOperands(value); k++)
    is = is_narrowed(l, LLVMGetOperand(value, (unsigned)k), fuel - 1);
  return is;
}

static LLVMValueRef pointer_of(straightener *s, const ld_access *access) {
  LLVMValueRef copy = ld_get(&s->outline->copier.copies, access->instruction);
  return LLVMIsALoadInst(copy) || LLVMIsAStoreInst(copy) ? ld_pointer_operand(copy) : NULL;
}

/* The loop up to which the access is worth straightening. */
static const ld_loop *reach_of(const straightener *s, const ld_access *access) {
  const ld_vector_loop *lanes = ld_lanes_around(s->emitter->plan->tree, access->loop);
  return lanes && ld_walks_evenly(s->nest, access, lanes->loop) ? lanes->loop : access->loop;
}

/* LLVM also takes a stride with gaps only from an address that is known not to wrap. */
static bool is_obscure(straightener *s, const ld_access *access) {
  const ld_poly *stride = ld_stride_in(s->nest, access, access->loop);
  LLVMValueRef pointer = pointer_of(s, access);
  return stride && pointer &&
         (is_narrowed(copy_of(s, reach_of(s, access)), pointer, FUEL) ||
          (ld_is_constant(stride) &&
           ld_wide_abs(ld_constant_term(stride)) > ld_constant_term(access->size) &&
           !(LLVMIsAGetElementPtrInst(pointer) && LLVMIsInBounds(pointer))));
}

static bool is_valid(straightener *s, const ld_access *access) {
  return pointer_of(s, access) && ld_guard_implies(s->emitter->plan, access->assumes);
}

/* Where an access is not made, its subscript may wrap around. */
static bool accompanies(const ld_access *leader, const ld_access *access) {
  LD_EACH_CONJUNCT (condition, leader->domain)
    if (leader->domain != access->domain && !ld_evident(condition, access->domain))
      return false;
  return true;
}

/* The first access from whose address that one's follows, or NULL. LLVM has to see the distances
 * among them. */
static const ld_access *leader_of(straightener *s, const ld_access *access) {
  LD_EACH (leader, s->nest->accesses) {
    if (leader->loop != access->loop || leader->base != access->base)
      continue;
    const ld_poly *gap = ld_sub(s->nest->algebra, access->offset, leader->offset);
    if (ld_is_invariant(gap) && ld_is_computable(s->nest, gap) &&
        ld_walks_evenly(s->nest, leader, leader->loop) && accompanies(leader, access) &&
        is_valid(s, leader) &&
        is_computable_before(s, copy_of(s, leader->loop), pointer_of(s, leader), FUEL))
      return leader;
  }
  return NULL;
}

static LLVMValueRef advanced(straightener *s, LLVMValueRef start, LLVMValueRef bytes,
                             LLVMValueRef place) {
  LLVMBuilderRef builder = ld_builder_before(s->emitter, place);
  LLVMValueRef address = LLVMBuildInBoundsGEP2(builder, s->emitter->i8, start, &bytes, 1, "");
  LLVMDisposeBuilder(builder);
  return address;
}

/* What the leader's address is where `place` is in `loop`, if it is `pointer` as things stand. */
static LLVMValueRef walk(straightener *s, const ld_access *leader, const ld_loop *loop,
                         LLVMValueRef pointer, LLVMValueRef place) {
  copied_loop *l = copy_of(s, loop);
  if (!is_computable_before(s, l, pointer, FUEL))
    return pointer;
  LLVMValueRef start = first_value(s, l, pointer);
  if (loop != reach_of(s, leader))
    start = walk(s, leader, loop->parent, start, LLVMGetBasicBlockTerminator(l->before));
  LLVMValueRef counter = counter_of(s, l),
               stride = ld_evaluate(&s->invariants, ld_stride_in(s->nest, leader, loop));
  LLVMBuilderRef builder = ld_builder_before(s->emitter, place);
  LLVMValueRef bytes = LLVMBuildNSWMul(builder, counter, stride, "");
  LLVMDisposeBuilder(builder);
  return advanced(s, start, bytes, place);
}

/* All that move in that one's array and loop, or none if LLVM would then know less of how they
 * depend. */
static void straighten_array(straightener *s, const ld_access *obscure, ld_table *done) {
  ld_arena *arena = s->emitter->arena;
  ld_accesses members = {0}, leaders = {0};
  bool is_written = false, is_whole = true;
  LD_EACH (access, s->nest->accesses) {
    if (access->loop != obscure->loop || access->base != obscure->base)
      continue;
    ld_put(arena, done, access, access);
    is_written |= access->writes;
    const ld_access *leader = ld_stride_in(s->nest, access, access->loop) && is_valid(s, access)
                                  ? leader_of(s, access)
                                  : NULL;
    is_whole &= leader || access->offset->depth < access->loop->depth;
    if (leader && access->offset->depth == access->loop->depth) {
      LD_PUSH(arena, members, (const ld_access *)access);
      LD_PUSH(arena, leaders, leader);
    }
  }
  if (is_written && !is_whole)
    return;
  ld_table addresses = {0};
  LLVMBasicBlockRef header = copy_of(s, obscure->loop)->header;
  LD_EACH (leader, leaders)
    if (!ld_get(&addresses, *leader))
      ld_put(arena, &addresses, *leader,
             walk(s, *leader, obscure->loop, pointer_of(s, *leader), ld_first_non_phi(header)));
  for (int k = 0; k < members.count; k++) {
    const ld_access *access = members.items[k], *leader = leaders.items[k];
    LLVMValueRef copy = ld_copy_of(&s->outline->copier, access->instruction);
    LLVMValueRef gap =
        ld_evaluate(&s->invariants, ld_sub(s->nest->algebra, access->offset, leader->offset));
    LLVMSetOperand(copy, access->writes, advanced(s, ld_get(&addresses, leader), gap, copy));
  }
}

/* LLVM cannot count `j += 2` up to an unsigned bound. */
static void count(straightener *s, const ld_loop *loop) {
  ld_emitter *e = s->emitter;
  if (!loop->parent || !loop->exact || loop->in_callee || !ld_is_innermost(s->nest, loop) ||
      ld_ir_loop_exiting(loop->origin) != ld_ir_loop_latch(loop->origin) ||
      ld_scev_exit_count(e->program->analyses, loop->origin, ld_ir_loop_latch(loop->origin)) ||
      !ld_is_computable(s->nest, loop->counter->last))
    return;
  for (const ld_loop *each = loop; each; each = each->parent)
    if (!ld_guard_implies(e->plan, each->assumes))
      return;
  copied_loop *l = copy_of(s, loop);
  LLVMValueRef branch = LLVMIsABranchInst(LLVMGetBasicBlockTerminator(l->latch));
  if (!branch)
    return;
  ld_evaluator before = {e, ld_builder_before(e, LLVMGetBasicBlockTerminator(l->before)),
                         .invariants = s->outline->whole->invariants};
  for (const ld_loop *outer = loop->parent; outer; outer = outer->parent)
    ld_bind(&before, outer->counter,
            outer->parent ? counter_of(s, copy_of(s, outer)) : s->outline->counter);
  LLVMValueRef last = ld_evaluate(&before, loop->counter->last), counter = counter_of(s, l);
  LLVMPositionBuilderBefore(before.builder, branch);
  LLVMSetCondition(branch,
                   LLVMBuildICmp(before.builder,
                                 LLVMGetSuccessor(branch, 0) == l->header ? LLVMIntNE : LLVMIntEQ,
                                 counter, last, ""));
  LLVMDisposeBuilder(before.builder);
}

static void mark_parallel(straightener *s, const ld_loop *loop) {
  ld_values accesses = {0};
  LD_EACH (access, s->nest->accesses)
    if (access->loop == loop && pointer_of(s, access))
      LD_PUSH(s->emitter->arena, accesses, ld_copy_of(&s->outline->copier, access->instruction));
  ld_mark_parallel(LLVMGetBasicBlockTerminator(copy_of(s, loop)->latch), accesses.items,
                   accesses.count);
}

void ld_straighten_walks(ld_outline *o) {
  ld_emitter *e = o->emitter;
  straightener s = {o, e, e->plan->nest,
                    .invariants = {e, o->copier.entry, .invariants = o->whole->invariants}};
  LD_EACH (loop, s.nest->loops)
    if ((*loop)->is_hinted_sum || s.nest->is_rigid ||
        (!(*loop)->in_callee &&
         (!ld_has_preheader((*loop)->origin) || !ld_ir_loop_latch((*loop)->origin))))
      return;
  ld_table done = {0};
  LD_EACH (access, s.nest->accesses)
    if (!ld_get(&done, access) && is_obscure(&s, access))
      straighten_array(&s, access, &done);
  LD_EACH (loop, s.nest->loops)
    count(&s, *loop);
  LD_EACH (loop, e->plan->data.parallel)
    mark_parallel(&s, *loop);
  /* Its elements are fetched one by one, so more vectors would only leave more to the scalar end.
   */
  LD_EACH (loop, s.nest->loops)
    if ((*loop)->parent && !(*loop)->in_callee && ld_has_unknown_stride(s.nest, *loop))
      ld_mark_uninterleaved(LLVMGetBasicBlockTerminator(copy_of(&s, *loop)->latch));
}
