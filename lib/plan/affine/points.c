/* The order within a tile. Statements get loops of their own as soon as no cycle of dependences
 * ties them together, and each then gets the innermost loop that suits it. */
#include "plan/affine/reorder.h"

/* A chain at least this long is worth walking a tile by diagonals to overlap several of them. */
enum { LONG_LATENCY = 8, DIAGONAL_COST = 2 };

/* A set of members, as bits; there are at most 64 statements. */
typedef uint64_t subset;

typedef struct {
  ld_reorderer *r;
  ld_group *group;
  int count;
  isl_map **open; /* count * count: the dependences that the order so far does not decide. */
  int preferred[LD_MAX_BAND]; /* The rows, in the order in which to use them. */
} orderer;

static bool has(subset members, int k) { return members >> k & 1; }

static void append(orderer *o, int k, const ld_poly *row) {
  LD_PUSH(o->r->algebra->arena, o->group->members.items[k].order, row);
}

/* Forgets the dependences that the last row of each member decides. */
static void narrow(orderer *o, subset members) {
  for (int a = 0; a < o->count; a++)
    for (int b = 0; b < o->count; b++) {
      isl_map **pairs = &o->open[a * o->count + b];
      const ld_member *source = &o->group->members.items[a], *sink = &o->group->members.items[b];
      if (!*pairs || !has(members, a) || !has(members, b))
        continue;
      *pairs = ld_pairs_where(o->r, *pairs, source->statement,
                              source->order.items[source->order.count - 1], LD_EQUAL,
                              sink->statement, sink->order.items[sink->order.count - 1]);
      if (isl_map_is_empty(*pairs) != isl_bool_false)
        *pairs = isl_map_free(*pairs);
    }
}

/* The first strongly connected component of `members` that nothing else among them leads to. */
static subset first_component(const orderer *o, subset members) {
  subset reaches[64] = {0};
  for (int a = 0; a < o->count; a++)
    for (int b = 0; b < o->count; b++)
      if (has(members, a) && has(members, b) && (a == b || o->open[a * o->count + b]))
        reaches[a] |= (subset)1 << b;
  for (int via = 0; via < o->count; via++)
    for (int a = 0; a < o->count; a++)
      reaches[a] |= has(reaches[a], via) ? reaches[via] : 0;
  for (int b = 0;; b++) {
    subset leading = 0;
    for (int a = 0; a < o->count; a++)
      leading |= (subset)has(reaches[a], b) << a;
    if (has(members, b) && !(leading & ~reaches[b]))
      return leading;
  }
}

/* What becomes of `pairs` when `axis` is moved innermost. */
typedef enum { ILLEGAL, CARRIED, INDEPENDENT } sinking;

static sinking try_sinking(ld_reorderer *r, const ld_affine *s, __isl_keep isl_map *open,
                           int axis) {
  if (!open)
    return INDEPENDENT;
  isl_map *pairs = isl_map_copy(open);
  sinking result = CARRIED;
  for (int d = 0; d < s->depth && result == CARRIED; d++) {
    const ld_poly *outer = s->axis[d]->poly;
    if (d == axis)
      continue;
    if (d > axis && ld_any_pair(r, pairs, s, outer, LD_GREATER, s, outer))
      result = ILLEGAL;
    pairs = ld_pairs_where(r, pairs, s, outer, LD_EQUAL, s, outer);
  }
  if (result == CARRIED && isl_map_is_empty(pairs) == isl_bool_true)
    result = INDEPENDENT;
  isl_map_free(pairs);
  return result;
}

/* Is the axis fixed by the rows that the member has so far? */
static bool is_used(const ld_member *member, int axis) {
  LD_EACH (row, member->order)
    if (ld_parallel(*row, member->statement->axis[axis]->poly, 1))
      return true;
  return false;
}

static double choose_innermost(ld_reorderer *r, ld_member *member, __isl_keep isl_map *open) {
  const ld_affine *s = member->statement;
  double least = 0;
  member->innermost = -1;
  for (int axis = s->depth - 1; axis >= 0; axis--) {
    if (is_used(member, axis) ||
        (member->innermost >= 0 && r->settings->disabled & LD_INTERCHANGED))
      continue;
    sinking how = try_sinking(r, s, open, axis);
    double cost = ld_cost_along(r, s, axis, how == INDEPENDENT);
    if (how != ILLEGAL && (member->innermost < 0 || cost < least)) {
      least = cost;
      member->innermost = axis;
      member->independent = how == INDEPENDENT;
    }
  }
  return least;
}

/* With no dependence going backwards along the last two rows, none stays on a diagonal of them. */
static bool try_diagonals(orderer *o, int k, int used, double cost) {
  ld_member *member = &o->group->members.items[k];
  const ld_assignment *assignment = member->statement->assignment;
  int rows = o->group->rows;
  if (member->independent || assignment->latency < LONG_LATENCY ||
      rows != member->statement->depth || rows - used < 2 || o->r->settings->disabled & LD_SKEWED ||
      cost < assignment->operations / 2.0 + DIAGONAL_COST)
    return false;
  for (; used < rows - 2; used++)
    append(o, k, member->row[o->preferred[used]]);
  const ld_poly *down = member->row[o->preferred[rows - 2]];
  append(o, k, ld_add(o->r->algebra, down, member->row[o->preferred[rows - 1]]));
  append(o, k, down);

  member->diagonal = true;
  member->innermost = -1;
  return true;
}

static void order_alone(orderer *o, int k, int used) {
  ld_member *member = &o->group->members.items[k];
  const ld_affine *s = member->statement;
  if (try_diagonals(o, k, used, choose_innermost(o->r, member, o->open[k * o->count + k])))
    return;
  for (int axis = 0; axis < s->depth; axis++)
    if (axis != member->innermost && !is_used(member, axis))
      append(o, k, s->axis[axis]->poly);
  if (member->innermost >= 0)
    append(o, k, s->axis[member->innermost]->poly);
}

static void order_parts(orderer *o, subset members, int used, bool is_top);

/* `used` rows have been spent. After the band's, the original order decides, which is always legal.
 */
static void order_component(orderer *o, subset members, int used) {
  int rows = o->group->rows;
  if (__builtin_popcountll(members) == 1) {
    order_alone(o, __builtin_ctzll(members), used);
    return;
  }
  if (used - rows > 2 * LD_MAX_DEPTH)
    return;
  for (int k = 0; k < o->count; k++) {
    ld_member *member = &o->group->members.items[k];
    if (has(members, k))
      append(o, k,
             used < rows ? member->row[o->preferred[used]]
                         : ld_original_row(o->r, member->statement, used - rows));
  }
  narrow(o, members);
  order_parts(o, members, used + 1, false);
}

static void order_parts(orderer *o, subset members, int used, bool is_top) {
  for (int part = 0; members; part++) {
    subset component = first_component(o, members);
    members &= ~component;
    for (int k = 0; k < o->count; k++) {
      if (has(component, k) && is_top)
        o->group->members.items[k].part = part;
      else if (has(component, k) && (members || part))
        append(o, k, ld_constant(o->r->algebra, part));
    }
    o->group->parts = is_top ? part + 1 : o->group->parts;
    order_component(o, component, used);
  }
}

/* The row along which the heaviest statement would like its innermost loop goes last. */
static void prefer_rows(orderer *o) {
  ld_member heaviest = *ld_heaviest(o->group);
  const ld_affine *s = heaviest.statement;
  choose_innermost(o->r, &heaviest, s->to[s->index]);
  int last = o->group->rows - 1;
  for (int k = 0; k < o->group->rows && heaviest.innermost >= 0; k++)
    if (ld_mentions(heaviest.row[k], s->axis[heaviest.innermost]))
      last = k;
  for (int k = 0; k < o->group->rows; k++)
    o->preferred[k] = k == o->group->rows - 1 ? last : k + (k >= last);
}

void ld_order_points(ld_reorderer *r, ld_group *group) {
  int count = group->members.count;
  orderer o = {r, group, count, .open = LD_NEW_ARRAY(r->algebra->arena, isl_map *, count * count)};
  for (int a = 0; a < count; a++) {
    group->members.items[a].innermost = -1;
    for (int b = 0; b < count; b++)
      o.open[a * count + b] = isl_map_copy(
          group->members.items[a].statement->to[group->members.items[b].statement->index]);
  }
  prefer_rows(&o);
  order_parts(&o, count == 64 ? ~(subset)0 : ((subset)1 << count) - 1, 0, true);
  for (int k = 0; k < count * count; k++)
    isl_map_free(o.open[k]);
}
