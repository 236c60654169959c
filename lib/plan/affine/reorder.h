/* What the files that plan a new order for an affine nest share.
 *
 * The nest becomes a sequence of groups of statements. A group has a band: rows, each an affine
 * function of every statement's axes, along which no dependence goes backwards. So its instances
 * can run in rectangular tiles of those rows, and within a tile in any order that is legal. */
#ifndef LD_PLAN_AFFINE_REORDER_H
#define LD_PLAN_AFFINE_REORDER_H

#include "deps/presburger.h"
#include "plan/strategy.h"

#include <isl/map.h>

enum { LD_MAX_BAND = 6, LD_MAX_ORDER = 4 * LD_MAX_DEPTH };

typedef struct {
  int index, depth; /* The second is the number of axes. */
  const ld_assignment *assignment;
  /* A loop's axis is its counter, shifted by outer ones so that j = i + 1 + counter is just j. */
  const ld_symbol *axis[LD_MAX_DEPTH];
  const ld_loop *loop[LD_MAX_DEPTH];
  int64_t most_trips[LD_MAX_DEPTH];
  bool is_box;                             /* No axis has a length that depends on another. */
  const ld_poly *counter[LD_MAX_DEPTH];    /* Of each loop, in terms of the axes. */
  const ld_poly *axis_value[LD_MAX_DEPTH]; /* In terms of the counters. */
  const ld_poly *condition;                /* On the axes: which instances there are. */
  isl_set *domain;
  isl_map **to;     /* For each statement, the instances that depend on one of ours; or NULL. */
  double instances; /* How many, for nominal sizes. */
  ld_estimate original_cost[2]; /* Of all of them, without and with all data in the cache. */
} ld_affine;

/* How one statement runs in a candidate plan. */
typedef struct {
  const ld_affine *statement;
  const ld_poly *row[LD_MAX_BAND];
  LD_LIST(const ld_poly *) order; /* Within a tile, instances run in the order of these. */
  int part;                       /* Within a tile, parts run one after the other. */
  int innermost; /* The axis that the innermost loop moves along; -1 if there is none, or several.
                  */
  bool independent; /* That loop carries no dependence. */
  bool diagonal;    /* It runs along the diagonals of the last two rows instead. */
  int down, across; /* For a microkernel, the axes that it spans; -1 for none. */
  bool jammed;
  bool is_wide; /* Its tiles suit kernels that are a vector wider. */
  /* If not 0, the kernel's rows are vector lanes, and load so many elements at once. */
  int transposed;
  bool packs_strips; /* Its kernels take only the last sweep, a strip at a time. */
} ld_member;

typedef struct {
  LD_LIST(ld_member) members;
  int rows, parts;
  bool parallel[LD_MAX_BAND]; /* No dependence moves along the row. */
  int size[LD_MAX_BAND];      /* Of a tile; 0 if the row is not cut. */
  bool wavefront;
} ld_group;

/* The `details` of a plan that reorders. */
typedef struct {
  LD_LIST(ld_group) groups;
  unsigned transformations;
} ld_schedule;

typedef struct {
  ld_plan *plan;
  ld_algebra *algebra;
  isl_ctx *isl;
  const ld_settings *settings;
  const ld_assignments *assignments;
  const ld_poly *facts;
  ld_translator translator;
  isl_set *context;
  LD_LIST(ld_affine) statements;
  ld_table axes, shifts; /* By loop. */
  bool failed;
} ld_reorderer;

/* axes.c */
/* Fills in the axes and the condition. */
void ld_find_axes(ld_reorderer *r, ld_affine *statement);
/* What the counters of outer loops add to its counter, to make its axis. */
const ld_poly *ld_shift_of(ld_reorderer *r, const ld_loop *loop);
const ld_poly *ld_in_axes(const ld_reorderer *r, const ld_affine *statement, const ld_poly *p);
const ld_poly *ld_in_counters(const ld_reorderer *r, const ld_affine *statement, const ld_poly *p);

/* relations.c */
/* Sets up the statements, their domains and their dependences. False if any is not affine. */
bool ld_build_relations(ld_reorderer *r);
void ld_free_relations(ld_reorderer *r);
/* These three take polynomials in the statement's axes. */
__isl_give isl_set *ld_instances_where(ld_reorderer *r, const ld_affine *statement,
                                       const ld_poly *condition);
__isl_give isl_map *ld_map_to(ld_reorderer *r, const ld_affine *statement,
                              const ld_poly *const *values, int count);
/* The pairs in which `later` at the sink stands in `direction` to `earlier` at the source. */
__isl_give isl_map *ld_pairs_where(ld_reorderer *r, __isl_take isl_map *pairs,
                                   const ld_affine *source, const ld_poly *earlier,
                                   ld_direction direction, const ld_affine *sink,
                                   const ld_poly *later);
/* Is there such a pair, as far as we can tell? */
bool ld_any_pair(ld_reorderer *r, __isl_keep isl_map *pairs, const ld_affine *source,
                 const ld_poly *earlier, ld_direction direction, const ld_affine *sink,
                 const ld_poly *later);
/* From instances to the units of memory that `cell` covers. */
__isl_give isl_map *ld_access_map(ld_reorderer *r, const ld_affine *statement, const ld_cell *cell);
/* The original order, as two values for each loop and one more. */
const ld_poly *ld_original_row(ld_reorderer *r, const ld_affine *statement, int k);

/* bands.c: asks isl's scheduler for the groups and their bands. */
bool ld_find_bands(ld_reorderer *r, bool fuse, ld_schedule *schedule);
bool ld_has_parallel_row(const ld_group *group);
/* The one legality check, of everything that a schedule says. */
bool ld_is_legal(ld_reorderer *r, const ld_schedule *schedule);

/* points.c: the order within a tile. */
void ld_order_points(ld_reorderer *r, ld_group *group);

/* locality.c: the cost model, in cycles. */
typedef enum { LD_STILL, LD_ADJACENT, LD_DISTANT } ld_locality;
/* In bytes; NULL if it is not the same for each step. */
const ld_poly *ld_step_along(const ld_reorderer *r, const ld_affine *statement, const ld_cell *cell,
                             int axis);
ld_locality ld_locality_along(const ld_reorderer *r, const ld_affine *statement,
                              const ld_cell *cell, int axis);
/* Of one instance in a tile, with this axis innermost. */
double ld_cost_along(const ld_reorderer *r, const ld_affine *statement, int axis, bool independent);
/* A loop with a small constant bound is too short for vectors. */
bool ld_is_short(const ld_reorderer *r, const ld_affine *statement, int axis);
void ld_choose_tiles(ld_reorderer *r, ld_group *group);
/* Does its original loop at `level` carry a dependence among the statements in it, or of its own?
 */
bool ld_carries(ld_reorderer *r, const ld_affine *statement, int level, bool only_own);
/* Both are for data that fits the caches if `cached`. */
ld_estimate ld_original_cost(ld_reorderer *r, const ld_affine *statement, bool cached);
ld_estimate ld_member_cost(const ld_reorderer *r, const ld_group *group, const ld_member *member,
                           bool cached);
const ld_member *ld_heaviest(const ld_group *group);
/* Does the cell that the statement stores to stay put along the axis? */
bool ld_is_sweep(const ld_reorderer *r, const ld_affine *statement, int axis);
/* The member's innermost axis; or, if that gathers, one that does not and along which it keeps
 * updating one cell, as a kernel would walk it. */
int ld_axis_without_gathers(const ld_reorderer *r, const ld_member *member);
int ld_lanes_of(const ld_reorderer *r, const ld_affine *statement);
/* Does it use some data again and again, so that its tiles are there for the cache? */
bool ld_has_reuse(const ld_reorderer *r, const ld_group *group);

/* The corners of a tile, as variables. */
typedef struct {
  const ld_symbol *low[LD_MAX_BAND], *high[LD_MAX_BAND];
} ld_tile;

/* tiles.c: the code for a group. */
ld_step *ld_steps_for_group(ld_reorderer *r, const ld_group *group);
ld_tile ld_new_tile(ld_algebra *algebra, const ld_group *group);
/* The member's instances in the tile. */
__isl_give isl_set *ld_instances_in(ld_reorderer *r, const ld_group *group, const ld_member *member,
                                    const ld_tile *tile);
/* What is known about the parameters and the tile. */
__isl_give isl_set *ld_tile_context(ld_reorderer *r, const ld_group *group, const ld_tile *tile);
/* A condition on the tile; it takes the set of parameters. */
const ld_poly *ld_tile_condition(ld_reorderer *r, const ld_group *group, const ld_tile *tile,
                                 __isl_take isl_set *set);
/* Invariant bounds on `p`, which is in the statement's axes. */
const ld_poly *ld_least(const ld_reorderer *r, const ld_affine *statement, const ld_poly *p);
const ld_poly *ld_most(const ld_reorderer *r, const ld_affine *statement, const ld_poly *p);

/* loops.c: the loops over one part's instances in a tile, from isl's code generator. */
ld_step *ld_steps_for_part(ld_reorderer *r, const ld_group *group, int part, const ld_tile *tile);

/* jam.c: unroll-and-jam. */
void ld_choose_kernel(ld_reorderer *r, const ld_group *group, ld_member *member);
/* kernels.c */
/* Is there any sizeable tile that they can take? */
bool ld_kernels_apply(ld_reorderer *r, const ld_group *group, const ld_member *member);
/* Its kernels would keep too few vectors in flight for two units, and have room for more. */
bool ld_wants_wide_kernels(const ld_reorderer *r, const ld_member *member);
/* In elements. */
int ld_kernel_width(const ld_reorderer *r, const ld_member *member);
bool ld_packs(const ld_reorderer *r, const ld_group *group, const ld_member *member);
/* When microkernels can do all that the member's part has to do in the tile. */
const ld_poly *ld_kernel_condition(ld_reorderer *r, const ld_group *group, const ld_member *member,
                                   const ld_tile *tile);
ld_step *ld_steps_for_kernels(ld_reorderer *r, const ld_group *group, const ld_member *member,
                              const ld_tile *tile);

#endif
