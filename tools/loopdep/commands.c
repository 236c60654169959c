/* Reads a compilation database, and reduces its commands to their flags. */
#include "tool.h"

#include "support/source.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool same_file(const char *a, const char *b) {
  struct stat x, y;
  return !stat(a, &x) && !stat(b, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static bool starts_with(const char *text, const char *prefix) {
  return !strncmp(text, prefix, strlen(prefix));
}

/* The number of words, from this one, that ask for an output or would keep the plugin from running
 * just once. */
static int unwanted_words(const char *word) {
  static const char *const with_value[] = {"-o",  "-MF", "-MT",
                                           "-MQ", "-MJ", "--serialize-diagnostics"};
  static const char *const alone[] = {
      "-c", "-S", "-E", "-M", "-MM", "-MD", "-MMD", "-MP", "-fsyntax-only", "--coverage", "--"};
  static const char *const prefixes[] = {"-Wp,-M",
                                         "-save-temps",
                                         "--save-temps",
                                         "-ftime-trace",
                                         "-gsplit-dwarf",
                                         "-fsave-optimization-record",
                                         "-ftest-coverage",
                                         "-fstack-usage",
                                         "-Rpass",
                                         "-ffile-prefix-map",
                                         "-fdebug-prefix-map",
                                         "-fdebug-compilation-dir",
                                         "-gno-column-info",
                                         /* GCC's own passes: */ "-ftree-",
                                         "-fno-tree-",
                                         "-fipa-",
                                         "-fno-ipa-",
                                         "-fconserve-stack"};
  for (int k = 0; k < LD_COUNT(with_value); k++)
    if (starts_with(word, with_value[k]))
      return strcmp(word, with_value[k]) ? 1 : 2;
  for (int k = 0; k < LD_COUNT(alone); k++)
    if (!strcmp(word, alone[k]))
      return 1;
  for (int k = 0; k < LD_COUNT(prefixes); k++)
    if (starts_with(word, prefixes[k]))
      return 1;
  return starts_with(word, "-f") && strstr(word, "plugin=") && strstr(word, "libloopdep");
}

void add_flags(ld_arena *arena, command *to, words flags) {
  const char *source = ld_path_in(arena, to->directory, to->file);
  for (int at = 0; at < flags.count;) {
    const char *word = flags.items[at];
    int skipped = unwanted_words(word);
    if (!skipped && !same_file(source, ld_path_in(arena, to->directory, word)))
      LD_PUSH(arena, to->flags, word);
    at += skipped ? skipped : 1;
  }
}

typedef struct {
  ld_arena *arena;
  words all;
} collector;

static void collect(void *state, const char *word) {
  collector *c = state;
  if (word)
    LD_PUSH(c->arena, c->all, ld_format(c->arena, "%s", word));
}

static bool read_entry(ld_arena *arena, const ld_json *entry, const char *folder, command *result) {
  const char *directory = text_of(arena, ld_json_member(entry, "directory"));
  const char *line = text_of(arena, ld_json_member(entry, "command"));
  const ld_json *arguments = ld_json_member(entry, "arguments");
  collector c = {.arena = arena};
  for (int k = 0; k < ld_json_length(arguments); k++)
    collect(&c, text_of(arena, ld_json_element(arguments, k)));
  if (!c.all.count && line)
    ld_split_command(line, collect, &c);
  *result = (command){.file = text_of(arena, ld_json_member(entry, "file"))};
  if (!directory || !result->file || !c.all.count)
    return false;
  result->directory = ld_path_in(arena, folder, directory);
  int compiler = c.all.count > 1 && strstr(basename(c.all.items[0]), "ccache");
  if (strstr(basename(c.all.items[compiler]), "++"))
    LD_PUSH(arena, result->flags, "--driver-mode=g++");
  add_flags(arena, result,
            (words){.items = c.all.items + compiler + 1, .count = c.all.count - compiler - 1});
  return true;
}

static bool is_c_or_cpp(const char *file) {
  static const char *const endings[] = {".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".cp"};
  const char *ending = strrchr(file, '.');
  for (int k = 0; ending && k < LD_COUNT(endings); k++)
    if (!strcmp(ending, endings[k]))
      return true;
  return false;
}

static bool select_commands(ld_arena *arena, const char *path, commands all, words files,
                            commands *found) {
  LD_EACH (each, all)
    if (!files.count && is_c_or_cpp(each->file))
      LD_PUSH(arena, *found, *each);
  LD_EACH (file, files) {
    int at = 0;
    while (at < all.count &&
           !same_file(*file, ld_path_in(arena, all.items[at].directory, all.items[at].file)))
      at++;
    if (at == all.count)
      return complain("'%s' has no command for '%s'", path, *file);
    LD_PUSH(arena, *found, all.items[at]);
  }
  return true;
}

bool read_database(ld_arena *arena, const char *path, words files, commands *found) {
  struct stat status;
  if (!stat(path, &status) && S_ISDIR(status.st_mode))
    path = ld_path_in(arena, path, "compile_commands.json");
  char *error = NULL;
  ld_json *database = ld_json_read(path, &error, &(bool){false});
  bool ok = database || complain("cannot read '%s': %s", path, error);
  free(error);
  ok = ok &&
       (ld_json_length(database) >= 0 || complain("'%s' is not a list of compile commands", path));
  const char *folder = ld_format(arena, "%.*s.", (int)(basename(path) - path), path);
  commands all = {0};
  for (int k = 0; ok && k < ld_json_length(database); k++) {
    command entry;
    ok = read_entry(arena, ld_json_element(database, k), folder, &entry) ||
         complain("entry %d of '%s' lacks \"directory\", \"file\", or a command", k + 1, path);
    LD_PUSH(arena, all, entry);
  }
  ld_json_dispose(database);
  return ok && select_commands(arena, path, all, files, found);
}
