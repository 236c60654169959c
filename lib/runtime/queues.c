#include "runtime/queues.h"

#include <stdatomic.h>

/* It costs less to look at so few than to keep track of them. */
enum { FEW_QUEUES = 4, WORD_BITS = 64, THIEF_SHIFT = 32 };

static void forget_emptied(const ld_queues *all) {
  for (int k = 0; all->count > FEW_QUEUES && k * WORD_BITS < all->count; k++)
    atomic_store_explicit(&all->emptied->words[k], 0, memory_order_relaxed);
}

void ld_fill_queues(const ld_queues *all, uint64_t chunks) {
  for (int k = 0; k < all->count; k++) {
    ld_queue *queue = &all->queues[k];
    atomic_store_explicit(&queue->taken, 0, memory_order_relaxed);
    queue->first = ld_start_of_part(chunks, k, all->count);
    queue->count = ld_start_of_part(chunks, k + 1, all->count) - queue->first;
  }
  forget_emptied(all);
}

void ld_reopen_queues(ld_queues *all) {
  all->kept = 0;
  forget_emptied(all);
}

/* The queue to go on with after one that has no more to give; the taker's own if there is none. */
static int next_queue(const ld_queues *all, ld_taker taker) {
  _Atomic uint64_t *words = all->emptied->words;
  if (all->count <= FEW_QUEUES)
    return (taker.at + 1) % all->count;
  atomic_fetch_or_explicit(&words[taker.at / WORD_BITS], (uint64_t)1 << taker.at % WORD_BITS,
                           memory_order_relaxed);
  for (int at = taker.at, rest = all->count, skipped; rest > 0; rest -= skipped) {
    uint64_t open =
        ~atomic_load_explicit(&words[at / WORD_BITS], memory_order_relaxed) >> at % WORD_BITS;
    skipped = (int)smaller((uint64_t)(WORD_BITS - at % WORD_BITS), (uint64_t)(all->count - at));
    if (open && __builtin_ctzll(open) < skipped)
      return at + __builtin_ctzll(open);
    at = (at + skipped) % all->count;
  }
  return taker.own;
}

static uint64_t in_all(uint64_t taken) { return (uint32_t)taken + (taken >> THIEF_SHIFT); }

uint64_t ld_take_chunk(const ld_queues *all, ld_taker *taker) {
  do {
    ld_queue *from = &all->queues[taker->at];
    bool is_own = taker->at == taker->own;
    if (in_all(atomic_load_explicit(&from->taken, memory_order_relaxed)) +
            (is_own ? 0 : all->kept) <
        from->count) {
      uint64_t taken = atomic_fetch_add_explicit(
          &from->taken, is_own ? 1 : (uint64_t)1 << THIEF_SHIFT, memory_order_relaxed);
      if (in_all(taken) < from->count)
        return from->first + (is_own ? (uint32_t)taken : from->count - 1 - (taken >> THIEF_SHIFT));
    }
  } while ((taker->at = next_queue(all, *taker)) != taker->own);
  return LD_NO_CHUNK;
}
