/* An affine nest as assignments to memory, which is how it was written before LLVM moved values
 * into registers. Nothing passes from one assignment to another but through memory, so that they
 * can be run in any order that keeps the dependences. */
#ifndef LD_PLAN_AFFINE_ASSIGNMENTS_H
#define LD_PLAN_AFFINE_ASSIGNMENTS_H

#include "deps/subscripts.h"

#include <isl/ctx.h>

/* An element of an array. */
typedef struct {
  const ld_access *access; /* One with the same base and type. */
  const ld_poly *offset, *size;
  int dimensions; /* 0 if nothing writes the array. */
  const ld_poly *subscript[LD_MAX_DIMENSIONS];
} ld_cell;

typedef enum {
  LD_GIVEN,    /* A value from before the nest. */
  LD_COMPUTED, /* A polynomial. */
  LD_READ,     /* What a cell holds. */
  LD_ADDRESS,  /* Where a cell is. */
  LD_APPLIED,  /* An instruction, with these operands. */
} ld_operand_kind;

typedef struct ld_operand {
  ld_operand_kind kind;
  void *value; /* The value in the IR that it stands for. */
  const ld_poly *polynomial;
  ld_cell cell;
  int count;
  const struct ld_operand **operands;
} ld_operand;

typedef struct {
  ld_cell cell;
  const ld_operand *value; /* For a bulk access, the call that writes it. */
} ld_store;

/* A place in the nest. */
typedef struct {
  const ld_loop *loop;
  int position; /* Increases through the text of the nest. */
  const ld_poly *domain;
} ld_point;

/* Computes all its values, and then stores them. */
typedef struct {
  ld_point at;
  const ld_poly *facts;
  LD_LIST(ld_store) stores;
  LD_LIST(ld_cell) reads;
  int operations;
  int repeated;  /* Of those, the dear ones that the original shares with an earlier assignment. */
  int latency;   /* From a read of the array that it writes to the result. */
  bool lanewise; /* Each of its operations exists for vectors. */
  bool has_effects; /* It may set errno. */
} ld_assignment;

/* Its stores, then its reads, and then NULL. */
static inline const ld_cell *ld_cell_of(const ld_assignment *a, int k) {
  if (k < a->stores.count)
    return &a->stores.items[k].cell;
  return k - a->stores.count < a->reads.count ? &a->reads.items[k - a->stores.count] : NULL;
}

typedef struct {
  LD_LIST(ld_assignment) all; /* By position. */
  const ld_poly *assumes;
  ld_table positions; /* Of each loop. */
} ld_assignments;

/* NULL if the nest has anything that is not affine, or a value with no place in memory. */
ld_assignments *ld_find_assignments(ld_nest *nest, isl_ctx *isl);

/* plan/affine/between.c */
ld_cell ld_substitute_cell(ld_algebra *algebra, ld_cell cell, const ld_symbol *symbol,
                           const ld_poly *replacement);
bool ld_is_whole_cell(const ld_cell *cell); /* No part of it is NULL. */

/* An access to a cell. */
typedef struct {
  ld_point at;
  ld_cell cell;
} ld_touch;

/* May `other` touch `cell` after `since` and before `until`? `since` is in the same iteration of
 * each of its loops as `until`, in whose counters `cell` is given. */
bool ld_touched_between(const ld_nest *nest, isl_ctx *isl, const ld_poly *context,
                        const ld_cell *cell, ld_point since, ld_point until, const ld_touch *other);

#endif
