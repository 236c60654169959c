/* Bounds for subscripts that come from memory, as in x[index[i]]. The guard reads the index array
 * once, and its least and greatest elements make the accesses as easy to separate as any other. */
#include "model/formulas.h"
#include "model/lifter.h"
#include "runtime/rows.h"

/* Loads of one array at constant distances, which one pass can take. */
typedef struct {
  ld_accesses loads;
  int64_t step;
} scan;

/* NULL unless it is an integer of which the model knows nothing. */
static const ld_symbol *value_of(const ld_access *load) {
  const ld_symbol *symbol = ld_get(&load->operation->frame->symbols, load->instruction);
  LLVMTypeRef type = LLVMTypeOf(load->instruction);
  return LLVMIsALoadInst(load->instruction) && symbol && symbol->kind == LD_UNKNOWN &&
                 LLVMGetTypeKind(type) == LLVMIntegerTypeKind &&
                 LLVMGetIntTypeWidth(type) == 8 * ld_constant_term(load->size)
             ? symbol
             : NULL;
}

static bool is_unsigned(const ld_access *load) {
  return value_of(load)->range.high >
         ld_type_range(8 * (unsigned)ld_constant_term(load->size), true).high;
}

static bool is_computed_from(LLVMValueRef value, LLVMValueRef source, int fuel) {
  bool is_arithmetic = LLVMIsABinaryOperator(value) || LLVMIsACastInst(value) ||
                       LLVMIsAGetElementPtrInst(value) || LLVMIsAFreezeInst(value) ||
                       LLVMIsAICmpInst(value) ||
                       (LLVMIsAPHINode(value) && LLVMCountIncoming(value) == 2);
  ld_charge(LD_STEP_COST);
  for (int k = 0; fuel && is_arithmetic && k < LLVMGetNumOperands(value); k++)
    if (is_computed_from(LLVMGetOperand(value, (unsigned)k), source, fuel - 1))
      return true;
  return value == source;
}

enum { FUEL = 10 };

/* A loop whose end may overflow for want of a bound is not counted. */
static bool ends_with(const ld_loop *loop, const ld_symbol *symbol) {
  LLVMBasicBlockRef exiting = ld_ir_loop_exiting(loop->origin);
  LLVMValueRef test = exiting ? LLVMIsABranchInst(LLVMGetBasicBlockTerminator(exiting)) : NULL;
  return ld_mentions(loop->counter->last, symbol) ||
         (test && loop->parent && is_computed_from(LLVMGetCondition(test), symbol->origin, FUEL));
}

/* Likewise, such an offset is all one unknown. */
static bool places_access(const ld_nest *nest, const ld_symbol *symbol, bool only_effects) {
  bool is_byte = symbol->range.high <= UINT8_MAX;
  LD_EACH (check, nest->checks)
    if ((only_effects || symbol->range.high <= UINT16_MAX) &&
        is_computed_from(check->condition, symbol->origin, FUEL))
      return true;
  LD_EACH (access, nest->accesses) {
    /* As an index, a byte is bounded well enough by its type. */
    bool places =
        !is_byte && (ld_mentions(access->offset, symbol) || ld_mentions(access->size, symbol) ||
                     (access->operation->pointer && ld_contains(access->offset, LD_UNKNOWN) &&
                      is_computed_from(access->operation->pointer, symbol->origin, FUEL)));
    for (const ld_loop *loop = access->loop; loop; loop = loop->parent)
      places |= (ld_mentions(access->offset, loop->counter) || !ld_is_bounded(nest, access)) &&
                ends_with(loop, symbol);
    if (places && (access->writes || !only_effects))
      return true;
  }
  return false;
}

/* Does each iteration of its inner loops take the access to bytes of its own? So it does if each
 * loop steps over all that those inside it cover. */
static bool never_returns(const ld_nest *nest, const ld_access *access) {
  ld_algebra *algebra = nest->algebra;
  const ld_poly *covered = access->size, *rest = access->offset;
  for (const ld_loop *loop = access->loop; loop->parent; loop = loop->parent) {
    ld_division parts = ld_divide(algebra, rest, loop->counter->poly);
    if (!ld_is_invariant(parts.quotient) || !ld_is_invariant(loop->counter->last) ||
        !ld_proves(algebra, ld_at_most(algebra, covered, parts.quotient), access->facts))
      return false;
    covered = ld_add(algebra, covered, ld_mul(algebra, parts.quotient, loop->counter->last));
    rest = parts.remainder;
  }
  return rest && rest->depth <= 1;
}

/* Within an iteration of the outermost loop, does the store leave alone what is yet to be loaded?
 */
static bool reads_first(const ld_nest *nest, const ld_access *load, const ld_access *store) {
  const ld_loop *both = ld_common_loop(load->loop, store->loop);
  return both && load < store && load->base == store->base &&
         (both->depth == 1 || (load->offset == store->offset && load->size == store->size &&
                               load->loop == store->loop && never_returns(nest, load)));
}

bool ld_is_scanned_first(const ld_nest *nest, const ld_access *load, const ld_access *store) {
  return nest->lifter->lessons->keeps_bounds && value_of(load) &&
         ld_get(&nest->lifter->scanned, load->operation) && reads_first(nest, load, store);
}

/* Is it sure to read both ends of its extent? */
static bool is_tight(const ld_access *load) {
  return ld_is_made_throughout(load) && ld_fills_bounds(load->offset);
}

/* The distance between the elements that a scan has to read. */
static int64_t step_of(const ld_access *load) {
  int64_t size = ld_constant_term(load->size), content = (int64_t)ld_content(load->offset);
  return content % size ? size : content;
}

/* A condition under which the load keeps to such steps, or NULL. The later strides of a Fortran
 * array are any number of bytes. */
static const ld_poly *keeps_step(ld_algebra *algebra, const ld_access *load) {
  const ld_poly *keeps = algebra->one, *rest = load->offset;
  if (ld_content(rest) % ld_constant_term(load->size) == 0)
    return ld_content(rest) ? keeps : NULL;
  bool is_dense = false;
  for (const ld_loop *loop = load->loop; loop && rest; loop = loop->parent) {
    ld_division parts = ld_divide(algebra, rest, loop->counter->poly);
    is_dense |= parts.quotient == load->size;
    keeps = ld_and(algebra, keeps,
                   ld_at_most(algebra, ld_mod(algebra, parts.quotient, load->size), algebra->zero));
    rest = parts.remainder;
  }
  return is_dense && ld_is_invariant(rest) && ld_is_invariant(keeps) && keeps != algebra->zero
             ? keeps
             : NULL;
}

/* As those of a padded sparse matrix are. The padding is worth reading only if a loop around lets
 * the guard remember it, or if a store or a side exit depends on them: those are dear to check. */
static bool has_ragged_rows(const ld_access *load) {
  const ld_poly *last = load->loop->counter->last;
  return last && ld_contains(last, LD_UNKNOWN);
}

/* For a load from a[i][j] that goes through whole rows, one after the other, the load of a[i]. The
 * guard cannot test each row before it reads it, so the nest must be sure to read them all. */
static const ld_access *pointers_for(ld_lifter *lifter, const ld_access *load) {
  const ld_nest *nest = lifter->nest;
  const ld_symbol *row = ld_as(load->base, LD_UNKNOWN);
  const ld_access *pointers =
      row && LLVMIsALoadInst(row->origin) ? ld_access_that_loads(nest, row) : NULL;
  if (!pointers || !ld_is_invariant(pointers->base) || !is_tight(pointers) || !is_tight(load) ||
      ld_may_be_cut_short(nest) || ld_content(pointers->offset) < LD_POINTER_BYTES)
    return NULL;
  const ld_loop *loop = pointers->loop;
  while (loop && !ld_mentions(pointers->offset, loop->counter))
    loop = loop->parent;
  if (!loop || ld_mentions(load->offset, loop->counter))
    return NULL;
  ld_division parts = ld_divide(nest->algebra, pointers->offset, loop->counter->poly);
  ld_span columns = ld_offsets_of(nest, load), rows = ld_extent(nest, pointers);
  bool is_sure = ld_is_invariant(parts.remainder) &&
                 parts.quotient == ld_constant(nest->algebra, ld_content(pointers->offset));
  const ld_poly *needed[] = {pointers->base, rows.low,     rows.high,    columns.low,
                             columns.high,   load->domain, load->assumes};
  for (int k = 0; k < LD_COUNT(needed); k++)
    is_sure = is_sure && ld_is_dependable(lifter, needed[k]);
  LD_EACH (write, nest->accesses)
    is_sure &= !write->writes || !ld_may_flow(write, pointers);
  return is_sure ? pointers : NULL;
}

/* May the nest change what the load reads? One that stands for several accesses counts too. */
static bool is_written(const ld_nest *nest, const ld_access *load, bool is_independent) {
  LD_EACH (other, nest->accesses)
    if ((other->writes && other->base == load->base &&
         !(is_independent && reads_first(nest, load, other))) ||
        (other != load && other->operation == load->operation))
      return true;
  return false;
}

/* Only a plan for independent iterations rules out that an earlier one changes the indices. Rows
 * are flat only in a finished model, for which the answer is a hope. */
static bool can_scan(ld_lifter *lifter, const ld_access *load, bool is_independent) {
  const ld_nest *nest = lifter->nest;
  if (!value_of(load) || value_of(load)->last || (ld_as(load->base, LD_ROWS) && !is_tight(load)) ||
      !(is_tight(load) || (is_independent && load->loop && load->loop->parent &&
                           (ld_contains(load->offset, LD_UNKNOWN) ||
                            (has_ragged_rows(load) &&
                             (nest->outer_depth || places_access(nest, value_of(load), true)))))) ||
      !keeps_step(lifter->algebra, load) ||
      !(ld_is_bounded(nest, load) || pointers_for(lifter, load)) ||
      !places_access(nest, value_of(load), false))
    return false;
  return !is_written(nest, load, is_independent);
}

/* Takes the others along if together they leave no gaps, in which other fields might lie. */
static scan scan_from(ld_lifter *lifter, const ld_access *first) {
  scan all = {.step = ld_constant_term(first->size)}, alone = {.step = step_of(first)};
  uint64_t covered = 0;
  int64_t slots = alone.step / all.step;
  LD_PUSH(lifter->arena, alone.loads, first);
  LD_EACH (load, lifter->nest->accesses) {
    int64_t gap = ld_constant_term(load->offset) - ld_constant_term(first->offset);
    if (slots >= 64 || load->base != first->base || load->loop != first->loop ||
        load->domain != first->domain || !ld_parallel(load->offset, first->offset, 1) ||
        load->size != first->size || gap % all.step ||
        !can_scan(lifter, load, lifter->lessons->keeps_bounds) ||
        is_unsigned(load) != is_unsigned(first))
      continue;
    LD_PUSH(lifter->arena, all.loads, (const ld_access *)load);
    covered |= 1ULL << (gap / all.step % slots + slots) % slots;
  }
  return all.loads.count && __builtin_popcountll(covered) == slots ? all : alone;
}

static void bound(ld_lifter *lifter, const ld_symbol *unknown, ld_span ends,
                  const ld_poly *assumes) {
  ((ld_symbol *)unknown)->least = ends.low;
  ld_set_last(lifter->algebra, (ld_symbol *)unknown, ends.high);
  lifter->nest->assumes = ld_and(lifter->algebra, lifter->nest->assumes, assumes);
  lifter->bounded++;
}

/* The nest's scan that reads the same, which is added if there is none. */
static const ld_scan *scan_like(ld_lifter *lifter, ld_scan wanted) {
  ld_algebra *algebra = lifter->algebra;
  LD_EACH (known, lifter->nest->scans)
    if (!wanted.pointers && (*known)->load->base == wanted.load->base &&
        (*known)->load->size == wanted.load->size && (*known)->span.low == wanted.span.low &&
        (*known)->span.high == wanted.span.high && (*known)->is_unsigned == wanted.is_unsigned &&
        (*known)->step == wanted.step && (*known)->is_read == wanted.is_read)
      return *known;
  ld_scan *made = LD_NEW(lifter->arena, ld_scan);
  *made = wanted;
  /* The list of accesses is made again. */
  ld_access *kept = LD_NEW_ARRAY(lifter->arena, ld_access, 2);
  kept[0] = *wanted.load;
  made->load = kept;
  if (wanted.pointers) {
    kept[1] = *wanted.pointers;
    made->pointers = kept + 1;
  }
  LD_PUSH(lifter->arena, lifter->nest->scans, (const ld_scan *)made);
  for (int k = 0; k < 2; k++) {
    ld_symbol *end = ld_symbol_new(
        algebra, k ? LD_GREATEST : LD_LEAST, 0,
        ld_type_range(8 * (unsigned)ld_constant_term(kept->size), !wanted.is_unsigned));
    end->origin = made;
    end->name = ld_format(lifter->arena, "%s(%s)", k ? "max" : "min", kept->name);
    *(k ? &made->values.high : &made->values.low) = end->poly;
  }
  return made;
}

static void add_scan(ld_lifter *lifter, scan s) {
  ld_nest *nest = lifter->nest;
  ld_algebra *algebra = lifter->algebra;
  const ld_access *first = s.loads.items[0];
  const ld_access *pointers = pointers_for(lifter, first);
  ld_span span = ld_offsets_of(nest, first);
  const ld_poly *keeps = keeps_step(algebra, first),
                *is_read = ld_and(algebra, ld_invariant_part(algebra, first->domain), keeps);
  LD_EACH (load, s.loads) {
    span = ld_hull(algebra, span, ld_offsets_of(nest, *load));
    is_read = ld_and(algebra, is_read, (*load)->assumes);
  }
  is_read = pointers ? ld_and(algebra, is_read, pointers->assumes) : is_read;
  if (!span.low || !span.high || !is_read)
    return;
  bool is_doubtful = !is_tight(first) || ld_may_be_cut_short(nest) ||
                     !ld_is_dependable(lifter, first->base) || !ld_is_dependable(lifter, is_read) ||
                     !ld_is_dependable(lifter, span.low) || !ld_is_dependable(lifter, span.high);
  const ld_scan *made = scan_like(
      lifter, (ld_scan){first, span, s.step, is_read, s.loads.count, is_doubtful,
                        .is_loose = !is_tight(first), .is_unsigned = is_unsigned(first),
                        .pointers = pointers,
                        .pointer_span = pointers ? ld_extent(nest, pointers) : (ld_span){0}});
  if (pointers)
    ld_put(lifter->arena, &lifter->scanned, pointers->operation, made);
  LD_EACH (load, s.loads) {
    bound(lifter, value_of(*load), made->values, ld_and(algebra, (*load)->assumes, keeps));
    ld_put(lifter->arena, &lifter->scanned, (*load)->operation, made);
  }
}

/* A load that is made only now and then, as of a neighbour's count, may read what another does. */
static void share_scan(ld_lifter *lifter, const ld_access *load) {
  const ld_nest *nest = lifter->nest;
  ld_algebra *algebra = lifter->algebra;
  if (!value_of(load) || value_of(load)->last || !ld_is_bounded(nest, load) ||
      !places_access(nest, value_of(load), false) || is_written(nest, load, false))
    return;
  ld_span span = ld_offsets_of(nest, load);
  LD_EACH (each, nest->scans) {
    const ld_scan *scan = *each;
    const ld_poly *gap = ld_sub(algebra, load->offset, scan->span.low);
    if (scan->pointers || scan->load->base != load->base || scan->load->size != load->size ||
        scan->is_unsigned != is_unsigned(load) || !gap ||
        ld_gcd(ld_content(gap), ld_constant_term(gap)) % scan->step)
      continue;
    const ld_poly *is_within =
        ld_and(algebra, ld_nonnegative(algebra, ld_sub(algebra, span.low, scan->span.low)),
               ld_at_most(algebra, span.high, scan->span.high));
    is_within = ld_always(algebra, ld_and(algebra, is_within, scan->is_read), load->facts);
    ld_range range = value_of(load)->range;
    ld_span ends = {
        ld_select(algebra, is_within, scan->values.low, ld_constant(algebra, range.low)),
        ld_select(algebra, is_within, scan->values.high, ld_constant(algebra, range.high))};
    /* The type of a narrow one is bound enough where it reads elsewhere. */
    if (ends.low && ends.high &&
        (is_within == algebra->one || (is_within != algebra->zero && range.high <= UINT16_MAX))) {
      bound(lifter, value_of(load), ends, load->assumes);
      ld_put(lifter->arena, &lifter->scanned, load->operation, scan);
      return;
    }
  }
}

/* Adds the values among which a variable chooses. False if there are too many. */
static bool find_leaves(ld_frame *frame, LLVMValueRef value, LLVMBasicBlockRef use, ld_values *seen,
                        ld_span *all, const ld_poly **assumes) {
  enum { MOST_CHOICES = 16, LARGEST_CONSTANT = 1 << 16 };
  ld_algebra *algebra = frame->lifter->algebra;
  if (ld_values_contain(*seen, value))
    return true;
  ld_lifted x = ld_lift(frame, value, use);
  bool is_choice =
      ld_is_computed_inside(frame, value) && (LLVMIsAPHINode(value) || LLVMIsASelectInst(value));
  if (!(is_choice && ld_contains(x.value, LD_UNKNOWN)) && x.is_signed) {
    const ld_poly *facts = ld_facts_at(frame, use), *low = ld_lower(algebra, x.value, facts),
                  *high = ld_upper(algebra, x.value, facts);
    *all = ld_hull(algebra, *all, (ld_span){low, high});
    *assumes =
        ld_and(algebra, *assumes,
               ld_and(algebra, ld_assumptions_at(frame, use), ld_always(algebra, x.valid, facts)));
    return all->low && all->high && *assumes &&
           ld_wide_abs(ld_constant_term(x.value)) < LARGEST_CONSTANT;
  }
  LD_PUSH(algebra->arena, *seen, value);
  bool found = seen->count <= MOST_CHOICES && is_choice;
  for (int k = LLVMIsASelectInst(value) ? 1 : 0; found && k < LLVMGetNumOperands(value); k++) {
    LLVMBasicBlockRef from = LLVMIsAPHINode(value) ? LLVMGetIncomingBlock(value, (unsigned)k)
                                                   : LLVMGetInstructionParent(value);
    found = find_leaves(frame, LLVMGetOperand(value, (unsigned)k), from, seen, all, assumes);
  }
  return found;
}

/* As the place of a minimum is one of its loop's counter values, or what it started with. */
static bool bound_choices(ld_lifter *lifter, const ld_poly *offset, bool is_trial, int fuel) {
  bool found = false;
  LD_EACH_TERM (term, offset)
    for (int k = 0; k < term->degree; k++) {
      const ld_symbol *symbol = term->factor[k];
      for (int arm = 1; arm < 3 && symbol->kind == LD_SELECT && fuel; arm++)
        found |= bound_choices(lifter, symbol->operand[arm], is_trial, fuel - 1);
      LLVMValueRef value = symbol->kind == LD_UNKNOWN && !symbol->last ? symbol->origin : NULL;
      if (!(LLVMIsAPHINode(value) || LLVMIsASelectInst(value)) || symbol->is_pointer ||
          LLVMGetBasicBlockParent(LLVMGetInstructionParent(value)) != lifter->root->function)
        continue;
      ld_span all = {0};
      const ld_poly *assumes = lifter->algebra->one;
      bool is_bounded =
          is_trial || (find_leaves(lifter->root, value, LLVMGetInstructionParent(value),
                                   &(ld_values){0}, &all, &assumes) &&
                       all.low);
      if (is_bounded && !is_trial)
        bound(lifter, symbol, all, assumes);
      found |= is_bounded;
    }
  return found;
}

/* Returns whether any integer that is made from a float gets bounds, or in a trial might. */
static bool bound_conversions(ld_lifter *lifter, bool is_trial) {
  bool found = false;
  LD_EACH (block, lifter->root->blocks)
    LD_EACH_INSTRUCTION (conversion, *block) {
      const ld_symbol *symbol = LLVMIsAFPToSIInst(conversion) || LLVMIsAFPToUIInst(conversion)
                                    ? ld_get(&lifter->root->symbols, conversion)
                                    : NULL;
      if (!symbol || symbol->last || ld_is_exhausted() || !ld_may_be_formula(lifter, conversion) ||
          !places_access(lifter->nest, symbol, false))
        continue;
      const ld_poly *assumes = NULL;
      ld_span ends = is_trial ? (ld_span){0} : ld_enclose(lifter, conversion, &assumes);
      if (ends.low)
        bound(lifter, symbol, ends, assumes);
      lifter->nest->has_formulas |= ends.low != NULL;
      found |= is_trial || ends.low;
    }
  return found;
}

bool ld_has_narrow_counts(const ld_nest *nest) {
  LD_EACH (load, nest->accesses) {
    const ld_symbol *count = value_of(load);
    LD_EACH (write, nest->accesses)
      for (const ld_loop *loop =
               count && !count->last && count->range.high <= UINT16_MAX && write->writes
                   ? write->loop
                   : NULL;
           loop; loop = loop->parent)
        if (ld_mentions(write->offset, loop->counter) && ld_mentions(loop->counter->last, count))
          return true;
  }
  return false;
}

bool ld_has_unbounded_indices(ld_lifter *lifter, bool is_independent) {
  LD_EACH (access, lifter->nest->accesses)
    if (can_scan(lifter, access, is_independent) ||
        bound_choices(lifter, access->offset, true, FUEL))
      return true;
  return bound_conversions(lifter, true);
}

bool ld_bound_indices(ld_lifter *lifter) {
  int before = lifter->bounded;
  LD_EACH (load, lifter->nest->accesses) {
    if (!ld_is_exhausted() && can_scan(lifter, load, lifter->lessons->keeps_bounds))
      add_scan(lifter, scan_from(lifter, load));
    bound_choices(lifter, load->offset, false, FUEL);
  }
  LD_EACH (load, lifter->nest->accesses)
    if (lifter->nest->scans.count && !ld_is_exhausted())
      share_scan(lifter, load);
  bound_conversions(lifter, false);
  return lifter->bounded > before;
}
