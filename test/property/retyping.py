"""Families that give allocated memory a new type where it lies.

A cell is read as the old type only before the first store of the new one, as C requires. Nothing
that they store is a NaN, so that the driver can compare bytes.
"""

from functions import REALS
from terms import convert, damped

SAME = [("i32", "float"), ("float", "u32"), ("i64", "double"), ("double", "i64"), ("u32", "float")]
NARROWER = [("double", "float"), ("double", "i32"), ("i64", "i32"), ("i32", "i16")]
NARROWER += [("float", "i16"), ("u64", "float")]
WIDER = [("float", "double"), ("i32", "double"), ("i16", "float"), ("u32", "u64")]


def views(nest, pairs):
    """The old and the new type, and an array of each."""
    nest.doubtful = True
    old, new = nest.pick(*pairs)
    return old, new, nest.array(old, "ORIGINAL"), nest.array(new, "RETYPED")


def positions(nest, role):
    return f"{nest.array(nest.pick('i32', 'i64', 'u32'), role)}[i]"


def converted(nest, sample, old, new):
    """A value of the new type from a sample, and perhaps from the samples before it."""
    sample = nest.let(old, sample)
    x = nest.let(new, convert(sample, old, new))
    for _ in range(nest.pick(0, 0, 1, 1, 2)):
        earlier = nest.let(old, before := nest.variable(old, live=0.3))
        nest.emit(f"{before} = {sample};")
        nest.emit(f"{x} = {damped(new, convert(earlier, old, new), x)};")
        sample = earlier
    if nest.chance(0.2):
        nest.emit(f"{x} += {convert(nest.whole(), 'u32', new)};")
    if new in REALS and nest.chance(0.4):
        return f"{nest.pick('cbrt', 'sin', 'atan')}{'f' * (new == 'float')}({x})"
    if nest.chance(0.6):
        with nest.loop(nest.trips()) as k:
            nest.emit(f"{x} = {nest.step(new, x, k)};")
    return x


def in_place(nest):
    """Reads at or ahead of `i`, and stores at or behind it."""
    old, new, source, target = views(nest, SAME + NARROWER)
    read = nest.pick("i", "i", "i", "i + 1", "i + m", "2 * i", "RISING", "RISING")
    read = positions(nest, read) if read == "RISING" else read
    x = converted(nest, f"{source}[{read}]", old, new)
    write = nest.pick("i", "i", "i", "i", "i / 2", "FALLING", "packed")
    if write == "packed":
        with nest.block(f"if ({nest.condition()})"):
            nest.emit(f"{target}[{nest.variable('long')}++] = {x};")
        return
    cell = f"{target}[{positions(nest, write) if write == 'FALLING' else write}]"
    nest.emit(f"{cell} = {x};")
    if nest.chance(0.15):
        nest.publish(convert(cell, new, new), new)


def reordered_in_place(nest):
    """Converts each cell once: in a shuffled order, or from the end, which allows wider cells."""
    is_shuffled = nest.chance(0.5)
    old, new, source, target = views(nest, SAME if is_shuffled else SAME + WIDER * 2)
    at = nest.let("long", positions(nest, "SHUFFLED") if is_shuffled else "n - 1 - i")
    x = converted(nest, f"{source}[{at}]", old, new)
    nest.emit(f"{target}[{at}] = {x};")


def two_stores(nest):
    """Stores of different types that meet in different iterations, so that the later must win."""
    old, new, first, second = views(nest, SAME * 2 + NARROWER)
    for array, kind in nest.rng.sample([(first, old), (second, new)], 2):
        at = nest.pick("i", "i", "i + 1", "i + m", "n - 1 - i", None) or f"{nest.indices()}[i]"
        x = convert(nest.whole(0.6), "u32", kind)
        with nest.perhaps(0.15):
            nest.emit(f"{array}[{at}] = {x};")


FAMILIES = [in_place, in_place, in_place, reordered_in_place, two_stores]
ORDERED = ONCE = {in_place, reordered_in_place}
