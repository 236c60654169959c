/* What a remark says of a tentative plan. */
#include "model/lifter.h"
#include "model/summary.h"
#include "plan/strategy.h"

const char *ld_describe_tentative(ld_arena *arena, const ld_plan *plan, ld_technique technique) {
  (void)technique;
  const ld_tentative *own = plan->details;
  const char *updated = "", *text = "";
  LD_EACH (scalar, plan->data.scalars)
    if (scalar->is_deferred)
      updated = ld_with_item(arena, updated, ld_format(arena, "'%s'", scalar->name));
  LD_EACH (access, own->deferral.accesses)
    updated = ld_with_item(arena, updated, ld_format(arena, "'%s'", (*access)->name));
  if (*updated)
    text = ld_format(arena, "logs the updates of %s, and about %d%% runs in order", updated,
                     own->ordered_percent);
  const char *ordered = "";
  LD_EACH (scalar, plan->data.scalars)
    if (scalar->is_in_section)
      ordered = ld_with_item(arena, ordered, ld_format(arena, "'%s'", scalar->name));
  LD_EACH (access, own->ordered)
    ordered = ld_with_item(arena, ordered, ld_format(arena, "'%s'", (*access)->name));
  if (*ordered)
    text = ld_join(arena, text, ", ", ld_format(arena, "iterations take turns with %s", ordered));
  const char *scratch = "";
  LD_EACH (copy, plan->data.privates)
    if (copy->is_checked && !copy->is_covered)
      scratch =
          ld_with_item(arena, scratch, ld_format(arena, "'%s'", copy->accesses.items[0]->name));
  if (*scratch)
    text = ld_join(arena, text, ", ",
                   ld_format(arena, "checks that %s is written before it is read", scratch));
  const char *confined = "", *bounded = "";
  LD_EACH (access, plan->nest->accesses)
    if (access->record && access->record->is_whole && !access->record->is_proved)
      bounded = ld_with_item(arena, bounded, ld_format(arena, "'%s'", access->name));
    else if (access->record && !access->record->is_proved)
      confined = ld_with_item(arena, confined, ld_format(arena, "'%s'", access->name));
  unsigned effects = plan->nest->tame_effects;
  if (*confined)
    text = ld_join(
        arena, text, ", ",
        ld_format(arena, "checks that each iteration keeps to its own row of %s", confined));
  if (*bounded)
    text = ld_join(arena, text, ", ", ld_format(arena, "checks the subscripts of %s", bounded));
  const char *lent = "";
  LD_EACH (access, plan->nest->accesses)
    if (ld_is_loan(access) && !access->record)
      lent = ld_with_item(arena, lent, ld_format(arena, "'%s'", access->name));
  if (*lent)
    text = ld_join(arena, text, ", ",
                   ld_format(arena, "checks that calls keep to the iteration's part of %s", lent));
  static const struct {
    unsigned effect;
    const char *text;
  } PHRASES[] = {{LD_HAS_OUTPUT, "prints in order"},
                 {LD_USES_HEAP, "has a heap for each thread"},
                 {LD_RECURSES, "checks recursive calls"},
                 {LD_DISPATCHES, "checks the targets of calls"},
                 {LD_MAY_EXIT, "leaves side exits to the original loop"}};
  for (int k = 0; k < LD_COUNT(PHRASES); k++)
    if (effects & PHRASES[k].effect)
      text = ld_join(arena, text, ", ", PHRASES[k].text);
  return text;
}
