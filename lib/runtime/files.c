#include "runtime/files.h"

#include "runtime/output.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>

/* glibc's other name for clone, which a program may not define. */
int __clone(int (*start)(void *), void *stack, int flags, void *argument, ...);

bool ld_read_lines(const char *start, const char *middle, const char *end, ld_line_reader *read,
                   void *argument) {
  ld_text line = {.file = -1};
  ld_add_text(&line, start);
  ld_add_text(&line, middle);
  ld_add_text(&line, end);
  long file = ld_syscall(SYS_openat, AT_FDCWD, line.text, O_RDONLY | O_CLOEXEC), count;
  if (file < 0)
    return false;
  char bytes[PATH_MAX];
  bool wants_more = true;
  line.length = 0;
  while (wants_more && (count = ld_syscall(SYS_read, file, bytes, sizeof bytes)) > 0)
    for (long k = 0; wants_more && k < count; k++)
      if (bytes[k] == '\n') {
        line.text[line.length] = 0;
        line.length = 0;
        wants_more = read(line.text, argument);
      } else if (line.length < PATH_MAX) {
        line.text[line.length++] = bytes[k];
      }
  ld_syscall(SYS_close, file);
  return true;
}

uint64_t ld_next_number(const char **text, unsigned base) {
  uint64_t number = 0;
  while (**text == ' ' || **text == '\t')
    ++*text;
  for (;; ++*text) {
    unsigned digit = (unsigned)(**text >= 'a' ? **text - 'a' + 10 : **text - '0');
    if (digit >= base || (digit > 9 && **text < 'a'))
      return number;
    number = number > UINT64_MAX / base - 1 ? UINT64_MAX : number * base + digit;
  }
}

int ld_count_threads(void) {
  enum { OTHER_LINKS = 2 };
  struct stat folder = {.st_nlink = OTHER_LINKS};
  ld_syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &folder);
  return (int)folder.st_nlink - OTHER_LINKS;
}

void ld_leave_descriptors(void) { ld_syscall(SYS_close_range, 0, UINT32_MAX, CLOSE_RANGE_UNSHARE); }

typedef struct {
  ld_action *action;
  void *argument;
} errand;

static int run_errand(void *argument) {
  const errand *e = argument;
  ld_leave_descriptors();
  e->action(e->argument);
  /* The kernel tells the caller that this thread has ended by a plain store. */
  atomic_thread_fence(memory_order_release);
  return 0;
}

/* The helper is a bare thread, which takes no memory from malloc. It uses the thread-local storage
 * of the caller, who waits. */
bool ld_open_privately(ld_action *action, void *argument, int own) {
  enum { STACK_BYTES = 64 << 10 };
  if (ld_count_threads() == own + 1) {
    action(argument);
    return true;
  }
  _Alignas(16) char stack[STACK_BYTES];
  _Atomic int running = 1;
  int helper = __clone(run_errand, stack + sizeof stack,
                       CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                           CLONE_SYSVSEM | CLONE_CHILD_CLEARTID,
                       &(errand){action, argument}, NULL, NULL, &running);
  while (helper > 0 && running)
    ld_sleep_on(&running, 1, 0);
  ld_await_removal(helper);
  return helper > 0;
}
