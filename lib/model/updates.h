/* Variables that the program keeps in memory. */
#ifndef LD_MODEL_UPDATES_H
#define LD_MODEL_UPDATES_H

#include "model/nest.h"

/* A store that combines what a load has just read from the same cell with something else. Nothing
 * else sees either value. */
typedef struct {
  const ld_access *load; /* NULL if it is no such store. */
  ld_operator operation;
  bool is_float, ordered;
} ld_cell_update;

ld_cell_update ld_update_by(const ld_nest *nest, const ld_access *store);

/* Is it an instruction of the nest's own function, whose address can be replaced? */
bool ld_is_own_instruction(const ld_access *access);
/* The same, and is it all that the instruction reads, or writes? */
bool ld_is_direct(const ld_access *access);
/* Can generated code look at its address before it is made, if need be by inlining? */
bool ld_can_check(const ld_access *access);
/* Can generated code replace its address, if need be by inlining? */
bool ld_can_move(const ld_access *access);
/* If it loads an integer only to add to it: the store of the sum, which follows at once. */
void *ld_store_of_sum(void *load);
/* Is it direct, or made by a callee through a pointer that it is passed? */
bool ld_can_redirect(const ld_nest *nest, const ld_access *access);
/* Is the value a pointer with this base? */
bool ld_points_into(const ld_nest *nest, void *value, const ld_poly *base);
/* Does nothing outside the nest read the variable or the allocation that it accesses? */
bool ld_is_dead_after(const ld_nest *nest, const ld_access *access);

/* Are the stores all that sees the scalar, and does the last one that runs store its final value?
 */
bool ld_mirrors(const ld_nest *nest, const ld_scalar *scalar, const ld_access *const *stores,
                int count);
/* The scalar for a load that always reads what `store` wrote in the iteration before. */
ld_scalar ld_promote(const ld_nest *nest, const ld_access *load, const ld_access *store);
/* Does every iteration run it exactly once? */
bool ld_runs_once(const ld_nest *nest, const ld_access *access);

#endif
