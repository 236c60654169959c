/* Loads for lanes that each walk along a row of their own. A few elements of each row are loaded at
 * once and transposed in registers, which takes a quarter of the loads, and no gather. */
#include "emit/emitter.h"

enum { MOST_LANES = 32 };

static LLVMValueRef shuffle(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef a,
                            LLVMValueRef b, const int *places, int count) {
  LLVMValueRef mask[MOST_LANES];
  for (int k = 0; k < count; k++)
    mask[k] = LLVMConstInt(e->i32, (uint64_t)places[k], false);
  return LLVMBuildShuffleVector(builder, a, b, LLVMConstVector(mask, (unsigned)count), "");
}

/* Of every `step`th part. */
static LLVMValueRef concatenate(const ld_emitter *e, LLVMBuilderRef builder,
                                const LLVMValueRef *parts, int count, int step) {
  if (count == 1)
    return parts[0];
  LLVMValueRef low = concatenate(e, builder, parts, count / 2, step),
               high = concatenate(e, builder, parts + (ptrdiff_t)count / 2 * step, count / 2, step);
  int places[MOST_LANES], lanes = 2 * (int)LLVMGetVectorSize(LLVMTypeOf(low));
  for (int k = 0; k < lanes; k++)
    places[k] = k;
  return shuffle(e, builder, low, high, places, lanes);
}

/* Within each group of `side` lanes, one half of a's and of b's in turn. */
static LLVMValueRef interleave(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef a,
                               LLVMValueRef b, int side, int half) {
  int places[MOST_LANES], lanes = (int)LLVMGetVectorSize(LLVMTypeOf(a));
  for (int k = 0; k < lanes; k++)
    places[k] = k % 2 * lanes + k / side * side + half * side / 2 + k % side / 2;
  return shuffle(e, builder, a, b, places, lanes);
}

void ld_transpose(const ld_emitter *e, LLVMBuilderRef builder, const LLVMValueRef *rows, int lanes,
                  LLVMValueRef *columns) {
  int side = (int)LLVMGetVectorSize(LLVMTypeOf(rows[0]));
  for (int k = 0; k < side; k++)
    columns[k] = concatenate(e, builder, rows + k, lanes / side, side);
  for (int done = 1; done < side; done *= 2) {
    LLVMValueRef next[MOST_LANES];
    for (int k = 0; k < side; k++)
      next[k] = interleave(e, builder, columns[k / 2], columns[k / 2 + side / 2], side, k % 2);
    for (int k = 0; k < side; k++)
      columns[k] = next[k];
  }
}
