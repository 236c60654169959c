"""Families that are short to write and to compile, but not for a walk that repeats itself.

Each step of a chain uses earlier ones twice, so its graph is small and its tree is exponential.
"""

from functions import INTEGERS, REALS
from terms import BOUNDED, convert, damped

ZERO = ["m / 64", "d / 16"]  # which the compiler cannot know
ROOTS = ("newton", "bits")  # These chains give about the square root of their start.


def depth(nest):
    return nest.pick(12, 24, 28, 32, 40)


def chain(nest, start, forms=(*ROOTS, "mixed", "mixed")):
    """The lines of a chain from the integer `start`, and the name of its result, a u64."""
    x, a, b = nest.fresh("t"), nest.fresh("t"), nest.fresh("t")
    nest.values[a] = "u64"
    lines, steps = [f"u64 {x} = (u64)({start}) | 1, {a} = {x} / 2 + 1, {b} = {x};"], depth(nest)
    form = nest.pick(*forms)
    if form == "newton":
        return [*lines, *[f"{a} = ({a} + {x} / {a}) / 2;"] * max(steps, 24)], a
    if form == "bits":
        lines.append(f"{a} = 0;")
        for bit in reversed(range(min(steps, 32))):
            lines.append(f"{b} = {a} + (1UL << {bit}); if ({b} * {b} <= {x}) {a} = {b};")
        return lines, a
    rules = [
        f"{a} += {b} * d, {b} += {a};",
        f"{a} ^= {a} >> 7, {a} += {a} << 3;",
        f"{a} = {a} < {b} ? {a} + m : {b} + 1, {b} = {a} + {b} / 2;",
        f"{a} = ({a} > {b} ? {a} : {b}) + ({a} < {x} ? {a} : {x}), {b} += {a} / 2;",
        f"if ({a} & 4) {a} += {b}; else {b} += {a} + 1;",
    ]
    chosen = nest.rng.sample(rules, nest.pick(1, 1, 2))
    return [*lines, *(nest.pick(*chosen) for _ in range(steps))], a


def deep_value(nest, start=None):
    """By default from a loaded value: LLVM's own passes stall on long chains from the counter."""
    lines, result = chain(nest, start or nest.load(nest.pick("u64", "i64", "u32"), "i"))
    nest.emit(*lines)
    return result


def touch(nest, kind, array, at):
    """Reads, writes or updates a cell, perhaps beside a read whose address is in doubt."""
    cell, form = f"{array}[{at}]", nest.pick("read", "write", "update")
    x = nest.value(kind, 0.2)
    if nest.chance(0.5):
        x = convert(nest.load(kind, f"{nest.indices()}[i]"), kind, kind)
    if form == "read":
        nest.publish(damped(kind, convert(cell, kind, kind), x), kind)
    elif form == "write":
        nest.emit(f"{cell} = {x};")
    else:
        nest.update(cell, kind, nest.operator(kind), x)


def deep_subscript(nest):
    kind, form = nest.type(), nest.pick("root", "root", "masked", "linear", "linear")
    if form == "linear":
        zero, a, b = (
            nest.let("long", nest.pick(*ZERO)),
            nest.let("long", "i"),
            nest.let("long", "i"),
        )
        step = nest.pick(f"{b} += {a} * {zero};", f"{b} = 2 * {a} - {b};")
        nest.emit(*[f"{a} += {b} * {zero}, {step}"] * depth(nest))
        at = b
    elif form == "root":
        lines, at = chain(nest, f"{nest.array('i64', 'INDICES')}[i]", ROOTS)
        nest.emit(*lines)
    else:
        at = f"{deep_value(nest)} & {nest.pick('mask', '255')}"
    touch(nest, kind, nest.output(kind), at)


def deep_bound(nest):
    kind = nest.type()
    if nest.chance(0.6):
        lines, root = chain(nest, "(u64)n * n")
        limit = nest.fresh("limit")
        nest.before += [*lines, f"{nest.counter} {limit} = {root} < (u64)n ? {root} : n;"]
        nest.limit = limit
        nest.publish(nest.value(kind), kind)
        return
    trips, x = deep_value(nest, nest.pick("m * m", None)), nest.let(kind, nest.cheap(kind))
    with nest.loop(f"({trips} < (u64)m ? {trips} : m)", kind="u64") as k:
        nest.emit(f"{nest.output(kind)}[{nest.cell('i', k)}] = {x} = {nest.step(kind, x, '1')};")


def deep_condition(nest):
    kind = nest.type()
    if nest.chance(0.5):
        test = f"{deep_value(nest)} % 3 != 1"
    else:
        x = nest.let("long", nest.pick("i", nest.whole(0)))
        test, other = nest.let("_Bool", f"{x} > m"), nest.let("_Bool", f"{x} < n - 3")
        for step in range(depth(nest)):
            nest.emit(f"{test} = ({test} & ({x} != {step} + d)) | ({other} & ({x} > {step} * m));")
            nest.emit(f"{other} = ({other} | ({x} == {step} - d)) & ({test} | ({x} < {9 * step}));")
    with nest.block(f"if ({test})"):
        touch(nest, kind, nest.output(kind), nest.subscript())


def deep_pointer(nest):
    kind = nest.type()
    p, q = (nest.let(f"{kind} *", nest.output(kind)) for _ in range(2))
    bits = nest.let("u64", f"{nest.pick('d', 'i', nest.whole(0))} * 0x9e3779b97f4a7c15")
    rule = nest.pick(
        f"{p} = {{0}} ? {p} + 1 : {p};",
        f"{p} = {{0}} ? {p} + 1 : {q}, {q} = {{1}} ? {p} : {q} + 2;",
        f"if ({{0}}) {p} = {q} + 1; else if ({{1}}) {q} = {p} + 1;",
    )
    nest.emit(
        *(rule.format(f"{bits} >> {k} & 1", f"{bits} >> {k + 9} & 1") for k in range(depth(nest)))
    )
    touch(nest, kind, p, nest.pick("i", "i", "0"))


def many_fields(nest):
    """Very many accesses to records whose length is known only at run time."""
    kind = nest.type([*REALS, *(kind for kind in INTEGERS if kind not in BOUNDED)])
    fields = nest.pick(16, 40, 70, 100, 160)
    nest.record = max(nest.record, fields + 3)
    extra = nest.pick("(d & 3)", "(d & 3)", "d / 3")  # The second lets records overlap.
    length = nest.fresh("length")
    nest.before.append(f"{nest.pick('int', 'long')} {length} = {fields} + {extra};")
    state = nest.output(kind)
    sources = [nest.pick(state, *[nest.input(kind)] * 3) for _ in range(nest.pick(1, 1, 3))]
    spread = nest.pick(1, 7, 11)
    for k in range(fields):
        other = f"{nest.pick(*sources)}[i * {length} + {k * spread % fields}]"
        nest.emit(f"{state}[i * {length} + {k}] {nest.pick('+=', '+=', '=')} {other} / 4;")


FAMILIES = [deep_subscript, deep_bound, deep_condition, deep_pointer, many_fields]
ORDERED = ONCE = set()
