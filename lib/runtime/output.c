#include "runtime/output.h"

#include "runtime/system.h"

#include <errno.h>
#include <string.h>

__attribute__((noinline)) void ld_flush(ld_text *out) {
  for (size_t at = 0; at < out->length && !out->failed;) {
    long written = ld_syscall(SYS_write, out->file, out->text + at, out->length - at);
    out->failed = written < 0 && written != -EINTR;
    if (out->failed)
      errno = (int)-written;
    at += written > 0 ? (size_t)written : 0;
  }
  out->length = 0;
}

__attribute__((noinline)) void ld_add_bytes(ld_text *out, const char *bytes, size_t count) {
  for (size_t k = 0; k < count; k++) {
    if (out->length == PATH_MAX)
      ld_flush(out);
    out->text[out->length++] = bytes[k];
  }
  out->text[out->length] = 0;
}

__attribute__((noinline)) void ld_add_text(ld_text *out, const char *text) {
  ld_add_bytes(out, text, strlen(text));
}

__attribute__((noinline)) void ld_add_number(ld_text *out, const char *before, uint64_t number) {
  char digits[24], *start = digits + sizeof digits;
  do
    *--start = (char)('0' + number % 10);
  while (number /= 10);
  ld_add_text(out, before);
  ld_add_bytes(out, start, (size_t)(digits + sizeof digits - start));
}
