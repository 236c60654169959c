/* Looks into the ELF objects of the process. Unlike dlsym, that leaves dlerror as it is, allocates
 * nothing, and does not wait for another thread's dlopen. */
#ifndef LD_RUNTIME_OBJECTS_H
#define LD_RUNTIME_OBJECTS_H

#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
  uintptr_t base;
  ElfW(Dyn) * dynamic; /* NULL if it is linked statically. */
} ld_object;

/* NULL if it has none with that tag. */
ElfW(Dyn) * ld_dynamic_entry(ld_object object, int64_t tag);
/* The address that the object exports under that name, or 0. */
uintptr_t ld_find_symbol(ld_object object, const char *name);

/* Returns what to bind an imported function to; 0 to leave it. */
typedef uintptr_t ld_binder(const char *name);
/* The object's table of addresses must be writable. */
void ld_rebind_imports(ld_object object, ld_binder *bind);

typedef struct {
  uintptr_t dlmopen;     /* 0 in a static program. */
  char libomp[PATH_MAX]; /* The path of one that is loaded, if any. */
  uint64_t thread_local_bytes;
  bool has_own_allocator, is_known;
  bool has_program,
      has_self; /* Unless this code was loaded by dlmopen, both are in its namespace. */
} ld_loaded;

/* These two fail if the loader was caught changing its list, by a fork or a signal. */
bool ld_survey_objects(ld_loaded *loaded);
bool ld_visit_objects(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument);
/* Is this copy of the runtime in the program, which is never unloaded? */
bool ld_is_in_program(void);

#endif
