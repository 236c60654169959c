"""A C function under construction: its parameters, variables, main loop and entry for the driver.

The counter `i` stays in [0, n). Inputs/driver.h says what the arrays of each role hold.
"""

import re
from contextlib import contextmanager

REALS = ["float", "double"]
INTEGERS = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"]
TYPES = [*INTEGERS, "i32", "u32", "i64", "u64", "float", "float", *["double"] * 5]
VECTOR_HINTS = [
    "vectorize(enable)",
    "vectorize_width(4)",
    "vectorize_width(8) interleave_count(2)",
    "vectorize(enable) interleave_count(1)",
    "interleave_count(4)",
]
OTHER_HINTS = ["unroll_count(4)", "unroll(enable)", "unroll(disable)", "distribute(enable)"]


class Call:
    text = None


class Nest:
    def __init__(self, name, rng, ordered, repeatable, vouched):
        """An `ordered` loop visits each `i` upwards; a `repeatable` one may be inside another.

        A `vouched` one gets a pragma that promises something, so its statements share no arrays.
        """
        self.name, self.rng, self.repeatable = name, rng, repeatable
        self.vouched = vouched
        self.seed = rng.getrandbits(60)
        self.counter = self.pick("int", "int", "unsigned", "long", "long", "size_t")
        self.walk = self.pick(*["up"] * 7, "pointer", *["down", "strided"] * (not ordered))
        if self.walk == "pointer":
            self.counter = "long"
        self.signed = self.counter in ("int", "long")
        self.restricted = self.chance(0.1)
        self.apart = self.restricted or vouched  # the driver must not overlap the arrays
        self.doubtful = False  # clang itself may get it wrong
        self.hinting = self.pick(*[0] * 9, 0.5)  # the probability that a loop gets a hint
        self.pragma = None  # replaces the main loop's hint
        self.features = set()  # what the processor must have
        self.main_type = self.pick(*TYPES)
        self.two_dimensional = False
        self.record = 0  # how many more elements the arrays need for each iteration
        self.limit = "n"  # of the main loop; at most n
        self.reach = 0  # how far subscripts go back from `i`
        self.bounds = None  # replaces 0 and n
        self.test = None  # replaces `i < n` in a loop that starts at 0
        self.outer = []  # opens a loop over `j` around the main loop
        self.arrays, self.globals, self.results, self.known = [], [], [], []
        self.inputs = set()  # arrays that were made to be read
        self.helpers, self.before, self.lines, self.steps = [], [], [], []
        self.after = []  # follows the main loop
        self.epilogue = []  # follows the call of the function, in its entry
        self.serial = self.depth = 0
        # The types of what a callee may need: by value, and by reference.
        self.values = {"i": self.counter, "j": "long", "n": self.counter, "m": "int", "d": "int"}
        self.values["mask"] = "unsigned"
        self.variables = {}
        self.calls = 0  # how many callees are open
        self.cursor = self.fresh("p") if self.walk == "pointer" else None
        self.walked = self.cursor and self.array(self.main_type)
        if self.cursor:
            self.values[self.cursor] = f"{self.main_type} *"

    def pick(self, *choices):
        return self.rng.choice(choices)

    def chance(self, probability):
        return self.rng.random() < probability

    def fresh(self, stem):
        self.serial += 1
        return f"{stem}{self.serial}"

    def type(self, among=TYPES):
        """Mostly the same type, so that the driver has arrays that it may overlap."""
        usual = self.main_type in among and self.chance(0.65)
        return self.main_type if usual else self.pick(*among)

    def emit(self, *lines):
        self.lines += ["  " * self.depth + line for line in lines]

    @contextmanager
    def block(self, head):
        self.emit(f"{head} {{".lstrip())
        self.depth += 1
        visible = len(self.known)
        yield
        del self.known[visible:]
        self.depth -= 1
        self.emit("}")

    def hint(self, probability):
        """With this probability, a line with a pragma that is allowed before any loop."""
        if not self.chance(probability):
            return []
        return [f"#pragma clang loop {self.pick(*VECTOR_HINTS * 2, *OTHER_HINTS)}"]

    @contextmanager
    def loop(self, high="m", low="0", kind=None, pragma=None):
        k, kind = self.fresh("k"), kind or self.pick("int", "long")
        self.emit(*([pragma] if pragma else self.hint(self.hinting)))
        self.values[k] = kind
        with self.block(f"for ({kind} {k} = {low}; {k} < {high}; {k}++)"):
            yield k

    @contextmanager
    def callee(self, returns="void", target=None, noinline=0.5):
        """Moves the statements of the block into a function. Yields a `Call`, complete on exit.

        The function may change arrays and what `variable` made, but not what `let` made outside.
        """
        call, outside, known = Call(), set(self.values), list(self.known)
        lines, depth = self.lines, self.depth
        self.lines, self.depth, self.calls = [], 1, self.calls + 1
        yield call
        body = "\n".join(self.lines)
        self.lines, self.depth, self.known, self.calls = lines, depth, known, self.calls - 1
        parameters = {}  # by argument
        for word in dict.fromkeys(re.findall(r"\w+", body)):
            if word in self.variables:
                parameters[f"&{word}"] = f"{self.variables[word]} *{word}"
                body = re.sub(rf"\b{word}\b", f"(*{word})", body)
            elif word in outside or (word in self.values and not re.fullmatch(r"[tk]\d+", word)):
                parameters[word] = f"{self.values[word]} {word}"
        name = self.fresh(f"{self.name}_f")
        head = "__attribute__((noinline)) " * self.chance(noinline)
        head += f'TARGET("{target}") ' * bool(target) + self.pick("static ", "static ", "")
        if target and not target.startswith("no-"):
            self.features.add(target)
        signature = f"{name}({', '.join(parameters.values()) or 'void'})"
        self.helpers += [f"{head}{returns} {signature} {{", body, "}"]
        call.text = f"{name}({', '.join(parameters)})"

    def outer_loop(self):
        """Whether the main loop is now inside a loop over `j` from 0 to m."""
        if self.repeatable and not self.outer:
            head = f"for ({self.pick('int', 'long')} j = 0; j < m; j++) {{"
            self.outer = [*self.hint(self.hinting), head]
            self.two_dimensional = True
        return self.repeatable

    def array(self, kind, role="DATA", reuse=0.0):
        """A pointer parameter; with probability `reuse`, one that the nest has already."""
        same = [name for name, *rest in self.arrays if rest == [kind, role]]
        if same and not self.vouched and self.chance(reuse):
            return self.pick(*same)
        name = self.fresh("a" if role == "DATA" else role.lower())
        self.arrays.append((name, kind, role))
        self.values[name] = pointer_to(kind, role)
        self.two_dimensional |= role in ("ROWS", "STARTS")
        return name

    def indices(self, role="INDICES", reuse=0.3):
        return self.array(self.pick("i32", "i32", "i64", "u32"), role, reuse)

    def let(self, kind, value):
        """A variable of the current block."""
        name = self.fresh("t")
        self.values[name] = kind
        self.emit(f"{kind} {name} = {value};")
        return name

    def variable(self, kind, start="0", live=0.9):
        """A variable outside the loop; with probability `live`, its last value is a result."""
        name = self.fresh("s")
        self.variables[name] = kind
        self.before.append(f"{kind} {name} = {start};")
        if self.chance(live):
            self.results.append((name, kind))
        return name

    def global_variable(self, kind, start="0"):
        name = self.fresh(f"{self.name}_g")
        self.globals.append((name, kind, start))
        return name

    def back(self, distance):
        self.reach = max(self.reach, distance)
        return f"i - {distance}"

    def header(self):
        low = self.reach if not self.signed or self.chance(0.7) else 0
        low, high = self.bounds or (low, self.limit)
        kind, p, steps = self.counter, self.cursor, "".join(f", {step}" for step in self.steps)
        if self.walk == "pointer":
            ends = f"*{p} = {self.walked} + {low}; {p} < {self.walked} + {high}"
            return [
                f"for ({self.main_type} {ends}; {p}++{steps}) {{",
                f"  long i = {p} - {self.walked};",
            ]
        if self.walk == "down" and self.signed:
            return [f"for ({kind} i = {high} - 1; i >= {low}; i--{steps}) {{"]
        if self.walk == "down":
            return [f"for ({kind} i = {high}; i-- > {low}; {steps[2:]}) {{"]
        test, step = f"i < {high}", "i++"
        if self.walk == "strided":
            step = f"i += {self.pick(2, 3, '1 + (d & 3)')}"
        elif low == 0:
            test = self.test or self.pick(test, test, test, f"i != {high}")
        return [f"for ({kind} i = {low}; {test}; {step}{steps}) {{"]

    def parameter(self, name, kind, role):
        restricted = self.restricted and role not in ("NODES", "ORIGINAL", "RETYPED")
        return f"{pointer_to(kind, role)}{'restrict ' * restricted}{name}"

    def function(self):
        pragma = [self.pragma] if self.pragma else self.hint(self.hinting)
        body = [*pragma, *self.header(), *(f"  {line}" for line in self.lines), "}"]
        if self.outer:
            body = [*self.outer, *(f"  {line}" for line in body), "}"]
        results = list(self.results)
        returned = results.pop()[0] if results and results[-1][1] not in REALS else "-1"
        body = [*self.before, *body, *self.after, *saved(results, 0), f"return {returned};"]
        parameters = [f"{self.counter} n", "int m", "int d", "unsigned mask"]
        parameters += [*(self.parameter(*array) for array in self.arrays), "struct results *r"]
        return [
            *(f"{self.pick('', 'static ')}{kind} {name};" for name, kind, _ in self.globals),
            *self.helpers,
            f"__attribute__((noinline)) long {self.name}({', '.join(parameters)}) {{",
            *(f"  {line}" for line in body),
            "}",
        ]

    def entry(self):
        arguments = "".join(f"p[{k}], " for k in range(len(self.arrays)))
        arrays = ", ".join(f"{{{role}, T_{kind}}}" for _, kind, role in self.arrays)
        facts = f"{self.seed}, {self.apart:d}, {self.two_dimensional:d}, {self.record}"
        return [
            f"static long call_{self.name}(struct sizes s, void **p, struct results *r) {{",
            *(f'  if (!SUPPORTS("{feature}")) return 0;' for feature in sorted(self.features)),
            *(f"  {name} = {start};" for name, _, start in self.globals),
            f"  long returned = {self.name}(s.n, s.m, s.d, s.mask, {arguments}r);",
            *(f"  {line}" for line in saved(self.globals, len(self.results)) + self.epilogue),
            "  return returned;",
            "}",
            f"const struct nest about_{self.name} =",
            f'  {{"{self.name}", call_{self.name}, {facts}, {len(self.arrays)}, {{{arrays}}}}};',
        ]

    def source(self):
        return "".join(f"{line}\n" for line in self.function() + self.entry())


def pointer_to(kind, role):
    if role in ("NODES", "ADDRESSES"):
        return "void **"
    return f"{kind} {'**' if role == 'ROWS' else '*'}"


def saved(variables, first):
    return [
        f"r->{'real' if kind in REALS else 'whole'}[{k}] = {name};"
        for k, (name, kind, *_) in enumerate(variables, first)
    ]
