/* Floating-point sums that a pragma lets the vectorizer regroup, as `omp simd` does. Their bits
 * follow from what the vectorizer decides, so it has to see in a copy what it sees in the original.
 *
 * On AArch64 the same goes for `sum += a[i] * b[i]` with no pragma. The vectorizer keeps its order,
 * but rounds each product, while the iterations that are left over use a fused multiply-add. */
#ifndef LD_MODEL_HINTS_H
#define LD_MODEL_HINTS_H

#include "ir/ir.h"
#include "model/nest.h"

bool ld_is_hinted_sum(ld_program *program, ld_ir_loop *loop);
/* Is the instruction in the loop of such a sum? */
bool ld_is_in_hinted_sum(const ld_nest *nest, LLVMValueRef instruction);
/* The headers of those whose loops have a small limit to their counts. */
ld_blocks ld_find_short_sums(ld_program *program, LLVMValueRef function);
/* Refuses a loop that is around such a sum, or on the way to it. */
ld_refusal ld_check_short_sums(ld_program *program, ld_blocks sums, ld_ir_loop *loop);
/* Refuses if a copy of the nest is not sure to give the same bits. */
ld_refusal ld_check_hinted_sums(const ld_nest *nest, bool link_follows);

#endif
