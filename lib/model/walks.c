#include "model/walks.h"

#include "model/updates.h"

bool ld_is_computable(const ld_nest *nest, const ld_poly *p) {
  return ld_is_within_reach(nest, p) && !ld_contains(p, LD_UNKNOWN) && !ld_contains(p, LD_PITCH) &&
         !ld_contains(p, LD_LEAST) && !ld_contains(p, LD_GREATEST);
}

const ld_poly *ld_stride_in(const ld_nest *nest, const ld_access *access, const ld_loop *loop) {
  ld_algebra *algebra = nest->algebra;
  const ld_poly *offset = access->offset;
  if (!ld_is_direct(access) || access->record || access->base->depth >= loop->depth || !loop->exact)
    return NULL;
  /* A choice among arrays has made several accesses of one instruction. */
  LD_EACH (other, nest->accesses)
    if (other != access && other->instruction == access->instruction)
      return NULL;
  for (const ld_loop *inner = access->loop; inner != loop; inner = inner->parent)
    offset = ld_substitute(algebra, offset, inner->counter, algebra->zero);
  ld_division parts = ld_divide(algebra, offset, loop->counter->poly);
  return ld_is_invariant(parts.quotient) && parts.remainder &&
                 parts.remainder->depth < loop->depth && ld_is_computable(nest, parts.quotient)
             ? parts.quotient
             : NULL;
}

bool ld_walks_evenly(const ld_nest *nest, const ld_access *access, const ld_loop *loop) {
  if (!ld_encloses(loop, access->loop) || access->domain->depth >= loop->depth)
    return false;
  for (const ld_loop *each = access->loop; each != loop->parent; each = each->parent)
    if (!ld_stride_in(nest, access, each))
      return false;
  return true;
}

bool ld_has_unknown_stride(const ld_nest *nest, const ld_loop *loop) {
  LD_EACH (access, nest->accesses) {
    const ld_poly *stride = access->loop == loop ? ld_stride_in(nest, access, loop) : NULL;
    if (stride && !ld_is_constant(stride))
      return ld_is_innermost(nest, loop);
  }
  return false;
}
