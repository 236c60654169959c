/* The spans of arrays whose subscripts come from the data, as in x[column[k]].
 *
 * The device is its own inspector. Such an access is checked against its window, and a thread that
 * misses notes the address and ends. The kernel then runs again, with a window around all that was
 * missed and some slack, which grows each time. A site remembers its windows. */
#include "runtime/gpu/offload.h"

#include <string.h>

enum { FIRST_SLACK = 4 * LD_PAGE };

static bool is_readable(uintptr_t low, uintptr_t high) {
  uintptr_t page = low / LD_PAGE * LD_PAGE;
  return low >= high || ld_can_read(page, high - page);
}

/* Up to that much more on each side, as far as it can be read. */
static ld_gpu_span widened(ld_gpu_span span, ld_gpu_span room, uint64_t slack) {
  ld_gpu_span pages = {span.low / LD_PAGE * LD_PAGE, round_up(span.high, LD_PAGE)};
  for (uint64_t step = slack; step >= LD_PAGE; step /= 2) {
    if (pages.low > room.low && span.low - pages.low < slack && pages.low > step &&
        is_readable(pages.low - step, pages.low))
      pages.low -= step;
    if (pages.high < room.high && pages.high - span.high < slack &&
        is_readable(pages.high, pages.high + step))
      pages.high += step;
  }
  return common(pages, room);
}

/* Up to its neighbours. Two that may both grow divide the gap between them. */
static ld_gpu_span room_for(const ld_gpu_call *call, const ld_gpu_span *needed, uint64_t k) {
  ld_gpu_span room = {0, UINTPTR_MAX}, own = needed[k];
  for (uint64_t other = 0; other < call->array_count; other++) {
    ld_gpu_span next = needed[other];
    bool grows = call->arrays[other].flags & LD_GPU_LEARNT;
    if (bytes_in(next) && next.high <= own.low)
      room.low = larger(room.low, grows ? (next.high + own.low) / 2 : next.high);
    if (bytes_in(next) && next.low >= own.high)
      room.high = smaller(room.high, grows ? (own.high + next.low) / 2 : next.low);
  }
  return room;
}

const char *ld_place_windows(const ld_gpu_call *call, ld_gpu_array *arrays) {
  ld_gpu_span needed[LD_GPU_MAX_ARRAYS];
  for (uint64_t k = 0; k < call->array_count; k++) {
    arrays[k] = call->arrays[k];
    ld_gpu_span learnt = call->site->learnt[k];
    needed[k] = arrays[k].flags & LD_GPU_LEARNT
                    ? (ld_gpu_span){arrays[k].base + learnt.low, arrays[k].base + learnt.high}
                    : arrays[k].span;
  }
  for (uint64_t k = 0; k < call->array_count; k++) {
    for (uint64_t other = 0; other < call->array_count; other++)
      if (arrays[k].apart >> other & 1 && overlaps(needed[k], needed[other]))
        return "its arrays overlap";
    if (!(arrays[k].flags & LD_GPU_LEARNT) || !bytes_in(needed[k]))
      continue;
    if (!ld_is_resident(needed[k]) && !is_readable(needed[k].low, needed[k].high))
      return "an array's span cannot be read";
    arrays[k].span = widened(needed[k], room_for(call, needed, k), call->site->slack);
  }
  return NULL;
}

void ld_learn_windows(const ld_gpu_call *call, const ld_gpu_status *status) {
  ld_gpu_site *site = call->site;
  bool grows = false;
  for (uint64_t k = 0; k < call->array_count; k++) {
    uintptr_t base = call->arrays[k].base;
    ld_gpu_span missed = {~status->missed[k].low, status->missed[k].high},
                known = {base + site->learnt[k].low, base + site->learnt[k].high};
    grows |= bytes_in(missed) && bytes_in(known);
    known = hull(known, missed);
    site->learnt[k] =
        bytes_in(known) ? (ld_gpu_span){known.low - base, known.high - base} : (ld_gpu_span){0};
  }
  site->slack = smaller(larger(site->slack << grows, FIRST_SLACK), UINT32_MAX / 2 + 1);
}

bool ld_forget_windows(ld_gpu_site *site) {
  bool has_learnt = site->slack;
  site->slack = 0;
  memset(site->learnt, 0, sizeof site->learnt);
  return has_learnt;
}
