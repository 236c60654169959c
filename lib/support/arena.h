/* Memory that is released all at once, and the lists, tables and strings that live in it. */
#ifndef LD_SUPPORT_ARENA_H
#define LD_SUPPORT_ARENA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zero-initialize to start; nothing allocated from it is freed on its own. */
typedef struct {
  struct ld_chunk *chunks;
  char *next;
  size_t room;
} ld_arena;

/* Returns zeroed memory. Like LLVM's allocators, it ends the process if there is none. */
void *ld_allocate(ld_arena *arena, size_t bytes) __attribute__((returns_nonnull));
void ld_arena_release(ld_arena *arena);

#define LD_NEW(arena, type) ((type *)ld_allocate(arena, sizeof(type)))
#define LD_NEW_ARRAY(arena, type, count)                                                           \
  ((type *)ld_allocate(arena, sizeof(type) * (size_t)(count)))
#define LD_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

char *ld_format(ld_arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));

/* `list` followed by `separator` and `item`; just `item` if `list` is NULL or empty. */
const char *ld_join(ld_arena *arena, const char *list, const char *separator, const char *item);

/* A growing array; zero-initialize to start. Growing moves the items. */
#define LD_LIST(type)                                                                              \
  struct {                                                                                         \
    type *items;                                                                                   \
    int count, capacity;                                                                           \
  }

void *ld_grow(ld_arena *arena, void *items, int count, int *capacity, size_t item_size)
    __attribute__((returns_nonnull));

#define LD_PUSH(arena, list, ...)                                                                  \
  do {                                                                                             \
    __typeof__(*(list).items) pushed_ = __VA_ARGS__;                                               \
    (list).items = (__typeof__((list).items))ld_grow(                                              \
        arena, (void *)(list).items, (list).count, &(list).capacity, sizeof(__typeof__(pushed_))); \
    (list).items[(list).count++] = pushed_;                                                        \
  } while (0)

/* `item` points to each element in turn. The list must not grow meanwhile. */
#define LD_EACH(item, list)                                                                        \
  for (__typeof__(*(list).items) *item = (list).items;                                             \
       item && item != (list).items + (list).count; item++)

/* Maps pairs of pointers to pointers; zero-initialize to start. It cannot be iterated, so that no
 * result depends on an address. */
typedef struct {
  struct ld_entry *entries;
  size_t count, capacity;
} ld_table;

/* NULL if nothing was stored. `key` is never NULL; `subkey` may be. */
void *ld_get2(const ld_table *table, const void *key, const void *subkey);
void ld_put2(ld_arena *arena, ld_table *table, const void *key, const void *subkey,
             const void *value);

static inline void *ld_get(const ld_table *table, const void *key) {
  return ld_get2(table, key, NULL);
}

static inline void ld_put(ld_arena *arena, ld_table *table, const void *key, const void *value) {
  ld_put2(arena, table, key, NULL, value);
}

#endif
