/* Reduces a build's command to the flags that say what the source means and how to optimize it. */
#include "tool.h"

#include "support/source.h"

#include <string.h>

/* A response file that cannot be read, or that names itself, is left for the compiler to report. */
static void expand(ld_arena *arena, const char *directory, words flags, int depth, words *all) {
  enum { DEEPEST = 8 };
  LD_EACH (word, flags) {
    const char *name = depth < DEEPEST ? after_prefix(*word, "@") : NULL;
    const char *text = name ? read_text(arena, ld_path_in(arena, directory, name)) : NULL;
    if (text)
      expand(arena, directory, split_words(arena, text), depth + 1, all);
    else
      LD_PUSH(arena, *all, *word);
  }
}

/* Steps over one flag and all that forwards it, as in `-Xclang -mllvm -Xclang -flag`. */
static const char *next_flag(words flags, int *at) {
  while (*at + 1 < flags.count && matches(flags.items[*at], WORDS("-X[cf]lang", "-Xpreprocessor",
                                                                  "-Xlinker", "-mllvm", "-mmlir")))
    ++*at;
  const char *word = flags.items[(*at)++];
  return matches(word, WORDS("-Xclang=*", "-mllvm=*")) ? strchr(word, '=') + 1 : word;
}

static bool takes_output(const char *flag) {
  return matches(flag,
                 WORDS("-o", "--output", "-M[FTQJ]", "-dependency-file", "-dependency-dot",
                       "-module-dependency-dir", "-header-include-file", "*-serialize-diagnostics",
                       "-serialize-diagnostic-file", "-diagnostic-log-file", "-opt-record-file",
                       "-stack-usage-file", "-gen-cdb-fragment-path", "-dumpdir", "-dumpbase",
                       "-*loopdep-report", "-*loopdep-dot"));
}

/* confine.c stops what is missing here, but the compiler then fails. */
static bool asks_for_output(const char *flag) {
  return matches(flag,
                 WORDS("--output=*", "-M*", "-Wp,-M*", "--write-*dependencies", "-save-temps*",
                       "--save-temps*", "-save-stats*", "--save-stats*", "-stats-file=*",
                       "-ftime-trace*", "-fsave-optimization-record*", "-foptimization-record-*",
                       "-fproc-stat-report*", "-fmodule-output*", "-fmodules-cache-path=*",
                       "-fcrash-diagnostics*", "-gen-reproducer*", "-fthin-link-bitcode=*",
                       "-coverage", "--coverage", "-ftest-coverage", "-gsplit-dwarf*",
                       "-coverage-notes-file=*", "-info-output-file=*", "-loopdep-report=*",
                       "--loopdep-report=*", "-loopdep-dot=*", "--loopdep-dot=*"));
}

/* These keep the plugin from running just once, or from giving each loop a verdict and a place. */
static bool spoils_report(const char *flag) {
  return matches(flag,
                 WORDS("-[cSE]", "-fsyntax-only", "--", "-f*plugin=*libloopdep*",
                       "-*loopdep-profile-generate", "-Rpass*", "-ffile-prefix-map*",
                       "-fdebug-prefix-map*", "-fdebug-compilation-dir*", "-gno-column-info"));
}

static bool is_gcc_pass(const char *flag) {
  return matches(flag,
                 WORDS("-ftree-*", "-fno-tree-*", "-fipa-*", "-fno-ipa-*", "-fconserve-stack"));
}

/* Steps over one option, and says whether it is to be kept. */
static bool next_is_wanted(words flags, int *at) {
  bool joins_output = after_prefix(flags.items[*at], "-o");
  const char *flag = next_flag(flags, at);
  if (takes_output(flag)) {
    if (*at < flags.count)
      next_flag(flags, at);
    return false;
  }
  return !joins_output && !asks_for_output(flag) && !spoils_report(flag) && !is_gcc_pass(flag);
}

const char *option_value(words flags, int *at, const char *name) {
  const char *rest = after_prefix(flags.items[*at], name);
  if (!rest || (!*rest && *at + 1 == flags.count))
    return NULL;
  *at += *rest ? 1 : 2;
  return *rest ? rest + (*rest == '=') : flags.items[*at - 1];
}

/* One command may compile several sources. A word after a flag may be its value, as in `-include
 * table.c`, though. */
static bool is_other_source(words flags, int at) {
  return is_source_name(flags.items[at]) &&
         !(at && matches(flags.items[at - 1], WORDS("-[DIJ]", "-i*", "--include", "-module*")));
}

void add_flags(ld_arena *arena, command *to, words given) {
  const char *source = ld_path_in(arena, to->directory, to->file);
  words flags = {0};
  expand(arena, to->directory, given, 0, &flags);
  bool is_past_source = false;
  for (int at = 0; at < flags.count;) {
    int first = at;
    const char *name = option_value(flags, &at, "-x");
    if (name) {
      if (!is_past_source)
        to->stated_language = strcmp(name, "none") ? name : NULL;
    } else if (same_file(source, ld_path_in(arena, to->directory, flags.items[at]))) {
      is_past_source = true;
      at++;
    } else if (next_is_wanted(flags, &at) && !is_other_source(flags, first)) {
      add_words(arena, &to->flags, (words){flags.items + first, at - first});
    }
  }
}
