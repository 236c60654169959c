/* The GPU's part in the race. The CPU's version is timed whenever it runs, and an account has what
 * the GPU has saved against that. Loops in a region share one, since they share their data. */
#include "runtime/gpu/offload.h"

#include <stdatomic.h>

/* Nanoseconds. The driver takes some tenths of a second to start. So it waits for a call that takes
 * the CPU longer than the first, or for shorter ones that add up to STARTS times that. */
enum { WORTH_STARTING = 1000000000, STARTS = 3, WORTH_LAUNCHING = 100000 };
/* After a loss, the CPU runs for that many times as long. */
enum { PATIENCE = 32 };
enum { RATE_SHIFT = 16 };
/* Until it is timed, a processor is taken to do this much work in a nanosecond. */
enum { WORK_PER_NANOSECOND = 4 };
/* Where timing may not decide: the least work of a call, and that for each byte to move. */
static const uint64_t STARTING_WORK = (uint64_t)1 << 32, WORK_PER_BYTE = 16;

static _Atomic int64_t time_on_cpu;
/* A nest that is not raced has decided for all the kernels inside it. */
static _Thread_local const ld_gpu_site *open_gate;

static const char TOO_SHORT[] = "too short", SLOWER[] = "the CPU is faster";

static ld_gpu_account *account_of(ld_gpu_site *site) {
  ld_gpu_region *region = ld_open_region_of_gpu();
  return region ? &region->account : site ? &site->account : NULL;
}

static int64_t predict(const ld_gpu_site *site, uint64_t work, uint64_t share) {
  return site->rate
             ? scale(site->rate, work, 1 << RATE_SHIFT)
             : scale((int64_t)smaller(work, INT64_MAX), share,
                     larger(ld_runtime_processors(), 1) * WORK_PER_NANOSECOND * LD_GPU_SHARE_UNIT);
}

static bool backs_off(ld_gpu_account *account, int64_t expected) {
  if (account->back_off <= 0)
    return false;
  account->back_off -= expected;
  return true;
}

static const char *race(ld_gpu_site *site, int64_t expected, bool is_gate) {
  if (ld_team_is_taken())
    return "threads have the loop around it";
  if (backs_off(&site->account, expected))
    return site->refusal ? site->refusal : SLOWER;
  if (!is_gate && backs_off(account_of(site), expected))
    return SLOWER;
  if (!site->rate && expected > WORTH_LAUNCHING && site->untested > PATIENCE * expected)
    return "the CPU is being timed";
  /* Even a short loop is better off where its data are. */
  if (ld_holds_gpu())
    return NULL;
  if (expected < WORTH_LAUNCHING)
    return TOO_SHORT;
  return ld_gpu || expected + time_on_cpu / STARTS >= WORTH_STARTING
             ? NULL
             : "not worth starting the driver";
}

static void do_nothing(void *unused) { (void)unused; }

static const char *choose(ld_gpu_site *site, uint64_t work, uint64_t flags) {
  if (ld_gpu_failure)
    return ld_gpu_failure;
  const char *refusal = NULL;
  if (!(flags & (LD_GPU_ALWAYS | LD_GPU_NOT_RACED)) && !open_gate)
    refusal = race(site, site->expected, flags & LD_GPU_IS_GATE);
  else if (!(flags & LD_GPU_ALWAYS))
    refusal = work < STARTING_WORK && !open_gate ? TOO_SHORT : NULL;
  if (!refusal)
    ld_ask_for_gpu_regions();
  else if (ld_open_region_of_gpu())
    ld_note_gpu_idle();
  /* The CPU's plan for a whole nest is not passed over for a device that is not there. */
  return !refusal && flags & LD_GPU_IS_GATE && !ld_gpu ? ld_with_gpu(do_nothing, NULL, flags)
                                                       : refusal;
}

bool ld_runtime_gpu_wanted(ld_gpu_site *site, uint64_t work, uint64_t share, uint64_t flags) {
  site->work = work;
  site->expected = predict(site, work, share);
  const char *refusal = choose(site, work, flags);
  site->is_open = !refusal && flags & LD_GPU_IS_GATE;
  if (!refusal && flags & LD_GPU_IS_GATE && flags & LD_GPU_NOT_RACED && !open_gate)
    open_gate = site;
  site->started = ld_now();
  if (refusal || site->is_open)
    ld_note_on_cpu(refusal ? refusal : "so did the loops inside it");
  return !refusal;
}

const char *ld_weigh_transfers(const ld_gpu_call *call, uint64_t bytes) {
  const ld_gpu_region *region = ld_open_region_of_gpu();
  /* How many steps a region has left is not known. It waits until it would have paid by now. */
  bool pays =
      call->flags & LD_GPU_NOT_RACED
          ? call->work / WORK_PER_BYTE >= bytes
          : call->site->expected + (region ? region->waited : 0) > 2 * ld_transfer_time(bytes);
  return pays || open_gate ? NULL : "not worth its transfers";
}

static void book(ld_gpu_account *account, int64_t gain) {
  int64_t balance = account->balance + gain;
  account->balance = balance < WORTH_STARTING ? balance : WORTH_STARTING;
  if (balance >= -account->credit)
    return;
  account->back_off = scale(-balance, PATIENCE, 1);
  account->balance = account->credit = 0;
}

void ld_note_gpu_time(ld_gpu_site *site, int64_t expected, int64_t elapsed, int64_t invested) {
  ld_gpu_account *account = account_of(site);
  /* They have to come back too. */
  if (account && invested)
    account->credit = 2 * invested;
  if (account)
    book(account, expected - elapsed);
  if (site) {
    site->started = 0;
    site->refusal = NULL;
    site->untested += elapsed;
  }
}

void ld_note_refusal(ld_gpu_site *site, const char *refusal, int64_t lost) {
  ld_note_on_cpu(refusal);
  site->started = ld_now();
  site->refusal = refusal;
  site->account.back_off = scale(lost, PATIENCE, 1);
}

__attribute__((preserve_most, noinline)) void ld_runtime_gpu_finish(ld_gpu_site *site) {
  int64_t started = atomic_exchange(&site->started, 0), elapsed = ld_now() - started;
  open_gate = open_gate == site ? NULL : open_gate;
  if (!started)
    return;
  if (site->is_open) {
    site->untested += elapsed;
    book(&site->account, site->expected - elapsed);
    return;
  }
  site->rate = scale(elapsed, 1 << RATE_SHIFT, larger(site->work, 1)) + 1;
  time_on_cpu += elapsed >= WORTH_LAUNCHING ? elapsed : 0;
  ld_gpu_region *region = ld_open_region_of_gpu();
  if (region)
    region->waited += elapsed;
}
