/* What generated code and the runtime agree on. */
#ifndef LD_RUNTIME_ABI_H
#define LD_RUNTIME_ABI_H

#include <stdbool.h>
#include <stdint.h>

enum {
  LD_RUN_FORCED = 1,       /* Use all threads, however little there is to do. */
  LD_RUN_FIXED_CHUNKS = 2, /* Results depend on the chunks, so these follow from the sizes alone. */
  LD_RUN_MEASURED = 4,  /* `work` is a guess, and what one call took says little about the next. */
  LD_RUN_COMMITTED = 8, /* There is no original loop to go back to. */
  LD_RUN_NESTED = 16,   /* An iteration may have parallel loops of its own. */
  LD_RUN_FOLDS_IN_ORDER = 32, /* Copies are folded after each chunk, for floating point. */
  LD_RUN_TESTS_READS =
      64, /* The body asks what is readable, so no other thread may unmap memory. */
  LD_RUN_KEEPS_SCRATCH = 128, /* The last iteration must use the arrays, not copies. */
  LD_RUN_COMMUTES = 256,      /* Its results may be merged in any order. */
  /* The body can run some of an iteration's LD_PARTS. In place of a worker it gets the number to
   * leave out at the start, plus LD_PARTS times the number at the end. */
  LD_RUN_COLLAPSES = 512,
  LD_RUN_ANY_DEPTH = 1024,   /* Beyond `stack`, the body may need all that the caller has. */
  LD_RUN_EVEN = 2048,        /* All iterations have about the same work. */
  LD_RUN_INDEPENDENT = 4096, /* With copies of its arrays, no chunk waits for another. */
  LD_RUN_AHEAD = 8192,       /* A chunk that runs on wrong values may fault, or not end. */
  LD_RUN_ALLOCATES = 16384,
  LD_RUN_PRINTS = 32768,
  LD_RUN_DESCENDS = 65536, /* It goes down its arrays, so the last thread is to have its start. */
  LD_RUN_DEFERS = 1 << 20, /* Its log has updates. */
};

enum {
  LD_SITE_BYTES = 128,
  LD_PARTS = 4096,
  LD_MAX_RESULT_BYTES = 1024,
  LD_MAX_COPIES = 12,
  LD_MAX_SPANS = 16,
  LD_SHORT_SIZES = 4,
  LD_ORIGINS = 63,
  /* Work is counted in scalar operations. Less than this is not worth a look at the clock. */
  LD_LEAST_WORK = 40000,
};

/* An inspector's tag is its access's number times LD_TOUCH_KINDS, plus one of these. */
enum {
  LD_TOUCH_FIXED, /* A read of something that no iteration may write. */
  LD_TOUCH_READ,
  LD_TOUCH_WRITE,
  LD_TOUCH_KINDS,
  LD_MAX_TOUCHES = 24,
};

/* The point that a chunk has passed when it has ended. */
#define LD_END_OF_CHUNK UINT64_MAX

/* Which of a short loop's calls are looked at is decided by lot, so that threads need not write to
 * its site. Each draw adds LD_GOLDEN_STEP to a 32-bit counter in ld_runtime_lots. Bits of the
 * thread pointer choose its cache line: thread-local storage would come out of every thread's
 * stack. */
#define LD_GOLDEN_STEP 0x9e3779b9U
enum { LD_LOT_SHIFT = 6, LD_LOT_MASK = 0x3fc0 };
extern _Atomic uint32_t ld_runtime_lots[];

/* No threads can be had, and that is not expected to change. Measured loops then test nothing else.
 */
extern _Atomic bool ld_runtime_is_off;

/* The thread that has had the team last, or would like it, as its thread pointer, or NULL. Only
 * that one calls the next two: at the start of each step of a sequential loop, and where a region
 * in it has to end. */
extern const void *_Atomic ld_runtime_forker;
/* What is known about such a loop; LD_STEPS_BYTES of zeros at first. The steps of the loops inside
 * it count too, but are not its own. `distance` is a hint: that of its counter from its bound. */
struct ld_steps;
enum { LD_STEPS_BYTES = 128 };
#ifdef __clang__
__attribute__((preserve_most)) void ld_runtime_step(struct ld_steps *loop, uint64_t is_own,
                                                    int64_t distance);
__attribute__((preserve_most)) void ld_runtime_end_steps(struct ld_steps *loop);
#endif

/* What width.c has learnt about the size of a loop's team. */
typedef struct {
  _Atomic int64_t credit; /* Nanoseconds to run before the next trial. */
  _Atomic int64_t time, rate,
      rate_to_beat; /* The first two are of the calls that are being timed. */
  _Atomic int16_t calls, patience, threads; /* The last goes with `rate_to_beat`. */
  _Atomic int8_t halvings, trial;           /* More than the loop's time suggests. */
  _Atomic bool widens;                      /* The next trial does. */
} ld_width;

/* What is known about one loop; LD_SITE_BYTES of zeros at first. All threads share it, and may
 * overwrite each other's measurements. */
typedef struct {
  /* Generated code enters the runtime for a small call of a measured loop only if it draws at least
   * this. It must be the first field. */
  _Atomic uint32_t least_lot;
  _Atomic uint32_t short_calls, calls_since_timing, losses;
  _Atomic uint64_t rate; /* Sequential nanoseconds for 2^16 units of work; 0 if not known. */
  _Atomic int64_t
      back_off; /* Nanoseconds of work to run sequentially before threads are tried again. */
  _Atomic int64_t gain; /* Nanoseconds that threads have saved lately. */
  /* The same as `rate` for all threads together, in a loop that runs in batches. */
  _Atomic int64_t shared_time;
  _Atomic uint32_t lack;   /* If it backs off for lack of threads, the ld_outcome that says why. */
  _Atomic uint32_t growth; /* How often the room for its logs and heaps has had to double. */
  /* Bit k: blocks of origin k outlive their iteration. Bit LD_ORIGINS: it frees older ones. */
  _Atomic uint64_t kept;
  uint64_t forced_forks;   /* Those asked for. */
  _Atomic uint64_t logged; /* Bytes of undo log for each iteration; 0 if not known. */
  ld_width width;
} ld_site;

/* What a thread has to itself while it runs a chunk; NULL under ld_runtime_run. */
typedef struct ld_worker ld_worker;

/* The addresses that a tentative loop writes in one array. If `stride` is positive, iteration i
 * keeps to those of the first's record plus i times that. */
typedef struct {
  uintptr_t low, high, record_low, record_high;
  int64_t stride;
  uint64_t is_lent; /* Its records are whole strides, which callees may write. */
} ld_written;

/* What a body that can be resumed keeps of one iteration starts with this. */
typedef struct {
  uint64_t is_suspended;
} ld_frame_head;

/* A worker starts with this, which bodies use directly. */
typedef struct {
  ld_frame_head *frame;
  char *records_end, *records_limit;
  ld_written spans[LD_MAX_SPANS]; /* As the call has them. */
  /* At so many addresses from a span's end on, round to its start, 2^k bytes keep out of it. */
  uint64_t outside[LD_MAX_SPANS][LD_SHORT_SIZES];
} ld_worker_head;

/* Runs iterations [first, end), and stores what they contribute to the loop's results. */
typedef void ld_body(void *context, uint64_t first, uint64_t end, void *partial, ld_worker *worker);
/* Adds what the next iterations in order contribute. */
typedef void ld_merge(void *result, const void *partial);
/* Adds a copy's elements to the array's, and clears them. A copy holds each element XOR the neutral
 * one, so that fresh pages need not be touched. */
typedef void ld_fold(char *array, char *copy, uint64_t bytes);

/* An array of which each thread has its own copy. */
typedef struct {
  char *start;
  uint64_t bytes;
  ld_fold *fold; /* NULL for scratch storage. */

  uint64_t grows;      /* `bytes` is only a limit; the body says how many it uses. */
  uint64_t is_checked; /* Scratch, with a shadow. Each chunk stores what it has written of it. */
} ld_copy;

/* One execution of a loop. Generated code fills it in by offset, and leaves zeros elsewhere. */
typedef struct {
  ld_site *site;
  ld_body *body;
  void *context;
  ld_merge *merge;
  void *result;
  uint64_t result_bytes, trips, work, flags;
  uint64_t stack; /* Bytes that the body needs for local arrays. */
  /* If not 0, the body has vector lanes, and takes this many iterations at once. */
  uint64_t lanes;

  /* The rest is for loops that run in batches. */
  ld_body *plain; /* The loop as it was written, for one thread. */
  void *plain_context;
  uint64_t least_threads; /* With fewer, it cannot pay. */
  uint64_t longest;       /* The most iterations that `body` can take at once; 0 for any number. */
  uint64_t period;        /* Every dependence spans a multiple of this many iterations. */
  uint64_t pivot;
  /* An iteration's inner loop has about `columns` iterations, and keeps `lag` of them behind that
   * of the one before. */
  uint64_t columns, lag, frame_bytes;
  ld_body *inspector; /* Calls ld_runtime_touch for what the iterations would access. */
  void *inspector_context;
  uint64_t buffer;  /* Bytes that each thread may fill while it speculates. */
  uint64_t written; /* About how many bytes the loop writes. */
  /* What ld_runtime_await is about: iteration i writes between `produced` + i * `stride` and the
   * same for i + 1. */
  uintptr_t produced;
  int64_t stride;
  /* Takes the addresses at which some records start and end. Without a `partial` it makes their
   * output. With one it makes their updates, and sets that bool if there is output too. */
  ld_body *replay;
  void *replay_context;
  uint64_t span_count;
  ld_written spans[LD_MAX_SPANS];
  int64_t *memo; /* For ld_runtime_find_range; see memo.h. */
  uint64_t copy_count;
  ld_copy copies[LD_MAX_COPIES];
} ld_call;

/* The race between a loop and the code that stands in for it; LD_RACE_BYTES of zeros at first. */
struct ld_race;

enum { LD_RACE_SIZES = 8, LD_RACE_BYTES = LD_RACE_SIZES * 192, LD_RATIO_UNIT = 64 };

enum {
  LD_RACE_IS_GUESS = 1,      /* `work` is. */
  LD_RACE_NEEDS_THREADS = 2, /* On one, the generated code has nothing to gain. */
  LD_RACE_HAS_RIVAL = 4,     /* The original has versions that can take threads. */
};

/* In a lap: this call is not to run the original. Generated code adds the second. */
enum { LD_RUN_GENERATED = 1, LD_LAP_IS_OPEN = 2 };

/* Returns the call's lap. `ratio` is the original's expected time, in LD_RATIO_UNIT of the other's.
 */
uint64_t ld_runtime_select(struct ld_race *race, uint64_t work, uint64_t ratio, uint64_t flags);
/* A guard that reads much has passed. Its time gains nothing. */
void ld_runtime_pass_guard(struct ld_race *race, uint64_t lap);
/* The guard has failed, so a race would cost nothing. */
void ld_runtime_expect_no_gain(struct ld_race *race, uint64_t work);
/* Is the loop worth its guard? */
bool ld_runtime_wanted(ld_site *site, uint64_t work);

/* Where to load up to 8 bytes from in place of `address`; NULL if that cannot be done safely. What
 * is behind a null pointer reads as zeros, since the program cannot be reading it. */
const void *ld_runtime_peek(const void *address, uint64_t is_readable, uint64_t bytes,
                            uint64_t *copy);

#define LD_LARGEST_BLOCK ((int64_t)1 << 36)
/* A guess at the size of the block from malloc that starts there; 0 if there seems to be none. */
uint64_t ld_runtime_block_size(const char *start);

/* Those that the process could use when this was first called. */
uint64_t ld_runtime_processors(void);

/* Are all floating-point traps off? If not, only the original loop traps where the program does. */
bool ld_runtime_masks_traps(void);
bool ld_runtime_has_global_locale(void);
/* Calls `action` on a stack with room for that many bytes of local arrays. Of the flags, only
 * LD_RUN_ANY_DEPTH counts. False if there is no memory for one. */
bool ld_runtime_with_stack(void (*action)(void *), void *argument, uint64_t bytes, uint64_t flags);

/* Comes before the system calls of lone.h. */
void ld_runtime_before_call(int64_t number, int64_t first);

/* Each of these returns the number of iterations that it ran: all or none. */
uint64_t ld_runtime_run(const ld_call *call);
/* Chunks start in order, and may wait for earlier ones. One that fails must have had no effect. */
uint64_t ld_runtime_ordered(const ld_call *call);
/* The body gets one iteration at a time, again and again until it is no longer suspended. If
 * `longest` is 1, it need never be. */
uint64_t ld_runtime_doacross(const ld_call *call);
/* Iteration `pivot`, if there is one, runs after those before it, and before the rest. If `written`
 * is not 0, the others read nothing of what it writes but in that many bytes from `produced` on. */
uint64_t ld_runtime_around_pivot(const ld_call *call);
uint64_t ld_runtime_privatize(const ld_call *call);
uint64_t ld_runtime_chains(const ld_call *call);
/* A chunk that fails is undone, and so are those after it. */
uint64_t ld_runtime_checked(const ld_call *call);
uint64_t ld_runtime_inspect(const ld_call *call);
uint64_t ld_runtime_speculate(const ld_call *call);
/* This one runs up to the first iteration that stops, and the caller goes on from there. */
uint64_t ld_runtime_search(const ld_call *call);

/* Without a plain loop, this one too stops, before a chunk that fails. */
uint64_t ld_runtime_tentative(const ld_call *call);

/* The results are two int64_t, a least and a greatest; zeros if there are no iterations. Returns 0,
 * and runs nothing, unless the `written` bytes from `produced` on can be read. */
uint64_t ld_runtime_find_range(const ld_call *call);

enum { LD_MAX_PROBED = 8 };
/* Runs a probe if it `is_safe`, and returns whether it has passed. `ends` gets two offsets for each
 * of LD_MAX_PROBED arrays. */
bool ld_runtime_probe(ld_body *body, void *context, uint64_t is_safe, int64_t *ends);
/* What it calls: for scratch, and for an array that is only read. */
bool ld_runtime_probe_write(ld_worker *worker, uint64_t array, int64_t offset, uint64_t bytes);
bool ld_runtime_probe_read(ld_worker *worker, uint64_t array, int64_t offset, uint64_t bytes);
bool ld_runtime_probe_extent(ld_worker *worker, uint64_t array, int64_t offset, uint64_t bytes);

/* What a body calls. Where the result is false or NULL, it must return at once. */
char *ld_runtime_copy(ld_worker *worker, uint64_t index);
uint64_t ld_runtime_copy_bytes(ld_worker *worker, uint64_t index);
/* Makes that element of a copy that grows ready. If that fails, the whole batch is void. */
bool ld_runtime_extend(ld_worker *worker, uint64_t offset, uint64_t index);
/* Keeps what those bytes hold, for undoing the chunk, unless it has done so before. Unless
 * `pattern` is 0, only some elements count: it is their distance times LD_STEP_UNIT, plus their
 * size. */
enum { LD_STEP_UNIT = 256 };
bool ld_runtime_remember(ld_worker *worker, uintptr_t low, uintptr_t high, uint64_t is_first,
                         uint64_t pattern);
/* Until the earlier iterations that write those bytes have run. Fails for later ones. */
bool ld_runtime_await(ld_worker *worker, uintptr_t low, uintptr_t high);
bool ld_runtime_touch(ld_worker *worker, uintptr_t low, uintptr_t high, uint64_t tag,
                      uint64_t iteration);

/* Where a speculative body is to load from, or store to, in place of `address`. */
char *ld_runtime_load(ld_worker *worker, char *address, uint64_t bytes);
char *ld_runtime_store(ld_worker *worker, char *address, uint64_t bytes);
/* Until the chunk before this one has passed `point`. */
bool ld_runtime_wait(ld_worker *worker, uint64_t point);
void ld_runtime_post(ld_worker *worker, uint64_t point);
/* Up to where may an inner loop go on that has `done` so many iterations? */
uint64_t ld_runtime_stretch(ld_worker *worker, uint64_t done);
void ld_runtime_fail(ld_worker *worker);
/* Only the iterations before this one have run, and `partial` is theirs. */
void ld_runtime_stop(ld_worker *worker, uint64_t iteration);
/* Has no earlier chunk failed or stopped, and has this one not gone on for too long? */
bool ld_runtime_needed(ld_worker *worker);
/* Can the bytes from `low` up to `high` be read without a fault? */
bool ld_runtime_readable(ld_worker *worker, uintptr_t low, uintptr_t high);

/* What a tentative body calls. Where the result is false or NULL, it must leave. */
_Noreturn void ld_runtime_leave(ld_worker *worker);
/* For bytes within a span that the loop writes: does no other chunk write them? */
#ifdef __clang__
__attribute__((preserve_most)) bool ld_runtime_is_spared(ld_worker *worker, uintptr_t low,
                                                         uintptr_t high);
#endif
/* As ld_runtime_remember, for a store into the row from `start` to `end`, which is kept whole after
 * a few. `stores` is 0 at the first into that row. */
bool ld_runtime_keep_row(ld_worker *worker, uintptr_t low, uintptr_t high, uintptr_t start,
                         uintptr_t end, int64_t *stores);
/* For checked copies: before each access, with its offsets and the copy's shadow. The last is for a
 * write to a copy whose reads need no checks, and may come early. */
uint8_t *ld_runtime_shadow(ld_worker *worker, uint64_t index);
bool ld_runtime_scratch_read(ld_worker *worker, uint64_t low, uint64_t high, uint64_t index,
                             const uint8_t *shadow);
bool ld_runtime_scratch_write(ld_worker *worker, uint64_t low, uint64_t high, uint64_t index,
                              uint8_t *shadow);
bool ld_runtime_scratch_add(ld_worker *worker, uint64_t low, uint64_t high, uint64_t index,
                            const uint8_t *shadow);
bool ld_runtime_stamp(ld_worker *worker, uint64_t low, uint64_t high, uint64_t index,
                      uint8_t *shadow);
/* Leaves unless the checks that `use` asks for pass, and returns where the copy has the bytes. */
enum {
  LD_COPY_READ = 1,
  LD_COPY_WRITE = 2,
  LD_COPY_ADD = 4,
  LD_NEEDS_NO_SHADOW = 8,
  LD_MAY_BE_ELSEWHERE = 16
};
void *ld_runtime_place(ld_worker *worker, char *start, uint64_t bytes, uint64_t index,
                       uint64_t use);
/* What __ctype_b_loc and its two kin give the calling thread. */
const void *ld_runtime_table(ld_worker *worker, uint64_t which);
/* While it is on, the chunk is not interrupted. */
void ld_runtime_shield(ld_worker *worker, uint64_t is_on);
/* Are the bytes in the thread's stack or heap, or in lent records of the chunk's own? */
bool ld_runtime_owns(ld_worker *worker, uintptr_t low, uintptr_t high);
/* It owns these too, up to the end of its ordered section, which it has entered by a wait. */
bool ld_runtime_borrow(ld_worker *worker, uintptr_t low, uintptr_t high);
void ld_runtime_end_section(ld_worker *worker, uint64_t point);
void *ld_runtime_loan(ld_worker *worker, void *start, uint64_t bytes);
/* As realloc, calloc and aligned_alloc in one. `origin` is a number for the place of the call. */
void *ld_runtime_allocate(ld_worker *worker, void *old, uint64_t size, uint64_t count,
                          uint64_t alignment, uint64_t clears, uint64_t origin);
bool ld_runtime_free(ld_worker *worker, void *block);
/* Can output to it be put off? NULL is standard output. */
bool ld_runtime_is_plain_file(ld_worker *worker, const void *stream);
bool ld_runtime_is_plain_ostream(ld_worker *worker, const void *stream);
/* What an iteration has left in errno goes into the log with its output, which may set it too. */
uint64_t ld_runtime_take_errno(void);
void ld_runtime_give_errno(uint64_t error);
/* Does the string lie outside all that the loop writes? */
bool ld_runtime_reads_string(ld_worker *worker, const char *text);
/* A copy that lasts until the replay. */
const void *ld_runtime_keep_bytes(ld_worker *worker, const void *from, uint64_t bytes);
const void *ld_runtime_keep_string(ld_worker *worker, const char *text);

#endif
