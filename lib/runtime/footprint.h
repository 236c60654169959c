/* What a task has done to memory, and whether that still holds when the loop comes to it.
 *
 * Short reads are compared with copies. Long ones are watched: the loop says what it is about to
 * write, and they are copied only once it may write to one of them. */
#ifndef LD_RUNTIME_FOOTPRINT_H
#define LD_RUNTIME_FOOTPRINT_H

#include "runtime/view.h"

typedef struct {
  ld_pieces reads, writes;
  ld_ranges watched;
} ld_footprint;

/* Closes the view, and copies its footprint to `room`. False if that is too small. It may fault. */
bool ld_take_footprint(ld_view *view, ld_room *room, ld_footprint *footprint);
bool ld_footprint_has(const ld_footprint *footprint, uintptr_t low, uintptr_t high);

enum { LD_MOST_WATCHED = 16384 };

/* For all the tasks of a batch. */
typedef struct {
  ld_ranges all;
  ld_room room;
  uint64_t doubts; /* How often the loop may have written to some of them. */
  bool may_have_unmapped;
  struct {
    char *bytes;       /* From before the first doubt; NULL if there is no such copy. */
    uint64_t is_as_of; /* The last doubt after which all of it was found unchanged. */
  } copies[LD_MOST_WATCHED];
  ld_byte_range ranges[LD_MOST_WATCHED];
} ld_watch;

void ld_start_watch(ld_watch *watch, ld_room room);
/* False if there are too many. ld_join_ranges of `all` must follow the last. */
bool ld_add_to_watch(ld_watch *watch, const ld_footprint *footprint);
/* These come before the loop writes those bytes, writes any, or does anything at all. */
void ld_note_write(ld_watch *watch, uintptr_t low, uintptr_t high);
void ld_note_any_write(ld_watch *watch);
void ld_note_anything(ld_watch *watch);
/* Makes the writes, if the reads would give the same bytes now. Else it returns false. */
bool ld_commit_footprint(ld_watch *watch, const ld_footprint *footprint);

#endif
