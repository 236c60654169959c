/* Reads a compilation database. */
#include "tool.h"

#include "support/source.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool read_entry(ld_arena *arena, const ld_json *entry, const char *folder, command *result) {
  const char *directory = text_of(arena, ld_json_member(entry, "directory"));
  const char *line = text_of(arena, ld_json_member(entry, "command"));
  const ld_json *arguments = ld_json_member(entry, "arguments");
  words all = {0};
  for (int k = 0; k < ld_json_length(arguments); k++) {
    const char *word = text_of(arena, ld_json_element(arguments, k));
    if (word)
      LD_PUSH(arena, all, word);
  }
  if (!all.count && line)
    all = split_words(arena, line);
  *result = (command){.file = text_of(arena, ld_json_member(entry, "file"))};
  if (!directory || !result->file || !all.count)
    return false;
  result->directory = ld_path_in(arena, folder, directory);
  int compiler = all.count > 1 && strstr(basename(all.items[0]), "ccache");
  if (strstr(basename(all.items[compiler]), "++"))
    LD_PUSH(arena, result->flags, "--driver-mode=g++");
  add_flags(arena, result,
            (words){.items = all.items + compiler + 1, .count = all.count - compiler - 1});
  return true;
}

static bool select_commands(ld_arena *arena, const char *path, commands all, words files) {
  LD_EACH (each, all)
    each->is_asked_for = !files.count && language_of(each) != OTHER_LANGUAGE;
  LD_EACH (file, files) {
    int at = 0;
    while (at < all.count &&
           !same_file(*file, ld_path_in(arena, all.items[at].directory, all.items[at].file)))
      at++;
    if (at == all.count)
      return complain("'%s' has no command for '%s'", path, *file);
    all.items[at].is_asked_for = true;
  }
  return true;
}

bool read_database(ld_arena *arena, const char *path, words files, commands *all) {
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
  for (int k = 0; ok && k < ld_json_length(database); k++) {
    command entry;
    ok = read_entry(arena, ld_json_element(database, k), folder, &entry) ||
         complain("entry %d of '%s' lacks \"directory\", \"file\", or a command", k + 1, path);
    LD_PUSH(arena, *all, entry);
  }
  ld_json_dispose(database);
  return ok && select_commands(arena, path, *all, files);
}
