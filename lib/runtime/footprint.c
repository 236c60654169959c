#include "runtime/footprint.h"

#include <string.h>

enum { LONGEST_COMPARED = 512 };

static bool meets(ld_pieces pieces, ld_byte_range range) {
  uint64_t k = ld_find_piece(pieces, range.low);
  return k < pieces.count && pieces.items[k].low < range.high;
}

static bool take_reads(ld_view *v, ld_room *room, ld_footprint *footprint) {
  ld_ranges *watched = &footprint->watched;
  uint64_t kept = 0;
  *watched = (ld_ranges){.items = ld_take_room(room, v->reads.count * sizeof(ld_byte_range), 0)};
  for (uint64_t k = 0; watched->items && k < v->reads.count; k++) {
    ld_byte_range range = v->reads.items[k];
    if (range.high - range.low > LONGEST_COMPARED && !meets(v->produced, range) &&
        !meets(v->written, range))
      watched->items[watched->count++] = range;
    else
      v->reads.items[kept++] = range;
  }
  v->reads.count = kept;
  return watched->items && ld_copy_ranges(&v->reads, v->produced, room, false, &footprint->reads);
}

/* A byte that the program may not write at all must not be written, even with the value it has. */
static bool take_writes(ld_view *v, ld_room *room, ld_footprint *footprint) {
  ld_pieces *writes = &footprint->writes;
  *writes =
      (ld_pieces){ld_take_room(room, v->written.count * sizeof(ld_piece), 0), v->written.count};
  for (uint64_t k = 0; writes->items && k < writes->count; k++) {
    ld_piece piece = v->pieces[k];
    uint64_t size = piece.high - piece.low;
    char *bytes = ld_take_room(room, size << v->rooms[k].is_mixed, 0);
    if (!bytes)
      return false;
    piece.bytes = memcpy(bytes, piece.bytes, size);
    if (v->rooms[k].is_mixed) {
      piece.before = bytes + size;
      for (uint64_t at = 0; at < size; at++)
        piece.before[at] = (char)~bytes[at];
      ld_copy_pieces(footprint->reads, piece.low, piece.high, piece.before);
    }
    writes->items[k] = piece;
  }
  return writes->items;
}

bool ld_take_footprint(ld_view *v, ld_room *room, ld_footprint *footprint) {
  if (!ld_close_view(v))
    return false;
  v->worker.lacks_room = !take_reads(v, room, footprint) || !take_writes(v, room, footprint);
  return !v->worker.lacks_room;
}

bool ld_footprint_has(const ld_footprint *footprint, uintptr_t low, uintptr_t high) {
  ld_byte_range range = {low, high};
  return meets(footprint->reads, range) || meets(footprint->writes, range) ||
         ld_find_range(&footprint->watched, low, high);
}

void ld_start_watch(ld_watch *watch, ld_room room) {
  watch->all = (ld_ranges){watch->ranges, 0, LD_MOST_WATCHED};
  watch->room = room;
  watch->doubts = 0;
  watch->may_have_unmapped = false;
}

bool ld_add_to_watch(ld_watch *watch, const ld_footprint *footprint) {
  for (uint64_t k = 0; k < footprint->watched.count; k++)
    if (!ld_add_range(&watch->all, footprint->watched.items[k]))
      return false;
  return true;
}

static bool can_read(uintptr_t low, uintptr_t high) {
  return ld_can_read(low / LD_PAGE * LD_PAGE, high - low / LD_PAGE * LD_PAGE);
}

/* A window may span more than there is. */
void ld_note_any_write(ld_watch *watch) {
  for (uint64_t k = 0; !watch->doubts && k < watch->all.count; k++) {
    ld_byte_range range = watch->ranges[k];
    char *bytes = ld_take_room(&watch->room, range.high - range.low, range.low);
    watch->copies[k].bytes = bytes && can_read(range.low, range.high)
                                 ? memcpy(bytes, (const char *)range.low, range.high - range.low)
                                 : NULL;
    watch->copies[k].is_as_of = 0;
  }
  watch->doubts++;
}

__attribute__((noinline)) void ld_note_write(ld_watch *watch, uintptr_t low, uintptr_t high) {
  if (ld_find_range(&watch->all, low, high))
    ld_note_any_write(watch);
}

__attribute__((noinline)) void ld_note_anything(ld_watch *watch) {
  ld_note_any_write(watch);
  watch->may_have_unmapped = true;
}

/* `readable` is a page that is known to be. */
static bool still_holds(const ld_watch *watch, ld_byte_range range, const char *bytes,
                        uintptr_t *readable) {
  bool is_known = range.low / LD_PAGE == *readable && (range.high - 1) / LD_PAGE == *readable;
  if (watch->may_have_unmapped && !is_known && !can_read(range.low, range.high))
    return false;
  *readable = (range.high - 1) / LD_PAGE;
  return !memcmp((const char *)range.low, bytes, range.high - range.low);
}

/* Of a table that all tasks read, one comparison serves until the next doubt. */
static bool is_unchanged(ld_watch *watch, ld_byte_range range, uintptr_t *readable) {
  const ld_byte_range *whole = ld_find_range(&watch->all, range.low, range.high);
  __typeof__(*watch->copies) *copy = &watch->copies[whole - watch->ranges];
  if (copy->is_as_of == watch->doubts)
    return true;
  if (!copy->bytes || !still_holds(watch, range, copy->bytes + (range.low - whole->low), readable))
    return false;
  if (range.low == whole->low && range.high == whole->high)
    copy->is_as_of = watch->doubts;
  return true;
}

static void store_changes(const ld_piece *piece) {
  char *to = (char *)piece->low;
  for (uint64_t at = 0; at < piece->high - piece->low; at++)
    if (piece->bytes[at] != piece->before[at])
      to[at] = piece->bytes[at];
}

bool ld_commit_footprint(ld_watch *watch, const ld_footprint *footprint) {
  uintptr_t readable = 0;
  for (uint64_t k = 0; k < footprint->reads.count; k++) {
    const ld_piece *read = &footprint->reads.items[k];
    if (!still_holds(watch, (ld_byte_range){read->low, read->high}, read->bytes, &readable))
      return false;
  }
  for (uint64_t k = 0; watch->doubts && k < footprint->watched.count; k++)
    if (!is_unchanged(watch, footprint->watched.items[k], &readable))
      return false;
  for (uint64_t k = 0; k < footprint->writes.count; k++) {
    const ld_piece *write = &footprint->writes.items[k];
    ld_note_write(watch, write->low, write->high);
    if (write->before)
      store_changes(write);
    else
      memcpy((char *)write->low, write->bytes, write->high - write->low);
  }
  return true;
}
