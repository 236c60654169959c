#include "support/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* AddressSanitizer can watch only the ends of chunks. */
#ifdef __SANITIZE_ADDRESS__
enum { CHUNK_BYTES = 0, ALIGNMENT = 16 };
#else
enum { CHUNK_BYTES = 32 * 1024, ALIGNMENT = 16 };
#endif

struct ld_chunk {
  struct ld_chunk *previous;
  _Alignas(ALIGNMENT) char bytes[];
};

struct ld_entry {
  const void *key, *subkey, *value;
};

void *ld_allocate(ld_arena *arena, size_t bytes) {
  bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (!arena->next || bytes > arena->room) {
    size_t size = bytes > CHUNK_BYTES ? bytes : CHUNK_BYTES;
    struct ld_chunk *chunk = calloc(1, sizeof *chunk + size);
    if (!chunk) {
      fputs("loopdep: out of memory\n", stderr);
      abort();
    }
    chunk->previous = arena->chunks;
    *arena = (ld_arena){chunk, chunk->bytes, size};
  }
  void *memory = arena->next;
  arena->next += bytes;
  arena->room -= bytes;
  return memory;
}

void ld_arena_release(ld_arena *arena) {
  struct ld_chunk *chunk = arena->chunks;
  *arena = (ld_arena){0};
  while (chunk) {
    struct ld_chunk *previous = chunk->previous;
    free(chunk);
    chunk = previous;
  }
}

char *ld_format(ld_arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
  va_end(arguments);
  char *text = ld_allocate(arena, size);
  va_start(arguments, format);
  vsnprintf(text, size, format, arguments);
  va_end(arguments);
  return text;
}

const char *ld_join(ld_arena *arena, const char *list, const char *separator, const char *item) {
  return list && *list ? ld_format(arena, "%s%s%s", list, separator, item) : item;
}

void *ld_grow(ld_arena *arena, void *items, int count, int *capacity, size_t item_size) {
  if (items && count < *capacity)
    return items;
  *capacity = count ? 2 * count : 4;
  void *grown = ld_allocate(arena, (size_t)*capacity * item_size);
  if (items)
    memcpy(grown, items, (size_t)count * item_size);
  return grown;
}

/* The entry that holds the key, or the empty one where it belongs. */
static struct ld_entry *find(const ld_table *table, const void *key, const void *subkey) {
  uint64_t hash = ((uintptr_t)key * 31 + (uintptr_t)subkey) * 0x9e3779b97f4a7c15U;
  for (size_t at = hash >> 32;; at++) {
    struct ld_entry *entry = &table->entries[at & (table->capacity - 1)];
    if (!entry->key || (entry->key == key && entry->subkey == subkey))
      return entry;
  }
}

void *ld_get2(const ld_table *table, const void *key, const void *subkey) {
  return table->count ? (void *)find(table, key, subkey)->value : NULL;
}

static void enlarge(ld_arena *arena, ld_table *table) {
  ld_table old = *table;
  table->capacity = old.capacity ? 2 * old.capacity : 16;
  table->entries = LD_NEW_ARRAY(arena, struct ld_entry, table->capacity);
  for (size_t at = 0; at < old.capacity; at++)
    if (old.entries[at].key)
      *find(table, old.entries[at].key, old.entries[at].subkey) = old.entries[at];
}

void ld_put2(ld_arena *arena, ld_table *table, const void *key, const void *subkey,
             const void *value) {
  if (2 * table->count >= table->capacity)
    enlarge(arena, table);
  struct ld_entry *entry = find(table, key, subkey);
  table->count += !entry->key;
  *entry = (struct ld_entry){key, subkey, value};
}
