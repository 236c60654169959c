#include "model/refusal.h"

#include <string.h>

static const struct {
  const char *id, *remedy;
} reasons[] = {
    [LD_OK] = {"none", ""},
    [LD_DEPENDENCE] = {"dependence", "compute each element from values that the loop does not "
                                     "write; if it needs the earlier results, nothing will help"},
    [LD_NAME_REUSE] = {"storage-reuse", "write the results to a separate array"},
    [LD_MAY_OVERLAP] = {"may-overlap",
                        "if they never overlap, pass them to the function as 'restrict' pointers"},
    [LD_UNKNOWN_SUBSCRIPT] =
        {"unknown-subscript",
         "index what the loop writes by a linear function of a signed counter"},
    [LD_RECURRENCE] = {"recurrence", "compute its values first, into an array that the loop reads; "
                                     "if that is most of the work, nothing will help"},
    [LD_RUNNING_VALUE] = {"running-value", "use it only after the loop, or compute the running "
                                           "values in a loop of their own"},
    [LD_STRICT_FLOAT] = {"strict-float",
                         "if other rounding is acceptable, allow it with '#pragma clang fp "
                         "reassociate(on)' or -ffast-math"},
    [LD_FOLDED_PRODUCT] = {"folded-product", "compute the product in a statement of its own, or "
                                             "compile with -ffp-contract=off"},
    [LD_HINTED_SUM] = {"hinted-sum",
                       "if other rounding is acceptable, allow it with '#pragma clang fp "
                       "reassociate(on)' or -ffast-math; if not, remove the pragma, or where there "
                       "is none compile with -ffp-contract=off"},
    [LD_EARLY_EXIT] =
        {"early-exit",
         "find the last iteration first, or record the event in a variable and act on it after the "
         "loop; if each iteration needs the one before, nothing will help"},
    [LD_UNCOUNTED] = {"uncounted",
                      "find that number first, and count up to it in a local variable; if only the "
                      "iterations themselves tell, nothing will help"},
    [LD_CALL] = {"call", "move the call out of the loop"},
    [LD_THROWS] = {"may-throw", "declare the function noexcept, if it never throws"},
    [LD_CHECK] = {"check", "test the data before the loop instead, or build without the check"},
    [LD_ORDERED_MEMORY] = {"ordered-memory", "use a plain variable in the loop and publish the "
                                             "result after it"},
    [LD_THREAD_STATE] = {"thread-state",
                         "do that before the loop, and keep the result in a local variable"},
    [LD_ERRNO] = {"errno", "test errno after the loop"},
    [LD_CONTROL_FLOW] = {"control-flow", "write it with for, while and if"},
    [LD_TOO_SMALL] = {"too-small", "nothing needs to change: threads would make it slower"},
    [LD_INNER_BETTER] = {"inner-better", "nothing needs to change"},
    [LD_TOO_COMPLEX] = {"too-complex", "split it into smaller loops"},
    [LD_TARGET] = {"target", "compile for x86-64 or AArch64 Linux with glibc; to cross-compile for "
                             "AArch64, build loopdep with that target's headers installed"},
    [LD_SANITIZER] = {"sanitizer", "compile without -fsanitize"},
    [LD_UNOPTIMIZED] = {"unoptimized", "compile with -O1 or higher"},
    [LD_FREESTANDING] = {"freestanding", "compile without -ffreestanding"},
    [LD_SMALLEST_CODE] = {"smallest-code", "compile with -Os or -O2, and without 'cold'"},
    [LD_BISECTED] = {"bisected", "raise -loopdep-bisect"},
    [LD_REQUESTED] = {"requested", "remove the pragma or the annotation"},
    [LD_ALREADY_DONE] = {"already-parallel", "nothing needs to change"},
    [LD_PROFILING] = {"profiling", "compile again with -loopdep-profile-use"},
    [LD_UNPROMISING] =
        {"speculation-declined",
         "profile it on the inputs that matter, or make its iterations conflict less"},
};

const char *ld_reason_id(ld_reason reason) { return reasons[reason].id; }

const char *ld_refusal_id(const ld_refusal *refusal) {
  return reasons[refusal->shown ? refusal->shown : refusal->reason].id;
}

const char *ld_remedy_of(const ld_refusal *refusal) {
  return refusal->remedy ? refusal->remedy : reasons[refusal->reason].remedy;
}

const char *ld_at(ld_arena *arena, ld_place place, ld_place from) {
  if (!place.line)
    return "";
  if (!from.line || !strcmp(place.file, from.file))
    return ld_format(arena, " at line %u", place.line);
  const char *slash = strrchr(place.file, '/');
  return ld_format(arena, " at %s:%u", slash ? slash + 1 : place.file, place.line);
}
