/* Makes the process single-threaded again, before a call that needs that. The program and each of
 * its libraries have a copy of the runtime, and an ELF note that leads to its ld_runtime_state. */
#include "runtime/lone.h"

#include "runtime/files.h"
#include "runtime/runtime.h"

#include <errno.h>
#include <link.h>
#include <stddef.h>
#include <string.h>
#include <sys/single_threaded.h>

#define NOTE_NAME "loopdep"

/* The type changes with ld_runtime_state. The offset is from the field itself. */
typedef struct {
  ElfW(Nhdr) header;
  char name[sizeof NOTE_NAME];
  int32_t offset;
} note;

__attribute__((visibility("hidden"))) ld_runtime_state ld_this_runtime;
_Atomic bool ld_runtime_is_off;

/* For harmless calls, this copy takes over what the others have been told before it was loaded. */
static void visit(ld_runtime_state *runtime, ld_call_kind kind) {
  void (*stop)(void) = runtime->stop_threads;
  if ((kind == LD_STOPS_THREADS || kind == LD_FORBIDS_CALLS) && stop && !runtime->is_sealed)
    stop();
  ld_runtime_state *told = kind == LD_IS_HARMLESS ? &ld_this_runtime : runtime;
  if (kind == LD_FORBIDS_CALLS || runtime->is_sealed)
    told->is_sealed = true;
  if (kind == LD_CATCHES_FAULTS || runtime->catches_faults)
    told->catches_faults = true;
}

static int visit_object(struct dl_phdr_info *info, size_t size, void *argument) {
  static const note OURS = {{sizeof NOTE_NAME, sizeof OURS.offset, 1}, NOTE_NAME, 0};
  (void)size;
  for (const ElfW(Phdr) *each = info->dlpi_phdr; each < info->dlpi_phdr + info->dlpi_phnum; each++)
    for (uint64_t at = 0; each->p_type == PT_NOTE && at + sizeof OURS <= each->p_memsz; at += 4) {
      const note *found = (const note *)(info->dlpi_addr + each->p_vaddr + at);
      if (!memcmp(found, &OURS, offsetof(note, offset)))
        visit((ld_runtime_state *)((uintptr_t)&found->offset + found->offset),
              *(ld_call_kind *)argument);
    }
  return 0;
}

static __attribute__((noinline)) void visit_all(ld_call_kind kind) {
  /* With "?", the note is kept or dropped together with this function. */
  __asm__ volatile(".pushsection .note." NOTE_NAME ",\"a?\",%%note\n"
                   ".balign 4\n"
                   ".long 8, 4, 1\n"
                   ".asciz \"" NOTE_NAME "\"\n"
                   ".long %c0 - .\n"
                   ".popsection" ::"i"(&ld_this_runtime));
  int error = errno;
  dl_iterate_phdr(visit_object, &kind);
  errno = error;
}

void ld_ask_other_runtimes(void) { visit_all(LD_IS_HARMLESS); }

void ld_runtime_before_call(int64_t number, int64_t first) {
  ld_call_kind kind = ld_kind_of_call(number, first);
  if (kind == LD_IS_HARMLESS || ld_this_runtime.is_sealed)
    return;
  ld_runtime_is_off = false;
  /* In the child of a threaded process, the loader's lock may be held for good. */
  if (kind != LD_STOPS_THREADS || (!__libc_single_threaded && ld_count_threads() != 1))
    visit_all(kind);
}
