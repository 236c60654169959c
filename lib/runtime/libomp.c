/* A copy of libomp that is ours alone. It is loaded into a namespace of its own, so that neither
 * the program's OpenMP nor any other copy meets it.
 *
 * libomp ends the process when it lacks a thread, memory or a file, so its imports are bound to
 * functions that cannot fail: the threads and the heap are there before it starts. It also leaks
 * and asserts when it is restarted, so each start begins with its variables as they were loaded. */
#include "runtime/files.h"
#include "runtime/output.h"
#include "runtime/pool.h"

#include <dlfcn.h>
#include <locale.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { KMP_IDENT_KMPC = 2, KMP_HARD_PAUSED = 2, HEAP_ALIGNMENT = 16, MOST_SETTINGS = 16 };

const kmp_ident ld_location = {.flags = KMP_IDENT_KMPC, .source = ";loopdep;loopdep;0;0;;"};

/* Only the copy of the runtime that has started the pool uses these. */
static void *(*open_library)(Lmid_t, const char *, int);
static char *settings[MOST_SETTINGS];
static int setting_count;

/* Loading */

/* Its type is dlmopen's for the sake of the tail call. Once it sleeps in there, it needs no code of
 * ours, so nobody has to wait for it: the loop may be in a constructor, under the loader's lock. */
static void *load(Lmid_t thread, const char *path, int flags) {
  ld_leave_descriptors();
  path = ld_this_runtime.pool->libomp.path;
  flags = RTLD_NOW;
  ((ld_thread *)thread)->id = (int)ld_syscall(SYS_gettid);
  __attribute__((musttail)) return open_library(LM_ID_NEWLM, path, flags);
}

static void note_whether_loader_sleeps(void *sleeps) {
  *(bool *)sleeps = ld_state_of(ld_this_runtime.pool->loader.id) == 'S';
}

/* False if it is blocked. */
static bool join_loader(ld_pool *pool) {
  enum { PAUSE = 100000, PAUSES_PER_LOOK = 20, MOST_SLEEPS = 2 };
  for (int pauses = 1, sleeps = 0;
       pthread_tryjoin_np(pool->loader.handle, (void **)&pool->libomp.map); pauses++) {
    bool is_asleep = true;
    if (pauses % PAUSES_PER_LOOK == 0 && pool->loader.id) {
      ld_open_privately(note_whether_loader_sleeps, &is_asleep, ld_count_own_threads());
      if ((sleeps = is_asleep ? sleeps + 1 : 0) == MOST_SLEEPS)
        return false;
    }
    ld_sleep_on(&pool->loader.state, 0, PAUSE);
  }
  pool->loader.is_joinable = false;
  ld_await_removal(pool->loader.id);
  return true;
}

/* In libomp, or in the C library of its namespace. */
static void *symbol(const char *name) {
  uintptr_t address = 0;
  for (const struct link_map *each = ld_this_runtime.pool->libomp.map; each && !address;
       each = each->l_next)
    address = ld_find_symbol((ld_object){each->l_addr, each->l_ld}, name);
  return (void *)address;
}

static bool take_over(ld_libomp *libomp) {
  ld_object object = {libomp->map->l_addr, libomp->map->l_ld};
  /* This came with LLVM 19. Older ones insist on a file in /dev/shm. */
  if (!symbol("__kmpc_push_num_threads_list"))
    return false;
  const ElfW(Ehdr) *file = (const ElfW(Ehdr) *)object.base;
  const ElfW(Phdr) *segments = (const ElfW(Phdr) *)(object.base + file->e_phoff);
  for (int k = 0; k < file->e_phnum; k++) {
    if (segments[k].p_type == PT_TLS) {
      libomp->local_image = segments[k].p_memsz <= LD_LIBOMP_LOCAL_BYTES
                                ? (char *)(object.base + segments[k].p_vaddr)
                                : NULL;
      libomp->local_bytes = segments[k].p_filesz;
    }
    if (segments[k].p_type != PT_LOAD || !(segments[k].p_flags & PF_W))
      continue;
    libomp->variables = (char *)(object.base + segments[k].p_vaddr);
    libomp->bytes = segments[k].p_memsz;
    uintptr_t before = (uintptr_t)libomp->variables % (uintptr_t)sysconf(_SC_PAGESIZE);
    if (ld_syscall(SYS_mprotect, libomp->variables - before, before + libomp->bytes,
                   PROT_READ | PROT_WRITE))
      return false;
  }
  /* Its destructors would run before the program's, whose loops still need it. */
  ElfW(Dyn) *destructors = ld_dynamic_entry(object, DT_FINI_ARRAYSZ);
  char *initial = ld_map(libomp->bytes, 0);
  if (!destructors || !initial)
    return false;
  destructors->d_un.d_val = 0;
  libomp->push_num_threads = symbol("__kmpc_push_num_threads");
  libomp->fork_call = symbol("__kmpc_fork_call");
  libomp->barrier = symbol("__kmpc_barrier");
  libomp->bound_num_threads = symbol("__kmpc_bound_num_threads");
  libomp->bound_thread_num = symbol("__kmpc_bound_thread_num");
  libomp->parallel_start = symbol("GOMP_parallel_start");
  libomp->parallel_end = symbol("GOMP_parallel_end");
  libomp->set_blocktime = symbol("kmp_set_blocktime");
  libomp->pause_resource = symbol("__kmpc_pause_resource");
  libomp->initial = memcpy(initial, libomp->variables, libomp->bytes);
  return true;
}

ld_outcome ld_load_libomp(const ld_loaded *loaded) {
  const char *const paths[] = {loaded->libomp, "libomp.so.5", LD_LIBOMP_PATH};
  ld_pool *pool = ld_this_runtime.pool;
  ld_libomp *libomp = &pool->libomp;
  open_library = (void *)loaded->dlmopen;
  while (!libomp->initial) {
    if (!open_library || libomp->attempts == sizeof paths / sizeof *paths)
      return LD_HAD_NO_LIBOMP;
    const char *path = paths[libomp->attempts];
    if (!pool->loader.is_joinable && *path && strlen(path) < sizeof libomp->path) {
      memcpy(libomp->path, path, strlen(path) + 1);
      if (!ld_start_thread(&pool->loader, (void *)load, NULL,
                           LD_LEAST_STACK + loaded->thread_local_bytes))
        return LD_WAS_LIMITED;
    }
    if (pool->loader.is_joinable && !join_loader(pool))
      return LD_COULD_NOT_START;
    if (!libomp->map || !take_over(libomp)) {
      libomp->map = NULL;
      libomp->attempts++;
    }
  }
  return LD_WAS_PARALLEL;
}

/* What libomp gets in place of the C library's functions */

uint64_t ld_heap_for(int size) { return ((uint64_t)size + 16) << 18; }

/* The size goes in front. libomp frees next to nothing before it stops. */
static void *allocate_aligned(size_t bytes, size_t alignment) {
  ld_pool *pool = ld_this_runtime.pool;
  uint64_t taken = bytes + alignment + HEAP_ALIGNMENT;
  uintptr_t start = (uintptr_t)pool->memory + (uint64_t)pool->size * pool->stack_bytes +
                    atomic_fetch_add(&pool->heap_used, taken);
  if (start + taken > (uintptr_t)pool->memory + pool->bytes)
    return NULL;
  size_t *block = (size_t *)round_up(start + HEAP_ALIGNMENT, alignment);
  block[-1] = bytes;
  return block;
}

static void *own_malloc(size_t bytes) { return allocate_aligned(bytes, HEAP_ALIGNMENT); }

static void *own_calloc(size_t count, size_t bytes) { return own_malloc(count * bytes); }

static void *own_realloc(const size_t *old, size_t bytes) {
  void *block = own_malloc(bytes);
  return old && block ? memcpy(block, old, smaller(old[-1], bytes)) : block;
}

static int own_posix_memalign(void **block, size_t alignment, size_t bytes) {
  return !(*block = allocate_aligned(bytes, alignment));
}

static char *own_strdup(const char *text) {
  return memcpy(own_malloc(strlen(text) + 1), text, strlen(text) + 1);
}

static int own_setenv(const char *name, const char *value) {
  ld_text setting = {.file = -1};
  ld_add_text(&setting, name);
  ld_add_text(&setting, "=");
  ld_add_text(&setting, value);
  if (setting_count < MOST_SETTINGS - 1)
    settings[setting_count++] = own_strdup(setting.text);
  settings[setting_count] = NULL;
  return 0;
}

static int own_pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                              void *(*routine)(void *), void *argument) {
  (void)attributes;
  ld_thread *member = &ld_this_runtime.pool->members[++ld_this_runtime.pool->adopted];
  *handle = member->handle;
  member->routine = routine;
  member->argument = argument;
  ld_store_and_wake(&member->state, 1);
  return 0;
}

static int own_pthread_join(pthread_t handle) {
  for (int k = 1; k < ld_this_runtime.pool->size; k++)
    if (ld_this_runtime.pool->members[k].handle == handle)
      ld_end_thread(&ld_this_runtime.pool->members[k]);
  return 0;
}

/* libomp has one key, for its number of the thread. Going by the stack makes every caller the same
 * thread to it, so that it keeps nothing for the program's threads. */
static ld_thread *current_member(void) {
  ld_pool *pool = ld_this_runtime.pool;
  return &pool->members[(uint64_t)((char *)__builtin_frame_address(0) - pool->memory) /
                        pool->stack_bytes];
}

static void *own_pthread_getspecific(void) { return current_member()->specific; }

static int own_pthread_setspecific(pthread_key_t key, void *value) {
  (void)key;
  current_member()->specific = value;
  return 0;
}

/* The loader would call malloc, which reserves 64 MiB for each new thread. */
static void *own_tls_get_addr(const uintptr_t module_and_offset[2]) {
  return current_member()->thread_local_data + module_and_offset[1];
}

/* The C library would open a file for this. */
static long own_sysconf(int name) {
  return name == _SC_NPROCESSORS_CONF || name == _SC_NPROCESSORS_ONLN
             ? CPU_COUNT(&ld_this_runtime.pool->processors)
             : sysconf(name);
}

static long zero(void) { return 0; }

static uintptr_t bind_import(const char *name) {
#define OWN(function) {#function, (uintptr_t)own_##function}
#define NOTHING(function)                                                                          \
  {                                                                                                \
    #function, (uintptr_t)zero                                                                     \
  }
  static const struct {
    char name[sizeof "pthread_getspecific"];
    uintptr_t address;
  } BINDINGS[] = {OWN(malloc),
                  OWN(calloc),
                  OWN(realloc),
                  OWN(posix_memalign),
                  OWN(strdup),
                  NOTHING(free),
                  OWN(setenv),
                  NOTHING(unsetenv),
                  OWN(sysconf),
                  {"__sysconf", (uintptr_t)own_sysconf},
                  {"qsort", (uintptr_t)qsort},
                  OWN(pthread_create),
                  OWN(pthread_join),
                  NOTHING(pthread_getattr_np),
                  OWN(pthread_getspecific),
                  OWN(pthread_setspecific),
                  NOTHING(pthread_key_create),
                  NOTHING(pthread_key_delete),
                  NOTHING(pthread_setname_np),
                  NOTHING(__register_atfork),
                  NOTHING(dlopen),
                  NOTHING(dlsym),
                  /* Without /dev/shm and /tmp, it registers in its environment. */
                  NOTHING(opendir)};
  if (!strcmp(name, "__tls_get_addr") && ld_this_runtime.pool->libomp.local_image)
    return (uintptr_t)own_tls_get_addr;
  for (size_t k = 0; k < sizeof BINDINGS / sizeof *BINDINGS; k++)
    if (!strcmp(name, BINDINGS[k].name))
      return BINDINGS[k].address;
  return 0;
}

/* Starting and stopping */

/* Of the user's variables it gets only the two that show the team. They need its code for affinity.
 */
static void make_environment(void) {
  setting_count = 0;
  own_setenv("KMP_GTID_MODE", "2");
  own_setenv("KMP_BLOCKTIME", "1us");    /* This sets the unit. */
  own_setenv("KMP_HOT_TEAMS_MODE", "1"); /* A team that shrinks keeps its threads at hand. */
  own_setenv("KMP_TASKING", "0");
  own_setenv("KMP_WARNINGS", "0");
  own_setenv("OMP_TOOL", "disabled");
  const char *display = secure_getenv("OMP_DISPLAY_AFFINITY"),
             *format = secure_getenv("OMP_AFFINITY_FORMAT");
  if (display && format && *format && (!strcmp(display, "true") || !strcmp(display, "TRUE"))) {
    own_setenv("OMP_DISPLAY_AFFINITY", display);
    own_setenv("OMP_AFFINITY_FORMAT", format);
    own_setenv("KMP_TOPOLOGY_METHOD", "flat");
  } else {
    own_setenv("KMP_AFFINITY", "disabled");
  }
  *(char ***)symbol("environ") = settings;
}

void ld_start_libomp(void *unused) {
  (void)unused;
  ld_pool *pool = ld_this_runtime.pool;
  const ld_libomp *libomp = &pool->libomp;
  memcpy(libomp->variables, libomp->initial, libomp->bytes);
  ld_rebind_imports((ld_object){libomp->map->l_addr, libomp->map->l_ld}, bind_import);
  pool->heap_used = 0;
  pool->adopted = 0;
  pool->members[0] = (ld_thread){0};
  for (int k = 0; libomp->local_image && k < pool->size; k++)
    memcpy(pool->members[k].thread_local_data, libomp->local_image, libomp->local_bytes);
  make_environment();
  /* Its C library has not set up this thread's tables of characters. */
  ((locale_t (*)(locale_t))symbol("uselocale"))(LC_GLOBAL_LOCALE);
  ((int32_t (*)(const kmp_ident *))symbol("__kmpc_global_thread_num"))(&ld_location);
  libomp->push_num_threads(&ld_location, 0, pool->size);
  libomp->fork_call(&ld_location, 0, (void *)zero);
}

void ld_stop_libomp(void *unused) {
  (void)unused;
  ((locale_t (*)(locale_t))symbol("uselocale"))(LC_GLOBAL_LOCALE);
  ld_this_runtime.pool->libomp.pause_resource(KMP_HARD_PAUSED);
}
