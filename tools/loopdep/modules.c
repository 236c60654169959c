/* Makes the module files that a Fortran source needs, from the other sources. */
#include "fortran.h"

#include "support/source.h"

#include <string.h>
#include <sys/stat.h>

fortran_project open_project(ld_arena *arena, commands all, const char *folder) {
  fortran_project project = {arena, folder};
  bool is_needed = false;
  LD_EACH (each, all)
    is_needed |= each->is_asked_for && language_of(each) == FORTRAN;
  if (!is_needed || !find_flang(&project))
    return project;
  LD_EACH (each, all) {
    if (language_of(each) != FORTRAN)
      continue;
    const char *path = absolute_path(arena, ld_path_in(arena, each->directory, each->file));
    LD_PUSH(arena, project.sources,
            (fortran_source){each, path, ld_format(arena, "%s/%d", folder, project.sources.count),
                             .as_written = scan_modules(arena, path)});
  }
  return project;
}

/* Macros and included files have a say in what a source defines and uses. One that cannot be
 * preprocessed keeps its first guess, so that its errors show when it is compiled. */
static void preprocess(fortran_project *project, fortran_source *source) {
  if (source->is_preprocessed)
    return;
  ld_arena *arena = project->arena;
  source->is_preprocessed = true;
  source->flags = translate_flags(project, source->command);
  mkdir(source->folder, S_IRWXU);
  const char *text = ld_path_in(arena, project->folder, "preprocessed.f90");
  bool is_exact = try_to_compile(arena, flang_invocation(arena, source, source->path),
                                 WORDS("-E", "-Xflang", "-fpreprocess-include-lines", "-o", text));
  source->preprocessed = is_exact ? scan_modules(arena, text) : source->as_written;
}

/* Several targets may each have a module of one name. The build would take the one that is written
 * beside the user's own, or else the first on its search path. */
static int distance(const fortran_source *user, const fortran_source *provider) {
  const char *output = provider->flags.output;
  if (!strcmp(output, user->flags.output))
    return 0;
  int at = 0;
  for (words path = user->flags.searched; at < path.count; at++)
    if (!strcmp(output, path.items[at]) || same_file(output, path.items[at]))
      break;
  return at + 1;
}

static fortran_source *nearest_provider(fortran_project *project, const fortran_source *user,
                                        const char *name, bool preprocesses_all) {
  fortran_source *best = NULL;
  LD_EACH (each, project->sources) {
    if (preprocesses_all || has_word(each->as_written.defined, name))
      preprocess(project, each);
    if (has_word(each->preprocessed.defined, name) &&
        (!best || distance(user, each) < distance(user, best)))
      best = each;
  }
  return best;
}

static void add_needed(ld_arena *arena, fortran_source *user, const char *folder) {
  if (!has_word(user->needed, folder))
    LD_PUSH(arena, user->needed, folder);
}

static bool resolve(fortran_project *project, fortran_source *source);

static bool make_module_files(fortran_project *project, fortran_source *source) {
  if (resolve(project, source) && !source->has_module_files) {
    source->has_module_files = true;
    source->has_failed =
        !compile(project->arena, flang_invocation(project->arena, source, source->path),
                 WORDS("-fsyntax-only"));
  }
  return !source->has_failed;
}

static bool provide(fortran_project *project, fortran_source *user, const char *name) {
  fortran_source *provider = nearest_provider(project, user, name, false);
  if (!provider && flang_finds_module(project, user, name))
    return true;
  /* Preprocessing a whole project is slow, and so the last resort. */
  provider = provider ? provider : nearest_provider(project, user, name, true);
  if (!provider) {
    complain("note: '%s' uses module '%s', which none of the sources defines, and of which flang "
             "finds no module file that it can read",
             user->command->file, name);
    return true;
  }
  if (!make_module_files(project, provider))
    return complain("'%s' needs module '%s' of '%s'", user->command->file, name,
                    provider->command->file);
  add_needed(project->arena, user, provider->folder);
  LD_EACH (folder, provider->needed)
    add_needed(project->arena, user, *folder);
  return true;
}

/* In a cycle, a source is compiled before all its modules are there, and flang says so. */
static bool resolve(fortran_project *project, fortran_source *source) {
  if (source->is_resolved)
    return !source->has_failed;
  source->is_resolved = true;
  preprocess(project, source);
  words settled = {0};
  add_words(project->arena, &settled, source->preprocessed.defined);
  LD_EACH (name, source->preprocessed.used) {
    if (!has_word(settled, *name) && !provide(project, source, *name))
      source->has_failed = true;
    LD_PUSH(project->arena, settled, *name);
  }
  return !source->has_failed;
}

bool prepare_fortran(fortran_project *project, const command *what, invocation *how) {
  LD_EACH (source, project->sources)
    if (source->command == what && resolve(project, source)) {
      *how = flang_invocation(project->arena, source, source->path);
      return true;
    }
  return false;
}
