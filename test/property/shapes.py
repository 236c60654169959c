"""The basic families of statements that random nests are mixed from. Each emits one into a nest."""

from functions import REALS
from terms import BOUNDED, convert, damped, product


def start_of(nest, kind, operator="+"):
    if nest.chance(0.2):
        return nest.load(kind, "0")
    if kind in REALS and operator in ("min", "max"):
        return nest.pick("0", "INFINITY" if operator == "min" else "-INFINITY", "1")
    return {"*": "1", "&": "-1", "min": "100"}.get(operator) or nest.pick("0", "0", "3")


def in_memory(nest, kind, start="0"):
    return nest.global_variable(kind, start) if nest.chance(0.4) else f"(*{nest.output(kind)})"


def store(nest):
    kind = nest.type()
    x, out = nest.value(kind), nest.output(kind)
    target = f"{out}[{nest.subscript()}]"
    if nest.cursor and kind == nest.main_type and nest.chance(0.4):
        target = f"(*{nest.cursor})"
    elif not nest.outer and nest.chance(0.15):
        bumped = nest.variable(f"{kind} *", out, live=0)
        nest.steps.append(f"{bumped} += {nest.pick(1, 1, 2)}")
        target, nest.repeatable = f"(*{bumped})", False
    if nest.chance(0.3):
        nest.update(target, kind, nest.operator(kind), x)
    else:
        nest.emit(f"{target} = {x};")


def dependence(nest):
    """A flow, anti or output dependence at a constant or run-time distance."""
    kind, distance = nest.type(), nest.pick(1, 1, 2, 3, 4)
    a, x = nest.output(kind), nest.value(kind, 0.7)
    if nest.chance(0.4):
        other = nest.back(distance)
    else:
        other = nest.pick(
            f"i + {distance}", "i + 37", "(long)i + d", "(long)i - d", "i + m", "n / 2"
        )
    here, there = nest.rng.sample([f"{a}[i]", f"{a}[{other}]"], 2)
    form = nest.pick("one", "one", "two", "output")
    if form == "one":
        nest.emit(f"{here} = {damped(kind, there, x)};")
    elif form == "two":
        nest.emit(f"{here} = {x};")
        nest.publish(damped(kind, there, nest.value(kind)), kind)
    else:
        nest.emit(f"{here} = {x};")
        with nest.perhaps(0.3):
            nest.emit(f"{there} = {nest.value(kind)};")


def previous(nest):
    """Variables that hold a value of an earlier iteration."""
    kind = nest.type()
    chain = [nest.variable(kind, start_of(nest, kind), 0.6) for _ in range(nest.pick(1, 1, 2))]
    x = nest.value(kind)
    if nest.chance(0.85):
        nest.publish(damped(kind, chain[0], x), kind)
    with nest.perhaps(0.25):
        nest.emit(*(f"{old} = {new};" for old, new in zip(chain, [*chain[1:], x])))


def reduction(nest, memory=False):
    kind = nest.type()
    operator = nest.operator(kind)
    if memory:
        target = in_memory(nest, kind, nest.pick("1", "77"))
    else:
        target = nest.variable(kind, start_of(nest, kind, operator), live=1)
    nest.update(target, kind, operator, nest.value(kind))
    if nest.chance(0.2):
        with nest.loop() if nest.chance(0.4) else nest.perhaps(0.7):
            second = operator if nest.chance(0.7) else nest.operator(kind)
            nest.update(target, kind, second, nest.value(kind, 0.2))


def memory_reduction(nest):
    if nest.chance(0.5):
        return reduction(nest, memory=True)
    kind = nest.type()
    target = in_memory(nest, kind)
    with nest.perhaps(0.85):
        stored = convert("i", "u64", kind) if kind in REALS else f"({kind})i"
        nest.emit(nest.pick(f"{target}++;", f"{target} = 1;", f"{target} = {stored};"))
    if nest.chance(0.1):
        nest.publish(target, kind)


def extremum(nest):
    """A minimum or maximum with its position and other companions."""
    kind, compare = nest.type(), nest.pick("<", "<=", ">", ">=")
    start = start_of(nest, kind, "min" if "<" in compare else "max")
    place = nest.pick("variable", "variable", "variable", "memory")

    def holder(kind, start, live=1):
        return nest.variable(kind, start, live) if place == "variable" else in_memory(nest, kind)

    best = holder(kind, start, 0.8)
    x = nest.let(kind, nest.value(kind))
    position = holder(nest.pick("i32", "i64", "u64"), "-1")
    opposite = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}[compare]
    test = nest.pick(*[f"{x} {compare} {best}"] * 3, f"!({x} {opposite} {best})")
    if nest.chance(0.25):
        test = " && ".join(nest.rng.sample([test, f"({nest.condition()})"], 2))
    elif nest.chance(0.2):
        test += nest.pick(
            f" || {position} == -1", f" || {x} != {x}", f" || ({x} == {best} && i & 1)"
        )
    if nest.chance(0.2):
        taken = nest.let("int", test)
        nest.emit(f"{position} = {taken} ? i : {position};", f"{best} = {taken} ? {x} : {best};")
        return
    with nest.block(f"if ({test})"):
        nest.emit(f"{best} = {x};", f"{position} = i;")
        for _ in range(nest.pick(0, 0, 1, 2)):
            other = nest.type()
            assign = nest.pick("=", "=", "=", "+=")
            nest.emit(f"{holder(other, '0')} {assign} {nest.value(other, 0.2)};")


def histogram(nest):
    kind = nest.type()
    bins, operator = nest.output(kind), nest.pick("+", nest.operator(kind))
    for _ in range(nest.pick(1, 1, 1, 2)):
        form, guard = nest.pick("masked", "masked", "clamped", "tested", "unbounded"), ""
        if form == "masked":
            at = nest.let(
                "u32", f"{nest.whole()} {nest.pick('& 15', '& 255', '& mask', '% (m + 1)')}"
            )
        elif form == "unbounded":
            at = nest.let("long", nest.load("u8") if nest.chance(0.3) else f"{nest.indices()}[i]")
        else:
            at, top = nest.let("int", f"{nest.value('i32')} / 16"), nest.pick("m", "32", "(int)n")
            if form == "clamped":
                nest.emit(f"if ({at} >= {top}) {at} = {top} - 1;", f"if ({at} < 0) {at} = 0;")
            else:
                guard = f"if ({at} >= 0 && {at} < {top})"
        with nest.block(guard):
            if operator == "+" and nest.chance(0.5):
                nest.emit(f"{bins}[{at}]++;")
            else:
                nest.update(f"{bins}[{at}]", kind, operator, nest.value(kind, 0.3))
            if nest.chance(0.12):
                nest.publish(f"{bins}[{nest.pick(at, '1')}]", kind)
        operator = operator if nest.chance(0.5) else nest.operator(kind)


def scratch(nest):
    """An array that iterations rewrite fully, partly or sometimes, and then read."""
    kind, size = nest.type(), nest.pick("m", "m", "m + 1", "8", "24")
    if nest.chance(0.6):
        work = nest.output(kind)
    else:
        work = nest.fresh("work")
        nest.values[work] = f"{kind} *"
        nest.before.append(f"{nest.pick('', '', 'static ')}{kind} {work}[32] = {{1, 2, 3}};")
        if nest.chance(0.4):
            nest.results.append((f"{work}[2]", kind))
    x = nest.let(kind, nest.value(kind, 0.3))
    written = size if nest.chance(0.75) else nest.pick(f"{size} - 1", "(int)(i & 7)")
    with nest.perhaps(0.12), nest.loop(written, nest.pick(*"0000001")) as k:
        guard = f"if (({k} + i) % 5) " * nest.chance(0.1)
        filler = damped(kind, nest.load(kind, k), x)
        nest.emit(f"{guard}{work}[{k}] = {nest.pick(filler, filler, nest.step(kind, x, k), '0')};")
    if nest.chance(0.4):
        with nest.loop(size, "1") as k:
            old = convert(f"{work}[{k} - 1]", kind, kind)
            nest.emit(f"{work}[{k}] = {damped(kind, f'{work}[{k}]', old)};")
    if nest.chance(0.2):
        nest.emit(f"{work}[{nest.whole(0)} % 8] += 1;")
    total = nest.let(kind, nest.pick("0", "0", f"{work}[0]"))
    with nest.loop(size) as k:
        at = nest.pick(k, k, k, f"{size} - 1 - {k}", f"{k} + 1")
        nest.emit(f"{total} = {damped(kind, total, convert(f'{work}[{at}]', kind, kind))};")
    nest.publish(total, kind)


def scan(nest):
    kind = nest.type()
    x = nest.value(kind)
    for _ in range(nest.pick(1, 1, 1, 2)):
        operator = nest.pick("linear", *(nest.operator(kind) for _ in range(4)))
        if nest.chance(0.4):
            v = nest.output(kind)
            old, new = f"{v}[{nest.back(1)}]", f"{v}[i]"
        else:
            old = new = nest.variable(kind, start_of(nest, kind, operator), 0.6)
        exclusive = old == new and nest.chance(0.3)
        if exclusive:
            nest.publish(old, kind)
        with nest.perhaps(0.2 * (old == new)):
            if operator != "linear":
                nest.emit(f"{new} = {nest.combined(kind, operator, old, x)};")
            elif kind in BOUNDED or nest.chance(0.5):
                nest.emit(f"{new} = {damped(kind, old, x)};")
            else:
                nest.emit(f"{new} = {product(kind, nest.cheap(kind), old)} + {x};")
        if old == new and not exclusive:
            nest.publish(new, kind)
        x = nest.let(kind, convert(new, kind, kind))


def compaction(nest):
    kind = nest.type()
    out, form = nest.output(kind), nest.pick("count", "count", "count", "pointer", "down", "memory")
    x = nest.let(kind, f"{out}[i]") if nest.chance(0.25) else None
    if form == "pointer":
        count = nest.variable(f"{kind} *", out, live=0)
        nest.results.append((f"{count} - {out}", "i64"))
        slot = f"*{count}++"
    else:
        counter = nest.pick("int", "long", "unsigned", "size_t")
        if form == "memory":
            count = nest.global_variable(counter)
        else:
            count = nest.variable(counter, "2 * n" if form == "down" else nest.pick(*"0002"))
        slot = f"{out}[--{count}]" if form == "down" else f"{out}[{count}++]"
    if form == "count" and nest.chance(0.15):
        nest.emit(f"{out}[{count}] = {x or nest.value(kind)};")
        nest.emit(f"{count} += ({nest.condition()}) != 0;")
        return
    with nest.block(f"if ({nest.condition()})"):
        if form == "count" and nest.chance(0.3):
            nest.emit(f"{nest.output('i32')}[{count}] = i;")
        nest.emit(f"{slot} = {x or nest.value(kind)};")
        if nest.chance(0.25):
            with nest.perhaps(0.5):
                nest.emit(f"{slot} = {nest.value(kind, 0.2)};")


def recurrence(nest):
    """A true recurrence between expensive parts that do not depend on each other."""
    kind = nest.type()
    x = nest.value(kind, 1)
    if nest.chance(0.5):
        old = new = nest.variable(kind, start_of(nest, kind))
    else:
        v = nest.output(kind)
        old, new = f"{v}[{nest.back(nest.pick(1, 1, 2, 4))}]", f"{v}[i]"
    nest.emit(f"{new} = ({nest.step(kind, old, '1')}) + {x};")
    if nest.chance(0.6):
        y = nest.let(kind, new)
        with nest.loop(nest.trips()) as k:
            nest.emit(f"{y} = {nest.step(kind, y, k)};")
        nest.publish(y, kind)


def wavefront(nest):
    """A table whose cells depend on neighbours in both directions."""
    kind, rows = nest.type(), nest.chance(0.15)
    table = nest.array(kind, "ROWS" if rows else "DATA")
    if nest.chance(0.15):
        nest.outer_loop()

    def cell(down, right):
        row, column = f"(i + {down + 1})", f"{k} + {right}" if right else k
        if rows:
            return f"{table}[{row}][{column}]"
        return f"{table}[{nest.cell(row, column, '(m + 2)')}]"

    with nest.loop("m + 1", "1") as k:
        others = nest.rng.sample([(-1, -1), (-1, 1), (0, 1), (1, 0), (0, 0)], nest.pick(0, 1, 1, 2))
        neighbours = [cell(*at) for at in [(-1, 0), (0, -1), *others]]
        x = nest.let(kind, nest.value(kind, 0.2))
        if kind in REALS and nest.chance(0.6):
            nest.emit(f"{x} = ({' + '.join(neighbours)} + {x}) / {len(neighbours) + 1};")
        else:
            match = f"({nest.load('u8', 'i')} % 4 == {nest.load('u8', k)} % 4 ? 3 : -2)"
            operator = nest.pick("min", "max")
            for neighbour in neighbours:
                score = nest.let(kind, f"{neighbour} + {nest.pick(match, '1', 'd')}")
                nest.update(x, kind, operator, score)
        with nest.perhaps(0.2):
            nest.emit(f"{cell(0, 0)} = {x};")
        if nest.chance(0.4):
            best = nest.variable(kind, live=1)
            where = f", {nest.variable('long', live=1)} = i * 64 + {k}" * nest.chance(0.4)
            nest.emit(f"if ({x} > {best}) {best} = {x}{where};")


def search(nest):
    """An early exit, past which iterations may fault, divide by zero or never end."""
    if nest.chance(0.35):
        store(nest)
    if nest.chance(0.3):
        nest.emit(f"{nest.variable('long', live=1)}++;")
    test = None
    if nest.chance(0.7):
        ended = nest.array(nest.type(), "ENDED")
        test = f"{ended}[i] {nest.pick('== 0', '<= 0', '< 1')}"
        if nest.chance(0.2):
            nest.test = nest.pick(f"{ended}[i] != 0", f"i < n && {ended}[i] > 0")
        if nest.chance(0.5):
            x = nest.let("u32", f"{nest.array('u32', 'FRAGILE')}[i]")
            count = nest.let("u32", nest.pick("0", f"100000 / {x}"))
            if nest.chance(0.6):
                nest.emit(f"for (; {x} != 1; {count}++) {x} = {x} & 1 ? 3 * {x} + 1 : {x} / 2;")
            if nest.chance(0.5):
                nest.publish(count, "u32")
            else:
                test += f" || {count} == 1234"
    if not test or nest.chance(0.3):
        found = f"{nest.whole(0.8)} % {nest.pick(13, 101, 499)} == 9"
        test = f"{test} || {found}" if test else found
    with nest.block(f"if ({test})"):
        if nest.chance(0.3):
            kind = nest.type()
            nest.emit(f"{in_memory(nest, kind)} = {nest.value(kind, 0.2)};")
        nest.emit("return i;" if nest.chance(0.4) else f"{nest.variable('long', '-1')} = i; break;")
    if nest.chance(0.35):
        store(nest)


def row_entries(nest):
    """A loop over the entries of sparse row `i`, and the array of their columns."""
    index = nest.pick("i32", "i32", "i64", "u32")
    starts, columns = nest.array(index, "STARTS"), nest.array(index, "COLUMNS")
    end = f"{starts}[i + 1]"
    return lambda: nest.loop(end, f"{starts}[i]", index), columns


def sparse_product(nest):
    """CSR or row-major ELL: a product, a transposed product or a triangular solve."""
    kind, form = nest.type(), nest.pick("product", "product", "memory", "transposed", "solve")
    y, ell = nest.output(kind), nest.chance(0.3)
    if ell:
        lengths, columns = nest.array("i32", "LENGTHS"), nest.indices()
        entries = nest.loop(nest.pick("m", f"{lengths}[i]"))
    else:
        loop, columns = row_entries(nest)
        entries = loop()
    total = f"{y}[i]" if form == "memory" else nest.let(kind, nest.value(kind, 0.2))
    if form == "memory" and nest.chance(0.5):
        nest.emit(f"{total} = 0;")
    with entries as k:
        at = nest.cell("i", k) if ell else k
        entry, column = nest.load(kind, at), f"{columns}[{at}]"
        if form == "transposed":
            nest.emit(f"{y}[{column}] += {product(kind, entry, total)};")
        elif form == "solve":
            lower = f"if ({column} < i) " * nest.chance(0.3)
            nest.emit(f"{lower}{total} -= {product(kind, entry, f'{y}[{column}]')};")
        else:
            nest.emit(f"{total} += {product(kind, entry, nest.load(kind, column))};")
    if form in ("product", "solve"):
        nest.emit(f"{y}[i] = {total};")


def sparse_sweeps(nest):
    """DIA, slot-major ELL or sparse times dense, whose outermost loop sweeps all rows again."""
    if not nest.outer_loop():
        return sparse_product(nest)
    kind, form = nest.type(), nest.pick("diagonals", "slots", "dense")
    y, slot = nest.output(kind), nest.cell("j", "i", "n")
    if form == "dense":
        loop, columns = row_entries(nest)
        with loop() as k:
            dense = nest.load(kind, nest.cell(f"{columns}[{k}]", "j"))
            nest.emit(f"{y}[{nest.cell('i', 'j')}] += {product(kind, nest.load(kind, k), dense)};")
        return
    if form == "slots":
        column = f"{nest.indices()}[{slot}]"
        guard = f"if (j < {nest.array('i32', 'LENGTHS')}[i]) " * nest.chance(0.5)
    else:
        offset = f"{nest.array('i32', 'OFFSETS')}[j]"
        column = f"(long)i + {offset}"
        guard = f"if ({column} >= 0 && {column} < (long)n) "
        if nest.signed and not nest.bounds and nest.chance(0.8):
            nest.outer.append(f"  int first = {offset} < 0 ? -{offset} : 0;")
            nest.outer.append(f"  int last = {offset} > 0 ? n - {offset} : n;")
            nest.bounds, guard = ("first", "last"), ""
    nest.emit(f"{guard}{y}[i] += {product(kind, nest.load(kind, slot), nest.load(kind, column))};")


def segments(nest):
    kind = nest.type()
    (loop, _), values, total = row_entries(nest), nest.output(kind), nest.let(kind, "1")
    for _ in range(nest.pick(1, 1, 2)):
        with loop() as k:
            x = convert(total, kind, kind) if nest.chance(0.4) else nest.value(kind, 0.3)
            nest.emit(f"{values}[{k}] = {damped(kind, f'{values}[{k}]', x)};")
            if nest.chance(0.5):
                nest.emit(f"{total} += {convert(f'{values}[{k}]', kind, kind)};")
    if nest.chance(0.4):
        nest.publish(total, kind)


def scatter(nest):
    kind = nest.type()
    a, x, at = nest.output(kind), nest.value(kind, 0.7), f"{nest.indices()}[i]"
    form = nest.pick("store", "store", "update", "gather", "move", "block")
    if form == "update":
        nest.update(f"{a}[{at}]", kind, nest.operator(kind), x)
    elif form == "block":
        with nest.loop() as k:
            cell = f"{a}[{nest.pick(nest.cell(at, k), f'{at} + {k}')}]"
            nest.emit(f"{cell} = {damped(kind, cell, x)};")
    elif form == "store":
        nest.emit(f"{a}[{at}] = {x};")
    else:
        target = "i" if form == "gather" else f"{nest.indices()}[i]"
        nest.emit(f"{a}[{target}] = {damped(kind, f'{a}[{at}]', x)};")


def row_pointers(nest):
    kind, form = nest.type(), nest.pick("elementwise", "elementwise", "product", "ragged")
    c, a, b = (nest.array(kind, "ROWS", reuse) for reuse in (0.05, 0.15, 0.3))
    row = f"{c}[i]" if nest.chance(0.7) else nest.let(f"{kind} *", f"{c}[i]")
    with nest.loop(f"{nest.array('i32', 'LENGTHS')}[i]" if form == "ragged" else "m") as j:
        if form == "product":
            total = nest.let(kind, "0") if nest.chance(0.5) else None
            with nest.loop() as k:
                term = product(kind, f"{a}[i][{k}]", f"{b}[{k}][{j}]")
                nest.emit(f"{total or f'{row}[{j}]'} += {term};")
            if total:
                nest.emit(f"{row}[{j}] = {total};")
        else:
            old = nest.pick(*[f"{a}[i][{j}]"] * 3, f"{a}[i + 1][{j} + 1]", f"{row}[{j}]")
            nest.emit(f"{row}[{j}] = {damped(kind, old, nest.value(kind, 0.3))};")


def computed(nest):
    """Reads, changes and writes cells whose subscripts come from loaded data."""
    kind = nest.type()
    cells = nest.output(kind)
    at = nest.let(
        "u32", f"({nest.whole(0.7)} {nest.pick('', '* 2654435761u + i', '% 2 + 2 * i')}) & mask"
    )
    x = nest.let(kind, f"{cells}[{at}]")
    with nest.loop(nest.trips()) as k:
        nest.emit(f"{x} = {nest.step(kind, x, k)};")
    bits = convert(x, kind, "u32")
    target = nest.pick(at, at, f"{at} ^ ({bits} & 1)", f"{bits} & mask")
    with nest.perhaps(0.3):
        nest.emit(f"{cells}[{target}] = {damped(kind, x, nest.cheap(kind))};")


def hash_table(nest):
    """Open addressing in a table that stays at most half full."""
    word, kind = nest.pick("u32", "u64"), nest.type()
    keys, key = nest.array(word, "ZEROS"), nest.let(word, f"{nest.whole(0.7)} | 1")
    at = nest.let("u32", f"{key} * 2654435761u >> 9 & mask")
    nest.emit(f"while ({keys}[{at}] && {keys}[{at}] != {key}) {at} = ({at} + 1) & mask;")
    if nest.chance(0.4):
        nest.emit(f"if (!{keys}[{at}]) {nest.variable('int', live=1)}++;")
    nest.emit(f"{keys}[{at}] = {key};")
    nest.update(f"{nest.output(kind)}[{at}]", kind, nest.operator(kind), nest.value(kind, 0.2))


def chase(nest):
    """Follows links that are wild or cyclic until an earlier iteration has repaired them."""
    form, index = nest.pick("once", "indices", "pointers"), nest.pick("i32", "i64")
    links = nest.array("u64", "NODES") if form == "pointers" else nest.array(index, "LINKS")
    kind = nest.type()
    x, repaired = nest.let(kind, nest.value(kind)), nest.pick("-1", "(long)i / 2 - 1")
    if form == "pointers":
        head, at = f"for (void **at = {links}[i]; at; at = *at)", f"at - {links}"
        repaired = nest.pick("NULL", f"i ? {links} + i / 2 : NULL")
    elif form == "indices":
        head, at = f"for ({index} at = {links}[i]; at >= 0; at = {links}[at])", "at"
    else:
        head, at = "", f"{links}[i]"
    with nest.block(head):
        nest.emit(f"{x} = {damped(kind, x, convert(nest.load(kind, at), kind, kind))};")
    nest.publish(x, kind)
    nest.emit(f"{links}[{nest.array(index, 'REPAIRS')}[i]] = {repaired};")


# These must see each `i` in turn, so they are never under a condition.
ORDERED = {search, chase}
# These would run out of room if their loop ran twice.
ONCE = {compaction, hash_table, *ORDERED}


def window(nest):
    """A filter whose subscripts are clamped, wrapped or mirrored at the ends of the row."""
    kind, index = nest.type(), nest.pick("int", "long")
    has_rows = nest.chance(0.5) and nest.outer_loop()
    total = nest.let(kind, "0")
    with nest.loop(nest.pick("m", "3", "m / 2 + 1"), kind=index) as k:
        x = nest.let(index, f"({index})i + {k} {nest.pick('- 2', '+ d', '- m')}")
        last = f"({index})n - 1"
        at = nest.pick(
            f"{x} < 0 ? 0 : {x} > {last} ? {last} : {x}",
            f"{x} > {last} ? {last} : {x} < 0 ? 0 : {x}",
            f"{x} < 0 ? {x} + 64 : {x}",
            f"{x} < 0 ? -{x} : {x}",
            f"{x} == 7 ? 0 : {x} + 40",
            f"(unsigned){x} < (unsigned)n ? {x} : 1",
        )
        sample = convert(nest.load(kind, at), kind, kind)
        if kind in REALS and nest.chance(0.3):
            sample = f"sqrt{'f' * (kind == 'float')}({sample} + 1.19f)"
        nest.emit(f"{total} = {nest.pick(damped(kind, total, sample), f'{total} + {sample}')};")
    nest.emit(f"{nest.output(kind)}[{'j * n + i' if has_rows else 'i'}] = {total};")


FAMILIES = [
    *[store, reduction, memory_reduction, extremum, histogram, scratch, scan, compaction] * 2,
    *[dependence, search, sparse_product, scatter, wavefront, row_pointers, window] * 2,
    *[previous, recurrence, sparse_sweeps, segments, computed, hash_table, chase],
]
