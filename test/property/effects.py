"""Families with the heap, checks on the data, irregular scratch, and sums from inner loops."""

from callees import fill, fold
from functions import REALS
from terms import convert, damped


def heap_scratch(nest):
    kind, work = nest.type(), nest.fresh("work")
    size = nest.let("long", f"1 + {nest.whole(0)} % (m + 1)")
    nest.emit(f"{kind} *{work} = malloc({size} * sizeof *{work});", f"if (!{work}) abort();")
    fill(nest, work, kind, size)
    nest.publish(fold(nest, work, kind, size), kind)
    nest.emit(f"free({work});")


def checked_data(nest):
    """A check that passes, though no guard can tell."""
    kind = nest.type()
    index = nest.let("long", f"{nest.indices()}[i]")
    if nest.chance(0.5):
        with nest.callee() as call:
            nest.emit(f"if ({index} >= n) abort();")
        nest.emit(f"{call.text};")
    else:
        nest.emit(f"if ({index} < 0) exit(9);")
    nest.publish(nest.value(kind, 0.8), kind)


def counted_scratch(nest):
    """A list whose length the data decide. Some read one element that is left from earlier."""
    kind = nest.type()
    work, count = nest.array(kind), nest.let("long", "0")
    with nest.loop() as k:
        x = nest.let(kind, nest.step(kind, nest.cheap(kind), k))
        nest.emit(f"if ({convert(x, kind, 'u32')} % 3) {work}[{count}++] = {x};")
    extra = nest.pick("", "", f" + (i % 97 == 50 && {count} < m)")
    nest.publish(fold(nest, work, kind, f"({count}{extra})"), kind)


def shifted_scratch(nest):
    """Passes whose strides are shifts. Some leave a gap that an earlier iteration has filled."""
    kind = nest.type()
    work, total = nest.array(kind), nest.let(kind, "0")
    fill(nest, work, kind, nest.pick("m", "m", "m - 1"))
    with nest.loop("d % 4") as level, nest.loop(f"(m >> {level})") as k:
        cell = convert(f"{work}[{k} << {level}]", kind, kind)
        nest.emit(f"{total} = {damped(kind, total, cell)};")
    nest.publish(total, kind)


def inner_sums(nest):
    """A strict sum and a scatter-add, under a condition in an inner loop."""
    kind = nest.type(REALS)
    total, cells = nest.variable(kind), nest.array(kind)
    with nest.loop() as k:
        x = nest.let(kind, nest.step(kind, nest.value(kind, 0.5), k))
        nest.emit(f"if ({convert(x, kind, 'u32')} % 4) {total} += {x};")
        if nest.chance(0.6):
            nest.emit(f"{cells}[({nest.indices()}[i] + {k}) % n] += {x};")


def own_row(nest):
    """A stack in each row. In some nests it now and then reaches into the next."""
    kind, top = nest.type(), nest.let(nest.pick("int", "long", "u32", "u64"), "0")
    if nest.chance(0.35):
        row = f"{nest.array(kind, 'ROWS')}[i][%s]"
    else:
        row = f"{nest.output(kind)}[{nest.cell(nest.pick('i', 'i', '(n - 1 - i)'), '%s')}]"
    with nest.loop() as k:
        x = nest.let(kind, nest.step(kind, nest.value(kind, 0.2), k))
        with nest.block(f"while ({top} > 0 && {row % f'{top} - 1'} < {x})"):
            nest.emit(f"{top}--;")
        nest.emit(f"{row % f'{top}++'} = {x};")
        if nest.chance(0.3):
            nest.emit(f"if ({convert(x, kind, 'u32')} % 5 == 0) {row % k} = {nest.cheap(kind)};")
    if nest.chance(0.5):
        far = f"(i % {nest.pick(7, 97, 997)} == 5 ? m + 1 - ({top} & 1) : {top} / 2)"
        nest.emit(f"{row % far} = {damped(kind, row % far, nest.cheap(kind))};")


FAMILIES = [heap_scratch, checked_data, counted_scratch, shifted_scratch, inner_sums, own_row]
ORDERED = ONCE = set()
