/* Subscripts that only the data keep within an iteration's own row, as in list[i][count[i]++] or a
 * stack for each row. The row is a guess, which generated code checks before each such access. */
#include "model/lifter.h"

/* Data are taken to be a little way into the row, so that top - 1 is too. */
enum { FUEL = 24, TYPICAL_INDEX = 2 };

static bool is_row_pointer(const ld_symbol *symbol) {
  return symbol->kind == LD_UNKNOWN && symbol->is_pointer && LLVMIsALoadInst(symbol->origin);
}

/* An unknown, or the counter of an inner loop. */
static const ld_symbol *varying_part(ld_arena *arena, const ld_poly *p, ld_table *seen) {
  LD_EACH_TERM (term, p)
    for (int k = 0; k < term->degree; k++) {
      const ld_symbol *symbol = term->factor[k];
      if (symbol->kind == LD_UNKNOWN ? !is_row_pointer(symbol)
                                     : symbol->kind == LD_COUNTER && symbol->depth > 1)
        return symbol;
      if (!symbol->depth || ld_get(seen, symbol))
        continue;
      ld_put(arena, seen, symbol, symbol);
      for (int side = 0; side < 3 && symbol->operand[side]; side++) {
        const ld_symbol *found = varying_part(arena, symbol->operand[side], seen);
        if (found)
          return found;
      }
    }
  return NULL;
}

/* What a conversion converts, or a variable starts as; else NULL. */
static LLVMValueRef source_of(ld_program *program, LLVMValueRef value) {
  if (LLVMIsAZExtInst(value) || LLVMIsASExtInst(value) || LLVMIsATruncInst(value) ||
      (ld_opcode(value) == LLVMAnd &&
       LLVMGetOperand(value, 1) == LLVMConstInt(LLVMTypeOf(value), UINT32_MAX, false)))
    return LLVMGetOperand(value, 0);
  if (LLVMIsASelectInst(value))
    return LLVMGetOperand(value, 1);
  for (unsigned k = 0; LLVMIsAPHINode(value) && k < LLVMCountIncoming(value); k++)
    if (!ld_is_back_edge(program, LLVMGetIncomingBlock(value, k), LLVMGetInstructionParent(value)))
      return LLVMGetIncomingValue(value, k);
  return NULL;
}

static ld_frame *frame_of(ld_frame *frame, LLVMValueRef value) {
  while (frame && LLVMGetBasicBlockParent(LLVMGetInstructionParent(value)) != frame->function)
    frame = frame->caller;
  return frame;
}

/* A value that `p` may have, in terms of row pointers and the outermost counter. */
static const ld_poly *guess(ld_frame *frame, const ld_poly *p, int *fuel) {
  ld_lifter *lifter = frame->lifter;
  ld_algebra *algebra = lifter->algebra;
  for (const ld_symbol *symbol; p && (symbol = varying_part(lifter->arena, p, &(ld_table){0}));) {
    if (--*fuel < 0)
      return NULL;
    ld_frame *own = symbol->kind == LD_UNKNOWN && LLVMIsAInstruction(symbol->origin)
                        ? frame_of(frame, symbol->origin)
                        : NULL;
    LLVMValueRef source = own ? source_of(lifter->program, symbol->origin) : NULL;
    const ld_poly *value =
        source && ld_is_lifted(own, source)
            ? guess(own, ld_lift(own, source, LLVMGetInstructionParent(symbol->origin)).value, fuel)
            : NULL;
    if (!symbol->is_pointer && (!value || !value->depth))
      value = ld_constant(
          algebra, symbol->kind == LD_COUNTER ? 0 : ld_wide_min(TYPICAL_INDEX, symbol->range.high));
    p = value ? ld_substitute(algebra, p, symbol, value) : NULL;
  }
  return p;
}

static const ld_poly *guess_address(const ld_access *access) {
  const ld_operation *operation = access->operation;
  if (!operation->pointer || operation->is_hidden || (access->is_bulk && !operation->is_loan))
    return NULL;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(operation->instruction);
  return guess(operation->frame, ld_lift(operation->frame, operation->pointer, block).value,
               &(int){FUEL});
}

/* An array, and the part of it that each iteration is taken to keep to. */
typedef struct {
  const ld_poly *base;   /* For rows, that of their pointers at the top. */
  const ld_poly *offset; /* Within the array, or the row. */
  const ld_poly *bytes;
  const ld_access *pointer; /* The load of the row's. */
} record;

/* NULL unless the base is invariant, or loaded by way of one that is. */
static const ld_poly *array_of(const ld_nest *nest, const ld_poly *base) {
  for (int level = 0; base && base->depth && level < FUEL; level++) {
    const ld_symbol *row = ld_as(base, LD_UNKNOWN);
    const ld_access *load = row && is_row_pointer(row) ? ld_access_that_loads(nest, row) : NULL;
    base = load ? load->base : NULL;
  }
  return ld_is_invariant(base) ? base : NULL;
}

/* The load of the base, if the nest also replaces that pointer, as it does in results[i] = text. */
static const ld_access *replaced_pointer(const ld_nest *nest, const ld_access *access) {
  const ld_symbol *base = ld_as(access->base, LD_UNKNOWN);
  const ld_access *load = base && is_row_pointer(base) ? ld_access_that_loads(nest, base) : NULL;
  LD_EACH (write, nest->accesses)
    if (load && write->writes && write->base == load->base && write->offset == load->offset &&
        ld_is_invariant(load->base))
      return load;
  return NULL;
}

static bool is_untraced(const ld_nest *nest, const ld_access *access) {
  const ld_poly *array = array_of(nest, access->base);
  return access->operation->pointer && (!array || !array->count || replaced_pointer(nest, access));
}

bool ld_take_untraced_for_own(ld_lifter *lifter) {
  const ld_nest *nest = lifter->nest;
  ld_lessons *lessons = lifter->lessons;
  bool writes = false;
  LD_EACH (access, nest->accesses)
    writes |= access->writes && is_untraced(nest, access);
  LD_EACH (access, nest->accesses) {
    if (!writes || !is_untraced(nest, access))
      continue;
    ld_put2(lifter->arena, &lessons->untraced, access->instruction, access->operation->pointer,
            access);
    /* A short string lies within its object. */
    const ld_access *load = replaced_pointer(nest, access);
    if (load && access->writes)
      ld_put(lifter->arena, &lessons->lenders, load->instruction, load);
  }
  return writes;
}

/* Rounds the offset down to a multiple of the stride, but for what has nothing to do with that. */
static record record_around(const ld_nest *nest, const ld_poly *base, const ld_poly *offset) {
  ld_algebra *algebra = nest->algebra;
  ld_division parts = ld_divide(algebra, offset, nest->loops.items[0]->counter->poly);
  if (!ld_is_invariant(parts.quotient) || !parts.quotient->count ||
      !ld_is_invariant(parts.remainder))
    return (record){0};
  const ld_poly *bytes =
      ld_times(algebra, parts.quotient, parts.quotient->terms[0].coefficient < 0 ? -1 : 1);
  const ld_poly *rest = ld_divide(algebra, parts.remainder, bytes).remainder;
  if (!rest)
    return (record){0};
  LD_EACH_TERM (term, rest)
    if (!term->degree || term->factor[0]->kind >= LD_MIN || ld_mentions(bytes, term->factor[0]))
      offset = ld_sub(algebra, offset, ld_monomial(algebra, term, term->coefficient));
  ld_wide laps = ld_is_constant(bytes)
                     ? ld_floor_div(ld_constant_term(rest), ld_constant_term(bytes))
                     : -(ld_constant_term(rest) < 0);
  return (record){base, ld_add(algebra, offset, ld_times(algebra, bytes, laps)), bytes};
}

void ld_lend_whole(ld_lifter *lifter, ld_access *loan, const ld_poly *base, ld_span ends) {
  const ld_poly *size = ld_sub(lifter->algebra, ends.high, ends.low);
  ld_record_check *whole = LD_NEW(lifter->arena, ld_record_check);
  *whole = (ld_record_check){base, base, ends.low, size, .is_proved = true, .is_whole = true};
  loan->record = whole;
  loan->base = base;
  loan->offset = ends.low;
  loan->size = size;
  lifter->could_share = true;
}

/* A callee that is given a whole object may write more than the member that the iteration fills. */
static bool is_object(const ld_symbol *base) {
  return LLVMIsAAllocaInst(base->origin)
             ? LLVMGetTypeKind(LLVMGetAllocatedType(base->origin)) == LLVMStructTypeKind
             : LLVMIsAGlobalVariable(base->origin) &&
                   LLVMGetTypeKind(LLVMGlobalGetValueType(base->origin)) == LLVMStructTypeKind;
}

/* As a generator is, which all iterations share. */
static bool is_of_whole(ld_lifter *lifter, ld_access *loan, const ld_poly *base) {
  const ld_symbol *symbol = ld_as_symbol(base);
  const ld_poly *size = ld_size_of_variable(lifter->nest, base);
  if (!symbol || !symbol->is_pointer || !ld_is_call(loan->instruction) ||
      !(size || lifter->lessons->shares))
    return false;
  ld_lend_whole(lifter, loan, base,
                !lifter->lessons->shares || (size && is_object(symbol))
                    ? (ld_span){lifter->algebra->zero, size}
                    : ld_guess_ends(lifter->nest, base));
  if (size && !ld_values_contain(lifter->lent, symbol->origin))
    LD_PUSH(lifter->arena, lifter->lent, symbol->origin);
  return loan->size;
}

bool ld_find_record(ld_lifter *lifter, ld_access *loan) {
  ld_algebra *algebra = lifter->algebra;
  const ld_poly *address = guess_address(loan),
                *base = address ? ld_base_of(algebra, address) : NULL;
  record found = ld_is_invariant(base) && base->count
                     ? record_around(lifter->nest, base, ld_sub(algebra, address, base))
                     : (record){0};
  if (!found.offset || !found.bytes ||
      ld_divide(algebra, found.offset, lifter->nest->loops.items[0]->counter->poly).quotient !=
          found.bytes)
    return ld_is_invariant(lifter->lessons->shares ? base : address) &&
           is_of_whole(lifter, loan, base);
  /* Any callee may use it, since they all go through the same check. */
  loan->loop = lifter->nest->loops.items[0];
  loan->domain = algebra->one;
  loan->assumes = ld_at_most(algebra, algebra->one, found.bytes);
  loan->base = base;
  loan->offset = found.offset;
  loan->size = found.bytes;
  return loan->assumes;
}

static const ld_poly *greater(ld_algebra *algebra, const ld_poly *a, const ld_poly *b) {
  return a && b ? ld_max(algebra, a, b) : a ? a : b;
}

static bool is_integer(LLVMValueRef value) {
  return LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind;
}

/* Adds the variables that an index is computed from or compared with, and so on. */
static void add_related(ld_lifter *lifter, LLVMValueRef value, ld_values *related) {
  enum { MOST_RELATED = 32 };
  bool is_link = LLVMIsAPHINode(value) || LLVMIsACastInst(value) || LLVMIsAICmpInst(value) ||
                 LLVMIsASelectInst(value) || ld_opcode(value) == LLVMAdd;
  if (!is_link || !ld_is_computed_inside(lifter->root, value) || related->count == MOST_RELATED ||
      ld_values_contain(*related, value))
    return;
  LD_PUSH(lifter->arena, *related, value);
  for (int k = LLVMIsASelectInst(value) != NULL; k < LLVMGetNumOperands(value); k++)
    add_related(lifter, LLVMGetOperand(value, (unsigned)k), related);
  LD_EACH_USER (user, value)
    if (!LLVMIsAICmpInst(value))
      add_related(lifter, user, related);
}

/* The greatest size that any of them compares a variable with, or starts one from. */
static const ld_poly *greatest_limit(ld_lifter *lifter, ld_values users) {
  ld_algebra *algebra = lifter->algebra;
  const ld_poly *most = NULL;
  LD_EACH (user, users)
    for (int k = 0;
         (LLVMIsAICmpInst(*user) || LLVMIsAPHINode(*user)) && k < LLVMGetNumOperands(*user); k++) {
      LLVMValueRef value = LLVMGetOperand(*user, (unsigned)k);
      const ld_poly *limit =
          is_integer(value) && ld_is_lifted(lifter->root, value)
              ? ld_lift(lifter->root, value, LLVMGetInstructionParent(*user)).value
              : NULL;
      if (!ld_is_invariant(limit) || ld_range_of(limit).high <= TYPICAL_INDEX)
        continue;
      most = greater(
          algebra, most,
          ld_constant_term(limit) >= 0 ? limit : ld_plus(algebra, limit, -ld_constant_term(limit)));
    }
  return most;
}

/* In elements. It goes by the index itself if that has a limit, and else by all inner loops. */
static const ld_poly *guess_length(ld_lifter *lifter, const ld_access *first) {
  LLVMValueRef pointer = first->operation->pointer;
  ld_values related = {0}, all = {0};
  if (LLVMIsAGetElementPtrInst(pointer))
    add_related(lifter, LLVMGetOperand(pointer, (unsigned)LLVMGetNumOperands(pointer) - 1),
                &related);
  LD_EACH (block, lifter->root->blocks)
    LD_EACH_INSTRUCTION (each, *block)
      if (ld_depth_of(ld_loop_around(lifter->root, *block)) > 1)
        LD_PUSH(lifter->arena, all, each);
  const ld_poly *own = greatest_limit(lifter, related);
  return own ? own : greatest_limit(lifter, all);
}

/* A row is taken to start and end where the accesses to its array do, as far as that is known. */
static record row_of(ld_lifter *lifter, const ld_poly *row, const ld_access *first) {
  const ld_poly *array = array_of(lifter->nest, row);
  ld_algebra *algebra = lifter->algebra;
  const ld_poly *start = algebra->zero, *end = NULL;
  LD_EACH (access, lifter->nest->accesses) {
    if (!access->base->depth || array_of(lifter->nest, access->base) != array || access->is_bulk ||
        !ld_same_type(access, first) || !access->offset->depth)
      continue;
    ld_span own = ld_offsets_of(lifter->nest, access);
    bool is_regular = !ld_contains(access->offset, LD_UNKNOWN);
    /* The limits of a short say nothing about a row. */
    if (is_regular || !ld_is_constant(own.low) || ld_constant_term(own.low) >= 0)
      end =
          greater(algebra, end,
                  ld_upper(algebra, ld_add(algebra, access->offset, access->size), access->facts));
    if (is_regular && own.low &&
        !ld_proves(algebra, ld_nonnegative(algebra, own.low), access->facts))
      start = ld_min(algebra, start, own.low);
  }
  if (!end)
    end = ld_mul(algebra, guess_length(lifter, first), first->size);
  return (record){array, start, ld_sub(algebra, end, start),
                  ld_access_that_loads(lifter->nest, row->symbol)};
}

static bool follows_data(const ld_nest *nest, const ld_access *access) {
  return !array_of(nest, access->base) || ld_contains(access->offset, LD_UNKNOWN) ||
         !ld_offsets_of(nest, access).low;
}

static record record_for(ld_lifter *lifter, const ld_access *first) {
  const ld_nest *nest = lifter->nest;
  const ld_poly *address = first->loop && follows_data(nest, first) ? guess_address(first) : NULL;
  const ld_poly *base = address ? ld_base_of(nest->algebra, address) : NULL,
                *array = array_of(nest, base);
  record found = !base || !array || !array->count ? (record){0}
                 : array == base ? record_around(nest, base, ld_sub(nest->algebra, address, base))
                                 : row_of(lifter, base, first);
  bool has_room =
      found.offset && found.bytes && ld_range_of(found.bytes).high > ld_range_of(first->size).low;
  return has_room ? found : (record){0};
}

/* Generated code has to have the pointer where it makes the check. */
static bool can_start_at(ld_lifter *lifter, const ld_poly *base, const ld_access *access) {
  const ld_symbol *row = ld_as(base, LD_UNKNOWN);
  return !row || (ld_get(&lifter->root->symbols, row->origin) == row &&
                  ld_instruction_dominates(lifter->program->analyses, row->origin, access->site));
}

/* Is it loaded from where the record's own pointer is, which does not change with inner loops? */
static bool is_row_of(const ld_nest *nest, const ld_poly *base, record within) {
  const ld_access *load = ld_access_that_loads(nest, base->symbol);
  return within.pointer && load->base == within.base && load->offset == within.pointer->offset &&
         within.pointer->base == within.base && load->offset->depth <= 1 &&
         !ld_contains(load->offset, LD_UNKNOWN);
}

static void confine(ld_lifter *lifter, ld_access *access, record within) {
  ld_algebra *algebra = lifter->algebra;
  const ld_poly *address = guess_address(access),
                *base = address ? ld_base_of(algebra, address) : NULL;
  if (!base || array_of(lifter->nest, base) != within.base ||
      (base == within.base) == (within.pointer != NULL) || !can_start_at(lifter, base, access))
    return;
  /* One that is meant for a neighbor's row would only fail. */
  const ld_poly *rows_off =
      ld_divide(algebra, ld_sub(algebra, ld_sub(algebra, address, base), within.offset),
                within.bytes)
          .quotient;
  if (base == within.base && !ld_is_constant(within.bytes) && rows_off && rows_off->count)
    return;
  const ld_poly *room = ld_sub(algebra, within.bytes, access->size),
                *own = ld_sub(algebra, access->offset, within.offset);
  bool is_proved = base == access->base && ld_proves(algebra,
                                                     ld_and(algebra, ld_nonnegative(algebra, own),
                                                            ld_at_most(algebra, own, room)),
                                                     access->facts);
  /* To be undone with its row, a store has to count as one to all of that. */
  bool is_erratic =
      access->writes && (ld_contains(access->offset, LD_UNKNOWN) || !ld_is_made_throughout(access));
  if (!room || !(is_proved ? is_erratic : follows_data(lifter->nest, access)))
    return;
  ld_record_check *check = LD_NEW(lifter->arena, ld_record_check);
  *check = (ld_record_check){within.base,
                             base,
                             within.offset,
                             within.bytes,
                             base == within.base || is_row_of(lifter->nest, base, within),
                             is_proved};
  access->record = check;
  ld_symbol *place =
      ld_fresh_unknown(access->operation->frame, LLVMGetInstructionParent(access->instruction),
                       (ld_range){0, ld_power_of_two(56)});
  place->last = room;
  place->name = "?";
  access->base = base;
  access->offset = ld_add(algebra, within.offset, place->poly);
  lifter->nest->assumes =
      ld_and(algebra, lifter->nest->assumes, ld_nonnegative(algebra, place->last));
}

static void confine_array(ld_lifter *lifter, const ld_access *first, ld_table *done) {
  record within = first->record ? (record){0} : record_for(lifter, first);
  if (!within.base || ld_get(done, within.base))
    return;
  ld_put(lifter->arena, done, within.base, first);
  LD_EACH (access, lifter->nest->accesses)
    if (!access->record && !access->hoisted)
      confine(lifter, access, within);
}

static bool is_written(const ld_nest *nest, const ld_access *access) {
  const ld_poly *array = array_of(nest, access->base);
  LD_EACH (write, nest->accesses)
    if (write->writes && (write == access || (array && array_of(nest, write->base) == array)))
      return true;
  return false;
}

bool ld_has_short_index(const ld_poly *offset) {
  LD_EACH_TERM (term, offset)
    for (int k = 0; k < term->degree; k++) {
      const ld_symbol *index = term->factor[k];
      if (index->kind == LD_UNKNOWN && !index->last &&
          index->range.high - index->range.low == UINT16_MAX)
        return true;
    }
  return false;
}

bool ld_has_short_row_index(const ld_nest *nest) {
  LD_EACH (access, nest->accesses)
    if (ld_has_short_index(access->offset) &&
        ld_mentions(access->offset, nest->loops.items[0]->counter) && is_written(nest, access))
      return true;
  return false;
}

LLVMValueRef ld_first_unconfined(ld_lifter *lifter) {
  LD_EACH (access, lifter->nest->accesses)
    if (follows_data(lifter->nest, access) && is_written(lifter->nest, access) &&
        record_for(lifter, access).base)
      return access->site;
  return NULL;
}

void ld_confine_accesses(ld_lifter *lifter) {
  ld_nest *nest = lifter->nest;
  ld_table done = {0};
  LD_EACH (write, nest->accesses)
    if (write->writes)
      confine_array(lifter, write, &done);
  /* A read from another flat array may well be from another row, but not one through a row's
   * pointer. */
  LD_EACH (read, nest->accesses)
    if (is_written(nest, read) || (read->base->depth && !ld_offsets_of(nest, read).low))
      confine_array(lifter, read, &done);
  *nest->extents = (ld_table){0};
}
