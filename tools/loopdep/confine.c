/* Keeps the compilers from writing outside one folder. No list of flags can be complete, so the
 * kernel enforces it, through Landlock. */
#include "tool.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const uint64_t CHANGES = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR |
                                LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_DIR |
                                LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SYM;

static bool allow(int rules, const char *path, uint64_t access) {
  struct landlock_path_beneath_attr rule = {access, open(path, O_PATH | O_CLOEXEC)};
  if (rule.parent_fd < 0)
    return false;
  bool added = !syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
  close(rule.parent_fd);
  return added;
}

void confine_writes(const char *folder) {
  setenv("TMPDIR", folder, true);
  struct landlock_ruleset_attr handled = {.handled_access_fs = CHANGES};
  int rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
  if (rules < 0)
    return;
  if (allow(rules, folder, CHANGES) && allow(rules, "/dev/null", LANDLOCK_ACCESS_FS_WRITE_FILE) &&
      !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
    syscall(SYS_landlock_restrict_self, rules, 0);
  close(rules);
}
