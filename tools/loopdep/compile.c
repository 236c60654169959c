/* Runs a compiler on one source. */
#include "tool.h"

#include "support/source.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

invocation clang_invocation(ld_arena *arena, const command *what, const char *folder) {
  words all = {0};
  add_words(arena, &all, WORDS(compiler_path(arena, "clang"), "-O2"));
  add_words(arena, &all, what->flags);
  add_words(arena, &all,
            WORDS("-fno-discard-value-names", "-fno-crash-diagnostics",
                  ld_format(arena, "-fmodules-cache-path=%s/clang-modules", folder)));
  if (LD_NEEDS_FPLUGIN)
    LD_PUSH(arena, all, ld_format(arena, "-fplugin=%s", plugin_path(arena)));
  add_words(arena, &all,
            WORDS("-x", what->stated_language ? what->stated_language : "none",
                  strchr("-@", what->file[0]) ? ld_format(arena, "./%s", what->file) : what->file));
  return (invocation){what->directory, what->file, all, C_OR_CPP};
}

static int run_compiler(ld_arena *arena, invocation how, words more, bool is_silent) {
  words all = {0};
  add_words(arena, &all, how.arguments);
  add_words(arena, &all, WORDS("-w", "-Qunused-arguments"));
  add_words(arena, &all, more);
  return run_program(arena, all, how.directory, -1, -1, is_silent);
}

bool compile(ld_arena *arena, invocation how, words more) {
  int error = run_compiler(arena, how, more, false);
  if (error > 0)
    return complain("cannot run %s in '%s': %s", how.arguments.items[0],
                    *how.directory ? how.directory : ".", strerror(error));
  return !error || complain("'%s' does not compile", how.file);
}

bool try_to_compile(ld_arena *arena, invocation how, words more) {
  return !run_compiler(arena, how, more, true);
}

ld_json *compile_for_report(ld_arena *arena, invocation how, const char *folder, bool optimize) {
  const char *path = ld_path_in(arena, folder, "report.json");
  words more = {0};
  add_words(arena, &more, optimize ? WORDS("-g") : WORDS("-gline-tables-only", "-O0"));
  add_words(arena, &more,
            WORDS("-c", "-emit-llvm", "-o", ld_path_in(arena, folder, "object.bc"),
                  ld_format(arena, "-fpass-plugin=%s", plugin_path(arena)), "-mllvm",
                  ld_format(arena, "-loopdep-report=%s", path)));
  ld_json *report = NULL;
  char *error = NULL;
  if (compile(arena, how, more) && !(report = ld_json_read(path, &error, &(bool){false})))
    complain("the compiler wrote no report for '%s'", how.file);
  free(error);
  unlink(path);
  return report;
}
