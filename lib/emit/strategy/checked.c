/* A body whose irregular reads check their addresses, and whose stores can be undone. */
#include "emit/outline.h"
#include "model/lifter.h"
#include "model/updates.h"

/* Has an earlier store of the iteration kept the old bytes? */
static bool is_remembered(const ld_emitter *e, const ld_access *write) {
  LLVMValueRef store = LLVMIsAStoreInst(write->instruction);
  LD_EACH (earlier, e->plan->nest->accesses)
    if (store && ld_is_direct(write) && earlier < write && ld_is_direct(earlier) &&
        LLVMIsAStoreInst(earlier->instruction) && earlier->size == write->size &&
        LLVMGetOperand(earlier->instruction, 1) == LLVMGetOperand(store, 1) &&
        ld_encloses(earlier->loop, write->loop) &&
        ld_instruction_dominates(e->program->analyses, earlier->instruction, store))
      return true;
  return false;
}

/* Once it is checked, a read cannot meet the array's stores, which may then leave inner loops. */
static void tell_apart(ld_outline *o, const ld_address_check *wanted) {
  const ld_plan *plan = o->emitter->plan;
  LD_EACH (array, plan->graph->arrays) {
    if (!o->copier.scopes || wanted->access->writes || array->base != wanted->base ||
        array->base == wanted->access->base || !ld_is_direct(wanted->access))
      continue;
    LLVMMetadataRef scope;
    ld_new_scopes(o->emitter->context, &scope, 1);
    ld_append_scopes(ld_copy_of(&o->copier, wanted->access->instruction), "noalias", &scope, 1);
    LD_EACH (store, array->accesses)
      if ((*store)->writes && !(*store)->is_bulk && ld_is_direct(*store) &&
          !ld_is_last_private(plan, *store))
        ld_append_scopes(ld_copy_of(&o->copier, (*store)->instruction), "alias.scope", &scope, 1);
  }
}

static void check(ld_outline *o, ld_pending_checks *pending, ld_pending_check wanted) {
  const ld_access *access = wanted.access;
  LLVMValueRef site = ld_copy_of(&o->copier, access->site);
  if (access->site == access->instruction) {
    ld_check_access(o->emitter, site, access->writes, wanted.name, wanted.more, wanted.count);
    return;
  }
  /* These carry the values into the function when that is closed. */
  LLVMBuilderRef builder = ld_builder_before(o->emitter, site);
  for (int k = 0; k < wanted.count; k++)
    wanted.more[k] = LLVMBuildFreeze(builder, wanted.more[k], "");
  LLVMDisposeBuilder(builder);
  LD_PUSH(o->emitter->arena, *pending, wanted);
}

static bool is_private(const ld_plan *plan, const ld_access *access) {
  LD_EACH (own, plan->data.privates)
    if (ld_accesses_contain(own->accesses, access))
      return true;
  return ld_is_last_private(plan, access);
}

static void mark_steady_loads(const ld_outline *o) {
  const ld_plan *plan = o->emitter->plan;
  LD_EACH (array, plan->graph->arrays)
    LD_EACH (read, array->accesses) {
      LLVMValueRef copy =
          ld_is_direct(*read) ? ld_get(&o->copier.copies, (*read)->instruction) : NULL;
      if (!array->is_written && !ld_is_irregular(plan->nest, *read) && LLVMIsALoadInst(copy))
        ld_set_mark(copy, LD_STEADY);
    }
}

static bool changes_with(const ld_poly *p, const ld_loop *loop) {
  return !p || ld_contains(p, LD_UNKNOWN) || ld_mentions(p, loop->counter);
}

/* Does each iteration of `around` have inner loops write the very same bytes? */
static bool repeats_in(const ld_access *write, const ld_loop *around) {
  bool repeats = !changes_with(write->base, around) && !changes_with(write->offset, around) &&
                 !changes_with(write->size, around) && !changes_with(write->domain, around) &&
                 write->offset->depth > around->depth && around->exact;
  for (const ld_loop *loop = write->loop; loop != around; loop = loop->parent)
    repeats = repeats && loop->exact && !changes_with(loop->counter->last, around);
  return repeats;
}

static const ld_loop *loop_that_repeats(const ld_plan *plan, const ld_access *write) {
  const ld_loop *around = plan->tree->vectorized.count || !ld_is_direct(write) ? NULL : write->loop;
  while (around && !(around->parent && repeats_in(write, around)))
    around = around->parent;
  return around;
}

/* 0 where an earlier iteration of such a loop has kept the old bytes, and else 1. */
static LLVMValueRef is_first_write(const ld_outline *o, const ld_access *write) {
  const ld_emitter *e = o->emitter;
  const ld_loop *around = loop_that_repeats(e->plan, write);
  if (!around)
    return ld_i64(e, 1);
  LLVMBasicBlockRef header = ld_ir_loop_header(around->origin);
  LLVMBuilderRef builder =
      ld_builder_before(e, LLVMGetFirstInstruction(ld_copy_of_block(&o->copier, header)));
  LLVMValueRef is_first = LLVMBuildPhi(builder, e->i64, "first");
  LLVMDisposeBuilder(builder);
  LD_EACH_USER (branch, LLVMBasicBlockAsValue(LLVMGetInstructionParent(is_first))) {
    LLVMBasicBlockRef from = LLVMGetInstructionParent(branch);
    ld_add_incoming(
        is_first, ld_i64(e, from != ld_copy_of_block(&o->copier, ld_ir_loop_latch(around->origin))),
        from);
  }
  return is_first;
}

/* With the two ends of the access's row as its arguments. */
static ld_pending_check check_of_row(ld_outline *o, const ld_access *access, const char *name) {
  ld_emitter *e = o->emitter;
  const ld_record_check *record = access->record;
  LLVMBuilderRef builder = ld_builder_before(e, ld_copy_of(&o->copier, access->site));
  ld_evaluator evaluator = {e, builder, .invariants = o->whole->invariants};
  ld_bind(&evaluator, e->plan->nest->loops.items[0]->counter, o->counter);
  const ld_symbol *row = ld_as(record->base, LD_UNKNOWN);
  LLVMValueRef base =
      row ? LLVMBuildPtrToInt(builder, ld_copy_of(&o->copier, row->origin), e->i64, "")
          : ld_evaluate(&evaluator, record->base);
  LLVMValueRef start = ld_address_in_copy(
      o, builder, access, LLVMBuildAdd(builder, base, ld_evaluate(&evaluator, record->offset), ""));
  LLVMValueRef end = LLVMBuildAdd(builder, start, ld_evaluate(&evaluator, record->bytes), "");
  LLVMDisposeBuilder(builder);
  return (ld_pending_check){access, name, {start, end}, 2};
}

/* A variable for the number of stores into the row. It is cleared wherever that may be another. */
static LLVMValueRef stores_into(ld_outline *o, ld_table *counts, const ld_access *write) {
  const ld_emitter *e = o->emitter;
  const ld_record_check *record = write->record;
  const ld_symbol *row = ld_as(record->base, LD_UNKNOWN);
  const ld_poly *key = record->is_one_row ? record->array : record->base;
  LLVMValueRef count = ld_get2(counts, key, record->bytes);
  if (count)
    return count;
  count = LLVMBuildAlloca(o->copier.entry, e->i64, "stores");
  ld_put2(e->arena, counts, key, record->bytes, count);
  LLVMBuilderRef builder =
      ld_builder_in(e, LLVMGetInstructionParent(
                           record->is_one_row ? o->counter : ld_copy_of(&o->copier, row->origin)));
  LLVMBuildStore(builder, ld_i64(e, 0), count);
  LLVMDisposeBuilder(builder);
  return count;
}

/* Where only the data say how often a store meets the same cell, as with the force on a particle,
 * the iteration's record is kept like a row. If records overlap, it is too long ever to be kept. */
static const ld_access *with_record(const ld_plan *plan, const ld_access *write) {
  ld_algebra *algebra = plan->nest->algebra;
  bool repeats = false;
  for (const ld_loop *loop = write->loop; loop->parent; loop = loop->parent)
    repeats |= !changes_with(write->offset, loop);
  if (!repeats || write->record || plan->strategy != &ld_tentative_strategy ||
      plan->tree->vectorized.count || plan->tree->collapsed || loop_that_repeats(plan, write))
    return write;
  LD_EACH (array, ((const ld_tentative *)plan->details)->written) {
    if (array->base != write->base || !array->stride)
      continue;
    const ld_poly *bytes = ld_sub(algebra, array->record.high, array->record.low),
                  *step = ld_mul(algebra, array->stride, plan->nest->loops.items[0]->counter->poly);
    ld_record_check *row = LD_NEW(algebra->arena, ld_record_check);
    *row = (ld_record_check){write->base, write->base,
                             ld_add(algebra, ld_sub(algebra, array->record.low, write->base), step),
                             ld_select(algebra, ld_at_most(algebra, bytes, array->stride), bytes,
                                       ld_constant(algebra, INT64_MAX / 2)),
                             .is_one_row = true};
    ld_access *own = LD_NEW(algebra->arena, ld_access);
    *own = *write;
    own->record = row->offset && row->bytes ? row : NULL;
    return own;
  }
  return write;
}

static ld_pending_check undo_for(ld_outline *o, ld_table *counts, const ld_access *write) {
  write = with_record(o->emitter->plan, write);
  if (!write->record || write->record->is_whole)
    return (ld_pending_check){
        write, "remember", {is_first_write(o, write), ld_i64(o->emitter, 0)}, 2};
  ld_pending_check keeps = check_of_row(o, write, "keep_row");
  keeps.more[keeps.count++] = stores_into(o, counts, write);
  return keeps;
}

/* The access stands for many stores, which may have others' bytes between them. */
static void remember_merged(ld_outline *o, ld_pending_checks *pending, const ld_access *write) {
  ld_emitter *e = o->emitter;
  LD_EACH (store, write->operation->parts) {
    ld_access *part = LD_NEW(e->arena, ld_access);
    *part = *write;
    part->instruction = *store;
    part->site = ld_site_of(write->operation->frame, *store);
    check(o, pending, (ld_pending_check){part, "remember", {ld_i64(e, 1), ld_i64(e, 0)}, 2});
  }
}

/* One span for all that the access has to avoid: everything but the gap in which its array starts.
 * If there is no gap there, it is all. */
static void span_around_gap(const ld_outline *o, LLVMBuilderRef builder, const ld_access *access,
                            LLVMValueRef *ends) {
  const ld_emitter *e = o->emitter;
  LLVMValueRef start = ld_evaluate(o->whole->invariants, access->base),
               room[] = {ld_i64(e, INT64_MAX), ld_i64(e, INT64_MAX)},
               is_in_gap = LLVMConstAllOnes(e->i1);
  LD_EACH (wanted, e->plan->data.checks) {
    if (wanted->access != access)
      continue;
    ld_evaluate_span(o->whole->invariants, builder, wanted->span, ends);
    LLVMValueRef distances[] = {LLVMBuildSub(builder, ends[0], start, ""),
                                LLVMBuildSub(builder, start, ends[1], "")};
    for (int k = 0; k < 2; k++)
      room[k] = ld_call_intrinsic(builder, "llvm.umin", (LLVMValueRef[]){room[k], distances[k]}, 2);
    is_in_gap =
        LLVMBuildAnd(builder, is_in_gap,
                     LLVMBuildICmp(builder, LLVMIntUGE, LLVMBuildSub(builder, start, ends[0], ""),
                                   LLVMBuildSub(builder, ends[1], ends[0], ""), ""),
                     "");
  }
  ends[0] = LLVMBuildAdd(builder, start, room[0], "");
  ends[1] = LLVMBuildSelect(builder, is_in_gap, LLVMBuildSub(builder, start, room[1], ""),
                            LLVMBuildSub(builder, ends[0], ld_i64(e, 1), ""), "");
}

static void add_address_checks(ld_outline *o, const ld_launch *launch, ld_pending_checks *pending) {
  const ld_plan *plan = o->emitter->plan;
  LD_EACH (wanted, plan->data.checks) {
    int count = 0, earlier = 0;
    LD_EACH (other, plan->data.checks) {
      count += other->access == wanted->access;
      earlier += other->access == wanted->access && other < wanted;
    }
    bool are_one = count > 1 && ld_as_symbol(wanted->access->base) &&
                   ld_is_invariant(wanted->access->base) && !ld_as(wanted->access->base, LD_ROWS);
    ld_pending_check avoids = {wanted->access, "avoids", .count = 2};
    if (!are_one)
      ld_evaluate_span(o->whole->invariants, launch->builder, wanted->span, avoids.more);
    else if (!earlier)
      span_around_gap(o, launch->builder, wanted->access, avoids.more);
    if (!are_one || !earlier)
      check(o, pending, avoids);
    tell_apart(o, wanted);
  }
}

/* That keeps it within the copy, which is enough if the copy has the very ends of its array. */
static bool has_shadow_check(const ld_plan *plan, const ld_access *access) {
  ld_algebra *algebra = plan->nest->algebra;
  LD_EACH (own, plan->data.privates)
    if (ld_accesses_contain(own->accesses, access))
      return ld_is_shadowed(own, access) && own->low == access->record->offset &&
             ld_guard_implies(plan, ld_at_most(algebra, own->bytes, access->record->bytes));
  return false;
}

ld_pending_checks ld_add_access_checks(ld_outline *o, const ld_launch *launch, ld_accesses awaited,
                                       ld_accesses spared) {
  ld_emitter *e = o->emitter;
  const ld_plan *plan = e->plan;
  ld_pending_checks pending = {0};
  add_address_checks(o, launch, &pending);
  LD_EACH (access, plan->nest->accesses)
    if (access->record && !access->record->is_proved && !has_shadow_check(plan, access))
      check(o, &pending, check_of_row(o, access, "within"));
  ld_table counts = {0};
  LD_EACH (read, awaited)
    check(o, &pending, (ld_pending_check){*read, .name = "await"});
  LD_EACH (write, plan->nest->accesses)
    if (write->writes && !is_private(plan, write) && !ld_accesses_contain(spared, write) &&
        !ld_is_loan(write) && !is_remembered(e, write)) {
      if (write->operation->is_merged)
        remember_merged(o, &pending, write);
      else
        check(o, &pending, undo_for(o, &counts, write));
    }
  mark_steady_loads(o);
  return pending;
}

/* Inlines the calls that lead to it. NULL for an instruction that is never reached. */
static LLVMValueRef copy_in(ld_outline *o, const ld_frame *frame, LLVMValueRef instruction) {
  ld_emitter *e = o->emitter;
  if (!frame->caller)
    return ld_copy_of(&o->copier, instruction);
  ld_table *copies = ld_get(&o->inlined, frame);
  if (!copies) {
    copies = LD_NEW(e->arena, ld_table);
    ld_put(e->arena, &o->inlined, frame, copies);
    LLVMValueRef call = copy_in(o, frame->caller, frame->call);
    if (call && !ld_inline_exactly(e, call, copies)) {
      LLVMBuilderRef builder = ld_builder_before(e, call);
      ld_require(e, builder, LLVMConstNull(e->i1));
      LLVMDisposeBuilder(builder);
    }
  }
  return ld_get(copies, instruction);
}

LLVMValueRef ld_copy_in_body(ld_outline *o, const ld_access *access) {
  return copy_in(o, access->operation->frame, access->instruction);
}

ld_values ld_copies_in_body(ld_outline *o, const ld_access *access) {
  LLVMValueRef only = access->instruction;
  ld_values all =
                access->operation->is_merged ? access->operation->parts : (ld_values){&only, 1, 1},
            copies = {0};
  LD_EACH (each, all) {
    LLVMValueRef copy = copy_in(o, access->operation->frame, *each);
    if (LLVMIsAInstruction(copy))
      LD_PUSH(o->emitter->arena, copies, copy);
  }
  return copies;
}

void ld_check_callees(ld_outline *o, ld_pending_checks pending) {
  LD_EACH (each, pending) {
    const ld_access *access = each->access;
    LLVMValueRef copy = ld_copy_in_body(o, access);
    if (copy)
      ld_check_access(o->emitter, copy, access->writes, each->name, each->more, each->count);
  }
}

ld_emitted ld_emit_checked(const ld_parallel_loop *s, ld_launch *launch) {
  ld_body_builder b = ld_start_body(s, launch);
  ld_copy_whole_loop(&b);
  const ld_checked *checked = s->emitter->plan->details;
  ld_pending_checks pending =
      ld_add_access_checks(&b.outline, launch, checked->awaited, (ld_accesses){0});
  LD_SET(launch, written, ld_evaluate(s->invariants, checked->written));
  if (checked->awaited.count) {
    LD_SET(launch, produced, ld_evaluate(s->invariants, checked->produced));
    LD_SET(launch, stride, ld_i64(s->emitter, checked->stride));
  }
  ld_close_body(&b);
  ld_check_callees(&b.outline, pending);
  ld_secure_body(&b);
  ld_hoist_checks(s->emitter, b.outline.function, false);
  ld_sink_stores(s->emitter, b.outline.function);
  ld_finish_body(&b);
  ld_emit_plain_body(s, launch);
  return (ld_emitted){.executor = "checked"};
}
