"""Compares random Fortran loops that call subroutines with their builds without the plugin.

The arguments of each call are distinct, as the language requires, but meet those of other calls.
"""

import random
import sys
from contextlib import contextmanager

import runner

KINDS = {"i32": "integer(4)", "i64": "integer(8)", "float": "real(4)", "double": "real(8)"}
MOST_COLUMNS = 25001  # Inputs/driver.c has at most 25,000 iterations.


class Module:
    """A nest under construction. Its data are tables of `width` rows and columns 0 to n + 1."""

    def __init__(self, name, rng):
        self.name, self.rng, self.seed = name, rng, rng.getrandbits(60)
        self.kind = self.pick(*KINDS)
        self.type = KINDS[self.kind]
        self.width = self.pick("2", "3", "m + 2")
        self.serial = self.depth = 0
        self.arrays = []  # the driver's, as (name, role)
        self.tables, self.pools = [], []  # all tables, and those that are module variables
        self.variables, self.routines = [], []  # of the module
        self.declarations, self.lines = [], []  # of the subroutine with the loops
        self.setup, self.teardown = [], []  # around its call

    def pick(self, *choices):
        return self.rng.choice(choices)

    def chance(self, probability):
        return self.rng.random() < probability

    def fresh(self, stem):
        self.serial += 1
        return f"{stem}{self.serial}"

    def emit(self, *lines):
        self.lines += ["  " * self.depth + line for line in lines]

    @contextmanager
    def block(self, head, end):
        self.emit(head)
        self.depth += 1
        yield
        self.depth -= 1
        self.emit(end)

    def table(self, reuse=0.15):
        if self.tables and self.chance(reuse):
            return self.pick(*self.tables)
        name, form = self.fresh("a"), self.pick("explicit", "explicit", "assumed", "module")
        if form == "module":
            return self.pool()
        shape = f"{self.width}, 0:n + 1" if form == "explicit" else ":, 0:"
        self.declarations.append(f"{self.type}, intent(inout) :: {name}({shape})")
        self.arrays.append((name, "DATA"))
        self.tables.append(name)
        return name

    def pool(self):
        """A table in the module, which is copied from and to an array of the driver."""
        name, copy = self.fresh("pool"), self.fresh("copy")
        if self.width.isdigit() and self.chance(0.6):
            self.variables.append(f"{self.type} :: {name}({self.width}, 0:{MOST_COLUMNS})")
        else:
            self.variables.append(f"{self.type}, allocatable :: {name}(:, :)")
            self.setup.append(f"if (allocated({name})) deallocate({name})")
            self.setup.append(f"allocate({name}({self.width}, 0:n + 1))")
        self.setup.append(f"{name}(:, 0:n + 1) = {copy}")
        self.teardown.append(f"{copy} = {name}(:, 0:n + 1)")
        self.arrays.append((copy, "DATA"))
        self.tables.append(name)
        self.pools.append(name)
        return name

    def scalar(self):
        name, copy = self.fresh("carry"), self.fresh("copy")
        self.variables.append(f"{self.type} :: {name}")
        self.setup.append(f"{name} = {copy}(1, 1)")
        self.teardown.append(f"{copy}(1, 1) = {name}")
        self.arrays.append((copy, "DATA"))
        return name

    def column(self):
        """Any column; mostly not `i`."""
        if self.chance(0.5):
            return self.pick("i - 1", "i - 1", "i + 1", "i / 2", "n + 1 - i", "max(i - 3, 0)")
        name = self.fresh("indices")
        self.declarations.append(f"integer, intent(in) :: {name}(n)")
        self.arrays.append((name, "INDICES"))
        return f"{name}(i) + 1"

    def blend(self, left, right):
        """A value that stays small if these are."""
        if self.type.startswith("real"):
            return self.pick(f"0.5 * {left} + 0.25 * {right}", f"{left} / (2 + {right} * {right})")
        return f"mod({left} * 3 + {right} + 1, 10007_{self.type[-2]})"

    def routine(self, dummies, body):
        """The name of a new subroutine. `dummies` maps each name to its declaration."""
        name = self.fresh("f")
        lines = [*dummies.values(), "integer :: j, k", f"{self.type} :: t", *body]
        self.routines += [f"subroutine {name}({', '.join(dummies)})"]
        self.routines += [*(f"  {line}" for line in lines), "end subroutine"]
        return name

    def call(self, routine, *arguments):
        """The lines of a call, which is left to the inliner unless a directive decides."""
        directive = self.pick(None, None, None, "forceinline", "noinline")
        return [
            *[f"!dir$ {directive}"] * bool(directive),
            f"call {routine}({', '.join(arguments)})",
        ]

    def entry(self, arguments):
        def shape(role):
            return "[n]" if role == "INDICES" else f"[{self.width}, n + 2]"

        return [
            "function enter(n, m, p) bind(c, name='enter_" + self.name + "')",
            "  integer(c_int), value :: n, m",
            "  type(c_ptr), intent(in) :: p(*)",
            "  integer(c_long) :: enter",
            *(
                f"  integer, pointer, contiguous :: {name}(:)"
                if role == "INDICES"
                else f"  {self.type}, pointer, contiguous :: {name}(:, :)"
                for name, role in self.arrays
            ),
            *(
                f"  call c_f_pointer(p({k}), {name}, {shape(role)})"
                for k, (name, role) in enumerate(self.arrays, 1)
            ),
            *(f"  {line}" for line in self.setup),
            "  !dir$ noinline",
            f"  call {self.name}({arguments})",
            *(f"  {line}" for line in self.teardown),
            "  enter = 0",
            "end function",
        ]

    def text(self):
        passed = (name for name, _ in self.arrays if not name.startswith("copy"))
        arguments = ", ".join(["n", "m", *passed])
        body = ["integer, intent(in) :: n, m", *self.declarations, "integer :: i, round"]
        loops = [f"  {line}" for line in body + self.lines]
        procedures = [*self.routines, f"subroutine {self.name}({arguments})", *loops]
        procedures += ["end subroutine", *self.entry(arguments)]
        head = ["use iso_c_binding", "implicit none", *self.variables]
        lines = [f"module of_{self.name}", *(f"  {line}" for line in head), "contains"]
        return "\n".join([*lines, *(f"  {line}" for line in procedures), "end module\n"])

    def about(self):
        name = self.name
        kinds = {"DATA": self.kind, "INDICES": "i32"}
        arrays = ", ".join(f"{{{role}, T_{kinds[role]}}}" for _, role in self.arrays)
        facts = f"{self.seed}, 1, 1, 0, {len(self.arrays)}"  # apart, and two-dimensional
        return (
            f"long enter_{name}(int n, int m, void **p);\n"
            f"static long call_{name}(struct sizes s, void **p, struct results *r) {{\n"
            f"  return enter_{name}(s.n, s.m, p);\n"
            "}\n"
            f"const struct nest about_{name} =\n"
            f'  {{"{name}", call_{name}, {facts}, {{{arrays}}}}};\n'
        )


def work(nest, target, source):
    """Lines that set the cell `target` from the cell `source`, at little or much cost."""
    lines = [f"t = {nest.blend(source, nest.pick(target, source))}"]
    if nest.chance(0.4):
        lines += [f"do k = 1, {nest.pick('m', '4', '30')}", f"  t = {nest.blend('t', source)}"]
        lines.append("end do")
    return [*lines, f"{target} = t"]


def column_body(nest, y, x):
    """Lines that set one column from another; `y` and `x` spell a cell, given its row."""
    form = nest.pick("cells", "cells", "loop", "syntax")
    if form == "cells":
        return [*work(nest, y("1"), x("2")), *work(nest, y("2"), x("1")) * nest.chance(0.7)]
    if form == "syntax":
        return [f"{y(':')} = {nest.blend(x(':'), nest.pick(x('1'), y(':')))}"]
    cell = work(nest, y("j"), x(nest.pick("j", f"{nest.width} + 1 - j")))
    return [f"do j = 1, {nest.width}", *(f"  {line}" for line in cell), "end do"]


def column_routine(nest, depth=0):
    """A subroutine (m, y, x) that sets column y from column x, itself or through others."""
    dummies = {
        "m": "integer, intent(in) :: m",
        "y": f"{nest.type}, intent(inout) :: y({nest.pick(nest.width, nest.width, ':')})",
        "x": f"{nest.type}, intent(in) :: x({nest.pick(nest.width, nest.width, ':')})",
    }
    form = nest.pick("own", "own", "own", "own", "nested", "scalars") if depth < 2 else "own"
    if form == "nested":
        body = nest.call(column_routine(nest, depth + 1), "m", "y", "x")
    elif form == "scalars":
        inner = scalar_routine(nest)
        body = [*nest.call(inner, "m", "y(1)", "x(2)"), *nest.call(inner, "m", "y(2)", "y(1)")]
    else:
        body = column_body(nest, "y({})".format, "x({})".format)
    return nest.routine(dummies, body)


def scalar_routine(nest, source=None):
    """A subroutine (m, y, x) for scalars; with a `source`, (m, y), which reads that instead."""
    dummies = {"m": "integer, intent(in) :: m", "y": f"{nest.type}, intent(inout) :: y"}
    if not source:
        dummies["x"] = f"{nest.type}, intent(in) :: x"
    return nest.routine(dummies, work(nest, "y", source or "x"))


def call_apart(nest, routine, target, source, row=":"):
    """Calls with two (table, column), unless they are the same."""
    lines = nest.call(routine, "m", *(f"{table}({row}, {at})" for table, at in (target, source)))
    if target[0] != source[0] or {target[1], source[1]} in ({"i", "i - 1"}, {"i", "i + 1"}):
        nest.emit(*lines)
    else:
        with nest.block(f"if ({target[1]} /= {source[1]}) then", "end if"):
            nest.emit(*lines)


def any_routine(nest):
    """A subroutine for columns or for cells, and the row to give it."""
    return (column_routine(nest), ":") if nest.chance(0.7) else (scalar_routine(nest), "1")


def independent(nest):
    routine, row = any_routine(nest)
    call_apart(nest, routine, (nest.table(), "i"), (nest.table(), nest.pick("i", "i + 1")), row)


def inherit(nest):
    """One column of a table from another."""
    (routine, row), table = any_routine(nest), nest.table()
    written = nest.column() if nest.chance(0.25) else "i"
    call_apart(nest, routine, (table, written), (table, nest.column()), row)


def swapped(nest):
    (routine, row), a, b = any_routine(nest), nest.table(), nest.table()
    for target, source in ((a, b), (b, a)):
        column = nest.column() if nest.chance(0.6) else "i"
        call_apart(nest, routine, (target, "i"), (source, column), row)


def through_module(nest):
    """A callee names a module's table, of which it is also given another column."""
    pool, column, writes_dummy = nest.pool(), nest.column(), nest.chance(0.6)
    intent = "inout" if writes_dummy else "in"
    dummies = {name: f"integer, intent(in) :: {name}" for name in ("m", "at")}
    dummies["v"] = f"{nest.type}, intent({intent}) :: v({nest.pick(nest.width, ':')})"
    cells = ["v({})".format, f"{pool}({{}}, at)".format]
    routine = nest.routine(dummies, column_body(nest, *(cells if writes_dummy else cells[::-1])))
    with nest.block(f"if (i /= {column}) then", "end if"):
        nest.emit(*nest.call(routine, "m", column, f"{pool}(:, i)"))


def carried(nest):
    """A scalar of the module, which one call changes as its dummy and another reads."""
    carry, routine = nest.scalar(), scalar_routine(nest)
    write = nest.call(routine, "m", carry, f"{nest.table()}(1, i)")
    if nest.chance(0.5):
        read = nest.call(scalar_routine(nest, carry), "m", f"{nest.table()}(2, i)")
    else:
        read = nest.call(routine, "m", f"{nest.table()}(2, i)", carry)
    nest.emit(*nest.pick(write + read, read + write))


def sweep_routine(nest):
    """A subroutine (n, m, y, x) with a loop over the columns of two tables."""
    dummies = {name: f"integer, intent(in) :: {name}" for name in ("n", "m")}
    for name, intent in (("y", "inout"), ("x", "in")):
        shape = nest.pick(*[f"{nest.width}, 0:n + 1"] * 2, ":, 0:")
        dummies[name] = f"{nest.type}, intent({intent}) :: {name}({shape})"
    column = nest.pick("i", "i + 1", "i + 1", "i - 1", "n + 1 - i")
    body = column_body(nest, "y({}, i)".format, f"x({{}}, {column})".format)
    return nest.routine(
        dummies, ["integer :: i", "do i = 1, n", *(f"  {line}" for line in body), "end do"]
    )


def sweeps(nest):
    """Consecutive calls with loops inside, where one's result is the next one's source."""
    routine, a = sweep_routine(nest), nest.table(0)
    if nest.chance(0.25):
        size, parts = "n / 2 - 1", [f"{a}(:, 0:n / 2)", f"{a}(:, n / 2 + 1:2 * (n / 2) + 1)"]
    else:
        tables = [a, *(nest.table(0) for _ in range(nest.pick(1, 1, 2)))]
        size, parts = (
            "n",
            [f"{table}(:, 0:n + 1)" if table in nest.pools else table for table in tables],
        )
    calls = []
    for k in range(nest.pick(2, 2, 3)):
        calls += nest.call(routine, size, "m", parts[(k + 1) % len(parts)], parts[k % len(parts)])
        routine = routine if nest.chance(0.6) else sweep_routine(nest)
    if nest.chance(0.5):
        nest.emit(*calls)
    else:
        with nest.block(f"do round = 1, {nest.pick('m', '3')}", "end do"):
            nest.emit(*calls)


def stepped(nest):
    """A time loop around kernels, with statements for the host between them."""
    tables, rows = [nest.table(0) for _ in range(nest.pick(2, 2, 3))], nest.width
    nest.declarations.append("integer :: j, k")
    with nest.block(f"do round = 1, {nest.pick('mod(m, 5)', '3')}", "end do"):
        for _ in range(nest.pick(2, 3, 4, 5)):
            y, x = nest.rng.sample(tables, 2)
            cell = nest.blend(
                f"{x}(j, {nest.pick('i', 'i + 1')})", f"{y}(j, i - {nest.pick(0, 0, 1)})"
            )
            term = nest.blend(f"{y}(j, i)", f"{x}(k, i)")
            term = nest.blend(f"({term})", f"{x}(j, min(k, n))")
            heads = nest.rng.sample(["do i = 1, n", f"do j = 1, {rows}"], 2)
            deep = nest.rng.sample([*heads, f"do k = 1, {rows}"], 3)
            lines = nest.pick(
                *[[*heads, f"{y}(j, i) = {cell}", "end do", "end do"]] * 2,
                [*deep, f"{y}(j, i) = {term}", *["end do"] * 3],
                [f"do concurrent (i = 1:n, j = 1:{rows})", f"{y}(j, i) = {x}(j, i - 1)", "end do"],
                [f"{y}(:, 1:n) = {nest.blend(f'{x}(:, 0:n - 1)', f'{y}(:, 2:n + 1)')}"],
                [f"where ({x}(:, 1:n) > 0) {y}(:, 1:n) = {x}(:, 1:n) / 2"],
                [f"{y}(:, 0:n / 2) = {nest.pick('0', f'{x}(:, 0:n / 2)')}"],
                [f"{y}(1, mod(round, n + 1)) = {x}(2, n / 2)"],
                [f"{y}(2, 0) = {nest.pick('maxval', 'minval')}({x}(:, 0:n))"],
                [f"{y}(1, 0) = {nest.pick(f'count({x}(:, 0:n) > 0)', f'maxloc({x}(1, 0:n), 1)')}"],
            )
            nest.emit(*lines)


FAMILIES = [independent, independent, inherit, inherit, swapped, through_module, carried]
FAMILIES += [sweeps, sweeps]


def generate(seed, name, focus, for_gpu):
    """One nest, which depends on nothing but the arguments."""
    rng = random.Random(f"{seed} {name}")
    families = rng.choices(FAMILIES, k=rng.choice([1, 1, 1, 2, 3]))
    if focus == stepped.__name__ or (for_gpu and not focus and rng.random() < 0.5):
        families = [stepped]
    families[0] = next((each for each in FAMILIES if each.__name__ == focus), families[0])
    nest = Module(name, rng)
    if in_loop := [family for family in families if family not in (sweeps, stepped)]:
        with nest.block(f"do i = {nest.pick(*['1, n'] * 4, 'n, 1, -1', '1, n, 2')}", "end do"):
            for family in in_loop:
                family(nest)
    for family in families:
        if family not in in_loop:
            family(nest)
    title = f"! {name}: {', '.join(family.__name__ for family in families)}\n"
    return runner.Source(title + nest.text(), doubtful=True, about=nest.about())


# flang contracts by default, which allows other bits.
FORTRAN = runner.Language(
    suffix=".f90",
    compiler=["flang", "-ffp-contract=off"],
    prelude="",
    generate=generate,
    topics=sorted({family.__name__ for family in [*FAMILIES, stepped]}),
)

if __name__ == "__main__":
    sys.exit(runner.main(FORTRAN, __doc__))
