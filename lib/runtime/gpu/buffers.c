/* The device's copies of host memory.
 *
 * Host memory changes only when all that is newer on the device has been fetched. Until then a log
 * has the launches since the last time, so that the CPU can repeat them if the device fails. */
#include "runtime/gpu/offload.h"

#include <string.h>
#include <sys/mman.h>

enum { MOST_BUFFERS = 4 * LD_GPU_MAX_ARRAYS, PIECE_BYTES = 4 << 20, LOG_BYTES = 16 << 20 };
/* What the log stands for may take the CPU this many times as long as it takes to write back. */
enum { PATIENCE = 16 };

typedef struct {
  ld_gpu_span span;
  ld_gpu_span stale, dirty; /* Where the host is ahead, or the device; never both. */
  uint64_t memory;
  /* What the dirty part held before, or 0. Only bytes that differ from it are written back, since
   * those between a loop's elements may be another thread's. */
  uint64_t pristine;
  bool is_overwritten; /* All of the dirty part is new. */
} buffer;

/* Its context follows it. */
typedef struct {
  _Alignas(LD_CACHE_LINE) ld_body *body;
  ld_site *site; /* NULL unless threads can share it. */
  uint64_t trips, work, bytes;
} entry;

static buffer buffers[MOST_BUFFERS];
static uint64_t count;

static struct {
  char *start;
  uint64_t used;
  int64_t time, time_before; /* The CPU's for it, and for those since the buffers were dropped. */
} launches;

static const char NO_ROOM[] = "too little device memory", FAILED[] = "the device failed";

#define EACH_BUFFER(b) for (buffer *b = buffers; (b) < buffers + count; (b)++)

static uint64_t place_in(uint64_t memory, const buffer *b, uintptr_t address) {
  return memory + b->span.low % LD_GPU_ALIGNMENT + (address - b->span.low);
}

static uint64_t allocate_for(ld_gpu_span span) {
  return ld_gpu->allocate(span.low % LD_GPU_ALIGNMENT + bytes_in(span));
}

static void release(buffer *b) {
  ld_gpu->release(b->memory);
  if (b->pristine)
    ld_gpu->release(b->pristine);
  *b = buffers[--count];
}

static void clear_log(void) {
  launches.time_before += launches.time;
  launches.time = 0;
  launches.used = 0;
}

void ld_recover(void) {
  for (uint64_t at = 0; at < launches.used;) {
    entry *e = (entry *)(launches.start + at);
    _Alignas(LD_CACHE_LINE) char partial[LD_MAX_RESULT_BYTES];
    if (!e->site || !ld_runtime_run(&(ld_call){e->site, e->body, e + 1, .trips = e->trips,
                                               .work = e->work, .flags = LD_RUN_COMMITTED}))
      e->body(e + 1, 0, e->trips, partial, NULL);
    at += e->bytes;
  }
  clear_log();
  EACH_BUFFER(b) {
    b->stale = hull(b->stale, b->dirty);
    b->dirty = (ld_gpu_span){0};
  }
}

static void store_changes(char *host, const char *now, const char *before, uint64_t bytes) {
  const uint64_t ONES = UINT64_MAX / UINT8_MAX;
  for (uint64_t at = 0; at < bytes; at += sizeof(uint64_t)) {
    uint64_t end = smaller(at + sizeof(uint64_t), bytes), a = 0, b = 1;
    if (end - at == sizeof a) {
      memcpy(&a, now + at, sizeof a);
      memcpy(&b, before + at, sizeof b);
    }
    /* Is no byte of the difference zero? */
    if (!(((a ^ b) - ONES) & ~(a ^ b) & ONES << 7))
      memcpy(host + at, &a, sizeof a);
    else if (a != b)
      for (uint64_t k = at; k < end; k++)
        if (now[k] != before[k])
          host[k] = now[k];
  }
}

static uint64_t bytes_to_fetch(const buffer *b) {
  return bytes_in(b->dirty) * (b->is_overwritten ? 1 : 2);
}

static uint64_t all_to_fetch(void) {
  uint64_t bytes = 0;
  EACH_BUFFER(b)
  bytes += bytes_to_fetch(b);
  return bytes;
}

static bool fetch(char *to) {
  EACH_BUFFER(b) {
    uint64_t bytes = bytes_in(b->dirty);
    if (bytes && (!ld_gpu->download(to, place_in(b->memory, b, b->dirty.low), bytes) ||
                  (!b->is_overwritten &&
                   !ld_gpu->download(to + bytes, place_in(b->pristine, b, b->dirty.low), bytes))))
      return false;
    to += bytes_to_fetch(b);
  }
  return true;
}

static void commit(const char *from) {
  EACH_BUFFER(b) {
    uint64_t bytes = bytes_in(b->dirty);
    if (bytes && b->is_overwritten)
      memcpy((char *)b->dirty.low, from, bytes);
    else
      store_changes((char *)b->dirty.low, from, from + bytes, bytes);
    from += bytes_to_fetch(b);
    b->dirty = (ld_gpu_span){0};
  }
  clear_log();
}

void ld_write_back(void) {
  uint64_t bytes = all_to_fetch();
  ld_region staging = {0};
  if (!bytes)
    clear_log();
  else if (!ld_gpu_failure && ld_take_memory(&staging, bytes) &&
           ld_gpu_check(fetch(staging.start), FAILED))
    commit(staging.start);
  else
    ld_recover();
  ld_return_memory(&staging);
}

void ld_invalidate(ld_gpu_span span) {
  ld_write_back();
  EACH_BUFFER(b)
  b->stale = hull(b->stale, common(b->span, span));
}

void ld_drop_buffers(void) {
  ld_write_back();
  while (count)
    release(buffers);
  launches.time_before = 0;
}

bool ld_has_buffers(void) { return count; }

bool ld_is_at_stake(ld_gpu_span span, bool writes) {
  EACH_BUFFER(b)
  if (overlaps(span, writes ? b->span : b->dirty))
    return true;
  return false;
}

static buffer *buffer_around(ld_gpu_span span) {
  EACH_BUFFER(b)
  if (bytes_in(span) && covers(b->span, span))
    return b;
  return NULL;
}

bool ld_is_resident(ld_gpu_span span) { return buffer_around(span); }

/* The kernel reads the memory for us, since a span may reach beyond what the loop accesses. */
static const char *refresh(buffer *b) {
  ld_region staging;
  if (!bytes_in(b->stale))
    return NULL;
  const char *refusal = ld_take_memory(&staging, PIECE_BYTES) ? NULL : "no memory";
  while (!refusal && bytes_in(b->stale)) {
    uint64_t bytes = smaller(bytes_in(b->stale), PIECE_BYTES);
    if (!ld_copy_safely(staging.start, (void *)b->stale.low, bytes))
      refusal = "an array's span cannot be read";
    else if (!ld_gpu_check(
                 ld_gpu->upload(place_in(b->memory, b, b->stale.low), staging.start, bytes),
                 FAILED))
      refusal = FAILED;
    else
      b->stale.low += bytes;
  }
  ld_return_memory(&staging);
  return refusal;
}

static buffer *lowest_in(ld_gpu_span span) {
  buffer *lowest = NULL;
  EACH_BUFFER(b)
  lowest = overlaps(b->span, span) && (!lowest || b->span.low < lowest->span.low) ? b : lowest;
  return lowest;
}

/* Fills it up to the end of the old one, from that if it can. */
static void absorb(buffer *b, buffer *old) {
  ld_gpu_span rest = b->stale;
  b->stale.high = old->span.low;
  if (!bytes_in(old->stale) && !refresh(b) &&
      ld_gpu->copy(place_in(b->memory, b, old->span.low), place_in(old->memory, old, old->span.low),
                   bytes_in(old->span)))
    rest.low = old->span.high;
  b->stale = rest;
  release(old);
}

/* Buffers never overlap: a new one takes the place of those in its way. */
static bool make_buffer(ld_gpu_span span) {
  if (!bytes_in(span) || buffer_around(span))
    return true;
  buffer made = {span};
  EACH_BUFFER(b)
  made.span = overlaps(b->span, span) ? hull(made.span, b->span) : made.span;
  if (ld_is_at_stake(made.span, false))
    ld_write_back();
  made.stale = made.span;
  made.memory = count < MOST_BUFFERS ? allocate_for(made.span) : 0;
  if (!made.memory)
    return false;
  while (lowest_in(span))
    absorb(&made, lowest_in(span));
  buffers[count++] = made;
  return true;
}

/* Does it write all of its span, and have the buffer to itself? */
static bool overwrites(const ld_gpu_array *arrays, uint64_t all, const ld_gpu_array *array) {
  const buffer *own = buffer_around(array->span);
  bool does = array->stored == bytes_in(array->span);
  for (const ld_gpu_array *other = arrays; other < arrays + all; other++)
    does &= other == array || buffer_around(other->span) != own;
  return does;
}

static bool make_buffers(const ld_gpu_array *arrays, uint64_t all) {
  for (const ld_gpu_array *array = arrays; array < arrays + all; array++)
    if (!make_buffer(array->span))
      return false;
  for (const ld_gpu_array *array = arrays; array < arrays + all; array++) {
    buffer *b = array->flags & LD_GPU_WRITTEN ? buffer_around(array->span) : NULL;
    if (!b)
      continue;
    if (bytes_in(b->dirty) && b->is_overwritten && !covers(b->dirty, array->span))
      ld_write_back();
    if (b->pristine || overwrites(arrays, all, array))
      continue;
    b->pristine = allocate_for(b->span);
    if (!b->pristine)
      return false;
  }
  return true;
}

static bool preserve(const buffer *b, uintptr_t low, uintptr_t high) {
  return low >= high ||
         ld_gpu->copy(place_in(b->pristine, b, low), place_in(b->memory, b, low), high - low);
}

static bool make_dirty(buffer *b, ld_gpu_span span, bool is_overwritten) {
  ld_gpu_span old = bytes_in(b->dirty) ? b->dirty : (ld_gpu_span){span.low, span.low};
  b->is_overwritten = bytes_in(b->dirty) ? b->is_overwritten : is_overwritten;
  b->dirty = hull(b->dirty, span);
  b->stale = (ld_gpu_span){0};
  return b->is_overwritten ||
         (preserve(b, b->dirty.low, old.low) && preserve(b, old.high, b->dirty.high));
}

static bool has_log(void) {
  launches.start = launches.start ? launches.start : ld_map(LOG_BYTES, MAP_NORESERVE);
  return launches.start;
}

const char *ld_provide_arrays(const ld_gpu_array *arrays, uint64_t all, ld_gpu_window *windows) {
  if (!has_log())
    return "no memory";
  if (!make_buffers(arrays, all)) {
    ld_drop_buffers();
    if (!make_buffers(arrays, all))
      return NO_ROOM;
  }
  for (const ld_gpu_array *array = arrays; array < arrays + all; array++) {
    buffer *b = buffer_around(array->span);
    windows[array - arrays] = (ld_gpu_window){b ? place_in(b->memory, b, 0) : 0, array->span};
    const char *refusal =
        b && !(overwrites(arrays, all, array) && covers(array->span, b->stale)) ? refresh(b) : NULL;
    if (refusal)
      return refusal;
  }
  for (const ld_gpu_array *array = arrays; array < arrays + all && !ld_gpu_failure; array++)
    if (array->flags & LD_GPU_WRITTEN && bytes_in(array->span) &&
        !ld_gpu_check(
            make_dirty(buffer_around(array->span), array->span, overwrites(arrays, all, array)),
            FAILED))
      ld_recover();
  return ld_gpu_failure;
}

void ld_log_launch(const ld_gpu_call *call, int64_t expected) {
  entry *e = (entry *)(launches.start + launches.used);
  bool can_share = call->site && !call->result_bytes && !(call->flags & LD_GPU_ATOMICS);
  *e = (entry){call->plain, can_share ? &call->site->replays : NULL, call->trips, call->work,
               round_up(sizeof *e + call->plain_bytes, sizeof *e)};
  memcpy(e + 1, call->plain_context, call->plain_bytes);
  launches.used += e->bytes;
  launches.time += expected;
  /* A failure costs no more than the CPU would have taken up to the last time. */
  if (launches.used + 2 * sizeof *e + LD_GPU_CONTEXT_BYTES > LOG_BYTES ||
      (!(call->flags & LD_GPU_ALWAYS) &&
       launches.time > launches.time_before + PATIENCE * ld_transfer_time(all_to_fetch())))
    ld_write_back();
}
