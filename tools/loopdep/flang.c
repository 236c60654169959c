/* Makes a command for flang of one that may be gfortran's. */
#include "fortran.h"

#include "bridge/version.h"
#include "support/files.h"
#include "support/source.h"

#include <string.h>

/* A program whose compilation answers a question. It fits both source forms. */
static const char *write_probe(const fortran_project *project, const char *statement) {
  const char *path = ld_path_in(project->arena, project->folder, "probe.f90");
  ld_save(project->arena, path, ld_format(project->arena, "      %s\n      end\n", statement));
  return path;
}

/* The flag comes last, so that one that lacks its value fails. */
static bool compiles_with(const fortran_project *project, const char *flag) {
  words arguments = WORDS(compiler_path(project->arena, "flang"), write_probe(project, ""));
  return try_to_compile(project->arena, (invocation){project->folder, .arguments = arguments},
                        WORDS("-fsyntax-only", flag));
}

bool find_flang(fortran_project *project) {
  if (!LD_HAS_FORTRAN)
    return complain("Fortran needs LLVM %d, and this loopdep is built for LLVM %d",
                    LD_FIRST_LLVM_WITH_FORTRAN, LLVM_VERSION_MAJOR);
  return compiles_with(project, "-O2") ||
         complain("Fortran needs %s, which is missing or does not work; install flang-%d",
                  compiler_path(project->arena, "flang"), LLVM_VERSION_MAJOR);
}

/* gfortran has hundreds of flags of its own, so flang is asked, once for each. */
static bool accepts(fortran_project *project, const char *flag) {
  if (!has_word(project->accepted, flag) && !has_word(project->rejected, flag)) {
    words *list = compiles_with(project, flag) ? &project->accepted : &project->rejected;
    LD_PUSH(project->arena, *list, flag);
  }
  return has_word(project->accepted, flag);
}

void mention_rejected_flags(const fortran_project *project) {
  const char *list = NULL;
  LD_EACH (flag, project->rejected)
    list = ld_join(project->arena, list, " ", *flag);
  if (list)
    complain("note: left out what flang does not take: %s", list);
}

/* The value of the first of the options that is there. */
static const char *any_value(words flags, int *at, words names) {
  const char *value = NULL;
  LD_EACH (name, names)
    value = value ? value : option_value(flags, at, *name);
  return value;
}

static const char *path_for(ld_arena *arena, const command *what, const char *path) {
  return absolute_path(arena, ld_path_in(arena, what->directory, path));
}

static bool take_folder(ld_arena *arena, const command *what, int *at, flang_flags *to) {
  const char *path;
  if ((path = any_value(what->flags, at, WORDS("-J", "-module-dir", "-module"))))
    to->output = path_for(arena, what, path);
  else if ((path = any_value(what->flags, at, WORDS("-I", "-isystem", "-iquote", "-idirafter"))))
    LD_PUSH(arena, to->searched, path_for(arena, what, path));
  else if ((path = option_value(what->flags, at, "-fintrinsic-modules-path")))
    add_words(arena, &to->plain, WORDS("-fintrinsic-modules-path", path_for(arena, what, path)));
  return path;
}

/* flang does not run in the build's folder, from which these name a file. */
static const char *with_absolute_path(ld_arena *arena, const command *what, const char *flag) {
  if (!matches(flag, WORDS("@*", "-*profile-use=*", "-fprofile-sample-use=*", "-fpass-plugin=*",
                           "--config=*/*")))
    return flag;
  const char *path = flag[0] == '@' ? flag + 1 : strchr(flag, '=') + 1;
  return ld_format(arena, "%.*s%s", (int)(path - flag), flag, path_for(arena, what, path));
}

static bool take_pair(ld_arena *arena, const command *what, int *at, flang_flags *to) {
  const char **pair = what->flags.items + *at;
  if (*at + 1 == what->flags.count ||
      !matches(pair[0], WORDS("-[DU]", "-mllvm", "-mmlir", "-Xflang", "-target")))
    return false;
  add_words(arena, &to->plain, WORDS(pair[0], with_absolute_path(arena, what, pair[1])));
  *at += 2;
  return true;
}

static const char *nearest_level(const char *flag) {
  return !strcmp(flag, "-Og") ? "-O1" : matches(flag, WORDS("-O[sz]")) ? "-O2" : flag;
}

static bool is_kept(fortran_project *project, const command *what, const char *flag) {
  if (matches(flag, WORDS("-[DU]?*", "-mllvm=*", "@*")))
    return true;
  /* flang rejects this alone, when it changes nothing. */
  if (!strcmp(flag, "-fdefault-double-8"))
    return has_word(what->flags, "-fdefault-real-8");
  /* Operands, linking, warnings and debug information have no bearing on a verdict. */
  return !matches(flag, WORDS("[!-]*", "-[lLWg]*", "-std=*", "-pedantic*", "-pipe")) &&
         accepts(project, flag);
}

flang_flags translate_flags(fortran_project *project, const command *what) {
  ld_arena *arena = project->arena;
  flang_flags result = {.output = path_for(arena, what, ".")};
  LD_PUSH(arena, result.searched, result.output);
  add_words(arena, &result.plain,
            WORDS("-O2", is_fixed_form(what) ? "-ffixed-form" : "-ffree-form",
                  needs_preprocessor(what) ? "-cpp" : "-nocpp"));
  for (int at = 0; at < what->flags.count;) {
    if (take_folder(arena, what, &at, &result) || take_pair(arena, what, &at, &result))
      continue;
    const char *flag = with_absolute_path(arena, what, nearest_level(what->flags.items[at++]));
    if (is_kept(project, what, flag))
      LD_PUSH(arena, result.plain, flag);
  }
  LD_PUSH(arena, result.searched, result.output);
  return result;
}

invocation flang_invocation(ld_arena *arena, const fortran_source *source, const char *path) {
  words all = {0};
  LD_PUSH(arena, all, compiler_path(arena, "flang"));
  LD_EACH (folder, source->needed)
    add_words(arena, &all, WORDS("-I", *folder));
  LD_EACH (folder, source->flags.searched)
    add_words(arena, &all, WORDS("-I", *folder));
  add_words(arena, &all, source->flags.plain);
  add_words(arena, &all, WORDS("-x", "f95", path));
  return (invocation){source->folder, source->command->file, all, FORTRAN};
}

bool flang_finds_module(fortran_project *project, const fortran_source *source, const char *name) {
  ld_arena *arena = project->arena;
  if (has_word(project->installed, name))
    return true;
  const char *probe = write_probe(
      project, ld_format(arena, strchr(name, ':') ? "submodule(%s)probe" : "use %s", name));
  if (!try_to_compile(arena, flang_invocation(arena, source, probe), WORDS("-fsyntax-only")))
    return false;
  LD_PUSH(arena, project->installed, name);
  return true;
}
