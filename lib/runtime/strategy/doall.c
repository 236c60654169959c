/* Runs a loop in chunks: the first ones alone, to measure it, and the rest on a team. */
#include "runtime/queues.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>

enum {
  /* A signal waits for the chunks that have started. */
  LONGEST_CHUNK = 20000000,
  LONGEST_FIXED_CHUNK = 1 << 24, /* Iterations. */
  MAX_SHORTENED_CHUNKS = 1 << 26,
  /* Beyond the first number, chunks have to be so long that one thread can merge them all in a
   * small part of a large team's time. */
  USUAL_FIXED_CHUNKS = 256,
  MOST_FIXED_CHUNKS = 4096,
  FIXED_CHUNK_WORK = 16384,
  LONG_FIXED_CHUNK_WORK = 16 * FIXED_CHUNK_WORK,
  CHUNKS_PER_THREAD = 64,
  CHUNK_NANOSECONDS = 3000,
  VECTOR_ITERATIONS = 64,
  FIRST_SAMPLE_WORK = 8000,
  LONG_SAMPLE = 5000,
  /* In a call as short as this, a stolen chunk spends more on fetching its data than it saves. */
  TOO_SHORT_TO_STEAL = 100000,
  /* For the same reason, a thread keeps the last of its part: this much, up to one of these shares.
   */
  KEPT_NANOSECONDS = 40000,
  EVEN_KEPT_SHARE = 5,
  KEPT_SHARE = 10,
  COLD_CALLS = 2,
  FEW_BATCHES = 8,
  PARTS_PER_PROCESSOR = 16,
};

typedef struct {
  const ld_call *call;
  ld_body *body; /* These three are the call's. */
  void *context;
  uint64_t result_bytes;
  uint64_t done;         /* The iterations before this have run. */
  uint64_t unit;         /* Chunks are multiples of this; for LD_RUN_FIXED_CHUNKS, exactly this. */
  uint64_t trips, parts; /* Iterations are counted in parts, of which each has one or more. */
} loop;

typedef struct {
  /* Workers wait for each line of this that they read, so it has what they need, not pointers to
   * it. */
  _Alignas(LD_CACHE_LINE) loop whole;
  ld_queues all;
  uint64_t chunk_size, chunks;
  char *partials;
  uint32_t flags;
  bool has_team, steals;
  _Atomic bool paused;
  _Alignas(LD_CACHE_LINE) _Atomic uint64_t
      last_error;      /* The chunk in the upper half, errno below. */
  uint64_t own_chunks; /* Those that thread 0 ran, and in what time. */
  int64_t own_time;
} team_loop;

static void run_range(const loop *l, uint64_t first, uint64_t end, void *partial) {
  if (l->parts == 1) {
    l->body(l->context, first, end, partial, NULL);
    return;
  }
  for (uint64_t stop; first < end; first = stop) {
    uint64_t from = first / l->parts, skipped = first % l->parts;
    uint64_t count = skipped || end - first < l->parts ? 1 : (end - first) / l->parts;
    stop = smaller(end, (from + count) * l->parts);
    uint64_t left_out =
        (skipped + ((from + count) * l->parts - stop) * LD_PARTS) * (LD_PARTS / l->parts);
    l->body(l->context, from, from + count, partial, (ld_worker *)left_out);
  }
}

static __attribute__((noinline)) void run_alone(loop *l, uint64_t count) {
  void *partial = LD_NEW_PARTIAL(l->call);
  uint64_t end = l->done + smaller(divide_up(count, l->unit) * l->unit, l->trips - l->done);
  while (l->done < end) {
    uint64_t first = l->done;
    l->done = l->call->flags & LD_RUN_FIXED_CHUNKS ? smaller(first + l->unit, end) : end;
    run_range(l, first, l->done, partial);
    if (l->call->merge)
      l->call->merge(l->call->result, partial);
  }
}

static void run_chunk(team_loop *s, uint64_t chunk) {
  const loop *l = &s->whole;
  uint64_t first = l->done + chunk * s->chunk_size;
  errno = 0;
  run_range(l, first, smaller(first + s->chunk_size, l->trips),
            s->partials + chunk * l->result_bytes);
  if (!errno)
    return;
  uint64_t error = chunk << 32 | (uint32_t)errno, seen = atomic_load(&s->last_error);
  while (seen < error && !atomic_compare_exchange_weak(&s->last_error, &seen, error))
    continue;
}

static uint64_t take_own_chunks(team_loop *s, int place) {
  uint64_t first = ld_start_of_part(s->chunks, place, s->all.count),
           end = ld_start_of_part(s->chunks, place + 1, s->all.count);
  for (uint64_t chunk = first; chunk < end; chunk++)
    run_chunk(s, chunk);
  return end - first;
}

static void take_chunks(void *argument, int thread) {
  team_loop *s = argument;
  int64_t start = thread ? 0 : ld_now();
  int place = ld_place_of_thread(s->flags, thread % s->all.count, s->all.count);
  uint64_t count = s->steals ? 0 : take_own_chunks(s, place), chunk;
  for (ld_taker taker = {place, place};
       s->steals && !s->paused && (chunk = ld_take_chunk(&s->all, &taker)) != LD_NO_CHUNK;
       count++) {
    run_chunk(s, chunk);
    if (!thread && s->has_team && ld_team_has_signal())
      s->paused = true;
  }
  if (!thread) {
    s->own_chunks += count;
    s->own_time += ld_now() - start;
  }
}

static uint64_t in_whole_vectors(uint64_t size) {
  return size < 8 * (uint64_t)VECTOR_ITERATIONS ? size : round_up(size, VECTOR_ITERATIONS);
}

static uint64_t choose_chunk_size(const loop *l, int threads, int64_t remaining, bool steals) {
  if (l->call->flags & LD_RUN_FIXED_CHUNKS)
    return l->unit;
  uint64_t each = smaller(larger((uint64_t)remaining / CHUNK_NANOSECONDS / (uint64_t)threads, 2),
                          CHUNKS_PER_THREAD);
  /* Where the cost is a guess, the iterations that were measured may have been the cheap ones. */
  if (l->call->flags & LD_RUN_MEASURED)
    each = larger(each, CHUNKS_PER_THREAD / 4);
  uint64_t chunks = (steals ? each : 1) * (uint64_t)threads;
  if (l->call->merge)
    chunks = smaller(chunks, larger(USUAL_FIXED_CHUNKS, CHUNKS_PER_THREAD / 8 * (uint64_t)threads));
  chunks = larger(chunks, smaller((uint64_t)remaining / LONGEST_CHUNK, MAX_SHORTENED_CHUNKS));
  return in_whole_vectors(round_up(divide_up(l->trips - l->done, chunks), l->unit));
}

/* A signal's handler runs between two forks, with the team released, since it may never return. */
static void take_all_chunks(team_loop *s, int threads) {
  const ld_call *call = s->whole.call;
  int size = 0;
  while ((s->has_team = threads > 1)) {
    size = ld_team_run(threads, take_chunks, s, call->flags & LD_RUN_FORCED);
    ld_team_release();
    if (!s->paused)
      break;
    s->paused = false;
    threads = ld_team_acquire(call);
  }
  /* What is left if there is no team, or one that is smaller than it was asked to be. */
  int error = errno;
  s->has_team = false;
  if (s->steals && (threads < 2 || size < s->all.count)) {
    ld_reopen_queues(&s->all);
    take_chunks(s, 0);
  }
  for (; !s->steals && size < s->all.count; size++)
    take_own_chunks(s, ld_place_of_thread(s->flags, size, s->all.count));
  errno = error;
}

/* While the workers are still fetching their data, the caller would take back what it has cached.
 */
static bool should_steal(const ld_call *call, int64_t remaining) {
  if (remaining >= LD_SHORT_CALL || call->flags & LD_RUN_MEASURED)
    return true;
  return call->site->calls_since_timing >= COLD_CALLS &&
         (remaining >= TOO_SHORT_TO_STEAL || !(call->flags & LD_RUN_EVEN));
}

/* Releases the team. Returns the time that the caller alone would have taken, going by its own
 * share. */
static int64_t run_together(loop *l, int threads, int64_t remaining) {
  team_loop s = {.whole = *l,
                 .all.count = threads,
                 .flags = (uint32_t)l->call->flags,
                 .steals = should_steal(l->call, remaining)};
  s.chunk_size = choose_chunk_size(l, threads, remaining, s.steals);
  s.chunks = divide_up(l->trips - l->done, s.chunk_size);
  s.all.kept = (uint32_t)smaller(s.chunks * KEPT_NANOSECONDS / larger((uint64_t)remaining, 1),
                                 s.chunks / (uint64_t)threads /
                                     (l->call->flags & LD_RUN_EVEN ? EVEN_KEPT_SHARE : KEPT_SHARE));
  ld_region memory;
  if (!ld_take_memory(&memory, sizeof(ld_emptied) + (uint64_t)threads * sizeof(ld_queue) +
                                   s.chunks * l->call->result_bytes)) {
    ld_team_release();
    ld_note(LD_HAD_NO_MEMORY);
    run_alone(l, l->trips);
    return remaining;
  }
  s.all.emptied = (ld_emptied *)memory.start;
  s.all.queues = (ld_queue *)(s.all.emptied + 1);
  s.partials = (char *)(s.all.queues + threads);
  if (s.steals)
    ld_fill_queues(&s.all, s.chunks);
  take_all_chunks(&s, threads);
  for (uint64_t chunk = 0; l->call->merge && chunk < s.chunks; chunk++)
    l->call->merge(l->call->result, s.partials + chunk * l->call->result_bytes);
  ld_return_memory(&memory);
  if (s.last_error)
    errno = (int)(uint32_t)s.last_error;
  return scale(s.own_time, s.chunks, larger(s.own_chunks, 1));
}

/* Runs ever more iterations alone, until the rest is worth threads or there is none. Returns the
 * time that the rest is expected to take. A short first call would spend its gain on moving data,
 * and alone it gives later ones something to be held against. */
static int64_t sample(loop *l, uint64_t total_work, int64_t start) {
  uint64_t trips = l->trips;
  uint64_t count = larger((uint64_t)scale(FIRST_SAMPLE_WORK, trips, larger(total_work, 1)), 1);
  count = smaller(count, larger(trips / 64, 1));
  for (int64_t elapsed = 0;;) {
    uint64_t first = l->done;
    run_alone(l, count);
    if (l->done == trips)
      return 0;
    int64_t latest = ld_now() - start - elapsed;
    elapsed += latest;
    /* The iterations may be getting dearer, and then the rest should not go by in a step or two. */
    int64_t remaining = scale(latest, trips - l->done, larger(l->done - first, 1));
    if (ld_pays(remaining, elapsed) &&
        (l->call->site->rate || remaining + elapsed >= LD_SHORT_CALL))
      return remaining;
    count = smaller(3 * l->done, elapsed > LONG_SAMPLE ? divide_up(trips, 32) : trips);
  }
}

static bool run_paced(loop *l, ld_site *site, uint64_t total_work) {
  int64_t start = ld_now(), remaining = ld_predict(site, total_work);
  bool is_guess = l->call->flags & LD_RUN_MEASURED, is_known = site->rate && !is_guess;
  bool pays = ld_pays(remaining, INT32_MAX) && !(is_guess && !site->rate) &&
              !ld_needs_timing(site, remaining);
  if (!pays && is_known)
    run_alone(l, l->trips);
  else if (!pays)
    remaining = sample(l, total_work, start);
  if (l->done == l->trips) {
    ld_note_sequential(site, total_work, ld_now() - start);
    return true;
  }
  int threads = ld_team_acquire(l->call);
  /* Of a few long iterations, those that would leave threads idle are better shared from inside. */
  uint64_t left = l->trips - l->done, odd = left % (uint64_t)threads;
  if (l->call->flags & LD_RUN_NESTED && odd && left / (uint64_t)threads < FEW_BATCHES) {
    ld_team_release();
    run_alone(l, odd);
    if (l->done == l->trips)
      return true;
    threads = ld_team_acquire(l->call);
  }
  if (threads < 2) {
    /* A call that is long even by the guess can afford to ask again. */
    if (site->rate || l->done)
      ld_note_no_threads(site, total_work, scale(remaining, l->trips, larger(left, 1)));
    if (!l->done && !(l->call->flags & (LD_RUN_FIXED_CHUNKS | LD_RUN_COMMITTED)))
      return false;
    run_alone(l, l->trips);
    return true;
  }
  left = l->trips - l->done;
  int available = (int)smaller((uint64_t)threads, larger(divide_up(left, l->unit), 2));
  threads = ld_choose_width(l->call, available, remaining);
  int64_t forked = ld_now(), alone = run_together(l, threads, remaining),
          elapsed = ld_now() - forked;
  ld_note_width(l->call, available, threads, (uint64_t)scale((int64_t)total_work, left, l->trips),
                elapsed);
  /* A short call is held against a real sequential one, which had the caches to itself. */
  if (!is_known || remaining >= LD_SHORT_CALL) {
    remaining = alone;
    ld_note_rate(site, total_work, scale(alone, l->trips, larger(left, 1)));
  }
  ld_note_parallel(site, remaining, elapsed);
  return true;
}

/* If it leaves the loop to the original, it sets `trips` to 0. */
static void run_loop(void *argument) {
  loop *l = argument;
  const ld_call *call = l->call;
  /* Generated code has asked already where it has an original loop to go back to. */
  if (!(call->flags & LD_RUN_FORCED) &&
      (!(call->flags & (LD_RUN_FIXED_CHUNKS | LD_RUN_COMMITTED)) ||
       ld_runtime_wanted(call->site, call->work))) {
    if (!run_paced(l, call->site, call->work))
      l->trips = 0;
    return;
  }
  int threads = call->flags & LD_RUN_FORCED ? ld_team_acquire(call) : 1;
  if (threads > 1)
    run_together(l, threads, INT32_MAX + ld_predict(call->site, call->work));
  else
    run_alone(l, l->trips);
}

/* Their number is a power of two, which most teams divide evenly. */
static uint64_t fixed_chunk_for(const ld_call *call) {
  uint64_t chunks = MOST_FIXED_CHUNKS;
  while (chunks > USUAL_FIXED_CHUNKS && call->work / chunks < LONG_FIXED_CHUNK_WORK)
    chunks /= 2;
  while (chunks > 1 && call->work / chunks < FIXED_CHUNK_WORK && !(call->flags & LD_RUN_FORCED) &&
         !(call->flags & LD_RUN_MEASURED && chunks <= USUAL_FIXED_CHUNKS / 4))
    chunks /= 2;
  uint64_t size = smaller(divide_up(call->trips, chunks), LONGEST_FIXED_CHUNK);
  return in_whole_vectors(larger(size, call->trips / MAX_SHORTENED_CHUNKS));
}

uint64_t ld_runtime_run(const ld_call *call) {
  uint64_t flags = call->flags;
  loop l = {call,
            call->body,
            call->context,
            call->result_bytes,
            .unit = larger(call->lanes, 1),
            .trips = call->trips,
            .parts = 1};
  for (uint64_t wanted = flags & LD_RUN_COLLAPSES ? PARTS_PER_PROCESSOR * ld_runtime_processors()
                                                  : 0;
       l.trips < wanted && l.parts < LD_PARTS; l.trips *= 2)
    l.parts *= 2;
  if (flags & LD_RUN_FIXED_CHUNKS)
    l.unit = round_up(fixed_chunk_for(call), l.unit);
  return ld_runtime_with_stack(run_loop, &l, call->stack, flags) && l.trips ? call->trips : 0;
}
