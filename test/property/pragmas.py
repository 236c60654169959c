"""Families with pragmas that let the vectorizer regroup sums or ignore dependences.

What a pragma promises is true for vectors, and often false for threads. `Nest.hint` puts pragmas
that promise nothing on the loops of all families.
"""

from functions import REALS, VECTOR_HINTS
from terms import BOUNDED, convert, damped, product

# Long enough for interleaved vectors and a remainder, and within the 256 spare cells of an array.
LONG = ["12 * m + 5", "12 * m + 5", "6 * m + d", "64", "100"]


def promise(nest, clauses="", limited=False):
    """A pragma for a loop whose iterations never meet or, if `limited`, not within 16."""
    if nest.chance(0.5):
        limit = f" safelen({nest.pick(4, 8, 16)})" if limited else nest.pick("", "", " simdlen(8)")
        return f"#pragma omp simd{limit}{clauses}"
    limit = f" vectorize_width({nest.pick(2, 4, 8)}) interleave_count({nest.pick(1, 2)})"
    return f"#pragma clang loop vectorize(assume_safety){limit * (limited or nest.chance(0.3))}"


def sum_type(nest):
    return nest.pick(*REALS) if nest.chance(0.8) else nest.type()


def term(nest, kind, k):
    rows = nest.pick(nest.cell("i", k), f"i + {k}", f"{nest.indices()}[i] + {k}")
    left = convert(nest.load(kind, rows), kind, kind)
    if kind in REALS and nest.chance(0.6):  # The sum and this product may be fused.
        return f"{left} * {nest.load(kind, k)}"
    return product(kind, left, nest.load(kind, k)) if nest.chance(0.5) else left


def summand(nest, kind):
    x = nest.value(kind, 0.1)
    return f"{x} * {nest.cheap(kind)}" if kind in REALS and nest.chance(0.5) else x


def sum_of_row(nest, kind):
    total = nest.let(kind, nest.pick("0", "0", "1"))
    hint = f"#pragma clang loop {nest.pick(*VECTOR_HINTS)}"
    pragma = nest.pick(hint, *[promise(nest, f" reduction(+ : {total})")] * 2)
    with nest.loop(nest.pick(*LONG), pragma=pragma) as k:
        nest.emit(f"{total} += {term(nest, kind, k)};")
    return convert(total, kind, kind)


def row_sum(nest):
    """A sum in vector lanes inside each iteration, also in a callee or a loop between the two."""
    kind, form = sum_type(nest), nest.pick("plain", "plain", "plain", "called", "repeated")
    if form == "called":
        with nest.callee(kind) as call:
            nest.emit(f"return {sum_of_row(nest, kind)};")
        x = call.text
    elif form == "repeated":
        x = nest.let(kind, "0")
        with nest.loop(nest.pick("2", "m / 4")):
            nest.emit(f"{x} = {damped(kind, x, sum_of_row(nest, kind))};")
    else:
        x = sum_of_row(nest, kind)
    if nest.chance(0.75):
        nest.publish(x, kind)
    else:
        nest.update(nest.variable(kind, live=1), kind, nest.pick("+", "max"), nest.let(kind, x))


def row_update(nest):
    """An inner loop that is free of dependences, over cells that other iterations may use too."""
    nest.apart = True
    kind, is_own = nest.type(), nest.chance(0.5)
    source, target, x = nest.array(kind), nest.array(kind), nest.let(kind, nest.value(kind, 0.2))
    with nest.loop("m" if is_own else nest.pick(*LONG), pragma=promise(nest)) as k:
        cell = f"{target}[{nest.cell('i', k) if is_own else nest.pick(k, f'i + {k}')}]"
        at = nest.pick(k, f"i + {k}", f"{nest.array('i32', 'SPACED')}[{k} & 15]")
        new = f"{convert(f'{source}[{at}]', kind, kind)} + {x}"
        nest.emit(f"{cell} = {damped(kind, cell, new) if nest.chance(0.6) else new};")


def hinted_sum(nest):
    """The main loop is the one whose sum may be regrouped."""
    kind = sum_type(nest)
    nest.pragma = nest.pragma or f"#pragma clang loop {nest.pick(*VECTOR_HINTS)}"
    nest.emit(f"{nest.variable(kind, live=1)} += {summand(nest, kind)};")


def vouched(nest):
    """The whole body of a main loop that has a promise."""
    forms = nest.rng.choices(["own", "gather", "sum", "far", "spaced"], k=nest.pick(1, 1, 1, 2))
    clauses = ""
    for form in forms:
        kind = sum_type(nest) if form == "sum" else nest.type()
        if form == "gather":
            x = convert(nest.load(kind, f"{nest.indices()}[i]"), kind, kind)
        else:
            x = summand(nest, kind) if form == "sum" else nest.value(kind, 0.2)
        if form == "sum":
            total = nest.variable(kind, live=1)
            clauses += f" reduction(+ : {total})"
            nest.emit(f"{total} += {x};")
            continue
        out = nest.output(kind)
        if form == "far":
            far = f"i + {nest.pick('16', '40', '200', '16 + m', '16 + n / 3')}"
            here, there = (f"{out}[{at}]" for at in nest.rng.sample(["i", far], 2))
        elif form == "spaced":
            here = there = f"{out}[{nest.array(nest.pick(*BOUNDED), 'SPACED')}[i]]"
        else:
            here, there = f"{out}[i]", None
        nest.emit(f"{here} = {damped(kind, there, x) if there else x};")
    nest.pragma = promise(nest, clauses, limited="far" in forms or "spaced" in forms)
    # The vectorizer keeps calls in their order, whatever the pragma says.
    if "clang" in nest.pragma and nest.chance(0.2):
        nest.emit(f"{nest.output('u32')}[i] = next_ticket();")


FAMILIES = [row_sum, row_sum, row_update, hinted_sum, vouched, vouched, vouched]
ORDERED = ONCE = {vouched}
