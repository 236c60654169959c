#include "model/probe.h"

#include "ir/checks.h"
#include "model/summary.h"
#include "model/updates.h"
#include "runtime/abi.h"

enum { LARGEST_SLICE = 4000 };

typedef struct {
  ld_lifter *lifter;
  ld_probe *probe;
  LD_LIST(ld_framed) found; /* The slice, in the order in which it grew. */
} slicer;

static bool add_value(slicer *s, ld_frame *frame, LLVMValueRef value);

/* Nothing may overwrite what it reads, and the guard has to know that before it probes. */
static bool add_load(slicer *s, ld_frame *frame, LLVMValueRef load) {
  const ld_nest *nest = s->lifter->nest;
  ld_algebra *algebra = nest->algebra;
  bool is_modelled = false;
  LD_EACH (read, nest->accesses) {
    if (read->instruction != load || read->operation->frame != frame)
      continue;
    is_modelled = true;
    LD_EACH (write, nest->accesses) {
      if (!write->writes || !ld_may_flow(write, read))
        continue;
      const ld_poly *apart = ld_and(algebra, ld_apart(nest, write, read),
                                    ld_and(algebra, write->assumes, read->assumes));
      if (!apart || apart == algebra->zero)
        return false;
      s->probe->is_safe = ld_and(algebra, s->probe->is_safe, apart);
    }
  }
  return is_modelled && s->probe->is_safe;
}

static bool add_result(slicer *s, ld_frame *callee) {
  LD_EACH (block, callee->blocks) {
    LLVMValueRef last = LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(*block));
    if (last && !add_value(s, callee, LLVMGetOperand(last, 0)))
      return false;
  }
  return true;
}

/* Floating-point arithmetic might round differently in a copy. */
static bool can_repeat(const ld_frame *frame, LLVMValueRef instruction) {
  if (LLVMIsAPHINode(instruction))
    return frame->caller || LLVMGetInstructionParent(instruction) != ld_entry_of(frame);
  if (LLVMIsACallInst(instruction))
    return LLVMIsAIntrinsicInst(instruction) && !ld_is_float(LLVMTypeOf(instruction)) &&
           ld_is_pure(frame->lifter->program, instruction);
  return LLVMIsALoadInst(instruction) || LLVMIsACastInst(instruction) ||
         LLVMIsACmpInst(instruction) || LLVMIsASelectInst(instruction) ||
         LLVMIsAGetElementPtrInst(instruction) || LLVMIsAFreezeInst(instruction) ||
         (LLVMIsABinaryOperator(instruction) && !ld_is_float(LLVMTypeOf(instruction)));
}

/* False unless it is the same in all iterations, given that the branches are. */
static bool add_value(slicer *s, ld_frame *frame, LLVMValueRef value) {
  if (frame->caller && LLVMIsAArgument(value))
    return ld_passed_for(frame, value) && add_value(s, frame->caller, ld_passed_for(frame, value));
  if (!ld_is_computed_inside(frame, value) || ld_get2(&s->probe->slice, frame, value))
    return true;
  ld_charge(LD_QUERY_COST);
  ld_put2(s->lifter->arena, &s->probe->slice, frame, value, value);
  LD_PUSH(s->lifter->arena, s->found, (ld_framed){frame, value});
  if (s->found.count > LARGEST_SLICE || ld_is_exhausted())
    return false;
  if (ld_get(&frame->callees, value))
    return add_result(s, ld_get(&frame->callees, value));
  bool can = can_repeat(frame, value) && (!LLVMIsALoadInst(value) || add_load(s, frame, value));
  for (int k = 0; can && k < LLVMGetNumOperands(value); k++)
    can = add_value(s, frame, LLVMGetOperand(value, (unsigned)k));
  return can;
}

static bool add_branches(slicer *s, ld_frame *frame) {
  ld_lifter *lifter = s->lifter;
  ld_table live =
      frame->caller ? ld_find_live_blocks(lifter->arena, frame->function) : (ld_table){0};
  LD_EACH (block, frame->blocks) {
    if (frame->caller && !ld_get(&live, *block))
      continue;
    LLVMValueRef last = LLVMGetBasicBlockTerminator(*block);
    const ld_check *check = frame->caller ? NULL : ld_check_in(lifter->program, *block);
    bool chooses = LLVMIsASwitchInst(last) || (LLVMIsABranchInst(last) && LLVMIsConditional(last));
    if (ld_has_rare_call(*block) || LLVMIsAInvokeInst(last) ||
        (check && !check->call && !add_value(s, frame, check->condition)) ||
        (chooses && (frame->caller || *block != ld_ir_loop_latch(lifter->root_loop)) &&
         !add_value(s, frame,
                    LLVMIsASwitchInst(last) ? LLVMGetOperand(last, 0) : LLVMGetCondition(last))))
      return false;
    LD_EACH_INSTRUCTION (call, *block)
      if (ld_get(&frame->callees, call) && !add_branches(s, ld_get(&frame->callees, call)))
        return false;
  }
  return true;
}

static bool add_address(slicer *s, const ld_access *access) {
  const ld_operation *operation = access->operation;
  LD_EACH (other, s->lifter->nest->accesses)
    if (other->operation == operation && other != access)
      return false;
  return operation->pointer && (!access->is_bulk || LLVMIsAMemIntrinsic(access->instruction)) &&
         add_value(s, operation->frame, operation->pointer) &&
         (!operation->length || add_value(s, operation->frame, operation->length));
}

static bool has_hoisted_load(const ld_nest *nest, const ld_poly *base) {
  LD_EACH (access, nest->accesses)
    if (access->base == base &&
        (access->hoisted ||
         ld_get2(&nest->lifter->hoisted, access->operation->frame, access->instruction)))
      return true;
  return false;
}

/* Takes the array if it is scratch, or if it is only read and needs bounds. */
static void consider_array(slicer *s, const ld_access *first) {
  const ld_nest *nest = s->lifter->nest;
  bool is_read = false, is_written = false, is_bounded = true, is_stuck = false;
  LD_EACH (access, nest->accesses)
    if (access->base == first->base) {
      if (access < first)
        return;
      is_read |= !access->writes;
      is_written |= access->writes;
      is_bounded &= ld_is_bounded(nest, access);
      is_stuck |= !ld_can_move(access);
    }
  if (!ld_is_invariant(first->base) || ld_as(first->base, LD_ROWS) || !is_read ||
      (is_written ? !first->writes || is_stuck : is_bounded) ||
      s->probe->arrays.count == LD_MAX_PROBED)
    return;
  int before = s->found.count;
  const ld_poly *was_safe = s->probe->is_safe;
  LD_EACH (access, nest->accesses)
    if (access->base == first->base && !add_address(s, access)) {
      while (s->found.count > before) {
        ld_framed dropped = s->found.items[--s->found.count];
        ld_put2(s->lifter->arena, &s->probe->slice, dropped.frame, dropped.value, NULL);
      }
      s->probe->is_safe = was_safe;
      return;
    }
  LD_PUSH(s->lifter->arena, s->probe->arrays, (ld_probed){first->base, .is_scratch = is_written});
}

ld_probe *ld_find_probe(ld_lifter *lifter) {
  const ld_nest *nest = lifter->nest;
  slicer s = {lifter, .probe = LD_NEW(lifter->arena, ld_probe)};
  s.probe->is_safe = lifter->algebra->one;
  if (!lifter->root_loop || nest->loops.count < 2 || nest->is_rigid || ld_firm_effect(nest) ||
      nest->tame_effects & ~(unsigned)LD_MAY_EXIT || nest->has_summarized_calls ||
      nest->scans.count || !add_branches(&s, lifter->root))
    return NULL;
  LD_EACH (access, nest->accesses)
    if (!has_hoisted_load(nest, access->base))
      consider_array(&s, access);
  LD_EACH (array, s.probe->arrays)
    if (array->is_scratch)
      return s.probe;
  return NULL;
}

static const ld_poly *new_end(ld_lifter *lifter, ld_symbol_kind kind, const char *name) {
  enum { BITS = 48 };
  ld_symbol *end = ld_symbol_new(lifter->algebra, kind, 0, ld_type_range(BITS, true));
  end->name = ld_format(lifter->arena, "(the %s of %s)", kind == LD_LEAST ? "start" : "end", name);
  return end->poly;
}

/* Each access becomes one to some byte of the extent. */
static void confine(ld_lifter *lifter, ld_probed *array, ld_access *access) {
  ld_algebra *algebra = lifter->algebra;
  if (!array->extent.low)
    array->extent = (ld_span){new_end(lifter, LD_LEAST, access->name),
                              new_end(lifter, LD_GREATEST, access->name)};
  ld_symbol *somewhere =
      ld_fresh_unknown(access->operation->frame, LLVMGetInstructionParent(access->instruction),
                       ld_range_of(array->extent.low));
  somewhere->name = "?";
  somewhere->least = array->extent.low;
  ld_set_last(algebra, somewhere, ld_plus(algebra, array->extent.high, -1));
  access->offset = somewhere->poly;
  access->size = access->domain = access->assumes = algebra->one;
  access->facts = lifter->nest->context;
  access->rows[0] = 0;
}

void ld_use_probe(ld_lifter *lifter, ld_probe *probe) {
  ld_nest *nest = lifter->nest;
  nest->probe = probe;
  /* A check that the first iteration passes, all do. */
  nest->effects.count = 0;
  nest->tame_effects = 0;
  *nest->extents = (ld_table){0};
  LD_EACH (array, probe->arrays)
    LD_EACH (access, nest->accesses)
      if (access->base == array->base) {
        ld_put(lifter->arena, &probe->array_of, access->operation,
               (void *)(array - probe->arrays.items + 1));
        confine(lifter, array, access);
      }
}

bool ld_is_probed_scratch(const ld_nest *nest, const ld_poly *base) {
  for (int k = 0; nest->probe && k < nest->probe->arrays.count; k++)
    if (nest->probe->arrays.items[k].base == base)
      return nest->probe->arrays.items[k].is_scratch;
  return false;
}
