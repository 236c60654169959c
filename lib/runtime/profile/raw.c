/* Writes what a module has counted into the raw profile, when it is unloaded or its process exits.
 * Each writer locks the folder, copies the file with its own records added, and renames the copy
 * over it. So runs add to a file without clobbering each other, and it is always whole. */
#include "runtime/output.h"
#include "runtime/profile/counters.h"
#include "runtime/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define TEXT(number) #number
#define HEAD(version)                                                                              \
  "{\"format\": \"" LD_RAW_FORMAT "\", \"version\": " TEXT(version) ", \"records\": ["

static const char OPENING[] = HEAD(LD_RAW_VERSION), CLOSING[] = "\n]}\n";

/* As it was when the program started, before any chdir. The counters stay mapped to the end, since
 * other threads may still be in a loop. */
static char pattern[PATH_MAX];

static long set_errno(long result) {
  if (result < 0)
    errno = (int)-result;
  return result < 0 ? -1 : result;
}

#define CALL(...) set_errno(ld_syscall(__VA_ARGS__))

static uint64_t bytes_for(const ld_profiled_loop *loop) {
  return round_up(sizeof(ld_counters) + (loop->pairs + 1) * sizeof loop->counters->distances[0],
                  LD_CACHE_LINE);
}

static uint64_t bytes_for_all(const ld_profiled_loop *loops, uint64_t count) {
  uint64_t bytes = 0;
  for (uint64_t k = 0; k < count; k++)
    bytes += bytes_for(&loops[k]);
  return bytes;
}

static void complain(const char *what, const char *path, const char *why) {
  ld_text out = {.file = STDERR_FILENO};
  const char *parts[] = {"loopdep: ", what, " '", path, "': ", why, "\n"};
  for (size_t k = 0; k < sizeof parts / sizeof *parts; k++)
    ld_add_text(&out, parts[k]);
  ld_flush(&out);
}

static void find_pattern(void) {
  const char *name = secure_getenv("LOOPDEP_PROFILE_FILE");
  name = name && *name ? name : "loopdep-%p.ldraw";
  ld_text path = {.file = -1};
  char folder[PATH_MAX];
  if (*name != '/' && CALL(SYS_getcwd, folder, sizeof folder) > 0) {
    for (const char *at = folder; *at; at++)
      ld_add_bytes(&path, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
    ld_add_text(&path, "/");
  }
  ld_add_text(&path, name);
  if (path.failed || path.length >= sizeof pattern)
    complain("cannot write the profile", name, strerror(ENAMETOOLONG));
  else
    memcpy(pattern, path.text, path.length + 1);
}

void ld_runtime_profile_start(ld_profiled_loop *loops, uint64_t count) {
  int error = errno;
  if (!*pattern)
    find_pattern();
  long memory = count ? CALL(SYS_mmap, NULL, bytes_for_all(loops, count), PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS, -1L, 0L)
                      : 0;
  if (memory == -1)
    complain("cannot count for the profile", pattern, strerror(errno));
  for (uint64_t k = 0; k < count && memory != -1; k++) {
    loops[k].counters = (ld_counters *)memory;
    memory += (long)bytes_for(&loops[k]);
  }
  errno = error;
}

/* The same in all modules of a process and in its forks, and new with each exec. */
static uint64_t run_number(void) {
  const uint64_t *random = (const uint64_t *)getauxval(AT_RANDOM);
  uint64_t halves[2] = {0, (uint64_t)CALL(SYS_getpid)};
  if (random)
    memcpy(halves, random, sizeof halves);
  /* These bytes seed the stack protector, so most of their bits are dropped. */
  return (halves[0] * 0x9e3779b97f4a7c15U ^ halves[1] * 0xc2b2ae3d27d4eb4fU) >> 16;
}

static uint64_t drain(ld_count *count) { return atomic_exchange(count, 0); }

static bool has_counts(const ld_profiled_loop *loop) {
  for (int k = 0; loop->counters && k < LD_SHARDS; k++)
    if (loop->counters->shards[k].calls)
      return true;
  return false;
}

static void put_record(ld_text *out, const ld_profiled_loop *loop) {
  ld_counters *counters = loop->counters;
  uint64_t calls = 0, trips = 0;
  for (int k = 0; k < LD_SHARDS; k++) {
    calls += drain(&counters->shards[k].calls);
    trips += drain(&counters->shards[k].trips);
  }
  ld_add_text(out, "\n{\"loop\": ");
  ld_add_text(out, loop->description);
  ld_add_number(out, ", \"run\": ", run_number());
  ld_add_number(out, ", \"calls\": ", calls);
  ld_add_number(out, ", \"trips\": ", trips);
  ld_add_number(out, ", \"sampled\": ", drain(&counters->sampled));
  ld_add_number(out, ", \"work\": ", drain(&counters->work));
  ld_add_number(out, ", \"bytes\": ", drain(&counters->bytes));
  ld_add_number(out, ", \"most_bytes\": ", drain(&counters->most_bytes));
  for (uint64_t row = 0; row <= loop->pairs; row++)
    for (int k = 0; k < LD_DISTANCE_CLASSES; k++)
      ld_add_number(out,
                    k     ? ","
                    : row ? "],\n ["
                          : ", \"distances\": [\n [",
                    drain(&counters->distances[row][k]));
  ld_add_text(out, "]]}");
}

/* The bytes of an earlier profile that come before its closing; 0 for an empty file, -1 for another
 * kind. */
static long kept_bytes(long file) {
  char opening[sizeof OPENING] = {0}, closing[sizeof CLOSING] = {0};
  long size = file < 0 ? 0 : CALL(SYS_lseek, file, 0L, SEEK_END),
       end = size - (long)strlen(CLOSING);
  if (!size)
    return 0;
  CALL(SYS_pread64, file, opening, strlen(OPENING), 0L);
  CALL(SYS_pread64, file, closing, strlen(CLOSING), end);
  return strcmp(opening, OPENING) != 0 || strcmp(closing, CLOSING) != 0 ? -1 : end;
}

static void copy_earlier(ld_text *out, long file, long bytes) {
  for (long at = 0; at < bytes && !out->failed; at += (long)out->length, ld_flush(out)) {
    long count = CALL(SYS_pread64, file, out->text, smaller((uint64_t)(bytes - at), PATH_MAX), at);
    out->failed = count <= 0;
    out->length = count > 0 ? (size_t)count : 0;
  }
}

static bool write_copy(long folder, const char *name, long earlier, long kept,
                       ld_profiled_loop *loops, uint64_t count) {
  static const char copy[] = ".loopdep-profile.tmp";
  CALL(SYS_unlinkat, folder, copy, 0L);
  ld_text out = {
      .file = CALL(SYS_openat, folder, copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666L)};
  if (out.file < 0)
    return false;
  copy_earlier(&out, earlier, kept);
  ld_add_text(&out, kept ? "" : OPENING);
  bool is_first = kept <= (long)strlen(OPENING);
  for (uint64_t k = 0; k < count; k++)
    if (has_counts(&loops[k])) {
      ld_add_text(&out, is_first ? "" : ",");
      put_record(&out, &loops[k]);
      is_first = false;
    }
  ld_add_text(&out, CLOSING);
  ld_flush(&out);
  bool written =
      !CALL(SYS_close, out.file) && !out.failed && !CALL(SYS_renameat, folder, copy, folder, name);
  int error = errno;
  CALL(SYS_unlinkat, folder, copy, 0L);
  errno = error;
  return written;
}

static bool is_regular(long file) {
  struct stat status;
  return !CALL(SYS_fstat, file, &status) && S_ISREG(status.st_mode);
}

static bool has_news(const ld_profiled_loop *loops, uint64_t count) {
  for (uint64_t k = 0; k < count; k++)
    if (has_counts(&loops[k]))
      return true;
  return false;
}

/* False if the file holds something else. */
static bool add_in_folder(long folder, const char *name, const char *path, ld_profiled_loop *loops,
                          uint64_t count) {
  long earlier = CALL(SYS_openat, folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  long kept = 0;
  if (earlier >= 0 && !is_regular(earlier))
    complain("cannot write the profile", path, "it is not a regular file");
  else if ((earlier < 0 && errno != ENOENT) ||
           ((kept = kept_bytes(earlier)) >= 0 && (!kept || has_news(loops, count)) &&
            !write_copy(folder, name, earlier, kept, loops, count)))
    complain("cannot write the profile", path, strerror(errno));
  CALL(SYS_close, earlier);
  return kept >= 0;
}

static bool add_to(const char *path, ld_profiled_loop *loops, uint64_t count) {
  /* The rename is to replace what a symbolic link points to, and not the link. */
  char resolved[PATH_MAX];
  const char *real = realpath(path, resolved) ? resolved : path, *slash = strrchr(real, '/');
  ld_text name = {.file = -1};
  ld_add_bytes(&name, slash ? real : ".", slash ? (size_t)(slash - real) + 1 : 1);
  long folder = CALL(SYS_openat, AT_FDCWD, name.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) {
    complain("cannot write the profile", path, strerror(errno));
    return true;
  }
  while (CALL(SYS_flock, folder, LOCK_EX) && errno == EINTR)
    continue;
  bool is_profile = add_in_folder(folder, slash ? slash + 1 : real, path, loops, count);
  /* Closing would not unlock it if another thread has forked meanwhile. */
  CALL(SYS_flock, folder, LOCK_UN);
  CALL(SYS_close, folder);
  return is_profile;
}

void ld_runtime_profile_finish(ld_profiled_loop *loops, uint64_t count) {
  int error = errno;
  ld_text path = {.file = -1};
  uint64_t process = (uint64_t)CALL(SYS_getpid);
  for (const char *at = pattern; *at; at++)
    if (at[0] == '%' && at[1] == 'p')
      ld_add_number(&path, "", process), at++;
    else
      ld_add_bytes(&path, at += at[0] == '%' && at[1] == '%', 1);
  if (*pattern && strcmp(pattern, "/dev/null") != 0 && !add_to(path.text, loops, count)) {
    ld_add_number(&path, ".", process);
    complain("writing the profile to", path.text,
             "the file asked for is not a raw profile of this version");
    add_to(path.text, loops, count);
  }
  errno = error;
}
