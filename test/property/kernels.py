"""Families for the GPU's back end: grids, matrix products, sparse rows, and time loops.

Each opens its own loops. Outside a loop over `i`, that name is some index below n.
"""

from contextlib import ExitStack, contextmanager, nullcontext

import shapes
from functions import REALS
from terms import BOUNDED, Terms, convert, damped, product

RECORD = 170  # elements for each `i`: a plane of a grid, or a row of a matrix


class Kernels(Terms):
    """A function with no main loop."""

    def __init__(self, name, rng):
        super().__init__(name, rng, ordered=True, repeatable=False, vouched=False)
        self.counter = self.values["i"] = self.values["n"] = self.pick("int", "long")
        self.signed, self.cursor, self.hinting = True, None, 0
        self.apart |= self.chance(0.5)

    def header(self):
        return ["if (n > 0) {", f"  {self.counter} i = n / 3;"]

    def each(self, low="0", high="n"):
        """A loop over `i`, mostly upwards."""
        up = f"{low}; i < {high}; i++"
        walk = self.pick(*[up] * 6, f"{high} - 1; i >= {low}; i--", f"{low}; i < {high}; i += 2")
        return self.block(f"for ({self.counter} i = {walk})")

    @contextmanager
    def maybe_called(self, probability):
        if not self.chance(probability):
            yield
            return
        with self.callee() as call:
            yield
        self.emit(f"{call.text};")

    def blend(self, kind, old, new):
        """A value that stays small if these are."""
        return convert(f"({damped(kind, old, new)})", kind, kind)

    def inner_bounds(self, outer):
        """The upper and the lower bound of a loop that stays in [0, m + 3)."""
        form = self.pick("whole", "whole", "whole", "triangle", "memory")
        if form == "memory":
            return f"{self.array('i32', 'LENGTHS', 0.3)}[i]", "0"
        if form == "triangle":
            return self.pick(("m", outer), (f"({outer} < m ? {outer} + 1 : m)", "0"))
        return self.pick(("m", "0"), ("m + 3", "0"), ("m + 1", "1"), ("3", "0"))


def grid(nest):
    """Two or three loops, with statements before and after the inner ones."""
    kind, deep = nest.type(), nest.chance(0.4)
    out, source, nest.record = nest.output(kind), nest.input(kind), RECORD
    transposed, carried = nest.chance(0.3), nest.pick(None, None, None, "row", "column")
    with nest.each("1" if carried == "row" else "0"), ExitStack() as loops:
        x = nest.let(kind, nest.value(kind, 0.2))
        if nest.chance(0.25):
            nest.publish(x, kind)
        k = loops.enter_context(nest.loop(*nest.inner_bounds("i")))
        row, column = "i", k
        if deep:
            high = nest.pick("7", "(d & 3) + 2", f"{k} % 7 + 1", f"({k} < 7 ? {k} : 7)")
            column = f"({k} * 7 + {loops.enter_context(nest.loop(high))})"
        pitch = "(7 * m + 21)" if deep else nest.pick("(m + 3)", "23")

        def cell(row, column):
            return f"{column} * n + {row}" if transposed else f"{row} * {pitch} + {column}"

        here = cell(row, column)
        x = nest.blend(kind, x, f"{source}[{here} + {nest.pick(0, 0, 1, -1, 'd')}]")
        if carried:
            before = cell("(i - 1)", column) if carried == "row" else f"{here} - 1"
            x = nest.blend(kind, f"{out}[{before}]", x)
        if nest.chance(0.3):
            x = nest.blend(kind, x, nest.value(kind))
        with nest.perhaps(0.2):
            nest.emit(f"{out}[{here}] = {x};")
        if nest.chance(0.2):
            shapes.reduction(nest)
        if nest.chance(0.15):
            nest.emit(f"{nest.variable(kind, live=1)} = {out}[{here}];")
        loops.close()
        if nest.chance(0.25):
            nest.publish(f"{out}[{cell('i', 1)}]", kind)


def matrix_product(nest):
    kind, nest.record = nest.pick("float", "float", "double", "double", "u32", "u64", "u8"), RECORD
    extents = {}
    for axis, most in zip(nest.rng.sample("rcs", 3), ["67 + 8 * d", "3 * m + d + 5", "37 + d"]):
        extents[axis] = nest.let(nest.pick("int", "long"), f"n < {most} ? n : {most}")
    index = {}

    def matrix(name, axes):
        first, second = axes[::-1] if nest.chance(0.25) else axes
        pitch = nest.pick(*[extents[second]] * 2, f"({extents[second]} + 3)", "133")
        return lambda: f"{name}[{index[first]} * {pitch} + {index[second]}]"

    shared = nest.input(kind)
    left = matrix(shared, "rs")
    right = matrix(shared if nest.chance(0.15) else nest.array(kind), "sc")
    out = matrix(nest.array(kind), "rc")
    scale = nest.let(kind, nest.cheap(kind))
    triangle = nest.pick(*[None] * 6, "c", "s")

    @contextmanager
    def loops(axes):
        with ExitStack() as stack:
            for axis in axes:
                high, low = extents[axis], "0"
                if axis == triangle and "r" in index:
                    r = index["r"]
                    high, low = nest.pick((high, r), (f"({r} < {high} ? {r} + 1 : {high})", low))
                index[axis] = stack.enter_context(nest.loop(high, low))
            yield
        for axis in axes:
            del index[axis]

    def accumulate(total):
        a, b = left(), right()
        term = f"{'1u * ' * (kind not in REALS)}{a} * {b}"
        forms = [f"+= {term}"] * 4 + [f"-= {term}", f"+= {term} * {scale}"]
        if kind in REALS:
            forms += [f"+= ({a} - {b}) * ({a} - {b})", f"+= {a} / ({b} + 2)"]
            forms += [f"= {a} + {b} < {total} ? {a} + {b} : {total}"]
        with nest.block(f"if ({a} > 0)") if nest.chance(0.1) else nullcontext():
            nest.emit(f"{total} {nest.pick(*forms)};")

    def prologue():
        nest.emit(f"{out()} {nest.pick('= 0', f'= {scale}', '*= 3')};")

    form = nest.pick("perfect", "perfect", "scalar", "scalar", "cell", "row")
    if form == "perfect":
        if nest.chance(0.4):
            with loops("rc"):
                prologue()
        with loops(nest.rng.sample("rcs", 3)):
            accumulate(out())
    elif form == "row":
        with loops("r"):
            with loops("c"):
                prologue()
            with loops("sc"):
                accumulate(out())
    else:
        with loops(nest.rng.sample("rc", 2)):
            total = out() if form == "cell" else nest.let(kind, nest.pick("0", "0", out()))
            if form == "cell":
                prologue()
            with loops("s"):
                accumulate(total)
            bias = f"{total} + {nest.input(kind)}[{index[nest.pick(*'rc')]}]"
            last = [total, bias, f"{total} > 1 ? {total} : 0", damped(kind, out(), total)]
            nest.emit(f"{out()} = {nest.pick(*last)};")


def sparse_rows(nest, kind=None, out=None, source=None):
    """A product with a matrix in the CSR, ELL or DIA format."""
    kind, form = kind or nest.type(), nest.pick("csr", "csr", "ell", "padded", "dia")
    out, source = out or nest.output(kind), source or nest.input(kind)
    values, width = nest.array(kind), nest.pick("i32", "i32", "i64")
    nest.two_dimensional = True
    with nest.each():
        total = nest.let(kind, nest.pick("0", nest.cheap(kind))) if nest.chance(0.7) else None
        if form == "csr":
            starts = nest.array(width, "STARTS")
            bounds = f"{starts}[i + 1]", f"{starts}[i]"
        else:
            bounds = [f"{nest.array(width, 'LENGTHS')}[i]" if form == "ell" else "m"]
        columns = nest.array(width, {"csr": "COLUMNS", "dia": "OFFSETS"}.get(form, "INDICES"))
        with nest.loop(*bounds) as k:
            at = k if form == "csr" else nest.pick(f"i * m + {k}", f"{k} * n + i")
            column = nest.let(
                "long", f"i + {columns}[{k}]" if form == "dia" else f"{columns}[{at}]"
            )
            if form == "dia":
                nest.emit(f"if ({column} < 0 || {column} >= n) continue;")
            elif form == "padded":
                nest.emit(f"if ({column} % 5 == 0) {nest.pick('break', 'continue')};")
            term = product(kind, f"{values}[{at}]", f"{source}[{column}]")
            nest.emit(f"{total or f'{out}[i]'} += {term};")
        if total:
            nest.emit(f"{out}[i] = {convert(total, kind, kind)};")


def irregular_stores(nest, kind=None, out=None, source=None):
    kind = kind or nest.type()
    out, source = out or nest.output(kind), source or nest.input(kind)
    places = nest.indices(nest.pick("SHUFFLED", "SHUFFLED", "INDICES", "INDICES", "RISING"))
    with nest.each(), nest.perhaps(0.25):
        x, target = nest.blend(kind, f"{source}[i]", nest.value(kind, 0.25)), f"{out}[{places}[i]]"
        other = f"{out}[{nest.pick('i', f'{places}[n - 1 - i]')}]"
        forms = [x, x, nest.blend(kind, target, x), nest.blend(kind, other, x)]
        nest.emit(f"{target} = {nest.pick(*forms)};")


def results(nest, kind=None, out=None, source=None):
    """Reductions, and values that are used after the loop."""
    kind = kind or nest.type()
    with nest.each():
        nest.known.append((nest.let(kind, f"{source or nest.input(kind)}[i]"), kind))
        for _ in range(nest.pick(1, 1, 2)):
            nest.pick(shapes.reduction, shapes.memory_reduction, shapes.extremum, last_value)(nest)
        if nest.chance(0.5):
            nest.emit(f"{out or nest.output(kind)}[i] = {nest.value(kind, 0.2)};")


def last_value(nest):
    kind = nest.type()
    with nest.perhaps(0.4):
        nest.emit(f"{nest.variable(kind, live=1)} = {nest.value(kind, 0.3)};")


def stencil(nest, kind, out, source):
    low, high = nest.pick(("0", "n"), ("1", "n - 1"), ("n / 2", "n"), ("0", "(n + step) / 2"))
    with nest.each(low, f"({high} < n ? {high} : n)" if "step" in high else high):
        x = nest.blend(kind, f"{source}[{nest.pick('i', 'i - 1', 'n - 1 - i')}]", nest.cheap(kind))
        x = nest.blend(kind, nest.pick(f"{source}[i + 1]", f"{out}[i]", nest.value(kind, 0.3)), x)
        with nest.perhaps(0.15):
            nest.emit(f"{out}[{nest.pick(*['i'] * 5, '2 * i', 'i + step')}] = {x};")


def element(nest, kind, out, source):
    def at():
        return nest.pick("0", "i", "n - 1", "n", "step", "step * 37 % n")

    x = nest.blend(kind, f"{source}[{at()}]", nest.cheap(kind))
    if nest.chance(0.3):
        x = nest.let(kind, x)
        nest.known.append((x, kind))
        nest.emit(f"{nest.variable(kind, live=1)} = {x};")
    else:
        nest.emit(f"{out}[{at()}] = {x};")


def move(nest, kind, out, source):
    size = f"{nest.pick('n', 'n', 'n / 2', '3', '200')} * sizeof({kind})"
    to = f"{out} + {nest.pick(0, 0, 1, 'step')}"
    if nest.chance(0.35):
        nest.emit(f"__builtin_memset({to}, {0 if kind in BOUNDED else nest.pick(0, 60)}, {size});")
    elif nest.apart and nest.chance(0.7):
        nest.emit(f"__builtin_memcpy({to}, {source}, {size});")
    else:
        nest.emit(f"__builtin_memmove({to}, {nest.pick(out, source)} + 2, {size});")


def sequential(nest, kind, out, source):
    with nest.loop(nest.pick("n", "n / 2", "m"), "1") as k:
        nest.emit(f"{out}[{k}] = {nest.blend(kind, f'{out}[{k} - 1]', f'{source}[{k}]')};")


def opaque(nest, kind, out, source):
    nest.emit(f"observe({source}, T_{kind}, {nest.pick('n', '2')});")


def temporary(nest, kind, out, source):
    """Kernels that pass values through an array with a short life."""
    name, place = nest.fresh("local"), nest.pick("fixed", "fixed", "variable", "heap")
    size = nest.let("int", "n < 300 ? n : 300")
    nest.emit(
        {
            "fixed": f"{kind} {name}[300];",
            "variable": f"{kind} {name}[{size}];",
            "heap": f"{kind} *{name} = malloc({size} * sizeof({kind}));",
        }[place]
    )
    with nest.loop(size) as k:
        nest.emit(f"{name}[{k}] = {nest.blend(kind, f'{source}[{k}]', f'{source}[{k} + 1]')};")
    if nest.chance(0.4):
        nest.emit(f"{name}[step % {size}] = {out}[0];")
    with nest.each():
        nest.emit(f"{out}[i] = {nest.blend(kind, f'{name}[i % {size}]', f'{source}[i]')};")
    nest.emit(*[f"free({name});"] * (place == "heap"))


ON_DEVICE = [stencil] * 5 + [sparse_rows, irregular_stores, results, temporary, temporary]
ON_HOST = [element, element, element, move, move, sequential, opaque]


def time_loop(nest):
    kind = nest.main_type
    arrays = [nest.array(kind) for _ in range(nest.pick(2, 2, 3))]
    nest.inputs.update(arrays[: nest.pick(0, 0, 1)])
    fields = [nest.let(f"{kind} *", name) for name in arrays]
    parts = [nest.pick(*ON_DEVICE) for _ in range(nest.pick(1, 2, 2, 3))]
    parts += [nest.pick(*ON_HOST) for _ in range(nest.pick(0, 1, 2, 3))]
    nest.rng.shuffle(parts)
    nest.values["step"] = "int"
    with nest.block(f"for (int step = 0; step < {nest.pick('(m & 3) + 2', 'm % 6', '4')}; step++)"):
        for part in parts:
            test = nest.pick("step & 1", "step == 2", f"{fields[0]}[step] > 0")
            with (
                nest.block(f"if ({test})") if nest.chance(0.2) else nullcontext(),
                nest.maybe_called(0.7 if part is temporary else 0.25),
            ):
                part(nest, kind, *nest.rng.sample(fields, 2))
            if nest.chance(0.25):
                a, b = nest.rng.sample(fields, 2)
                old = nest.let(f"{kind} *", a)
                nest.emit(f"{a} = {b}, {b} = {old};")
            if nest.chance(0.07):
                leave = nest.pick("break", "continue", "return step")
                nest.emit(f"if (step > 1 && {fields[0]}[i] > 0) {leave};")


FAMILIES = [grid, grid, matrix_product, matrix_product, sparse_rows, irregular_stores, results]
FAMILIES += [time_loop] * 4
TOPICS = {__name__, *(family.__name__ for family in FAMILIES)}


def generate(name, rng, focus):
    """A nest of one family, and that family."""
    family = rng.choice([each for each in FAMILIES if focus in (None, __name__, each.__name__)])
    nest = Kernels(name, rng)
    family(nest)
    return nest, family
