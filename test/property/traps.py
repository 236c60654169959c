"""Families that raise no floating-point flag, but would if anything ran that the source skips."""

from functions import REALS
from terms import convert


def risky(nest, kind, x):
    """An expression that is harmless for `x` from 1 to 100, and raises a flag for much else."""
    f = "f" * (kind == "float")
    cube = f"{x} * {x} * {x}"
    terms = [f"sin{f}(1 / {x})", f"sqrt{f}({x})", f"log{f}({x})", f"exp{f}({x} / 16)"]
    terms += [f"7 / {x}", f"{cube} * {'1e-6f' if f else '1e290 * 1e-296'}"]
    return " + ".join(nest.rng.sample(terms, nest.pick(1, 2, 3)))


def uneven(nest):
    """An inner loop whose trips vary, and whose step after the last would raise a flag."""
    kind = nest.type(REALS)
    x, count = nest.let(kind, nest.cheap(kind)), nest.let("int", "0")
    form = nest.pick("squared", "plane", "countdown", "drained", "guarded")
    most = f"{count} < {nest.pick('8 * m', '60')}"
    if form == "squared":
        c = nest.let(kind, nest.cheap(kind))
        nest.emit(f"for (; {most} && {x} * {x} < 4; {count}++) {x} = {x} * {x} + {c};")
    elif form == "plane":
        y, a, b = nest.let(kind, "0"), nest.let(kind, f"{x} / 2 - 1"), nest.let(kind, f"{x} / 3")
        with nest.block(f"for (; {most} && {x} * {x} + {y} * {y} < 9; {count}++)"):
            following = nest.let(kind, f"{x} * {x} - {y} * {y} + {a}")
            nest.emit(f"{y} = 2 * {x} * {y} + {b}, {x} = {following};")
    elif form == "guarded":
        with nest.loop(nest.pick("m", "m + 9")) as k:
            y = nest.let(kind, f"(int)(({nest.whole(0)} + {k}) % 5) - 1")
            nest.emit(f"if ({y} > 0) {x} = {x} / 2 + {risky(nest, kind, y)};")
    else:
        left = nest.let("int" if form == "countdown" else kind, f"{nest.whole(0)} % 23")
        step = f"{x} / 2 + {risky(nest, kind, f'({kind}){left}')}"
        step = nest.pick(step, f"({x} + 1) / {left}")
        nest.emit(f"for (; {left} > 0; {left} -= 1, {count}++) {x} = {step};")
    nest.publish(*nest.pick((x, kind), (count, "i32")))


def hostile_search(nest):
    """A search that must not compute with what lies past its exit."""
    kind = nest.type(REALS)
    x = nest.let(kind, f"{nest.array(nest.pick(kind, kind, 'i64'), 'HOSTILE')}[i]")
    found = nest.variable("long", "-1", live=1)

    def leave_if(test):
        nest.emit(f"if ({test}) {nest.pick('return i;', f'{{ {found} = i; break; }}')}")

    leave_if(nest.pick(f"{x} == 0", f"{nest.array(nest.type(), 'ENDED')}[i] == 0"))
    if nest.chance(0.3):
        with nest.callee(kind) as call:
            nest.emit(f"return {risky(nest, kind, x)};")
        y = nest.let(kind, call.text)
    else:
        y = nest.let(kind, risky(nest, kind, x))
    if nest.chance(0.5):
        with nest.loop(nest.trips()) as k:
            nest.emit(f"{y} = {nest.step(kind, y, k)};")
    if nest.chance(0.25):
        nest.publish(y, kind)
    else:
        leave_if(nest.pick(f"{y} > 1000 + d", f"{convert(y, kind, 'u32')} % 4001 == 4000"))


def repaired(nest):
    """Computes with cells that hold zero until an earlier iteration has filled them in."""
    kind = nest.type(REALS)
    cells = nest.array(kind, "GAPS")
    y = nest.let(kind, risky(nest, kind, nest.let(kind, f"{cells}[i]")))
    with nest.loop(nest.trips()) as k:
        nest.emit(f"{y} = {nest.step(kind, y, k)};")
    nest.publish(y, kind)
    filler = nest.pick("2", f"1 + {convert(y, kind, 'u32')} % 9")
    nest.emit(f"{cells}[{nest.array('i32', 'REPAIRS')}[i]] = {filler};")


FAMILIES = [uneven, uneven, hostile_search, hostile_search, repaired]
ORDERED = ONCE = {hostile_search, repaired}
