"""Random affine loop nests, as C source and as the dependences that running them shows."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

COUNTERS = "ijk"
ORIGIN = 100  # Added to every subscript, which keeps it inside its array.
DECLARATIONS = [
    "#include <string.h>",
    f"int line[{4 * ORIGIN}], grid[{4 * ORIGIN}][{4 * ORIGIN}];",
    "typedef short __attribute__((may_alias)) half;",
]


@dataclass
class Affine:
    constant: int
    coefficients: tuple[int, ...] = ()

    def at(self, point: tuple[int, ...]) -> int:
        return self.constant + sum(c * x for c, x in zip(self.coefficients, point))

    def __str__(self) -> str:
        terms = [f"{c} * {name}" for c, name in zip(self.coefficients, COUNTERS) if c]
        return " + ".join([*terms, str(self.constant)])


@dataclass
class Access:
    """An element of `line` (one subscript) or of `grid` (two); `line` may be seen as shorts."""

    subscripts: list[Affine]
    as_half: bool = False

    def halves(self, point: tuple[int, ...], count: int = 1) -> list[tuple[int, ...]]:
        *row, column = (subscript.at(point) for subscript in self.subscripts)
        width = 1 if self.as_half else 2
        return [(*row, column * width + part) for part in range(width * count)]

    def __str__(self) -> str:
        name = "grid" if len(self.subscripts) == 2 else "((half *)line)" if self.as_half else "line"
        return name + "".join(f"[{subscript}]" for subscript in self.subscripts)


@dataclass
class Statement:
    target: Access
    operand: Access | None  # Without one, it clears `count` elements.
    count: int = 1
    condition: Affine | None = None  # It runs where this is not negative.
    line: int = 0

    def __str__(self) -> str:
        test = f"if ({self.condition} >= 0) " if self.condition else ""
        if self.operand:
            return f"{test}{self.target} = {self.operand} + 1;"
        return f"{test}memset(&{self.target}, 0, {self.count} * sizeof {self.target});"


@dataclass
class Loop:
    low: Affine
    high: Affine
    step: int
    body: list["Loop | Statement"] = field(default_factory=list)
    line: int = 0

    def values(self, point: tuple[int, ...]) -> range:
        low, high = self.low.at(point), self.high.at(point)
        return range(low, high + 1, self.step) if self.step > 0 else range(high, low - 1, self.step)

    def header(self, name: str) -> str:
        if self.step > 0:
            return f"for (int {name} = {self.low}; {name} <= {self.high}; {name} += {self.step})"
        return f"for (int {name} = {self.high}; {name} >= {self.low}; {name} -= {-self.step})"


class Generator:
    """`plain` leaves out conditions, memset and mixed sizes."""

    def __init__(self, seed: int, plain: bool = False) -> None:
        self.random = random.Random(seed)
        self.plain = plain

    def is_fancy(self, chance: float) -> bool:
        return not self.plain and self.random.random() < chance

    def affine(self, depth: int, choices: list[int], low: int, high: int) -> Affine:
        coefficients = tuple(self.random.choice(choices) for _ in range(depth))
        return Affine(self.random.randint(low, high), coefficients)

    def access(self, depth: int, dimensions: int) -> Access:
        as_half = dimensions == 1 and self.is_fancy(0.1)
        origin = ORIGIN * (1 + as_half)
        choices = [0, 0, 0, 1, 1, 1, -1, 2, -2, 3]
        subscripts = [
            self.affine(depth, choices, origin - 4, origin + 4) for _ in range(dimensions)
        ]
        return Access(subscripts, as_half)

    def statement(self, depth: int, dimensions: int) -> Statement:
        statement = Statement(self.access(depth, dimensions), self.access(depth, dimensions))
        if statement.operand and self.random.random() < 0.3:  # A stencil: the same coefficients.
            for read, written in zip(statement.operand.subscripts, statement.target.subscripts):
                read.coefficients = written.coefficients
        if self.is_fancy(0.08):
            statement.operand, statement.count = None, self.random.randint(1, 3)
        if self.is_fancy(0.15):
            statement.condition = self.affine(depth, [0, 1, -1], -3, 3)
        return statement

    def loop(self, depth: int, levels: int, dimensions: int) -> Loop:
        low = self.affine(depth, [0, 0, 0, 0, 1], 0, 2)
        high = self.affine(depth, [0, 0, 0, 0, 1, -1], 2, 7)
        loop = Loop(low, high, self.random.choice([1, 1, 1, 1, -1, 2, -2, 3]))
        if depth + 1 < levels:
            loop.body.append(self.loop(depth + 1, levels, dimensions))
        for _ in range(self.random.choice([0, 0, 1] if loop.body else [1, 1, 2])):
            at = self.random.randint(0, len(loop.body))
            loop.body.insert(at, self.statement(depth + 1, dimensions))
        return loop

    def nest(self) -> Loop:
        return self.loop(0, self.random.randint(1, 3), self.random.randint(1, 2))


def source_of(nests: list[Loop]) -> str:
    """One function `nestN` for each. Sets the line numbers of the loops and statements."""
    lines = list(DECLARATIONS)

    def add(item: Loop | Statement, depth: int) -> None:
        item.line = len(lines) + 1
        if isinstance(item, Statement):
            lines.append(str(item))
            return
        lines.append(item.header(COUNTERS[depth]) + " {")
        for inner in item.body:
            add(inner, depth + 1)
        lines.append("}")

    for number, nest in enumerate(nests):
        lines.append(f"void nest{number}(void) {{")
        add(nest, 0)
        lines.append("}")
    return "\n".join(lines) + "\n"


class Event(NamedTuple):
    line: int
    writes: bool
    loops: tuple[int, ...]  # Their lines.
    iteration: tuple[int, ...]


class Dependence(NamedTuple):
    kind: str
    source: int
    sink: int
    loops: tuple[int, ...]  # The lines of the loops around both.
    distance: tuple[int, ...]


def run(
    loop: Loop, point: tuple[int, ...], outer: Event
) -> Iterator[tuple[Event, list[tuple[int, ...]]]]:
    for number, value in enumerate(loop.values(point)):
        here = (*point, value)
        event = Event(0, False, (*outer.loops, loop.line), (*outer.iteration, number))
        for item in loop.body:
            if isinstance(item, Loop):
                yield from run(item, here, event)
            elif not item.condition or item.condition.at(here) >= 0:
                if item.operand:
                    yield event._replace(line=item.line), item.operand.halves(here)
                written = item.target.halves(here, item.count)
                yield event._replace(line=item.line, writes=True), written


def dependences_of(nest: Loop) -> set[Dependence]:
    """Every pair of accesses to one place of which at least one writes."""
    history: dict[tuple[int, ...], list[Event]] = defaultdict(list)
    found = set()
    for sink, places in run(nest, (), Event(0, False, (), ())):
        for source in {event for place in places for event in history[place]}:
            if source.writes or sink.writes:
                kind = "anti" if not source.writes else "output" if sink.writes else "flow"
                loops = tuple(a for a, b in zip(source.loops, sink.loops) if a == b)
                pairs = zip(source.iteration[: len(loops)], sink.iteration)
                distance = tuple(later - earlier for earlier, later in pairs)
                found.add(Dependence(kind, source.line, sink.line, loops, distance))
        for place in places:
            history[place].append(sink)
    return found


def carriers_of(dependences: set[Dependence]) -> set[int]:
    """The lines of the loops that carry any of them."""
    return {
        next(line for line, distance in zip(each.loops, each.distance) if distance)
        for each in dependences
        if any(each.distance)
    }
