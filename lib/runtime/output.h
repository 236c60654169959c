/* Text for a file, without stdio, whose state is the program's. */
#ifndef LD_RUNTIME_OUTPUT_H
#define LD_RUNTIME_OUTPUT_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  long file; /* -1 to keep all in `text`. */
  size_t length;
  bool failed;
  char text[PATH_MAX + 1];
} ld_text;

void ld_flush(ld_text *out);
void ld_add_bytes(ld_text *out, const char *bytes, size_t count);
void ld_add_text(ld_text *out, const char *text);
void ld_add_number(ld_text *out, const char *before, uint64_t number);

#endif
