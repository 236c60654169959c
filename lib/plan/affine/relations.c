/* The statements' instances, accesses and dependences as isl's sets and maps. */
#include "plan/affine/reorder.h"

#include <isl/flow.h>
#include <isl/id.h>
#include <isl/space.h>
#include <isl/union_map.h>

static isl_space *space_of(const ld_reorderer *r, const ld_affine *statement) {
  isl_id *id = isl_id_alloc(r->isl, ld_format(r->algebra->arena, "S%d", statement->index),
                            (void *)statement);
  return isl_space_set_tuple_id(isl_space_set_alloc(r->isl, 0, (unsigned)statement->depth),
                                isl_dim_set, id);
}

static ld_translator *translator_for(ld_reorderer *r, const ld_affine *statement) {
  isl_space_free(r->translator.space);
  r->translator.space = space_of(r, statement);
  r->translator.next_spare = statement->depth;
  return &r->translator;
}

isl_set *ld_instances_where(ld_reorderer *r, const ld_affine *statement, const ld_poly *condition) {
  return ld_to_set(translator_for(r, statement), condition);
}

isl_map *ld_map_to(ld_reorderer *r, const ld_affine *statement, const ld_poly *const *values,
                   int count) {
  ld_translator *t = translator_for(r, statement);
  isl_map *map = isl_map_from_domain(isl_set_universe(isl_space_copy(t->space)));
  for (int k = 0; k < count; k++)
    map = isl_map_flat_range_product(map, isl_map_from_pw_aff(ld_to_affine(t, values[k])));
  return map;
}

isl_map *ld_pairs_where(ld_reorderer *r, isl_map *pairs, const ld_affine *source,
                        const ld_poly *earlier, ld_direction direction, const ld_affine *sink,
                        const ld_poly *later) {
  isl_pw_aff *a = ld_to_affine(translator_for(r, source), earlier);
  isl_pw_aff *b = ld_to_affine(translator_for(r, sink), later);
  if (direction == LD_EQUAL)
    return isl_map_intersect(pairs, isl_pw_aff_eq_map(a, b));
  return isl_map_intersect(pairs,
                           (direction == LD_LESS ? isl_pw_aff_lt_map : isl_pw_aff_gt_map)(a, b));
}

bool ld_any_pair(ld_reorderer *r, isl_map *pairs, const ld_affine *source, const ld_poly *earlier,
                 ld_direction direction, const ld_affine *sink, const ld_poly *later) {
  isl_map *found = ld_pairs_where(r, isl_map_copy(pairs), source, earlier, direction, sink, later);
  bool any = isl_map_is_empty(found) != isl_bool_true;
  isl_map_free(found);
  return any;
}

static ld_wide common_factor(ld_wide factor, const ld_poly *p) {
  return ld_gcd(ld_gcd(factor, ld_content(p)), ld_constant_term(p));
}

/* The largest unit in which all cells of the array can be measured. */
static ld_wide unit_of(const ld_reorderer *r, const ld_poly *base) {
  ld_wide unit = 0;
  LD_EACH (assignment, r->assignments->all) {
    LD_EACH (store, assignment->stores)
      if (store->cell.access->base == base)
        unit = common_factor(common_factor(unit, store->cell.size), store->cell.subscript[0]);
    LD_EACH (cell, assignment->reads)
      if (cell->access->base == base)
        unit = common_factor(common_factor(unit, cell->size), cell->subscript[0]);
  }
  return unit ? unit : 1;
}

isl_map *ld_access_map(ld_reorderer *r, const ld_affine *statement, const ld_cell *cell) {
  ld_algebra *algebra = r->algebra;
  const ld_poly *unit = ld_constant(algebra, unit_of(r, cell->access->base)),
                *subscripts[LD_MAX_DIMENSIONS] = {0};
  for (int d = 0; d < cell->dimensions; d++)
    subscripts[d] = ld_in_axes(r, statement,
                               d ? cell->subscript[d] : ld_div(algebra, cell->subscript[0], unit));
  isl_map *map = ld_map_to(r, statement, subscripts, cell->dimensions);
  if (cell->size != unit) {
    subscripts[0] =
        ld_add(algebra, subscripts[0], ld_in_axes(r, statement, ld_div(algebra, cell->size, unit)));
    isl_map *end = ld_map_to(r, statement, subscripts, cell->dimensions);
    isl_map *upwards = isl_map_universe(
        isl_space_map_from_set(isl_space_set_alloc(r->isl, 0, (unsigned)cell->dimensions)));
    for (int d = 1; d < cell->dimensions; d++)
      upwards = isl_map_equate(upwards, isl_dim_in, d, isl_dim_out, d);
    isl_map *below = isl_map_order_gt(isl_map_copy(upwards), isl_dim_in, 0, isl_dim_out, 0);
    map = isl_map_intersect(
        isl_map_apply_range(map, isl_map_order_le(upwards, isl_dim_in, 0, isl_dim_out, 0)),
        isl_map_apply_range(end, below));
  }
  int array = 0;
  while (r->plan->graph->arrays.items[array].base != cell->access->base)
    array++;
  map = isl_map_set_tuple_name(map, isl_dim_out, ld_format(algebra->arena, "A%d", array));
  return isl_map_intersect_domain(map, isl_set_copy(statement->domain));
}

const ld_poly *ld_original_row(ld_reorderer *r, const ld_affine *statement, int k) {
  int depth = ld_depth_of(statement->assignment->at.loop);
  if (k >= 2 * depth)
    return ld_constant(r->algebra, k == 2 * depth ? statement->assignment->at.position : 0);
  const ld_loop *loop = statement->assignment->at.loop;
  while (loop->depth > k / 2 + 1)
    loop = loop->parent;
  if (k % 2 == 0)
    return ld_constant(r->algebra, (intptr_t)ld_get(&r->assignments->positions, loop));
  return ld_in_axes(r, statement, ld_add(r->algebra, loop->counter->poly, ld_shift_of(r, loop)));
}

/* For each sink, the sources since the last access among `kills`, and that one if it is a source.
 */
static isl_union_map *flow(isl_union_map *sinks, isl_union_map *sources, isl_union_map *kills,
                           isl_union_map *order) {
  isl_union_access_info *info = isl_union_access_info_from_sink(isl_union_map_copy(sinks));
  info = isl_union_access_info_set_must_source(info, isl_union_map_copy(kills));
  if (sources)
    info = isl_union_access_info_set_may_source(info, isl_union_map_copy(sources));
  info = isl_union_access_info_set_schedule_map(info, isl_union_map_copy(order));
  isl_union_flow *result = isl_union_access_info_compute_flow(info);
  isl_union_map *dependences = isl_union_flow_get_may_dependence(result);
  isl_union_flow_free(result);
  return dependences;
}

static isl_union_map *find_dependences(ld_reorderer *r) {
  isl_union_map *reads = isl_union_map_empty_ctx(r->isl), *writes = isl_union_map_empty_ctx(r->isl);
  isl_union_map *order = isl_union_map_empty_ctx(r->isl);
  int length = 1;
  LD_EACH (statement, r->statements)
    length = (int)ld_wide_max(length, 2 * ld_depth_of(statement->assignment->at.loop) + 1);
  LD_EACH (statement, r->statements) {
    const ld_poly *time[2 * LD_MAX_DEPTH + 1];
    for (int k = 0; k < length; k++)
      time[k] = ld_original_row(r, statement, k);
    order = isl_union_map_add_map(order, ld_map_to(r, statement, time, length));
    LD_EACH (store, statement->assignment->stores)
      writes = isl_union_map_add_map(writes, ld_access_map(r, statement, &store->cell));
    LD_EACH (cell, statement->assignment->reads)
      if (cell->dimensions)
        reads = isl_union_map_add_map(reads, ld_access_map(r, statement, cell));
  }
  reads = isl_union_map_coalesce(reads);
  isl_union_map *all =
      isl_union_map_union(flow(reads, NULL, writes, order), flow(writes, reads, writes, order));
  isl_union_map_free(reads);
  isl_union_map_free(writes);
  isl_union_map_free(order);
  return isl_union_map_coalesce(all);
}

static bool split_dependences(ld_reorderer *r, __isl_take isl_union_map *all) {
  bool ok = all != NULL;
  LD_EACH (source, r->statements)
    LD_EACH (sink, r->statements) {
      isl_map *pairs = isl_union_map_extract_map(
          all, isl_space_map_from_domain_and_range(space_of(r, source), space_of(r, sink)));
      isl_bool empty = isl_map_is_empty(pairs);
      ok &= empty != isl_bool_error;
      source->to[sink->index] = empty == isl_bool_false ? pairs : isl_map_free(pairs);
    }
  isl_union_map_free(all);
  return ok;
}

bool ld_build_relations(ld_reorderer *r) {
  ld_algebra *algebra = r->algebra;
  int count = r->assignments->all.count;
  r->translator = (ld_translator){.algebra = algebra};
  r->statements.items = LD_NEW_ARRAY(algebra->arena, ld_affine, count);
  r->statements.count = count;
  for (int k = 0; k < count; k++) {
    ld_affine *statement = &r->statements.items[k];
    *statement = (ld_affine){k, .assignment = &r->assignments->all.items[k],
                             .to = LD_NEW_ARRAY(algebra->arena, isl_map *, count)};
    ld_find_axes(r, statement);
    statement->domain = isl_set_coalesce(ld_instances_where(r, statement, statement->condition));
  }
  r->context = ld_parameter_facts(&r->translator, r->facts);
  LD_EACH (statement, r->statements)
    statement->domain =
        isl_set_coalesce(isl_set_intersect_params(statement->domain, isl_set_copy(r->context)));

  return split_dependences(r, find_dependences(r)) && !r->translator.approximated;
}

void ld_free_relations(ld_reorderer *r) {
  LD_EACH (statement, r->statements) {
    isl_set_free(statement->domain);
    for (int k = 0; k < r->statements.count; k++)
      isl_map_free(statement->to[k]);
  }
  isl_set_free(r->context);
  isl_space_free(r->translator.space);
}
