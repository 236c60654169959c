/* Races the original loop against the generated code, for each site and size.
 *
 * One of the two is the winner; at first that is the generated code. Now and then some calls in a
 * row of the winner are timed, and then some of the other. Races are spaced so that what the slower
 * one loses is a small part of the loop's time, and a smaller one after each that changes nothing.
 */
#include "runtime/runtime.h"

#include <stdatomic.h>

/* Nanoseconds. A heat ends with one call of the first length, three that add up to the second, or
 * FEW_CALLS and more that add up to the third. */
enum { LONG_CALL = 10000000, LONG_HEAT = 1500000, SHORTEST_HEAT = 400000, FEW_CALLS = 6 };

/* A first race that is expected to lose no more need not wait. */
enum { FREE_LOSS = 2000000 };
/* The loop runs for this many times the loss between two races. */
enum { FIRST_PATIENCE = 48, LEAST_PATIENCE = 16, MOST_PATIENCE = 256 };
enum {
  RATE_SHIFT = 16,
  MARGIN = 64,         /* The original has to be faster by one part in so many. */
  GAP_NOISE = 16,      /* The code between two calls varies by one part in so many anyway. */
  MOST_AFTERMATH = 4,  /* Times the loop's own time, is what its cache misses can cost others. */
  CHARGED_BY_LOT = 16, /* One in so many short calls writes to the site. */
};

typedef enum { GENERATED, ORIGINAL } version;

/* Some calls in a row of one version. Rates are nanoseconds for 2^16 units of work. */
typedef struct {
  int64_t calls, time, work;
  int64_t least_rate; /* Interruptions and cold caches only ever add to a time. */
  int64_t least_gap;  /* From the end of one call to the start of the next. */
} heat;

typedef struct {
  _Alignas(LD_CACHE_LINE) _Atomic int64_t credit; /* Nanoseconds to run before the next race. */
  _Atomic int64_t rate;                           /* The winner's. */
  _Atomic version winner;
  _Atomic bool is_taken; /* The rest belongs to whoever has set this. */
  bool is_guess;
  version running;
  int patience;      /* 0 before the first race. */
  uint32_t switches; /* As they were after the first heat. */
  int64_t ratio;     /* The other version's time, in LD_RATIO_UNIT of the winner's. */
  int64_t waited;    /* Since the last race. */
  int64_t work, last_end;
  heat heats[2];
} size_class;

struct ld_race {
  size_class sizes[LD_RACE_SIZES];
};

_Static_assert(sizeof(struct ld_race) <= LD_RACE_BYTES, "generated code reserves LD_RACE_BYTES");

/* After the bits of abi.h, a lap has whether it is timed, the size, and the time of its start. */
enum { IS_TIMED = 4, SIZE_SHIFT = 3, TIME_SHIFT = 6 };

_Static_assert(LD_RACE_SIZES << SIZE_SHIFT <= 1 << TIME_SHIFT, "a lap has room for the size");

static _Atomic uint32_t switches; /* Of any site, from one version to the other. */

#define RELAXED(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define SET(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)

/* Each is for four times the work of the one before. */
static uint64_t size_of(uint64_t work) {
  return smaller((uint64_t)(63 - __builtin_clzll(work / LD_LEAST_WORK | 1)) / 2, LD_RACE_SIZES - 1);
}

static uint64_t untimed(version chosen) { return chosen == GENERATED ? LD_RUN_GENERATED : 0; }

static bool take(size_class *size) {
  return !atomic_exchange_explicit(&size->is_taken, true, memory_order_acquire);
}

static void release(size_class *size) {
  atomic_store_explicit(&size->is_taken, false, memory_order_release);
}

static uint64_t run_winner(size_class *size, uint64_t work) {
  int64_t time = scale(RELAXED(size->rate), work, 1 << RATE_SHIFT) + 1;
  version winner = RELAXED(size->winner);
  bool is_long = ld_is_worth_a_fork(time);
  if (is_long && winner == ORIGINAL)
    ld_note_held_back();
  if (is_long)
    SET(size->credit, RELAXED(size->credit) - time);
  else if (ld_draw_lot() < UINT32_MAX / CHARGED_BY_LOT)
    SET(size->credit, RELAXED(size->credit) - CHARGED_BY_LOT * time);
  if (winner == ORIGINAL) {
    ld_note(LD_LOST_RACE);
    ld_note_forgone(time);
  }
  return untimed(winner);
}

uint64_t ld_runtime_select(struct ld_race *race, uint64_t work, uint64_t ratio, uint64_t flags) {
  if (flags & LD_RACE_NEEDS_THREADS && !ld_team_is_possible()) {
    ld_note(LD_HAD_NO_THREADS);
    /* The statistics would no longer say why. */
    if (!ld_runtime_counts && !RELAXED(ld_runtime_is_off))
      SET(ld_runtime_is_off, true);
    return untimed(ORIGINAL);
  }
  if (ld_is_together())
    return untimed(GENERATED);
  uint64_t index = size_of(work);
  size_class *size = &race->sizes[index];
  if (RELAXED(size->credit) > 0 || ld_this_runtime.is_sealed || !take(size))
    return run_winner(size, work);
  int64_t now = ld_now();
  version chosen = size->running;
  heat *current = &size->heats[chosen];
  if (current->calls && (current->calls == 1 || now - size->last_end < current->least_gap))
    current->least_gap = now - size->last_end;
  size->ratio = size->ratio ? size->ratio : (int64_t)ratio;
  size->is_guess = flags & LD_RACE_IS_GUESS;
  size->work = (int64_t)smaller(larger(work, 1), INT64_MAX / 1024);
  release(size);
  if (chosen == ORIGINAL)
    ld_note(RELAXED(size->winner) == ORIGINAL ? LD_LOST_RACE : LD_TIMED_ORIGINAL);
  return (uint64_t)now << TIME_SHIFT | index << SIZE_SHIFT | IS_TIMED | untimed(chosen);
}

/* Of that time in each of its calls. */
static int64_t as_rate(const heat *h, int64_t time) {
  return scale(time, (uint64_t)h->calls << RATE_SHIFT, (uint64_t)h->work);
}

static bool is_complete(const heat *h) {
  return h->time >= LONG_CALL || (h->calls > 2 && h->time >= LONG_HEAT) ||
         (h->calls >= FEW_CALLS && h->time >= SHORTEST_HEAT);
}

/* Would more calls of the original only lose more? Cold caches do not explain so much in a long
 * call. Nor do they in a second one, unless its threads slow down all that lies between calls. */
static bool is_hopeless(const size_class *size) {
  const heat *original = &size->heats[ORIGINAL], *generated = &size->heats[GENERATED];
  if (size->running != ORIGINAL || RELAXED(size->winner) != GENERATED || size->is_guess)
    return false;
  bool is_long = original->time >= original->calls * (LONG_HEAT / FEW_CALLS);
  int64_t to_beat =
      generated->least_rate + (is_long ? 0 : as_rate(generated, generated->least_gap));
  return (is_long || original->calls > 1) &&
         original->least_rate - to_beat > to_beat / (is_long ? 2 : 4);
}

static void settle(size_class *size, version winner, int64_t wait) {
  SET(size->winner, winner);
  SET(size->rate, size->heats[winner].least_rate);
  SET(size->credit, wait);
  size->waited += wait;
  size->running = winner;
  size->heats[GENERATED] = size->heats[ORIGINAL] = (heat){0};
}

/* For how long the winner has to have run before the other is given a heat as long as that. */
static int64_t wait_for(const size_class *size, const heat *winner) {
  int64_t excess = size->ratio - LD_RATIO_UNIT;
  int64_t loss =
      scale(winner->time, excess > LD_RATIO_UNIT / 8 ? (uint64_t)excess : LD_RATIO_UNIT / 8,
            LD_RATIO_UNIT);
  if (!size->patience)
    return loss > FREE_LOSS ? scale(loss - FREE_LOSS, FIRST_PATIENCE, 1) : 0;
  return scale(loss, (uint64_t)size->patience, 1);
}

/* As a rate. Threads leave their data in other caches, where the loops that follow have to fetch
 * them. That shows in the time until the next call, unless another site has switched meanwhile. */
static int64_t aftermath(const size_class *size) {
  const heat *generated = &size->heats[GENERATED], *original = &size->heats[ORIGINAL];
  int64_t excess = generated->least_gap - original->least_gap - original->least_gap / GAP_NOISE;
  if (generated->calls < FEW_CALLS || original->calls < FEW_CALLS || excess <= 0 ||
      size->switches != RELAXED(switches))
    return 0;
  return (int64_t)smaller((uint64_t)as_rate(generated, excess),
                          MOST_AFTERMATH * (uint64_t)original->least_rate);
}

static void judge(size_class *size, int64_t now) {
  const heat *original = &size->heats[ORIGINAL];
  int64_t rates[] = {size->heats[GENERATED].least_rate + aftermath(size), original->least_rate};
  /* Where the work is a guess, the original's best call may just have had less to do. */
  if (size->is_guess)
    rates[ORIGINAL] = scale(original->time, 1 << RATE_SHIFT, (uint64_t)original->work);
  version winner =
      rates[ORIGINAL] + rates[ORIGINAL] / MARGIN < rates[GENERATED] ? ORIGINAL : GENERATED;
  bool stays = size->patience && winner == RELAXED(size->winner);
  size->patience =
      stays ? (int)smaller(4 * (uint64_t)size->patience, MOST_PATIENCE) : LEAST_PATIENCE;
  size->ratio = scale(rates[!winner], LD_RATIO_UNIT, larger((uint64_t)rates[winner], 1)) + 1;
  size->waited = 0;
  if (winner != size->running)
    atomic_fetch_add_explicit(&switches, 1, memory_order_relaxed);
  /* Sites that are called in turn should not always race at once. */
  int64_t wait = wait_for(size, &size->heats[winner]);
  settle(size, winner, wait + scale(wait, (uint64_t)now / 16 % 16, 32));
}

static void end_heat(size_class *size, int64_t now) {
  version winner = RELAXED(size->winner);
  if (size->running != winner) {
    judge(size, now);
    return;
  }
  size->waited += size->heats[winner].time;
  int64_t rest = wait_for(size, &size->heats[winner]) - size->waited;
  if (rest > size->waited / 2) {
    settle(size, winner, rest);
    return;
  }
  size->running = !winner;
  size->switches = atomic_fetch_add_explicit(&switches, 1, memory_order_relaxed) + 1;
}

static __attribute__((noinline)) void end_lap(struct ld_race *race, uint64_t lap) {
  size_class *size = &race->sizes[lap >> SIZE_SHIFT & (LD_RACE_SIZES - 1)];
  version ran = lap & LD_RUN_GENERATED ? GENERATED : ORIGINAL;
  int64_t now = ld_now();
  int64_t time =
      (int64_t)((((uint64_t)now << TIME_SHIFT) - (lap >> TIME_SHIFT << TIME_SHIFT)) >> TIME_SHIFT);
  if (ran == ORIGINAL)
    ld_note_forgone(time);
  if (ld_this_runtime.is_sealed || !take(size))
    return;
  heat *h = &size->heats[ran];
  if (ran == size->running && RELAXED(size->credit) <= 0) {
    int64_t rate = scale(time, 1 << RATE_SHIFT, (uint64_t)size->work) + 1;
    *h = (heat){h->calls + 1, h->time + time + 1, h->work + size->work,
                h->calls && h->least_rate < rate ? h->least_rate : rate, h->least_gap};
    size->last_end = now;
    if (is_complete(h) || is_hopeless(size))
      end_heat(size, now);
  }
  release(size);
}

__attribute__((preserve_most, noinline)) void
ld_runtime_finish(ld_record *record, struct ld_race *race, uint64_t lap) {
  if (lap & IS_TIMED)
    end_lap(race, lap);
  if (ld_runtime_counts)
    ld_leave_loop(record, race ? 0 : lap / LD_LAP_PER_TRIP);
}
