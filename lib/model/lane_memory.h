/* Memory that iterations share only because they run one after the other. In vector lanes, each
 * lane gets its own scratch, and the lanes take turns with the updates of an array reduction. */
#ifndef LD_MODEL_LANE_MEMORY_H
#define LD_MODEL_LANE_MEMORY_H

#include "ir/ir.h"

/* Its lanes' elements are side by side: lane k of the element at offset i is at i * lanes + k *
 * size.
 */
typedef struct {
  LLVMValueRef start;
  ld_values accesses; /* Loads, stores, and calls of memset and memcpy. */
  uint64_t size;      /* Of an element. */
} ld_lane_scratch;

typedef struct ld_lane_memory {
  LD_LIST(ld_lane_scratch) scratch;
  ld_table updates; /* For each instruction of an update, all of them as `ld_values`, in order. */
  ld_values loads;  /* Those of the updates. */
} ld_lane_memory;

/* Adds all that uses the memory at `start`. False if its address goes anywhere else. */
bool ld_collect_accesses(ld_program *program, LLVMValueRef start, ld_values *accesses);
/* False unless the loads and stores have one size. */
bool ld_add_lane_scratch(ld_program *program, ld_lane_memory *memory, LLVMValueRef start,
                         ld_values accesses);
/* Does no access to scratch take a part of an element? */
bool ld_has_whole_elements(const ld_lane_memory *memory);
/* False unless each load leads to just one of the stores, by arithmetic in its own block. */
bool ld_add_lane_updates(ld_program *program, ld_lane_memory *memory, ld_values accesses);
/* NULL if the instruction accesses none. */
const ld_lane_scratch *ld_scratch_of(const ld_lane_memory *memory, LLVMValueRef instruction);

#endif
