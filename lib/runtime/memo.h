/* What a guard has found out about memory that does not change meanwhile. A memo is a number of
 * answers so far, which is 0 at first, and room for the latest LD_MEMO_ENTRIES. Each is a question,
 * followed by two words. */
#ifndef LD_RUNTIME_MEMO_H
#define LD_RUNTIME_MEMO_H

#include <stdbool.h>
#include <stdint.h>

/* A time loop may rotate three arrays. */
enum { LD_MEMO_ENTRIES = 3, LD_ANSWER_WORDS = 2 };

/* Where the elements of an index array start and how many they are, in all and within a row. */
enum { LD_RANGE_QUESTION_WORDS = 4 };

/* Both take NULL for no memo. */
bool ld_look_up(const int64_t *memo, const void *question, uint64_t words, int64_t *answer);
void ld_memorize(int64_t *memo, const void *question, uint64_t words, const int64_t *answer);

#endif
