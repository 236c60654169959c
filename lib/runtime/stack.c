#include "runtime/stack.h"

#include "runtime/files.h"
#include "runtime/runtime.h"

#include <errno.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>
#include <ucontext.h>

enum { SMALL_FRAME = 512, ASIDE_BYTES = 256 << 10, GRAIN_SHIFT = 16 };

/* Boehm's collector scans from wherever a signal finds a thread up to that thread's own stack. */
__attribute__((weak)) void GC_malloc(void);

__attribute__((naked, noinline)) void ld_call_on_stack(void *argument, ld_action *action,
                                                       char *top) {
#ifdef __x86_64__
  __asm__("pushq %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset %rbp, -16\n"
          "movq %rsp, %rbp\n.cfi_def_cfa_register %rbp\n"
          "movq %rdx, %rsp\ncallq *%rsi\n"
          "leave\n.cfi_def_cfa %rsp, 8\nretq");
#else
  __asm__("stp x29, x30, [sp, -16]!\n.cfi_def_cfa_offset 16\n.cfi_offset x29, -16\n"
          ".cfi_offset x30, -8\nmov x29, sp\n.cfi_def_cfa_register x29\n"
          "mov sp, x2\nblr x1\n"
          "mov sp, x29\nldp x29, x30, [sp], 16\n.cfi_def_cfa sp, 0\nret");
#endif
}

static bool call_with_room(uint64_t bytes, ld_action *action, void *argument) {
  ld_region stack;
  if (!ld_take_memory(&stack, bytes))
    return false;
  ld_call_on_stack(argument, action, stack.start + stack.bytes);
  ld_return_memory(&stack);
  return true;
}

bool ld_call_aside(ld_action *action, void *argument) {
  int error = errno;
  ld_signals blocked = ld_block_signals();
  bool was_called = call_with_room(ASIDE_BYTES, action, argument);
  errno = error;
  ld_change_mask(SIG_SETMASK, blocked);
  return was_called;
}

bool ld_runtime_with_stack(ld_action *action, void *argument, uint64_t bytes, uint64_t flags) {
  if (bytes <= SMALL_FRAME) {
    action(argument);
    return true;
  }
  if (bytes < INT64_MAX && !GC_malloc && !ld_this_runtime.is_sealed &&
      call_with_room(bytes + (flags & LD_RUN_ANY_DEPTH ? ld_most_stack_left() : LD_LEAST_STACK),
                     action, argument))
    return true;
  ld_note(LD_HAD_NO_MEMORY);
  return false;
}

typedef struct {
  uintptr_t frame;
  uint64_t below;
} placement;

static bool find_mapping(char *line, void *argument) {
  placement *p = argument;
  const char *at = line;
  uintptr_t start = ld_next_number(&at, 16);
  at++;
  if (ld_next_number(&at, 16) <= p->frame)
    return true;
  p->below = p->frame - start;
  return false;
}

static void read_mappings(void *argument) {
  ld_read_lines("/proc/thread-self/maps", "", "", find_mapping, argument);
}

static void find_placement(void *argument) { ld_open_privately(read_mappings, argument, 0); }

static uint64_t memory_size(void) {
  struct sysinfo system = {0};
  ld_syscall(SYS_sysinfo, &system);
  return (system.totalram + system.totalswap) * system.mem_unit;
}

uint64_t ld_most_stack_left(void) {
  enum { REMEMBERED = 16, SIZE_BITS = 6 };
  static _Atomic uint64_t memory, remembered[REMEMBERED];
  if (!memory)
    memory = memory_size();
  placement p = {(uintptr_t)__builtin_frame_address(0), memory};
  uint64_t limit = smaller(ld_limit(RLIMIT_STACK), memory);
  /* These bytes are at the top of the main stack. */
  if (getauxval(AT_RANDOM) - p.frame < limit)
    return limit;
  /* An entry has a hash of the thread and the place, and below that the size's logarithm. */
  uint64_t key = ((uint64_t)ld_syscall(SYS_gettid) << 40 ^ p.frame >> GRAIN_SHIFT) * LD_GOLDEN_STEP;
  _Atomic uint64_t *entry = &remembered[(key >> 32) % REMEMBERED];
  uint64_t found = *entry;
  if ((found ^ key << SIZE_BITS) >> SIZE_BITS) {
    ld_call_aside(find_placement, &p);
    uint64_t bytes = smaller(p.below, memory) + (1 << GRAIN_SHIFT);
    *entry = found = key << SIZE_BITS | (uint64_t)(64 - __builtin_clzll(bytes));
  }
  return (uint64_t)1 << found % (1 << SIZE_BITS);
}

/* The kernel calls a handler with a context on the stack. Are these words, from `address`, part of
 * one? */
static bool is_of_signal_frame(const uintptr_t *words, uintptr_t address, uintptr_t restorer) {
#ifdef __x86_64__
  const ucontext_t *context = (const ucontext_t *)(words + 1);
  return *words == restorer && !context->uc_link &&
         (uintptr_t)context->uc_mcontext.fpregs - address < LD_PAGE;
#else
  (void)restorer;
  return address % 16 == 0 && *words == (sizeof(struct fpsimd_context) << 32 | FPSIMD_MAGIC);
#endif
}

/* The kernel does the reading, since the stack's end is not known. */
static bool has_signal_frame(uintptr_t address, uintptr_t restorer) {
  enum { WORDS = 2048, CONTEXT_WORDS = 32 };
  uintptr_t words[WORDS + CONTEXT_WORDS], thread = (uintptr_t)__builtin_thread_pointer();
  /* A thread's descriptor comes right after its stack. */
  uintptr_t start = address, end = address + smaller(thread - address, LD_LEAST_STACK);
  for (; address < end; address += WORDS * sizeof *words) {
    struct iovec to = {words, sizeof words}, from = {(void *)address, sizeof words};
    long bytes = ld_syscall(SYS_process_vm_readv, ld_syscall(SYS_gettid), &to, 1, &from, 1);
    for (long k = 0; k < bytes / (long)sizeof *words - CONTEXT_WORDS; k++)
      if (is_of_signal_frame(words + k, address + (uintptr_t)k * sizeof *words, restorer))
        return true;
    if (bytes < (long)sizeof words)
      return bytes < 0 && address == start;
  }
  return false;
}

bool ld_is_in_handler(const void *frame) {
  uintptr_t tried = 1;
  for (int signal = 1; signal < _NSIG; signal++) {
    /* Some of this lasts when a handler resets its own disposition. */
    ld_disposition set = ld_disposition_of(signal);
    if (signal != LD_GLIBC_SETXID && (set.handler > (uintptr_t)SIG_IGN || set.flags) &&
        set.restorer != tried && has_signal_frame((uintptr_t)frame, tried = set.restorer))
      return true;
  }
  return false;
}
