/* Lines of the user's source files. */
#ifndef LD_SUPPORT_SOURCE_H
#define LD_SUPPORT_SOURCE_H

#include "support/arena.h"

/* `file`, taken relative to `directory` unless it is absolute. */
const char *ld_path_in(ld_arena *arena, const char *directory, const char *file);

bool ld_is_system_path(const char *path);

/* Line `number`, from 1, without its line end, but with a byte-order mark if it has one; NULL if
 * the file or the line is missing. `cache` keeps each file after the first call. */
const char *ld_source_line(ld_arena *arena, ld_table *cache, const char *path, unsigned number);

const char *ld_after_byte_order_mark(const char *text);

#endif
