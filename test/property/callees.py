"""Families whose memory is reached through calls and chosen pointers, or must not be written."""

import shapes
from terms import TARGETS, convert, damped

# These neither leave the main loop nor name its header's variables.
MOVABLE = [
    *[shapes.dependence, shapes.reduction, shapes.memory_reduction, shapes.extremum],
    *[shapes.histogram, shapes.scratch, shapes.scan, shapes.scatter, shapes.previous],
    *[shapes.row_pointers, shapes.segments, shapes.sparse_product, shapes.computed],
]


def own_element(nest):
    kind = nest.type()
    nest.publish(nest.value(kind, 0.8), kind)


def moved(nest):
    """Other families, in a function that reaches their arrays and variables through pointers."""
    with nest.callee(target=nest.pick(*[None] * 8, *TARGETS)) as call:
        for _ in range(nest.pick(1, 1, 1, 2)):
            if nest.calls < 3 and nest.chance(0.25):
                moved(nest)
            else:
                nest.pick(*MOVABLE, *[own_element] * 8)(nest)
    nest.emit(*[f"{call.text};"] * nest.pick(1, 1, 1, 2))


def called_search(nest):
    """A search whose test is a call, and depends on the last bit of what that computes."""
    target = nest.pick(None, *TARGETS, "fma")
    with nest.callee("u32", target, noinline=0.3) as call:
        x = nest.value("double", 0.3)
        nest.emit(f"return {nest.by_target(target or 'fma', x)};")
    leave = "return i;" if nest.chance(0.5) else f"{nest.variable('long', '-1', 1)} = i; break;"
    nest.emit(f"if ({call.text} % {nest.pick(31, 211, 4001)} == 9) {{ {leave} }}")


def fill(nest, work, kind, size):
    x = nest.let(kind, nest.value(kind, 0.2))
    with nest.loop(size) as k:
        filler = nest.pick(damped(kind, convert(nest.load(kind, k), kind, kind), x), None)
        nest.emit(f"{work}[{k}] = {filler or nest.step(kind, x, k)};")


def fold(nest, work, kind, size):
    total = nest.let(kind, "0")
    with nest.loop(size) as k:
        cell = convert(f"{work}[{nest.pick(k, f'{size} - 1 - {k}')}]", kind, kind)
        nest.emit(f"{total} = {damped(kind, total, cell)};")
    return total


def alias_of(nest, work, kind):
    """The same address, as a callee returns it."""
    with nest.callee(f"{kind} *", noinline=0.9) as call:
        nest.emit(f"return {work}{nest.pick('', ' + m / 64')};")
    return nest.let(f"{kind} *", call.text)


def escaped_scratch(nest):
    """Scratch storage whose last contents are seen only through an address that a callee kept."""
    kind, work, size = nest.type(), nest.fresh("work"), nest.pick(*["m + 1"] * 4, "24")
    storage = nest.pick("malloc", "malloc", "calloc", "static", "stack")
    declarations = {
        "malloc": f"{kind} *{work} = malloc(({size}) * sizeof *{work});",
        "calloc": f"{kind} *{work} = calloc({size}, sizeof *{work});",
        "static": f"static {kind} {work}[32];",
        "stack": f"{kind} {work}[32];",
    }
    nest.before.append(declarations[storage])
    nest.values[work] = f"{kind} *"
    if nest.chance(0.15):
        with nest.callee() as call:
            fill(nest, work, kind, size)
        nest.emit(f"{call.text};")
    else:
        fill(nest, work, kind, size)
    read = alias_of(nest, work, kind) if nest.chance(0.1) else work
    nest.publish(fold(nest, read, kind, size), kind)
    addresses = nest.array("u64", "ADDRESSES")
    position, slot = len(nest.arrays) - 1, f"{addresses}[{nest.pick('i', 'i', 'i', '0')}]"
    if nest.chance(0.2):
        nest.emit(f"{slot} = {alias_of(nest, work, kind)};")
    else:
        with nest.callee(noinline=0.9) as call, nest.perhaps(0.2):
            nest.emit(f"{slot} = {work};")
        nest.emit(f"{call.text};")
    kept = nest.fresh("kept")
    if storage == "stack":
        lines, found = nest.after, f"last_address({addresses}, n)"
    else:
        lines, found = nest.epilogue, f"last_address(p[{position}], s.n)"
        size = size.replace("m", "s.m")
    lines += [f"void *{kept} = {found};", f"if ({kept}) observe({kept}, T_{kind}, {size});"]
    if storage.endswith("alloc"):
        lines.append(f"free({kept});")


def chosen_local(nest):
    """Arrays of the body, and perhaps one from outside, used through a pointer to one of them."""
    kind, size = nest.type(), nest.pick(4, 8, 19)
    tables = [nest.fresh("local") for _ in range(nest.pick(2, 2, 3))]
    nest.emit(*(f"{kind} {table}[{size}];" for table in tables))
    is_filled_first = nest.chance(0.7)
    for table in tables * is_filled_first:
        fill(nest, table, kind, size)
    if nest.chance(0.2):
        tables[-1] = nest.input(kind) if is_filled_first else nest.output(kind)
    choice = tables[0]
    for table in tables[1:]:
        test = nest.pick("d > 1", "m & 1", "n & 2") if nest.chance(0.6) else nest.condition()
        choice = f"({test}) ? {table} : {choice}"
    chosen = nest.let(f"{kind} *", choice)
    if not is_filled_first:
        fill(nest, chosen, kind, size)
    if nest.chance(0.3):
        with nest.callee(kind) as call:
            nest.emit(f"return {fold(nest, chosen, kind, size)};")
        nest.publish(call.text, kind)
    else:
        at = nest.pick("(u32)i", nest.whole(0))
        nest.publish(convert(f"{chosen}[{at} % {size}]", kind, kind), kind)


def never_stored(nest):
    """Updates of read-only memory, under conditions that never hold."""
    kind = nest.type()
    frozen = nest.array(kind, "FROZEN")
    form = nest.pick("byte", "byte", "masked", "indexed", "one", "own", "appended")
    if form == "appended":
        at = f"{nest.variable('long')}++"
    elif form in ("one", "own"):
        at = "0" if form == "one" else "i"
    elif form == "indexed":
        at = f"{nest.indices()}[i]"
    else:
        at = nest.let("u32", nest.load("u8") if form == "byte" else f"{nest.whole(0.2)} & 15")
    cell = f"{frozen}[{at}]"
    if form != "appended" and nest.chance(0.6):
        compare, least = nest.pick((">", 0), (">=", 0), ("<", 61))
        x = nest.let(kind, f"{nest.whole(0.3)} % 50 + {least}")
        nest.emit(f"if ({x} {compare} {cell}) {cell} = {x};")
        return
    x = nest.let(kind, nest.value(kind, 0.3))
    with nest.block(f"if ({nest.array('i32', 'LENGTHS')}[i] > m)"):
        if form == "appended" or nest.chance(0.3):
            nest.emit(f"{cell} = {x};")
        else:
            nest.update(cell, kind, nest.operator(kind), x)


FAMILIES = [moved, moved, called_search, *[escaped_scratch] * 2, chosen_local, never_stored]
ORDERED = {called_search}
ONCE = ORDERED
