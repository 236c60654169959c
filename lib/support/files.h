/* Writing files that others may be reading or writing. */
#ifndef LD_SUPPORT_FILES_H
#define LD_SUPPORT_FILES_H

#include "support/arena.h"

/* Replaces a regular file only once its successor is whole. On failure, errno says why. */
bool ld_save(ld_arena *arena, const char *path, const char *text);

#endif
