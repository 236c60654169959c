"""Random expressions, cheap and expensive, that are defined for all contents of memory.

Signed arithmetic is written plainly and cannot overflow: a `value` of type i32 or i64 is below
1000 in magnitude, and no statement raises the largest magnitude in memory by more than a few such.
"""

from contextlib import nullcontext

from functions import INTEGERS, REALS, Nest

BOUNDED = ["i32", "i64"]
TARGETS = ["fma", "no-fma", "sse4.2", "avx2"]


def convert(text, source, target):
    if target in REALS:
        if source in REALS:
            return text if source == target else f"({target}){text}"
        return f"(({target})({text} % 97) / 32)"
    if source in REALS:
        text = f"quantize({text})"
    if target in BOUNDED:
        return f"({target})({text} % 1000)"
    return text if source == target else f"({target}){text}"


def damped(kind, old, new):
    """One step of a linear recurrence."""
    factor = "* 0.75f" if kind in REALS else "/ 2" if kind in BOUNDED else "* 5u"
    return f"{old} {factor} + {new}"


def product(kind, left, right):
    if kind in BOUNDED:
        return f"{left} % 31 * ({right} % 31)"
    return f"{left} * {right} / 8" if kind in REALS else f"1u * {left} * {right}"


class Terms(Nest):
    """Each method returns an expression, after emitting the statements that it needs."""

    def subscript(self):
        """Mostly `i`; otherwise shifted, strided, wrapping, negative or loaded."""
        if self.chance(0.8):
            return "i"
        if self.chance(0.15):
            return self.back(self.pick(1, 2))
        if self.chance(0.2):
            return f"{self.indices()}[i]"
        wrapping = [
            "(u8)(i + 200)",
            "(i + d) & mask",
            "(i + 1) % n",
            "(i8)i + 128",
            "(u32)i - 3 + 5",
        ]
        return self.pick(
            "i + 1", "2 * i", "3 * i + 1", "n - 1 - i", "(long)i - 9", "i / 2", *wrapping
        )

    def load(self, kind, at=None):
        if self.cursor and kind == self.main_type and not at and self.chance(0.5):
            return f"(*{self.cursor})"
        return f"{self.input(kind)}[{at or self.subscript()}]"

    def input(self, kind):
        """An array to read. It is rarely one that another statement writes."""
        inputs = [name for name, other, _ in self.arrays if other == kind and name in self.inputs]
        if inputs and self.chance(0.6):
            return self.pick(*inputs)
        self.inputs.add(name := self.array(kind, reuse=0.04))
        return name

    def output(self, kind):
        return self.array(kind, reuse=0.06)

    def cell(self, row, column, pitch="m"):
        self.two_dimensional = True
        return f"{row} * {pitch} + {column}"

    def cheap(self, kind):
        if self.known and self.chance(0.35):
            return convert(*self.pick(*self.known), kind)
        if self.chance(0.07):
            return convert("(i * 37 + 11)", "u64", kind)
        source = kind if self.chance(0.8) else self.type()
        text = convert(self.load(source), source, kind)
        if kind not in BOUNDED and self.chance(0.2):
            return f"({kind})({damped(kind, text, self.load(kind))})"
        return text

    def value(self, kind, expensive=0.55):
        """A name or an expression without side effects, which may be written twice."""
        if not self.chance(expensive):
            return self.cheap(kind)
        makers = [self.iterated, self.iterated, self.iterated, self.escaping, self.halving]
        makers += [self.quotient, self.library, self.helper, self.local_array, self.dot]
        makers += [self.called, self.guarded]
        if self.vouched:  # Vector lanes would share a local array.
            makers = [self.quotient, self.guarded, self.library]
        text, source = self.pick(*makers)()
        name = self.let(kind, convert(text, source, kind))
        self.known.append((name, kind))
        return name

    def whole(self, expensive=0.4):
        kind = self.type()
        return convert(self.value(kind, expensive), kind, "u32")

    def condition(self):
        if self.chance(0.12):
            return self.pick("i % 3 != 1", "i & 1", "i > n / 2", "d > 0", "i == n / 3")
        if self.chance(0.5):
            return f"{self.whole(0.3)} % {self.pick('2 == 0', '3 != 0', '7 < 3', '61 == 5')}"
        kind = self.type()
        other = self.pick("0", "1") if self.chance(0.5) else self.cheap(kind)
        return f"{self.value(kind, 0.3)} {self.pick('<', '>', '<=', '>=', '!=')} {other}"

    def perhaps(self, probability):
        """A block that is, with this probability, under a condition."""
        return self.block(f"if ({self.condition()})") if self.chance(probability) else nullcontext()

    def step(self, kind, x, k):
        """The next value of `x` in a recurrence that has no closed form."""
        if kind in REALS:
            return self.pick(
                f"{x} / (1 + {x} * {x}) + 0.3f", f"0.6f * {x} + {k} * 0.1f", f"1 / (2 + {x} * {x})"
            )
        if kind in BOUNDED:
            return f"({x} % 1000 * 31 + {k}) % 997"
        return self.pick(f"({x} ^ {x} >> 3) * 2654435761u + {k}", f"1u * {x} * {x} + {k} + 1")

    def trips(self):
        if self.chance(0.25):
            return self.let("int", f"{self.whole(0)} % 9")
        return self.pick("m", "m", "m", "m + 3", "5", "40", "(int)(i & 7)")

    def iterated(self):
        kind = self.type()
        x = self.let(kind, self.cheap(kind))
        with self.loop(self.trips()) as k:
            self.emit(f"{x} = {self.step(kind, x, k)};")
            if self.chance(0.2):
                self.emit(f"if ({convert(x, kind, 'u32')} % 5 == 0) break;")
        return x, kind

    def escaping(self):
        kind = self.type(REALS)
        c, x, count = self.let(kind, self.cheap(kind)), self.let(kind, "0"), self.let("int", "0")
        self.emit(f"while ({count} < 3 * m && {x} * {x} < 4) {x} = {x} * {x} + {c}, {count}++;")
        return self.pick((count, "i32"), (x, kind))

    def halving(self):
        x, total = self.let("u32", self.whole(0)), self.let("u32", "1")
        self.emit(
            f"while ({x}) {total} = {total} * 3 + ({x} & 7), {x} {self.pick('>>= 2', '/= 5')};"
        )
        return total, "u32"

    def quotient(self):
        kind = self.type(["i32", "u32", "i64", "u64"])
        top, bottom = self.cheap(kind), self.let(kind, f"{self.cheap(kind)} % 5")
        return f"({bottom} ? {top} {self.pick('/', '%')} {bottom} : 1)", kind

    def library(self):
        kind = self.type(REALS)
        x, f = self.cheap(kind), "f" * (kind == "float")
        calls = [
            f"sqrt{f}({x} + 1.15f)",
            f"sqrt{f}(fabs{f}({x}))",
            f"log{f}({x} + 1)",
            f"sin{f}({x})",
        ]
        return self.pick(*calls, f"exp{f}({x})", f"(1 / (1 + exp{f}({x} * 320)))"), kind

    def helper(self):
        kind, name = self.type(), self.fresh(f"{self.name}_f")
        start, parameter, argument = "x", f"{kind} x", self.cheap(kind)
        if self.chance(0.3):
            start, parameter, argument = "*x", f"const {kind} *x", f"{self.input(kind)} + i"
        self.helpers += [
            f"{self.pick('', '__attribute__((noinline)) ')}static {kind} {name}({parameter}, int m) {{",
            f"  {kind} y = {start};",
            f"  for (int k = 0; k < m; k++) y = {self.step(kind, 'y', 'k')};",
            "  return y;",
            "}",
        ]
        return f"{name}({argument}, {self.trips()})", kind

    def called(self):
        """Any other term, computed in a function that may have a target of its own."""
        kind, target = self.type(), self.pick(None, None, None, *TARGETS)
        with self.callee(kind, target) as call:
            x = self.value(kind, 0.9 if self.calls < 3 else 0)
            if target and self.chance(0.7):
                x = convert(self.by_target(target, convert(x, kind, "double")), "u32", kind)
            self.emit(f"return {x};")
        return call.text, kind

    def by_target(self, target, x):
        """A u32, made of the double `x`, that needs the target's instructions or rounding."""
        if target in ("fma", "no-fma"):
            kind = self.type(REALS)
            y, total = self.let(kind, f"{x} / 3 + 0.1"), self.let(kind, "0.7")
            with self.loop(self.pick("m + 2", "6", "30")) as k:
                self.emit(f"{total} = {total} * {y} + 1.0f / ({k} + 3);")
            return f"low_bits({total})"
        bits = self.let("u32", f"low_bits({x})")
        mix = "MIX_AVX2" if target == "avx2" else "MIX_SSE42"
        with self.loop(self.pick("m + 2", "6", "30")) as k:
            self.emit(f"{bits} += {mix}({bits}, {bits} * 77 + {k});")
        return bits

    def guarded(self):
        """An operation that would raise a floating-point flag but for its condition."""
        kind = self.type(REALS)
        f, y = "f" * (kind == "float"), self.cheap(kind)
        x = self.let(kind, f"(int)({self.whole(0)} % 7) - 2")
        test, result = self.pick(
            (f"{x} != 0", f"{y} / {x}"),
            (f"{x} > 0", f"{x} / ({x} + 1) / ({x} + 2)"),
            (f"{x} >= 0", f"sqrt{f}({x})"),
            (f"{x} > 0", f"log{f}({x})"),
            (f"{x} < 2", f"exp{f}({x} * {40 if f else 400})"),
            (f"{x} * {x} < 4", f"{x} * {'2e38f * 1e-38f' if f else '1e308 * 1e-308'}"),
        )
        return f"({test} ? {result} : {y})", kind

    def local_array(self):
        kind, name, size = self.type(), self.fresh("local"), self.pick(4, 8, 19)
        x = self.let(kind, self.cheap(kind))
        self.emit(f"{kind} {name}[{size}];")
        with self.loop(size) as k:
            self.emit(f"{name}[{k}] = {x} = {self.step(kind, x, k)};")
        return f"{name}[{self.whole(0)} % {size}]", kind

    def dot(self):
        kind = self.type()
        total = self.let(kind, "0")
        with self.loop() as k:
            left, right = self.load(kind, self.cell("i", k)), self.load(kind, k)
            self.emit(f"{total} += {product(kind, left, right)};")
        return total, kind

    def operator(self, kind):
        bitwise = ["&", "|", "^", "^"] * (kind in INTEGERS)
        return self.pick("+", "+", "+", "-", "min", "max", *bitwise, *"*" * (kind not in BOUNDED))

    def operand(self, kind, operator, x):
        """`x`, changed so that repeating `operator` does not soon reach a fixed point."""
        if operator == "*":
            return f"(1 + {x} / 64)" if kind in REALS else f"({x} | 1u)"
        if operator in "&|" and self.chance(0.7):
            return f"{'~' * (operator == '&')}(1 << ({x} & {7 if kind in BOUNDED else 15}))"
        return x

    def combined(self, kind, operator, old, x):
        if operator not in ("min", "max"):
            return f"{old} {operator} {self.operand(kind, operator, x)}"
        less, more = "<>" if operator == "min" else "><"
        equal = self.pick("", "", "=")
        return self.pick(
            f"({x} {less}{equal} {old} ? {x} : {old})",
            f"({old} {less}{equal} {x} ? {old} : {x})",
            f"({old} {more}{equal} {x} ? {x} : {old})",
        )

    def update(self, target, kind, operator, x):
        """Emits `target = target operator x` in one of its spellings."""
        if self.chance(0.35):
            self.emit(f"{target} = {self.combined(kind, operator, target, x)};")
        elif operator in ("min", "max"):
            self.emit(f"if ({x} {'<' if operator == 'min' else '>'} {target}) {target} = {x};")
        else:
            self.emit(f"{target} {operator}= {self.operand(kind, operator, x)};")

    def publish(self, text, kind):
        """Stores a value in the iteration's own element, and offers it to later terms."""
        name = self.let(kind, text)
        self.known.append((name, kind))
        self.emit(f"{self.output(kind)}[i] = {name};")
