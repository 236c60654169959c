/* A task's stores go to private copies of just the bytes that they write. A load of other bytes
 * goes to where they are, and its window gathers the span of all that it has read there. */
#include "runtime/view.h"

#include <stdio.h>
#include <string.h>

typedef enum {
  CLOSED,
  SHARED,    /* It reads bytes that the task has not written. */
  PRIVATE,   /* It is on one of the written pieces. */
  APPENDING, /* The same, and the piece has yet to learn how far it has grown. */
  OWN,       /* The thread's stack or heap. */
} kind;

enum {
  NEAR = 64,        /* Reads this far apart are taken together with the bytes between them. */
  FREE_MISSES = 16, /* After so many, that distance doubles with each. */
  MOST_DOUBLINGS = 20,
  LEAST_SLACK = 128,
  LONGEST_APPEND = 1 << 16,
};

static ld_view *view_of(ld_worker *worker) { return (ld_view *)worker; }
static ld_window *window_of(ld_worker *worker, uint64_t number) {
  return (ld_window *)worker - 1 - number;
}

static bool overlap(uintptr_t low, uintptr_t high, uintptr_t other_low, uintptr_t other_high) {
  return low < other_high && other_low < high;
}

static bool lacks_room(ld_view *v) {
  v->worker.lacks_room = true;
  return false;
}

void ld_open_view(ld_view *v, ld_pieces produced, ld_room storage) {
  for (uint64_t k = 0; k < v->open_count; k++)
    *v->open[k] = (ld_window){0};
  v->open_count = 0;
  v->produced = produced;
  v->written = (ld_pieces){v->pieces, 0};
  v->reads = (ld_ranges){v->ranges, 0, LD_MOST_READS};
  v->storage = storage;
}

/* Windows */

static void set_window(ld_window *w, kind what, uintptr_t low, uintptr_t high, intptr_t shift) {
  w->kind = what;
  w->shift = shift;
  w->low = w->floor = low;
  w->high = w->ceiling = high;
}

static void put_on(ld_window *w, const ld_piece *piece) {
  set_window(w, PRIVATE, piece->low, piece->high, (intptr_t)((uintptr_t)piece->bytes - piece->low));
}

static bool close_window(ld_view *v, ld_window *w) {
  bool fits = w->kind != SHARED || ld_add_range(&v->reads, (ld_byte_range){w->low, w->high});
  set_window(w, CLOSED, 0, 0, 0);
  return fits;
}

/* Tells the pieces how far they have grown. Those that were to grow over these bytes no longer may.
 */
static void settle_appends(ld_view *v, uintptr_t low, uintptr_t high) {
  for (uint64_t k = 0; k < v->open_count; k++) {
    ld_window *w = v->open[k];
    if (w->kind != APPENDING)
      continue;
    v->pieces[ld_find_piece(v->written, w->low)].high = w->high;
    if (overlap(low, high, w->high, w->ceiling))
      w->ceiling = larger(low, w->high);
  }
}

/* Keeps a shared window from growing over bytes that it does not have. */
static void keep_off(ld_window *w, uintptr_t low, uintptr_t high) {
  if (high <= w->low)
    w->floor = larger(w->floor, high);
  else
    w->ceiling = smaller(w->ceiling, low);
}

/* Writing */

/* Fills the bytes of a new or grown piece that were in none, but for those in `skipped`. */
static bool copy_in(ld_view *v, ld_piece *piece, ld_extent_room *room, ld_byte_range gap,
                    ld_byte_range skipped) {
  const ld_byte_range parts[] = {{gap.low, smaller(gap.high, skipped.low)},
                                 {larger(gap.low, skipped.high), gap.high}};
  for (const ld_byte_range *part = parts; part < parts + 2; part++) {
    if (part->low >= part->high)
      continue;
    room->is_mixed = true;
    ld_fetch(v->produced, part->low, part->high, piece->bytes + (part->low - piece->low));
    if (!ld_add_range(&v->reads, (ld_byte_range){part->low, part->high}))
      return false;
  }
  return true;
}

/* Where the first of the pieces that it replaces has no room for it, it gets as much again. */
static bool find_storage(ld_view *v, uint64_t first, uint64_t end, ld_piece *piece,
                         ld_extent_room *room) {
  if (first < end && v->rooms[first].first <= piece->low && piece->high <= v->rooms[first].last) {
    *room = v->rooms[first];
    piece->bytes = v->pieces[first].bytes - (v->pieces[first].low - piece->low);
    return true;
  }
  uint64_t slack = LEAST_SLACK + (first < end ? piece->high - piece->low : 0);
  uint64_t before =
      first < end && piece->low < v->pieces[first].low ? smaller(slack, piece->low) : 0;
  *room = (ld_extent_room){piece->low - before, piece->high + slack, false};
  char *start = ld_take_room(&v->storage, room->last - room->first, room->first);
  piece->bytes = start ? start + before : NULL;
  return start || lacks_room(v);
}

/* Makes one piece of those bytes and of all pieces that they touch. NULL if it cannot. */
static ld_piece *join_pieces(ld_view *v, ld_byte_range wanted, ld_byte_range skipped) {
  uint64_t first = ld_find_piece(v->written, wanted.low - 1), end = first;
  while (end < v->written.count && v->pieces[end].low <= wanted.high)
    end++;
  ld_piece piece = {first < end ? smaller(wanted.low, v->pieces[first].low) : wanted.low,
                    .high =
                        first < end ? larger(wanted.high, v->pieces[end - 1].high) : wanted.high};
  ld_extent_room room;
  if ((first == end && v->written.count == LD_MOST_EXTENTS) ||
      !find_storage(v, first, end, &piece, &room))
    return NULL;
  uintptr_t done = piece.low;
  for (uint64_t k = first; k <= end; k++) {
    const ld_piece *old = &v->pieces[k];
    if (!copy_in(v, &piece, &room, (ld_byte_range){done, k < end ? old->low : piece.high}, skipped))
      return NULL;
    if (k == end)
      break;
    if (old->bytes != piece.bytes + (old->low - piece.low))
      memcpy(piece.bytes + (old->low - piece.low), old->bytes, old->high - old->low);
    room.is_mixed |= v->rooms[k].is_mixed;
    done = old->high;
  }
  uint64_t later = v->written.count - end;
  if (end != first + 1) {
    memmove(&v->pieces[first + 1], &v->pieces[end], later * sizeof piece);
    memmove(&v->rooms[first + 1], &v->rooms[end], later * sizeof room);
  }
  v->written.count = first + 1 + later;
  v->rooms[first] = room;
  v->pieces[first] = piece;
  return &v->pieces[first];
}

static bool is_holding(const ld_window *w, ld_byte_range bytes) {
  return w->kind == SHARED && overlap(w->held[0], w->held[1], bytes.low, bytes.high);
}

/* A window that holds some of the bytes must get all of its own along. Those of them that are to be
 * written may be read first, so they are not `skipped`. */
static ld_byte_range with_held(const ld_view *v, ld_byte_range wanted, ld_byte_range *skipped) {
  for (uint64_t k = 0; k < v->open_count; k++) {
    const ld_window *w = v->open[k];
    if (!is_holding(w, wanted))
      continue;
    if (w->held[0] <= skipped->low)
      skipped->low = smaller(larger(skipped->low, w->held[1]), skipped->high);
    else
      skipped->high = smaller(skipped->high, w->held[0]);
    if (w->held[0] < wanted.low || w->held[1] > wanted.high)
      return with_held(
          v, (ld_byte_range){smaller(wanted.low, w->held[0]), larger(wanted.high, w->held[1])},
          skipped);
  }
  return wanted;
}

static ld_piece *make_private(ld_view *v, ld_byte_range wanted, bool is_read) {
  ld_byte_range skipped = {wanted.low, is_read ? wanted.low : wanted.high};
  wanted = with_held(v, wanted, &skipped);
  settle_appends(v, wanted.low, wanted.high);
  ld_piece *piece = join_pieces(v, wanted, skipped);
  for (uint64_t k = 0; piece && k < v->open_count; k++) {
    ld_window *w = v->open[k];
    if (!overlap(w->low, w->high, piece->low, piece->high)) {
      if (w->kind == SHARED)
        keep_off(w, piece->low, piece->high);
      continue;
    }
    /* Its span may have had a gap just there. */
    ld_window old = *w;
    bool follows = w->kind != SHARED || is_holding(w, wanted);
    if (!close_window(v, w))
      return NULL;
    if (follows)
      put_on(w, piece);
    else if (old.held[0] < old.held[1])
      set_window(w, SHARED, old.held[0], old.held[1], old.shift);
  }
  return piece;
}

/* Lets the window go on past the end of its piece, as far as nothing else is there. */
static void allow_appends(ld_view *v, ld_window *own, const ld_piece *piece) {
  uint64_t number = (uint64_t)(piece - v->pieces);
  uintptr_t ceiling = smaller(v->rooms[number].last, piece->high + LONGEST_APPEND);
  if (number + 1 < v->written.count)
    ceiling = smaller(ceiling, piece[1].low);
  for (uint64_t k = 0; k < v->open_count; k++)
    if (v->open[k]->kind == SHARED && v->open[k]->high > piece->high)
      ceiling = smaller(ceiling, v->open[k]->low);
  for (uint64_t k = 0; k < v->open_count; k++)
    if (v->open[k]->kind == SHARED)
      keep_off(v->open[k], piece->low, ceiling);
  own->kind = APPENDING;
  own->ceiling = ceiling;
}

/* Reading */

/* The bytes around an address that are in one of the pieces, or in none. Returns that one. */
static const ld_piece *narrow(ld_pieces pieces, uintptr_t address, ld_byte_range *around) {
  uint64_t k = ld_find_piece(pieces, address);
  const ld_piece *next = &pieces.items[k];
  bool is_inside = k < pieces.count && next->low <= address;
  if (is_inside || k)
    around->low = larger(around->low, is_inside ? next->low : pieces.items[k - 1].high);
  if (k < pieces.count)
    around->high = smaller(around->high, is_inside ? next->high : next->low);
  return is_inside ? next : NULL;
}

/* False unless all the bytes are in one place, and the task has written none of them. */
static bool try_sharing(ld_view *v, ld_window *w, const ld_window *old, uintptr_t low,
                        uintptr_t high) {
  uint64_t near =
      (uint64_t)NEAR << smaller(w->misses - smaller(w->misses, FREE_MISSES), MOST_DOUBLINGS);
  ld_byte_range around = {0, UINTPTR_MAX};
  const ld_piece *produced = narrow(v->produced, low, &around);
  if (narrow(v->written, low, &around) || high > around.high)
    return false;
  set_window(w, SHARED, low, high,
             produced ? (intptr_t)((uintptr_t)produced->bytes - produced->low) : 0);
  /* A walk goes on at the same pace, for as far again as it has come. */
  if (old->kind == SHARED && overlap(low - near, high + near, old->low, old->high) &&
      old->low >= around.low && old->high <= around.high) {
    w->low = smaller(low, old->low);
    w->high = larger(high, old->high);
    near = larger(near, w->high - w->low);
  }
  w->floor = larger(around.low, w->low - smaller(near, w->low));
  w->ceiling = smaller(around.high, w->high + near);
  for (uint64_t k = 0; k < v->open_count; k++) {
    ld_window *other = v->open[k];
    if (other->kind == APPENDING && overlap(w->low, w->high, other->high, other->ceiling))
      other->ceiling = larger(w->low, other->high);
    if (other->kind == APPENDING)
      keep_off(w, other->low, other->ceiling);
  }
  return true;
}

typedef enum { READS, WRITES, UPDATES } access;

static __attribute__((noinline, preserve_most)) bool
miss(ld_worker *worker, uintptr_t low, uintptr_t high, ld_window *w, access how) {
  ld_view *v = view_of(worker);
  if (low == high)
    return true;
  if (low > high || low < LD_PAGE || high > INTPTR_MAX)
    return false;
  if (!w->misses++)
    v->open[v->open_count++] = w;
  settle_appends(v, 0, 0);
  ld_window old = *w;
  if (!close_window(v, w))
    return false;
  uintptr_t top = (uintptr_t)__builtin_frame_address(0);
  ld_byte_range own = low - worker->heap_start < worker->heap_end - worker->heap_start
                          ? (ld_byte_range){worker->heap_start, worker->heap_end}
                          : (ld_byte_range){top, worker->stack_base};
  if (overlap(low, high, own.low, own.high)) {
    set_window(w, OWN, own.low, own.high, 0);
    return low >= own.low && high <= own.high;
  }
  if (how == READS && try_sharing(v, w, &old, low, high))
    return true;
  const ld_piece *piece = &v->pieces[ld_find_piece(v->written, low)];
  if (piece < v->pieces + v->written.count && piece->low <= low && high <= piece->high) {
    put_on(w, piece);
    return true;
  }
  if (!(piece = make_private(v, (ld_byte_range){low, high}, how != WRITES)))
    return false;
  put_on(w, piece);
  if (how == WRITES)
    allow_appends(v, w, piece);
  return true;
}

bool ld_runtime_reads(ld_worker *worker, uintptr_t low, uintptr_t high, uint64_t window,
                      uint64_t holds) {
  ld_window *w = window_of(worker, window);
  if (holds) {
    w->held[0] = low;
    w->held[1] = high;
  }
  if (__builtin_expect(low >= w->low && high <= w->high, 1))
    return true;
  if (__builtin_expect(low < w->floor || high > w->ceiling, 0))
    return miss(worker, low, high, w, READS);
  w->low = smaller(w->low, low);
  w->high = larger(w->high, high);
  return true;
}

bool ld_runtime_writes(ld_worker *worker, uintptr_t low, uintptr_t high, uint64_t window) {
  ld_window *w = window_of(worker, window);
  if (__builtin_expect(low >= w->low && high <= w->high && low <= high, 1))
    return true;
  if (__builtin_expect(low != w->high || high > w->ceiling || high < low, 0))
    return miss(worker, low, high, w, WRITES);
  w->high = high;
  return true;
}

bool ld_runtime_updates(ld_worker *worker, uintptr_t low, uintptr_t high, uint64_t window) {
  ld_window *w = window_of(worker, window);
  return __builtin_expect(low >= w->low && high <= w->high && low <= high, 1) ||
         miss(worker, low, high, w, UPDATES);
}

/* It goes by stretches that are in one place each, and reads none past the string's end. */
__attribute__((noinline)) bool ld_runtime_reads_text(ld_worker *worker, const char *text,
                                                     uint64_t window) {
  ld_view *v = view_of(worker);
  uintptr_t low = (uintptr_t)text, at = low;
  settle_appends(v, 0, 0);
  for (;;) {
    ld_byte_range around = {0, UINTPTR_MAX};
    const ld_piece *piece = narrow(v->written, at, &around);
    piece = piece ? piece : narrow(v->produced, at, &around);
    uint64_t room = smaller(around.high - at, INTPTR_MAX);
    uint64_t length = strnlen(piece ? piece->bytes + (at - piece->low) : (const char *)at, room);
    at += length + (length < room);
    if (length < room)
      break;
  }
  return ld_runtime_reads(worker, low, at, window, true);
}

__attribute__((noinline)) bool ld_runtime_stays_plain(ld_worker *worker, const void *stream) {
  ld_view *v = view_of(worker);
  const int *number = &(stream ? (const FILE *)stream : stdout)->_fileno;
  return (stream ||
          ld_add_range(&v->reads, (ld_byte_range){(uintptr_t)&stdout, (uintptr_t)(&stdout + 1)})) &&
         ld_add_range(&v->reads, (ld_byte_range){(uintptr_t)number, (uintptr_t)(number + 1)}) &&
         *number >= 0;
}

bool ld_close_view(ld_view *v) {
  settle_appends(v, 0, 0);
  for (uint64_t k = 0; k < v->open_count; k++)
    if (!close_window(v, v->open[k]))
      return false;
  ld_join_ranges(&v->reads);
  return true;
}
