/* Finds the memory that holds a value: what undoes load forwarding and register promotion. */
#ifndef LD_PLAN_AFFINE_DEMOTE_H
#define LD_PLAN_AFFINE_DEMOTE_H

#include "model/lifter.h"
#include "plan/affine/assignments.h"

/* A load or a store. A store that `demotes` is ours: it keeps a variable in a cell that a later
 * store of the program overwrites. */
typedef struct {
  ld_touch touch;
  LLVMBasicBlockRef block;
  LLVMValueRef value; /* What is read or written; for a bulk access, the call. */
  bool writes, demotes;
} ld_event;

typedef struct {
  ld_lifter *lifter;
  isl_ctx *isl;
  const ld_poly *context;
  ld_table positions;
  LD_LIST(ld_event) events;
  ld_table holders; /* Cleared when a store is added. */
} ld_memory;

/* Numbers the instructions. */
void ld_start_memory(ld_memory *memory);
/* Just before `instruction`. */
ld_point ld_point_at(const ld_memory *memory, LLVMValueRef instruction);
/* Is it known that no iteration takes the edge? */
bool ld_is_dead_edge(const ld_memory *memory, LLVMBasicBlockRef from, LLVMBasicBlockRef to);

/* Stores a cell that holds `value` at `at`, which is in `block`; false if there is none. */
bool ld_find_holder(ld_memory *memory, LLVMValueRef value, LLVMBasicBlockRef block, ld_point at,
                    ld_cell *holder);

/* Adds stores that keep `phi` in the cell that the store `final` overwrites; false if the program
 * needs that cell meanwhile. */
bool ld_demote(ld_memory *memory, LLVMValueRef phi, ld_event final);

#endif
