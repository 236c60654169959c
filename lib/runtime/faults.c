#include "runtime/faults.h"

#include "runtime/batches.h"
#include "runtime/pool.h"

#include <stdatomic.h>
#include <sys/auxv.h>
#include <time.h>

enum { NONE, SENT, REFUSED };
/* Nanoseconds. Most chunks end by themselves before that. */
enum { GRACE = 2000000, PAUSE = 50000 };
enum { LOADER_BYTES = 256 << 10, HAS_RESTORER = 0x04000000 };

static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGFPE};
#define ALL_FAULTS (LD_SIGNAL(SIGSEGV) | LD_SIGNAL(SIGBUS) | LD_SIGNAL(SIGFPE))
enum { FAULT_COUNT = sizeof FAULTS / sizeof *FAULTS };

/* It belongs to whoever holds the team. */
static struct {
  ld_disposition before[FAULT_COUNT];
  char *runners;
  uint64_t stride;
  int count;
  const _Atomic uint64_t *valid;
  uintptr_t loader;
  int64_t deadline;
  _Atomic bool is_overdue;
  _Atomic int foreign; /* A signal that another process has sent. */
} watch;

static ld_runner *runner_at(int k) {
  return (ld_runner *)(watch.runners + (uint64_t)k * watch.stride);
}

static void restore_dispositions(void) {
  for (int k = 0; k < FAULT_COUNT; k++)
    ld_syscall(SYS_rt_sigaction, FAULTS[k], &watch.before[k], NULL, sizeof(ld_signals));
}

/* While it binds a symbol, the loader must not be left. */
static bool is_in_loader(const ucontext_t *context) {
#ifdef __x86_64__
  uintptr_t place = (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#else
  uintptr_t place = context->uc_mcontext.pc;
#endif
  return watch.loader && place - watch.loader < LOADER_BYTES;
}

/* On x86-64 a handler starts with the default floating-point modes. */
static _Noreturn void jump_back(ld_runner *own, const ucontext_t *context) {
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(context->uc_mcontext.fpregs->mxcsr);
  __asm__ volatile("fldcw %0" : : "m"(context->uc_mcontext.fpregs->cwd));
#else
  (void)context;
#endif
  _longjmp(own->back, 1);
}

static void handle(int signal, siginfo_t *info, void *context) {
  ld_runner *own = NULL;
  for (int k = 0; k < watch.count; k++)
    own = runner_at(k)->thread == __builtin_thread_pointer() ? runner_at(k) : own;
  uint64_t chunk = own ? own->chunk : 0;
  if (info->si_code > 0 && chunk)
    jump_back(own, context);
  if (info->si_code > 0)
    restore_dispositions(); /* It faults again, as it would have without us. */
  else if (info->si_code != SI_TKILL || !own ||
           !atomic_compare_exchange_strong(&own->interruption, &(int){SENT}, NONE))
    watch.foreign = signal;
  else if (chunk > (watch.is_overdue ? 0 : *watch.valid) && !own->is_shielded &&
           !is_in_loader(context))
    jump_back(own, context);
}

__attribute__((naked)) static void return_from_handler(void) {
#ifdef __x86_64__
  __asm__("movl $15, %eax\nsyscall");
#else
  __asm__("mov x8, 139\nsvc 0");
#endif
}

void ld_catch_faults(ld_runner *runners, uint64_t stride, int count,
                     const _Atomic uint64_t *valid) {
  watch.runners = (char *)runners;
  watch.stride = stride;
  watch.count = count;
  watch.valid = valid;
  watch.loader = getauxval(AT_BASE);
  watch.foreign = 0;
  watch.is_overdue = false;
  ld_disposition own = {(uintptr_t)handle,
                        SA_SIGINFO | SA_NODEFER | SA_ONSTACK | SA_RESTART | HAS_RESTORER,
                        .restorer = (uintptr_t)return_from_handler};
  for (int k = 0; k < FAULT_COUNT; k++)
    ld_syscall(SYS_rt_sigaction, FAULTS[k], &own, &watch.before[k], sizeof(ld_signals));
}

static void interrupt(ld_runner *other) {
  if (atomic_compare_exchange_strong(&other->interruption, &(int){NONE}, SENT))
    ld_syscall(SYS_tgkill, ld_syscall(SYS_getpid), other->id, SIGFPE);
}

static void interrupt_overdue(void) {
  watch.is_overdue = ld_now() > watch.deadline;
  for (int k = 0; k < watch.count && watch.is_overdue; k++)
    if (runner_at(k)->chunk)
      interrupt(runner_at(k));
}

void ld_set_deadline(int64_t time) {
  watch.deadline = time;
  if (ld_this_runtime.pool)
    ld_this_runtime.pool->on_tick = interrupt_overdue;
}

bool ld_is_overdue(void) { return watch.is_overdue; }

bool ld_handles_faults(void) {
  return ld_disposition_of(SIGSEGV).handler > (uintptr_t)SIG_IGN ||
         ld_disposition_of(SIGBUS).handler > (uintptr_t)SIG_IGN;
}

bool ld_hits_runtime(uintptr_t low, uintptr_t high) {
  const ld_pool *pool = ld_this_runtime.pool;
  const struct {
    const void *start;
    uint64_t bytes;
  } parts[] = {{pool ? pool->memory : NULL, pool ? pool->bytes : 0},
               {pool, sizeof *pool},
               {&watch, sizeof watch},
               {&ld_this_runtime, sizeof ld_this_runtime},
               {__builtin_thread_pointer(), 1}};
  for (size_t k = 0; k < sizeof parts / sizeof *parts; k++)
    if (low < (uintptr_t)parts[k].start + parts[k].bytes && high > (uintptr_t)parts[k].start)
      return true;
  return false;
}

void ld_stop_catching(void) {
  ld_pool *pool = ld_this_runtime.pool;
  if (pool && pool->on_tick)
    for (pool->on_tick = NULL; pool->is_ticking;)
      ld_syscall(SYS_sched_yield);
  restore_dispositions();
  if (watch.foreign)
    ld_syscall(SYS_kill, ld_syscall(SYS_getpid), watch.foreign);
}

void ld_start_running(ld_runner *own, char *stack, uint64_t bytes) {
  own->id = (int)ld_syscall(SYS_gettid);
  own->thread = __builtin_thread_pointer();
  own->mask = ld_change_mask(SIG_UNBLOCK, ALL_FAULTS);
  stack_t wanted = {.ss_sp = stack, .ss_size = bytes};
  if (stack)
    ld_syscall(SYS_sigaltstack, &wanted, &own->other_stack);
}

void ld_interrupt_needless(void) {
  int64_t start = ld_now();
  for (int k = 0; k < watch.count; k++)
    for (ld_runner *other = runner_at(k); other->chunk > *watch.valid;) {
      if (ld_now() - start > GRACE)
        interrupt(other);
      ld_syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = PAUSE});
    }
}

__attribute__((noinline)) bool ld_attempt(ld_worker *worker, uint64_t chunk,
                                          void (*action)(ld_worker *worker)) {
  ld_runner *runner = worker->runner;
  worker->stack_base = (uintptr_t)__builtin_frame_address(0);
  runner->is_shielded = false;
  if (_setjmp(runner->back)) {
    runner->chunk = 0;
    return false;
  }
  runner->chunk = chunk + 1;
  action(worker);
  runner->chunk = 0;
  return true;
}

void ld_runtime_leave(ld_worker *worker) { _longjmp(((ld_runner *)worker->runner)->back, 1); }

void ld_runtime_shield(ld_worker *worker, uint64_t is_on) {
  ((ld_runner *)worker->runner)->is_shielded = is_on;
}

void ld_end_running(ld_runner *own, bool has_stack) {
  while (!atomic_compare_exchange_strong(&own->interruption, &(int){NONE}, REFUSED))
    ld_syscall(SYS_sched_yield);
  if (has_stack)
    ld_syscall(SYS_sigaltstack, &own->other_stack, NULL);
  if (own->mask & ALL_FAULTS)
    ld_change_mask(SIG_SETMASK, own->mask);
}
