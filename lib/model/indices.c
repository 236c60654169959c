/* Bounds for subscripts that come from memory, as in x[index[i]]. The guard reads the index array
 * once, and its least and greatest elements make the accesses as easy to separate as any other. */
#include "model/lifter.h"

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
                 LLVMGetTypeKind(type) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(type) >= 16 &&
                 LLVMGetIntTypeWidth(type) == 8 * ld_constant_term(load->size)
             ? symbol
             : NULL;
}

static bool places_access(const ld_nest *nest, const ld_symbol *symbol) {
  LD_EACH (access, nest->accesses) {
    bool places = ld_mentions(access->offset, symbol) || ld_mentions(access->size, symbol);
    for (const ld_loop *loop = access->loop; loop; loop = loop->parent)
      places |=
          ld_mentions(access->offset, loop->counter) && ld_mentions(loop->counter->last, symbol);
    if (places)
      return true;
  }
  return false;
}

bool ld_can_scan(ld_lifter *lifter, const ld_access *load) {
  const ld_nest *nest = lifter->nest;
  if (!value_of(load) || !ld_is_invariant(load->base) || ld_as(load->base, LD_ROWS) ||
      !ld_is_made_throughout(load) || !ld_fills_bounds(load->offset) ||
      !ld_is_dependable(lifter, ld_add(lifter->algebra, load->base, load->offset)) ||
      ld_comes_after_check(load->operation->frame, LLVMGetInstructionParent(load->instruction)) ||
      ld_content(load->offset) % ld_constant_term(load->size) || !ld_content(load->offset) ||
      !ld_is_bounded(nest, load) || !places_access(nest, value_of(load)))
    return false;
  LD_EACH (other, nest->accesses)
    if ((other->writes && other->base == load->base) ||
        (other != load && other->operation == load->operation))
      return false;
  return true;
}

/* Takes the others along if together they leave no gaps, in which other fields might lie. */
static scan scan_from(ld_lifter *lifter, const ld_access *first) {
  scan all = {.step = ld_constant_term(first->size)},
       alone = {.step = (int64_t)ld_content(first->offset)};
  uint64_t covered = 0;
  int64_t slots = alone.step / all.step;
  LD_PUSH(lifter->arena, alone.loads, first);
  LD_EACH (load, lifter->nest->accesses) {
    int64_t gap = ld_constant_term(load->offset) - ld_constant_term(first->offset);
    if (slots >= 64 || load->hoisted || load->base != first->base || load->loop != first->loop ||
        load->domain != first->domain || !ld_parallel(load->offset, first->offset, 1) ||
        load->size != first->size || gap % all.step || !ld_can_scan(lifter, load))
      continue;
    LD_PUSH(lifter->arena, all.loads, (const ld_access *)load);
    covered |= 1ULL << (gap / all.step % slots + slots) % slots;
  }
  return __builtin_popcountll(covered) == slots ? all : alone;
}

static void add_scan(ld_lifter *lifter, scan s) {
  ld_nest *nest = lifter->nest;
  ld_algebra *algebra = lifter->algebra;
  const ld_access *first = s.loads.items[0];
  ld_span span = ld_extent(nest, first);
  const ld_poly *is_read = first->domain;
  LD_EACH (load, s.loads) {
    span = (ld_span){ld_min(algebra, span.low, ld_extent(nest, *load).low),
                     ld_max(algebra, span.high, ld_extent(nest, *load).high)};
    is_read = ld_and(algebra, is_read, (*load)->assumes);
  }
  ld_scan *made = LD_NEW(lifter->arena, ld_scan);
  *made = (ld_scan){first, span, s.step, is_read, s.loads.count};
  if (!span.low || !span.high || !ld_is_dependable(lifter, is_read) ||
      !ld_is_dependable(lifter, span.low) || !ld_is_dependable(lifter, span.high))
    return;
  LD_PUSH(lifter->arena, nest->scans, (const ld_scan *)made);
  const ld_poly *ends[2];
  for (int k = 0; k < 2; k++) {
    ld_symbol *end =
        ld_symbol_new(algebra, k ? LD_GREATEST : LD_LEAST, 0,
                      ld_type_range(8 * (unsigned)ld_constant_term(first->size), true));
    end->origin = made;
    end->name = ld_format(lifter->arena, "%s(%s)", k ? "max" : "min", first->name);
    ends[k] = end->poly;
  }
  LD_EACH (load, s.loads) {
    const ld_symbol *value = value_of(*load);
    const ld_poly *within = ld_and(algebra, ld_at_most(algebra, ends[0], value->poly),
                                   ld_at_most(algebra, value->poly, ends[1]));
    nest->accesses.items[(*load)->index].hoisted = true;
    nest->assumes = ld_and(algebra, nest->assumes, (*load)->assumes);
    LD_EACH (access, nest->accesses)
      if (access->index > (*load)->index && ld_encloses((*load)->loop, access->loop))
        access->facts = ld_and(algebra, access->facts, within);
  }
}

void ld_bound_indices(ld_lifter *lifter) {
  LD_EACH (load, lifter->nest->accesses)
    if (!load->hoisted && !ld_is_exhausted() && ld_can_scan(lifter, load))
      add_scan(lifter, scan_from(lifter, load));
  *lifter->nest->extents = (ld_table){0};
}
