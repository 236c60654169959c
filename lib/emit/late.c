#include "emit/late.h"

#include "ir/ir.h"
#include "pack/names.h"

bool ld_touch_up(ld_analyses *analyses, LLVMValueRef function) {
  if (!ld_has_attribute(function, LD_DONE))
    return false;
  bool changed = ld_pad_short_vectors(function);
  changed |= ld_keep_differences_whole(function);
  return ld_keep_extrema_branchless(analyses, function) || changed;
}
