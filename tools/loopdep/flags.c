/* Finds the plugin and its compilers, and prints them for a shell. */
#include "tool.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The same relative place serves in the build folder and wherever an installation is moved. */
const char *plugin_path(ld_arena *arena) {
  char *self = realpath("/proc/self/exe", NULL);
  for (int up = 0; self && up < 2 && strrchr(self, '/'); up++)
    *strrchr(self, '/') = 0;
  const char *path = ld_format(arena, "%s/lib/libloopdep.so", self ? self : "");
  free(self);
  return path;
}

const char *compiler_path(ld_arena *arena, const char *name) {
  const char *path = ld_format(arena, LD_LLVM_TOOLS "/%s", name);
  return access(path, X_OK) ? ld_format(arena, "%s-%d", name, LLVM_VERSION_MAJOR) : path;
}

static void print_word(const char *word, char end) {
  bool is_plain = !strpbrk(word, " \t\n!\"#$&'()*;<>?[\\]^`{|}~");
  fputs(is_plain ? "" : "'", stdout);
  for (; *word; word++)
    if (*word == '\'')
      fputs("'\\''", stdout);
    else
      putchar(*word);
  printf("%s%c", is_plain ? "" : "'", end);
}

int print_flags(ld_arena *arena, bool for_linker) {
  const char *plugin = plugin_path(arena);
  if (access(plugin, R_OK) && !complain("cannot read the plugin '%s': %s", plugin, strerror(errno)))
    return STATUS_FAILED;
  if (for_linker) {
    /* Otherwise ThinLTO imports only short functions, and drops those that it does not inline. */
    fputs(
        "-fuse-ld=lld -Wl,-mllvm,-import-instr-limit=1000,-mllvm,-avail-extern-to-local -Xlinker ",
        stdout);
    print_word(ld_format(arena, "--load-pass-plugin=%s", plugin), ' ');
  }
  if (LD_NEEDS_FPLUGIN)
    print_word(ld_format(arena, "-fplugin=%s", plugin), ' ');
  print_word(ld_format(arena, "-fpass-plugin=%s", plugin), '\n');
  return STATUS_OK;
}

int print_compiler(ld_arena *arena, const char *language) {
  static const char *const names[][2] = {{"c", "clang"}, {"c++", "clang++"}, {"fortran", "flang"}};
  for (int k = 0; k < LD_COUNT(names); k++)
    if (!strcmp(language, names[k][0])) {
      print_word(compiler_path(arena, names[k][1]), '\n');
      return STATUS_OK;
    }
  complain("the language is c, c++ or fortran, not '%s'", language);
  return STATUS_USAGE;
}
