/* Lifts the address of each memory operation. */
#include "model/lifter.h"

/* A selection among pointers is split into accesses, up to this many selections deep. */
enum { MAX_SPLITS = 3 };

static LLVMTypeRef type_of(const ld_access *access) {
  LLVMValueRef instruction = access->instruction;
  return LLVMTypeOf(LLVMIsAStoreInst(instruction) ? LLVMGetOperand(instruction, 0) : instruction);
}

bool ld_same_type(const ld_access *a, const ld_access *b) { return type_of(a) == type_of(b); }

bool ld_store_the_same(const ld_access *a, const ld_access *b) {
  const ld_frame *frame = a->operation->frame;
  LLVMValueRef stores[] = {LLVMIsAStoreInst(a->instruction), LLVMIsAStoreInst(b->instruction)};
  if (!stores[0] || !stores[1] || a->is_bulk || b->is_bulk)
    return false;
  LLVMValueRef value = LLVMGetOperand(stores[0], 0);
  int64_t size = ld_constant_term(a->size);
  /* Aligned cells of one size are the same or apart. */
  return value == LLVMGetOperand(stores[1], 0) && ld_is_constant(a->size) &&
         LLVMGetAlignment(stores[0]) >= size && LLVMGetAlignment(stores[1]) >= size &&
         (LLVMIsAConstant(value) || (!frame->caller && !ld_is_computed_inside(frame, value)));
}

const ld_access *ld_access_that_loads(const ld_nest *nest, const ld_symbol *unknown) {
  const ld_access *found = NULL;
  LD_EACH (access, nest->accesses) {
    if (access->instruction != unknown->origin || ld_is_loan(access) ||
        ld_get(&access->operation->frame->symbols, unknown->origin) != unknown)
      continue;
    if (found)
      return NULL;
    found = access;
  }
  return found;
}

bool ld_fills_bounds(const ld_poly *p) {
  LD_EACH_TERM (term, p) {
    int counters = 0;
    for (int k = 0; k < term->degree; k++) {
      const ld_symbol *factor = term->factor[k];
      if (factor->depth &&
          (counters++ || factor->kind != LD_COUNTER || !ld_is_invariant(factor->last)))
        return false;
    }
  }
  return true;
}

bool ld_has_exact_loops(const ld_access *access) {
  for (const ld_loop *loop = access->loop; loop; loop = loop->parent)
    if (!loop->exact)
      return false;
  return true;
}

bool ld_is_made_throughout(const ld_access *access) {
  return ld_has_exact_loops(access) && ld_is_invariant(access->domain);
}

static void add_row(ld_access *access, int64_t size) {
  for (int k = 0; k < LD_MAX_ROWS && access->rows[k] != size; k++)
    if (!access->rows[k]) {
      access->rows[k] = size;
      return;
    }
}

/* Notes the array types that the address steps over with a variable index. */
static void find_rows(ld_frame *frame, LLVMValueRef pointer, ld_access *access) {
  LLVMTargetDataRef layout = frame->lifter->program->layout;
  for (; ld_opcode(pointer) == LLVMGetElementPtr; pointer = LLVMGetOperand(pointer, 0)) {
    LLVMTypeRef type = LLVMGetGEPSourceElementType(pointer);
    for (int k = 1; k < LLVMGetNumOperands(pointer) && LLVMGetTypeKind(type) == LLVMArrayTypeKind;
         k++, type = LLVMGetElementType(type))
      if (!LLVMIsAConstant(LLVMGetOperand(pointer, (unsigned)k)))
        add_row(access, (int64_t)LLVMABISizeOfType(layout, type));
  }
  LLVMValueRef passed = ld_passed_for(frame, pointer);
  if (passed && frame->caller)
    find_rows(frame->caller, passed, access);
}

/* NULL if neither the IR nor the source tells. */
static const char *name_of_access(const ld_operation *operation) {
  ld_program *program = operation->frame->lifter->program;
  if (!operation->pointer || operation->is_hidden)
    return operation->pointer
               ? ld_format(program->arena, "the state of %s", ld_ir_name(operation->pointer))
               : NULL;
  LLVMValueRef pointer = ld_pointer_in_root(operation->frame, operation->pointer), object = NULL;
  if (!pointer || ld_underlying_objects(pointer, &object, 1) != 1)
    object = NULL;
  LLVMValueRef instruction = operation->instruction;
  ld_place place = ld_place_of(program, instruction);
  /* flang places every access at the start of its statement, where only a store has its name. */
  const char *tagged = ld_fortran_name(program, instruction);
  if (tagged && (*tagged || !LLVMIsAStoreInst(instruction)))
    return *tagged ? tagged : NULL;
  if (LLVMIsAStoreInst(instruction))
    return ld_name_in_source(program, object, place, true);
  const char *name = ld_name_in_source(program, object, place, false);
  if (!name && LLVMIsAGetElementPtrInst(operation->pointer))
    name = ld_name_in_source(program, object, ld_place_of(program, operation->pointer), false);
  /* The load of a compound assignment is placed at its operator. */
  return name || !LLVMIsALoadInst(instruction) ? name
                                               : ld_name_in_source(program, object, place, true);
}

/* An access with no name borrows that of another one with its base, or else that of the base. */
static void give_names(const ld_nest *nest) {
  LD_EACH (access, nest->accesses)
    access->name = name_of_access(access->operation);
  LD_EACH (access, nest->accesses) {
    LD_EACH (other, nest->accesses)
      if (!access->name && other->base == access->base)
        access->name = other->name;
    const ld_symbol *base = ld_as_symbol(access->base);
    if (!access->name)
      access->name = base && base->kind != LD_UNKNOWN && base->name ? base->name : "memory";
  }
}

static bool holds_pointer(ld_lifter *lifter, const ld_poly *p);

static const ld_symbol *pointer_selection(ld_lifter *lifter, const ld_poly *p) {
  const ld_poly *found = NULL;
  if (!ld_contains(p, LD_SELECT) || ld_recall(&lifter->selections, p, NULL, &found))
    return ld_as_symbol(found);
  LD_EACH_TERM (term, p) {
    const ld_symbol *symbol = term->factor[0];
    if (!found && term->degree == 1 && symbol->kind == LD_SELECT &&
        (holds_pointer(lifter, symbol->operand[1]) || holds_pointer(lifter, symbol->operand[2])))
      found = symbol->poly;
  }
  return ld_as_symbol(ld_remember(lifter->algebra, &lifter->selections, p, NULL, found));
}

static bool holds_pointer(ld_lifter *lifter, const ld_poly *p) {
  LD_EACH_TERM (term, p)
    if (term->degree == 1 && term->factor[0]->is_pointer)
      return true;
  return pointer_selection(lifter, p);
}

static void add_access(ld_lifter *lifter, ld_access access, const ld_poly *address, int splits) {
  ld_algebra *algebra = lifter->algebra;
  const ld_symbol *choice = splits < MAX_SPLITS ? pointer_selection(lifter, address) : NULL;
  const ld_poly *arms[2] = {0};
  for (int k = 0; k < 2 && choice && choice->depth; k++)
    arms[k] = ld_substitute(algebra, address, choice, choice->operand[k + 1]);
  if (arms[0] && arms[1]) {
    const ld_poly *domain = access.domain;
    access.domain = ld_and(algebra, domain, choice->operand[0]);
    add_access(lifter, access, arms[0], splits + 1);
    access.domain = ld_and(algebra, domain, ld_not(algebra, choice->operand[0]));
    add_access(lifter, access, arms[1], splits + 1);
    return;
  }
  choice = pointer_selection(lifter, address);
  access.base =
      ld_add(algebra, ld_base_of(algebra, address), choice ? choice->poly : algebra->zero);
  access.offset = ld_sub(algebra, address, access.base);
  access.facts =
      ld_and(algebra, ld_and(algebra, lifter->nest->context, access.assumes), access.domain);
  access.index = lifter->nest->accesses.count;

  LD_PUSH(lifter->arena, lifter->nest->accesses, access);
}

/* Adds to the assumptions that `x` is valid in all iterations; false if that cannot be checked. */
static bool assume_valid(ld_algebra *algebra, ld_access *access, ld_lifted x,
                         const ld_poly *facts) {
  const ld_poly *valid = x.value ? ld_always(algebra, x.valid, facts) : NULL;
  if (valid && valid != algebra->zero)
    access->assumes = ld_and(algebra, access->assumes, valid);
  return valid && valid != algebra->zero;
}

static const ld_poly *lift_address(const ld_operation *operation, ld_access *access,
                                   const ld_poly *facts) {
  ld_frame *frame = operation->frame;
  ld_algebra *algebra = frame->lifter->algebra;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(operation->instruction);
  const ld_poly *base = algebra->zero;
  if (operation->pointer) {
    ld_lifted address = ld_lift(frame, operation->pointer, block);
    base = ld_base_of(algebra, address.value);
    ld_lifted offset = {ld_sub(algebra, address.value, base), address.valid, address.is_signed,
                        false};
    unsigned bits = ld_width_of(frame->lifter, LLVMTypeOf(operation->pointer));
    if (assume_valid(algebra, access, ld_read_as(frame, offset, bits, true, block), facts))
      return address.value;
  }
  ld_symbol *somewhere = ld_fresh_unknown(frame, block, ld_type_range(64, true));
  somewhere->is_pointer = base == algebra->zero;
  return ld_add(algebra, base, somewhere->poly);
}

static ld_lifted lift_length(const ld_operation *operation, LLVMBasicBlockRef block) {
  ld_frame *frame = operation->frame;
  ld_algebra *algebra = frame->lifter->algebra;
  if (ld_is_pointer(operation->length)) {
    ld_lifted start = ld_lift(frame, operation->pointer, block),
              end = ld_lift(frame, operation->length, block);
    ld_lifted length = {ld_sub(algebra, end.value, start.value),
                        ld_and(algebra, start.valid, end.valid), start.is_signed && end.is_signed,
                        false};
    return ld_read_as(frame, length, ld_width_of(frame->lifter, LLVMTypeOf(operation->length)),
                      true, block);
  }
  ld_lifted length = ld_lift_exact(frame, operation->length, false, block);
  if (!operation->count)
    return length;
  ld_lifted count = ld_lift_exact(frame, operation->count, false, block);
  return (ld_lifted){ld_mul(algebra, length.value, count.value),
                     ld_and(algebra, length.valid, count.valid), true, true};
}

/* What the iteration has filled of an array; or all of a variable that it has written to, and that
 * a callee reads. NULLs if neither. */
static ld_span prepared_part(const ld_lifter *lifter, const ld_access *write) {
  const ld_nest *nest = lifter->nest;
  ld_span filled = ld_first_fill(nest, write->base);
  const ld_poly *size = ld_size_of_variable(nest, write->base);
  return !filled.low && size && ld_is_invariant(write->offset) &&
                 ld_values_contain(lifter->shown, ld_as_symbol(write->base)->origin)
             ? (ld_span){lifter->algebra->zero, size}
             : filled;
}

static void lend_what_is_prepared(ld_lifter *lifter, ld_access loan) {
  ld_table seen = {0};
  for (int k = lifter->nest->accesses.count - 1; k >= 0; k--) {
    const ld_access *earlier = &lifter->nest->accesses.items[k];
    const ld_poly *base = earlier->base;
    if (!earlier->writes || !ld_is_invariant(base) || !ld_as_symbol(base) || ld_get(&seen, base))
      continue;
    ld_put(lifter->arena, &seen, base, base);
    ld_span part =
        earlier->instruction == loan.instruction ? (ld_span){0} : prepared_part(lifter, earlier);
    if (!part.low)
      continue;
    ld_lend_whole(lifter, &loan, base, part);
    if (loan.size)
      add_access(lifter, loan, ld_add(lifter->algebra, base, loan.offset), 0);
  }
}

static void lift_operation(ld_lifter *lifter, const ld_operation *operation) {
  ld_frame *frame = operation->frame;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(operation->instruction);
  LLVMValueRef site = ld_site_of(frame, operation->instruction);
  const ld_poly *facts = ld_facts_at(frame, block);
  ld_access access = {.writes = operation->writes,
                      .is_local = operation->is_local,
                      .hoisted = ld_get(&lifter->scanned, operation),
                      .is_bulk = operation->is_loan || (!LLVMIsALoadInst(operation->instruction) &&
                                                        !LLVMIsAStoreInst(operation->instruction)),
                      .loop = ld_loop_around(frame, block),
                      .domain = ld_reach_block(frame, block).when,
                      .assumes = ld_assumptions_at(frame, block),
                      .place = ld_place_of(lifter->program, site),
                      .instruction = operation->instruction,
                      .site = site,
                      .operation = operation};
  /* The arguments of a call may rule it out, and so may taking Fortran arrays as contiguous. */
  const ld_poly *assumes = access.domain == lifter->algebra->zero
                               ? ld_and(lifter->algebra, lifter->nest->assumes, access.assumes)
                               : NULL;
  if (ld_is_invariant(assumes) && assumes != lifter->algebra->zero &&
      (lifter->element_sizes || (frame->caller && access.assumes == lifter->algebra->one))) {
    lifter->nest->assumes = assumes;
    return;
  }
  if (operation->is_loan) {
    if (!operation->pointer)
      lend_what_is_prepared(lifter, access);
    else if (ld_find_record(lifter, &access))
      add_access(lifter, access, ld_add(lifter->algebra, access.base, access.offset), 0);
    else
      lifter->has_learnt = lifter->lessons->lends_no_records = true;
    return;
  }
  if (operation->size)
    access.size = ld_constant(lifter->algebra, operation->size);
  if (operation->length) {
    ld_lifted length = lift_length(operation, block);
    access.size = assume_valid(lifter->algebra, &access, length, facts) ? length.value : NULL;
  }
  if (operation->pointer)
    find_rows(frame, operation->pointer, &access);
  const ld_poly *address = lift_address(operation, &access, facts);
  add_access(lifter, access, address, 0);
}

/* In program order, so that each block finds the work for those before it done. */
static void lift_control(ld_frame *frame) {
  for (int at = 0; at < frame->blocks.count && !ld_is_exhausted(); at++) {
    LLVMBasicBlockRef block = frame->blocks.items[at];
    ld_assumptions_at(frame, block);
    LD_EACH_INSTRUCTION (instruction, block)
      if (ld_get(&frame->callees, instruction))
        lift_control(ld_get(&frame->callees, instruction));
  }
}

void ld_lift_accesses(ld_lifter *lifter) {
  lift_control(lifter->root);
  LD_EACH (operation, lifter->operations)
    if (!ld_is_exhausted())
      lift_operation(lifter, operation);
  if (lifter->is_large && !ld_is_exhausted() && !ld_merge_accesses(lifter))
    ld_refuse_size(lifter);
  if (lifter->nest->incomplete || (lifter->is_large && ld_is_exhausted()))
    lifter->nest->accesses.count = 0;
  give_names(lifter->nest);
  ld_find_retyping_stores(lifter);
}
