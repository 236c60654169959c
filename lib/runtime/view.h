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

  uint64_t open_count;
  ld_window *open[LD_MOST_WINDOWS];
  ld_piece pieces[LD_MOST_EXTENTS];
  ld_extent_room rooms[LD_MOST_EXTENTS];
  ld_byte_range ranges[LD_MOST_READS];
} ld_view;

void ld_open_view(ld_view *view, ld_pieces produced, ld_room storage);
/* Completes `reads` and `written`. False if they are too many. */
bool ld_close_view(ld_view *view);

#endif
