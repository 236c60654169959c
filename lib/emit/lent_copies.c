/* Summarized callees that use scratch of which the thread has a copy. Pointers keep the array's
 * addresses, so that they can be stored and compared; each access finds its place in the copy.
 * Which copy that is, is a guess, which the access checks. */
#include "emit/tame.h"
#include "model/lifter.h"
#include "model/updates.h"

enum { MOST_OBJECTS = 8, DIGIT = 4, DIGITS = 16 };
/* Where a pointer leads. Copies are numbered from 1. */
enum { UNKNOWN = 0, NO_COPY = 14, CHECKED = 15 };

_Static_assert((int)LD_MAX_COPIES < (int)NO_COPY, "a digit tells the copy");

static void note_operand(ld_tamer *t, LLVMValueRef call, unsigned operand, intptr_t place) {
  LLVMBuilderRef builder = ld_builder_before(t->emitter, call);
  LLVMSetOperand(call, operand, LLVMBuildFreeze(builder, LLVMGetOperand(call, operand), ""));
  ld_put(t->emitter->arena, &t->lent, LLVMGetOperand(call, operand), (void *)place);
  LLVMDisposeBuilder(builder);
}

void ld_lend_copy(ld_tamer *t, const ld_access *loan, LLVMValueRef call) {
  const ld_plan *plan = t->emitter->plan;
  t->lends_copies = true;
  for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++) {
    LLVMValueRef operand = LLVMGetOperand(loan->instruction, k);
    LLVMValueRef root =
        ld_is_pointer(operand) ? ld_pointer_in_root(loan->operation->frame, operand) : NULL;
    bool is_lent = operand == loan->operation->pointer ||
                   (root && ld_points_into(plan->nest, root, loan->base));
    LD_EACH (own, plan->data.privates)
      if (is_lent && ld_accesses_contain(own->accesses, loan))
        note_operand(t, call, k, own - plan->data.privates.items + 1);
  }
}

/* NULL unless it is a whole variable from outside the loop, which the model has no write to. */
static const ld_poly *size_if_only_read(const ld_plan *plan, LLVMValueRef pointer) {
  ld_frame *root = plan->nest->lifter->root;
  if (!(LLVMIsAAllocaInst(pointer) || LLVMIsAGlobalVariable(pointer)) || ld_is_local(root, pointer))
    return NULL;
  const ld_poly *base = ld_lift(root, pointer, ld_entry_of(root)).value;
  LD_EACH (access, plan->nest->accesses)
    if (access->writes && access->base == base)
      return NULL;
  return ld_size_of_variable(plan->nest, base);
}

void ld_check_shown_variables(ld_tamer *t, ld_outline *o) {
  ld_emitter *e = t->emitter;
  const ld_nest *nest = e->plan->nest;
  LD_EACH (block, nest->lifter->root->blocks)
    LD_EACH_INSTRUCTION (call, *block)
      for (unsigned k = 0; ld_calls_program(call) && k < LLVMGetNumArgOperands(call); k++) {
        LLVMValueRef copy = ld_get(&o->copier.copies, call), variable = LLVMGetOperand(call, k);
        const ld_poly *size = copy && ld_values_contain(nest->lifter->shown, variable)
                                  ? size_if_only_read(e->plan, variable)
                                  : NULL;
        if (!size)
          continue;
        LLVMBuilderRef builder = ld_builder_before(e, copy);
        ld_check_read(t, builder, LLVMGetOperand(copy, k), ld_i64(e, ld_constant_term(size)));
        LLVMDisposeBuilder(builder);
        note_operand(t, copy, k, CHECKED);
      }
}

static int place_of_object(const ld_tamer *t, ld_tamed in, LLVMValueRef object) {
  const ld_data_clauses *data = &t->emitter->plan->data;
  for (unsigned k = 0; k < DIGITS && k < LLVMCountParams(in.copy); k++)
    if (LLVMGetParam(in.copy, k) == object)
      return (int)(in.lent >> DIGIT * k & ((1 << DIGIT) - 1));
  if (!LLVMIsAGlobalVariable(object))
    return (int)(intptr_t)ld_get(&t->lent, object);
  if (LLVMIsGlobalConstant(object))
    return CHECKED;
  LD_EACH (own, data->privates)
    if (own->is_lent && ld_as_symbol(own->accesses.items[0]->base)->origin == object)
      return (int)(own - data->privates.items + 1);
  return NO_COPY;
}

static int place_of(const ld_tamer *t, ld_tamed in, LLVMValueRef pointer) {
  LLVMValueRef objects[MOST_OBJECTS];
  int count = ld_underlying_objects(pointer, objects, MOST_OBJECTS);
  if (!count || count > MOST_OBJECTS)
    return UNKNOWN;
  int place = place_of_object(t, in, objects[0]);
  bool differ = false, may_have_copy = false;
  for (int k = 0; k < count; k++) {
    int own = place_of_object(t, in, objects[k]);
    differ |= own != place;
    may_have_copy |= own ? own < NO_COPY : t->emitter->plan->nest->lifter->has_roaming_calls;
  }
  return place && !differ ? place : may_have_copy ? UNKNOWN : NO_COPY;
}

uint64_t ld_lent_operands(const ld_tamer *t, ld_tamed in, LLVMValueRef call) {
  uint64_t lent = 0;
  for (unsigned k = 0;
       (t->lends_copies || t->lent.count) && k < DIGITS && k < LLVMGetNumArgOperands(call); k++) {
    LLVMValueRef operand = LLVMGetOperand(call, k);
    int place = ld_is_pointer(operand) ? place_of(t, in, operand) : UNKNOWN;
    lent |= (uint64_t)(place == NO_COPY ? UNKNOWN : place) << DIGIT * k;
  }
  return lent;
}

static bool is_redirected(LLVMValueRef pointer) {
  return ld_is_check(pointer) && ld_check_is(pointer, "place");
}

bool ld_has_left_array(const ld_tamer *t, LLVMValueRef pointer, const ld_poly *base) {
  LD_EACH (own, t->emitter->plan->data.privates)
    if (own->is_lent && own->accesses.items[0]->base == base)
      return is_redirected(pointer);
  return false;
}

LLVMValueRef ld_before_copies(LLVMValueRef pointer) {
  return is_redirected(pointer) ? ld_before_copies(LLVMGetOperand(pointer, 1)) : pointer;
}

/* A read from a variable stays within that, or else its chunk does not count. */
static bool reads_whole_copy(const ld_plan *plan, const ld_private *own, LLVMValueRef pointer) {
  const ld_poly *base = own->accesses.items[0]->base;
  LLVMValueRef object;
  return ld_underlying_objects(pointer, &object, 1) == 1 && object == ld_as_symbol(base)->origin &&
         own->low == plan->nest->algebra->zero &&
         own->bytes == ld_size_of_variable(plan->nest, base);
}

bool ld_follow_copies(const ld_tamer *t, ld_tamed in, LLVMValueRef user, unsigned operand,
                      LLVMValueRef bytes, unsigned use) {
  const ld_emitter *e = t->emitter;
  LLVMValueRef pointer = LLVMGetOperand(user, operand), store = ld_store_of_sum(user);
  int place = (t->lends_copies || t->lent.count) && !ld_needs_no_check(in, pointer) &&
                      !is_redirected(pointer)
                  ? place_of(t, in, pointer)
                  : NO_COPY;
  if (place >= NO_COPY)
    return place == CHECKED && use == LD_COPY_READ;
  LLVMBuilderRef builder = ld_builder_before(e, user);
  for (int k = 0; k < e->plan->data.privates.count; k++) {
    const ld_private *own = &e->plan->data.privates.items[k];
    if (place ? place != k + 1 : !own->is_lent)
      continue;
    unsigned manner = !own->is_covered ? (store ? LD_COPY_ADD : use)
                      : use == LD_COPY_READ && !store && reads_whole_copy(e->plan, own, pointer)
                          ? 0
                          : LD_NEEDS_NO_SHADOW;
    LLVMValueRef arguments[] = {pointer, LLVMBuildZExtOrBitCast(builder, bytes, e->i64, ""),
                                ld_i64(e, k),
                                ld_i64(e, manner | (place ? 0 : LD_MAY_BE_ELSEWHERE))};
    pointer = ld_add_pointer_check(e, builder, "place", arguments, LD_COUNT(arguments));
  }
  LLVMDisposeBuilder(builder);
  if (store && pointer != LLVMGetOperand(user, operand)) {
    ld_drop_poison_flags(LLVMGetOperand(store, 0));
    LLVMSetOperand(store, 1, pointer);
    if (place)
      ld_set_modelled(store, true);
  }
  LLVMSetOperand(user, operand, pointer);
  return place;
}
