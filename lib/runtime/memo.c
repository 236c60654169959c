#include "runtime/memo.h"

#include <string.h>

bool ld_look_up(const int64_t *memo, const void *question, uint64_t words, int64_t *answer) {
  for (uint64_t k = 0; memo && k < (uint64_t)*memo && k < LD_MEMO_ENTRIES; k++) {
    const int64_t *entry = memo + 1 + k * (words + LD_ANSWER_WORDS);
    if (!memcmp(entry, question, words * sizeof *entry)) {
      memcpy(answer, entry + words, LD_ANSWER_WORDS * sizeof *entry);
      return true;
    }
  }
  return false;
}

void ld_memorize(int64_t *memo, const void *question, uint64_t words, const int64_t *answer) {
  if (!memo)
    return;
  int64_t *entry = memo + 1 + (uint64_t)(*memo)++ % LD_MEMO_ENTRIES * (words + LD_ANSWER_WORDS);
  memcpy(entry, question, words * sizeof *entry);
  memcpy(entry + words, answer, LD_ANSWER_WORDS * sizeof *entry);
}
