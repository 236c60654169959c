/* A place in the source. */
#ifndef LD_SUPPORT_PLACE_H
#define LD_SUPPORT_PLACE_H

typedef struct {
  const char *file, *directory;
  unsigned line, column; /* 0 without debug locations. */
  void *location;
} ld_place;

#endif
