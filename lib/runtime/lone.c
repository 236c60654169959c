/* Makes the process single-threaded again, before a call that needs that. The program and each of
 * its libraries have a copy of the runtime, and an ELF note that leads to its ld_runtime_state. */
#include "runtime/lone.h"

#include "runtime/pool.h"

#include <errno.h>
#include <link.h>
#include <stddef.h>
#include <string.h>

#define NOTE_NAME "loopdep"

#ifdef __aarch64__
enum { ON_AARCH64 = true };
#define CHECK_NUMBER(name, x86_64, aarch64) _Static_assert(SYS_##name == (aarch64), #name);
#else
enum { ON_AARCH64 = false };
#define CHECK_NUMBER(name, x86_64, aarch64) _Static_assert(SYS_##name == (x86_64), #name);
#endif
LD_LONE_CALLS(CHECK_NUMBER)

/* The type is the version. The offset is from the field itself. */
typedef struct {
  ElfW(Nhdr) header;
  char name[sizeof NOTE_NAME];
  int32_t offset;
} note;

__attribute__((visibility("hidden"))) ld_runtime_state ld_this_runtime;
_Atomic bool ld_runtime_is_off;

static void inform(ld_runtime_state *to, const ld_runtime_state *from) {
  if (from->is_sealed)
    to->is_sealed = true;
  if (from->catches_faults)
    to->catches_faults = true;
}

/* `news` is what to tell the others; NULL to ask them. */
static void visit(ld_runtime_state *other, const ld_runtime_state *news) {
  if (news) {
    inform(other, news);
    return;
  }
  inform(&ld_this_runtime, other);
  ld_adopt_pool(other->pool);
}

static int visit_object(struct dl_phdr_info *info, size_t size, void *argument) {
  static const note OURS = {{sizeof NOTE_NAME, sizeof OURS.offset, LD_POOL_VERSION}, NOTE_NAME, 0};
  (void)size;
  for (const ElfW(Phdr) *each = info->dlpi_phdr; each < info->dlpi_phdr + info->dlpi_phnum; each++)
    for (uint64_t at = 0; each->p_type == PT_NOTE && at + sizeof OURS <= each->p_memsz; at += 4) {
      const note *found = (const note *)(info->dlpi_addr + each->p_vaddr + at);
      if (!memcmp(found, &OURS, offsetof(note, offset)))
        visit((ld_runtime_state *)((uintptr_t)&found->offset + found->offset), argument);
    }
  return 0;
}

static __attribute__((noinline)) void visit_all(ld_runtime_state *news) {
  /* With "?", the note is kept or dropped together with this function. */
  __asm__ volatile(
      ".pushsection .note." NOTE_NAME ",\"a?\",%%note\n"
      ".balign 4\n"
      ".long 8, 4, " LD_TEXT_OF(LD_POOL_VERSION) "\n"
                                                 ".asciz \"" NOTE_NAME "\"\n"
                                                 ".long %c0 - .\n"
                                                 ".popsection" ::"i"(&ld_this_runtime));
  int error = errno;
  ld_visit_objects(visit_object, news);
  errno = error;
}

void ld_ask_other_runtimes(void) { visit_all(NULL); }

static void stop_threads(void) {
  if (!ld_this_runtime.pool && !ld_is_only_thread())
    ld_ask_other_runtimes();
  if (ld_this_runtime.pool && ld_this_runtime.pool->starter)
    ld_call_aside(ld_stop_pool, __builtin_frame_address(0));
  ld_release_kept_memory();
}

void ld_runtime_before_call(int64_t number, int64_t first) {
  ld_call_kind kind = ld_kind_of_call(ld_call_of_number(number, ON_AARCH64), first);
  if (kind == LD_IS_HARMLESS || ld_this_runtime.is_sealed)
    return;
  ld_runtime_is_off = false;
  if (kind != LD_CATCHES_FAULTS)
    stop_threads();
  if (kind == LD_STOPS_THREADS)
    return;
  ld_runtime_state news = {.is_sealed = kind == LD_FORBIDS_CALLS,
                           .catches_faults = kind == LD_CATCHES_FAULTS};
  visit_all(&news);
  inform(&ld_this_runtime, &news);
}
