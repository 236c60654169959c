/* Memory as one task of a pipeline sees it: what the task has written, over what the producer had
 * written, over the program's. The last two do not change while tasks run. */
#ifndef LD_RUNTIME_VIEW_H
#define LD_RUNTIME_VIEW_H

#include "runtime/batches.h"
#include "runtime/pipeline.h"
#include "runtime/ranges.h"

enum { LD_MOST_EXTENTS = 2048, LD_MOST_READS = 8192, LD_MOST_WINDOWS = 4096 };

/* Where the bytes of a piece that the task has written can grow to. */
typedef struct {
  uintptr_t first, last;
  bool is_mixed; /* Some of them were only copied in. */
} ld_extent_room;

/* Its windows lie before it. */
typedef struct {
  ld_worker worker;
  ld_pieces produced, written;
  ld_ranges reads;
  ld_room storage;
  uint64_t time; /* It counts the misses of all windows. */
  uint64_t open_count;
  ld_window *open[LD_MOST_WINDOWS];
  ld_piece pieces[LD_MOST_EXTENTS];
  ld_extent_room rooms[LD_MOST_EXTENTS];
  ld_touch ranges[LD_MOST_READS];
} ld_view;

/* What a task has done to memory. The reads are in the order in which it first made them. */
typedef struct {
  ld_pieces reads, writes;
} ld_footprint;

void ld_open_view(ld_view *view, ld_pieces produced, ld_room storage);
/* Copies the footprint to `room`. False if that is too small. It may fault. */
bool ld_take_footprint(ld_view *view, ld_room *room, ld_footprint *footprint);
/* Makes the writes, if the reads would give the same bytes now. Else it returns false. */
bool ld_commit_footprint(const ld_footprint *footprint);

#endif
