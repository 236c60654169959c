/* Lists of words, and the files that they name. */
#include "tool.h"

#include "support/source.h"

#include <fnmatch.h>
#include <llvm-c/Core.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void add_words(ld_arena *arena, words *to, words more) {
  LD_EACH (word, more)
    LD_PUSH(arena, *to, *word);
}

bool has_word(words all, const char *word) {
  LD_EACH (each, all)
    if (!strcmp(*each, word))
      return true;
  return false;
}

bool matches(const char *word, words patterns) {
  LD_EACH (pattern, patterns)
    if (!fnmatch(*pattern, word, 0))
      return true;
  return false;
}

const char *after_prefix(const char *word, const char *prefix) {
  return strncmp(word, prefix, strlen(prefix)) ? NULL : word + strlen(prefix);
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

words split_words(ld_arena *arena, const char *line) {
  collector c = {.arena = arena};
  ld_split_command(line, collect, &c);
  return c.all;
}

const char *absolute_path(ld_arena *arena, const char *path) {
  char *here = getcwd(NULL, 0);
  path = ld_path_in(arena, here ? here : "", path);
  free(here);
  return path;
}

bool same_file(const char *a, const char *b) {
  struct stat x, y;
  return !stat(a, &x) && !stat(b, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

char *read_text(ld_arena *arena, const char *path) {
  LLVMMemoryBufferRef file;
  char *error = NULL;
  if (LLVMCreateMemoryBufferWithContentsOfFile(path, &file, &error)) {
    LLVMDisposeMessage(error);
    return NULL;
  }
  char *text = ld_format(arena, "%s", ld_after_byte_order_mark(LLVMGetBufferStart(file)));
  LLVMDisposeMemoryBuffer(file);
  return text;
}
