"""Compares random C loop nests of all kinds, forced and not, with their builds without the plugin.

Ends with how many nests got each strategy and transformation, so that a plugin that does nothing
cannot pass. `--flags=-fsanitize=address,undefined` checks the nests themselves.
"""

import random
import sys

import blowups
import callees
import effects
import kernels
import pragmas
import retyping
import runner
import shapes
import traps
from builds import INPUTS
from terms import Terms

GROUPS = [shapes, callees, effects, retyping, pragmas, traps, blowups]
FAMILIES = [family for group in GROUPS for family in group.FAMILIES]
# The basic families have more ways to go wrong, and the largest take the longest to compile.
WEIGHTS = [{shapes: 4, blowups: 2}.get(group, 3) for group in GROUPS for _ in group.FAMILIES]
ORDERED = set().union(*(group.ORDERED for group in GROUPS))
ONCE = set().union(*(group.ONCE for group in GROUPS))
SHARE_OF_KERNELS = 0.6  # of the nests for the GPU; the others are of the usual families


def choose_families(rng, focus):
    families = rng.choices(FAMILIES, WEIGHTS, k=rng.choice([1, 1, 1, 1, 2, 2, 3, 4]))
    if focus:
        named = [each for each in FAMILIES if focus in (each.__name__, each.__module__)]
        families[0] = rng.choice(named)
    # No other family keeps the promise of this one's pragma.
    if families[0] is pragmas.vouched:
        return families[:1]
    return [family for family in families if family is not pragmas.vouched]


def generate(seed, name, focus, for_gpu):
    """One nest, which depends on nothing but the arguments."""
    rng = random.Random(f"{seed} {name}")
    if focus in kernels.TOPICS or (for_gpu and not focus and rng.random() < SHARE_OF_KERNELS):
        nest, family = kernels.generate(name, rng, focus)
        return runner.Source(f"// {name}: {family.__name__}\n{nest.source()}", nest.doubtful)
    families = choose_families(rng, focus)
    ordered, repeatable = not ORDERED.isdisjoint(families), ONCE.isdisjoint(families)
    nest = Terms(name, rng, ordered, repeatable, pragmas.vouched in families)
    for family in families:
        with nest.perhaps(0 if family in ORDERED else 0.15):
            family(nest)
    text = f"// {name}: {', '.join(family.__name__ for family in families)}\n{nest.source()}"
    return runner.Source(text, nest.doubtful)


C = runner.Language(
    suffix=".c",
    compiler=[
        *["clang", "-Wno-everything", "-Wpass-failed", "-fno-caret-diagnostics"],
        *["-fno-crash-diagnostics", "-fverify-intermediate-code", f"-I{INPUTS}"],
    ],
    prelude='#include "driver.h"\n',
    generate=generate,
    topics=sorted(kernels.TOPICS.union(*((each.__name__, each.__module__) for each in FAMILIES))),
)

if __name__ == "__main__":
    sys.exit(runner.main(C, __doc__))
