/* The string functions that write, or that may stop short of a zero byte. */
#include <stdlib.h>
#include <string.h>

char *stpcpy(char *dest, const char *src) {
  size_t length = strlen(src);
  return (char *)memcpy(dest, src, length + 1) + length;
}

char *strcpy(char *dest, const char *src) { return memcpy(dest, src, strlen(src) + 1); }

char *strcat(char *dest, const char *src) {
  memcpy(dest + strlen(dest), src, strlen(src) + 1);
  return dest;
}

static size_t length_up_to(const char *text, size_t most) {
  size_t length = 0;
  while (length < most && text[length])
    length++;
  return length;
}

size_t strnlen(const char *string, size_t maxlen) { return length_up_to(string, maxlen); }

char *strncpy(char *dest, const char *src, size_t n) {
  size_t length = length_up_to(src, n);
  memset(dest + length, 0, n - length);
  return memcpy(dest, src, length);
}

char *strncat(char *dest, const char *src, size_t n) {
  size_t length = length_up_to(src, n);
  char *end = memcpy(dest + strlen(dest), src, length);
  end[length] = 0;
  return dest;
}

int strncmp(const char *s1, const char *s2, size_t n) {
  for (size_t at = 0; at < n; at++)
    if (s1[at] != s2[at] || !s1[at])
      return (unsigned char)s1[at] - (unsigned char)s2[at];
  return 0;
}

char *strtok_r(char *s, const char *delim, char **save_ptr) {
  char *token = s ? s : *save_ptr;
  token += strspn(token, delim);
  char *end = token + strcspn(token, delim);
  *save_ptr = end + (*end != 0);
  if (*end)
    *end = 0;
  return token == end ? NULL : token;
}

char *strdup(const char *s) {
  size_t bytes = strlen(s) + 1;
  char *copy = malloc(bytes);
  return copy ? memcpy(copy, s, bytes) : NULL;
}
