/* What a tentative chunk may touch, where the plan has not seen to it: its thread's stack and heap,
 * and its own records in the arrays that the loop writes. */
#include "runtime/batches.h"

#include <string.h>

/* Those of the chunk's iterations; none if they may overlap those of others. */
static ld_byte_range records_of(const ld_worker *worker, const ld_written *array) {
  uint64_t stride = (uint64_t)array->stride;
  uint64_t first = worker->schedule->first + worker->chunk * worker->batches->chunk;
  uint64_t end = smaller(first + worker->batches->chunk, worker->schedule->end);
  if (array->stride <= 0 || array->record_high - array->record_low > stride)
    return (ld_byte_range){0};
  return (ld_byte_range){array->record_high + (first - 1) * stride,
                         array->record_low + end * stride};
}

static bool is_within(ld_byte_range range, uintptr_t low, uintptr_t high) {
  return low >= range.low && high <= range.high && low <= high;
}

/* Are the bytes all in the chunk's own records, or between two records? */
static bool spares(const ld_worker *worker, const ld_written *array, uintptr_t low,
                   uintptr_t high) {
  ld_byte_range own = records_of(worker, array);
  if (!own.high || high < low || is_within(own, low, high))
    return own.high && low <= high;
  uint64_t stride = (uint64_t)array->stride, place = (low - array->record_low) % stride;
  return low >= array->record_low && place >= array->record_high - array->record_low &&
         high - low <= stride - place;
}

__attribute__((noinline, preserve_most)) bool ld_runtime_is_spared(ld_worker *worker, uintptr_t low,
                                                                   uintptr_t high) {
  const ld_written *spans = worker->head.spans;
  if (is_within(worker->loan, low, high) || is_within(worker->variable, low, high))
    return true;
  for (uint64_t k = 0; k < worker->batches->call->span_count; k++)
    if ((high < low || (low < spans[k].high && high > spans[k].low)) &&
        !spares(worker, &spans[k], low, high))
      return false;
  return true;
}

/* A string that starts before the result ends before the span. */
static uintptr_t start_of_text_before(const ld_written *span) {
  char before[LD_CACHE_LINE];
  const char *zero = ld_copy_safely(before, (const char *)span->low - sizeof before, sizeof before)
                         ? memrchr(before, 0, sizeof before)
                         : NULL;
  return zero ? span->low - (uintptr_t)(before + sizeof before - zero - 1) : 0;
}

__attribute__((noinline)) bool ld_runtime_reads_string(ld_worker *worker, const char *text) {
  uintptr_t low = (uintptr_t)text;
  if (low - worker->batches->error_cell < sizeof(int))
    return false;
  for (uint64_t k = 0; text && k < worker->batches->call->span_count; k++) {
    const ld_written *span = &worker->head.spans[k];
    if (k == worker->texts_known)
      worker->texts_before[worker->texts_known++] = start_of_text_before(span);
    if (low >= worker->texts_before[k] && low < span->high)
      return ld_runtime_is_spared(worker, low, low + strlen(text) + 1);
  }
  return text;
}

/* All of them go into the undo log at the first write. They are a guess, and may not be there. */
static bool borrow_records(ld_worker *worker, uintptr_t low, uintptr_t high) {
  for (uint64_t k = 0; k < worker->batches->call->span_count; k++) {
    const ld_written *array = &worker->head.spans[k];
    ld_byte_range own = array->is_lent ? records_of(worker, array) : (ld_byte_range){0};
    if (!own.high || !is_within(own, low, high))
      continue;
    if (!(worker->borrowed >> k & 1) &&
        !((worker->batches->threads > 1 || ld_can_read(own.low, own.high - own.low)) &&
          ld_runtime_remember(worker, own.low, own.high, true, 0)))
      return false;
    worker->borrowed |= 1U << k;
    worker->loan = own;
    return true;
  }
  return false;
}

static __attribute__((noinline, preserve_most)) bool owns_otherwise(ld_worker *worker,
                                                                    uintptr_t low, uintptr_t high) {
  return low == high || is_within(worker->variable, low, high) ||
         (worker->heap->kept && ld_has_allocated(worker->heap, low, high)) ||
         (worker->schedule && borrow_records(worker, low, high));
}

bool ld_runtime_owns(ld_worker *worker, uintptr_t low, uintptr_t high) {
  enum { RED_ZONE = 128 };
  if (__builtin_expect(low >= worker->heap_start && high <= worker->heap_end, 1))
    return true;
  uintptr_t top;
#ifdef __x86_64__
  __asm__ volatile("movq %%rsp, %0" : "=r"(top));
#else
  __asm__ volatile("mov %0, sp" : "=r"(top));
#endif
  return (low >= top - RED_ZONE && high <= worker->stack_base) ||
         is_within(worker->loan, low, high) || owns_otherwise(worker, low, high);
}

void *ld_runtime_loan(ld_worker *worker, void *start, uint64_t bytes) {
  uintptr_t low = (uintptr_t)start;
  return __builtin_expect(is_within(worker->loan, low, low + bytes), 1) ||
                 ld_runtime_owns(worker, low, low + bytes)
             ? start
             : NULL;
}

bool ld_runtime_borrow(ld_worker *worker, uintptr_t low, uintptr_t high) {
  bool is_kept = is_within(worker->variable, low, high);
  worker->variable = (ld_byte_range){low, high};
  return is_kept || ld_runtime_remember(worker, low, high, true, 0);
}

void ld_runtime_end_section(ld_worker *worker, uint64_t point) {
  worker->variable = (ld_byte_range){0};
  ld_runtime_post(worker, point);
}
