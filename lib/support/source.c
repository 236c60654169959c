#include "support/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct source {
  const char *path;
  LD_LIST(const char *) lines;
  const struct source *next;
} source;

const char *ld_path_in(ld_arena *arena, const char *directory, const char *file) {
  return file[0] == '/' || !*directory ? file : ld_format(arena, "%s/%s", directory, file);
}

bool ld_is_system_path(const char *path) {
  return strstr(path, "/include/c++/") || strstr(path, "/usr/include/") ||
         strstr(path, "/lib/clang/");
}

static void read_lines(ld_arena *arena, source *text) {
  struct stat status;
  /* Opening a pipe that the compiler has already drained would block. */
  FILE *file =
      !stat(text->path, &status) && S_ISREG(status.st_mode) ? fopen(text->path, "r") : NULL;
  if (!file)
    return;
  char *line = NULL;
  size_t room = 0;
  /* As for clang, a carriage return ends a line even without a line feed. */
  while (getline(&line, &room, file) >= 0) {
    const char *rest = line;
    do {
      size_t length = strcspn(rest, "\r\n");
      LD_PUSH(arena, text->lines, ld_format(arena, "%.*s", (int)length, rest));
      rest += length + (rest[length] == '\r');
    } while (*rest && *rest != '\n');
  }
  free(line);
  fclose(file);
}

const char *ld_source_line(ld_arena *arena, ld_table *cache, const char *path, unsigned number) {
  const source *first = ld_get(cache, cache), *text = first;
  while (text && strcmp(text->path, path) != 0)
    text = text->next;
  if (!text) {
    source *added = LD_NEW(arena, source);
    *added = (source){.path = path, .next = first};
    read_lines(arena, added);
    ld_put(arena, cache, cache, added);
    text = added;
  }
  return number >= 1 && number <= (unsigned)text->lines.count ? text->lines.items[number - 1]
                                                              : NULL;
}

const char *ld_after_byte_order_mark(const char *text) {
  static const char MARK[] = "\xEF\xBB\xBF";
  return text + (strncmp(text, MARK, strlen(MARK)) ? 0 : strlen(MARK));
}
