/* What jam.c, which chooses microkernels, shares with kernels.c. */
#ifndef LD_PLAN_AFFINE_JAM_H
#define LD_PLAN_AFFINE_JAM_H

#include "plan/affine/reorder.h"

enum { LD_MAX_BUFFERS = 2 };

/* The cell that it updates. */
const ld_cell *ld_target_cell(const ld_affine *statement);
bool ld_is_target(const ld_affine *statement, const ld_cell *cell);
/* The row that is the axis plus an invariant, or -1. */
int ld_row_of(const ld_reorderer *r, const ld_group *group, const ld_member *member, int axis);
/* Would all rows of a kernel read the same, and each lane something else? */
bool ld_is_shared_by_rows(const ld_reorderer *r, const ld_affine *s, const ld_cell *cell, int down,
                          int across);
bool ld_can_pack(const ld_reorderer *r, const ld_group *group, const ld_member *member);
int ld_last_sweep(const ld_reorderer *r, const ld_affine *s);
int ld_transposed_lanes(const ld_reorderer *r, const ld_affine *s);

#endif
