"""Compares random dense kernels, forced, with their builds without the plugin.

usage: reordering.py SEED COUNT

Prints how often each transformation fired, so that a plugin that does nothing cannot pass.
"""

import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

PRELUDE = """
#include <math.h>
#include <stdio.h>
#include <string.h>
enum { PITCH = 150, CELLS = PITCH * PITCH };
#define TRY(kernel, type) for (int shape = 0; shape < 5; shape++) { \\
    static type memory[4 * CELLS]; \\
    static const int sizes[][3] = {{131, 77, 5}, {37, 140, 3}, {64, 64, 19}, {1, 2, 1}, {20, 9, 2}}; \\
    unsigned long hash = 1; \\
    for (volatile int k = 0; k < 4 * CELLS; k++) \\
      memory[k] = (type)((hash = hash * 6364136223846793005UL + 1) >> 54) / (type)(1 / (type)2 ? 1024 : 1); \\
    type *c = memory + (shape == 4 ? 3 : 2 * CELLS); /* The last shape overlaps. */ \\
    kernel(sizes[shape][0], sizes[shape][1], sizes[shape][2], PITCH, (void *)memory, \\
           (void *)(memory + CELLS), (void *)(RESTRICTED ? memory + 2 * CELLS : c), memory + 3 * CELLS); \\
    for (volatile int k = 0; k < 4 * CELLS; k++) { \\
      unsigned long bits = 0; \\
      if (memory[k] == memory[k]) \\
        memcpy(&bits, &memory[k], sizeof(type)); \\
      hash = (hash ^ bits) * 1099511628211UL; \\
    } \\
    printf("%s %d %lx\\n", #kernel, shape, hash); \\
  }
"""


class Kernel:
    def __init__(self, name, rng):
        self.name, self.rng = name, rng
        self.type = rng.choice(["double", "double", "float", "unsigned"])
        self.layout = rng.choice(["flat", "flat", "[pitch]", "[PITCH]"])
        self.index = rng.choice(["int", "int", "long", "size_t"])
        self.restricted = rng.random() < 0.3

    def subscript(self, counter, spread):
        if self.rng.random() < 0.04:
            return self.rng.choice(["3", f"142 - {counter}"])
        return f"{counter} + {2 + (self.rng.randint(-1, 1) if spread else 0)}"

    def cell(self, counters, array=None, spread=False, picks=None):
        array = array or self.rng.choice("aabbcv")
        row, column = picks or self.rng.sample(counters * (2 if len(counters) < 2 else 1), 2)
        row, column = self.subscript(row, spread), self.subscript(column, spread)
        if array == "v":
            return f"v[{column}]"
        flat = self.layout == "flat"
        return f"{array}[({row}) * pitch + {column}]" if flat else f"{array}[{row}][{column}]"

    def scaled(self, text, divisor):
        return f"({text}) * 3" if self.type == "unsigned" else f"({text}) / {divisor}"

    def product(self, counters):
        factors = [self.cell(counters, spread=self.rng.random() < 0.2) for _ in range(2)]
        if self.type == "double" and self.rng.random() < 0.05:
            factors[0] = f"sqrt(fabs({factors[0]}))"
        if self.rng.random() < 0.1:
            factors[0] = f"({self.type})({self.rng.choice(counters)} % 3)"
        return f"{self.scaled(factors[0], 256)} * {factors[1]}"

    def loop(self, counter, outer, body):
        low, high = "0", self.rng.choice("nnm")
        if outer and self.rng.random() < 0.3:
            other = self.rng.choice(outer)
            low, high = self.rng.choice([(other, high), (f"{other} + 1", high), (low, other)])
        if self.index != "size_t" and self.rng.random() < 0.1:
            return f"for ({self.index} {counter} = {high} - 1; {counter} >= {low}; {counter}--) {{\n{body}}}\n"
        step = "+= 2" if self.rng.random() < 0.05 else "++"
        return f"for ({self.index} {counter} = {low}; {counter} < {high}; {counter} {step}) {{\n{body}}}\n"

    def assignment(self, counters):
        target = self.cell(counters, picks=counters[-2:] if len(counters) > 1 else None)
        test = f"if ({counters[0]} < {counters[-1]} + 3) " if self.rng.random() < 0.1 else ""
        value = self.rng.choice(["0", self.product(counters), self.scaled(target, 2)])
        return f"{test}{target} {self.rng.choice(['=', '+=', '-='])} {value};\n"

    def contraction(self):
        target = self.cell([], self.rng.choice("accv"), picks=self.rng.sample("ij", 2))
        product = self.product(list("ijk"))
        if self.rng.random() < 0.4:
            inner = self.loop("k", list("ij"), f"sum += {product};\n")
            start = self.rng.choice(["0", target, self.cell(list("ij"))])
            body = f"{self.type} sum = {start};\n{inner}{target} = {self.scaled('sum', 2)};\n"
        else:
            before, after = (self.assignment(list("ij")) * (self.rng.random() < 0.3) for _ in "12")
            body = before + self.loop("k", list("ij"), f"{target} -= {product};\n") + after
        return self.loop("i", [], self.loop("j", ["i"], body))

    def sweep(self, target, source):
        picks = self.rng.choice(["ij", "ij", "ij", "ji"])
        cells = [self.cell([], source, True, picks) for _ in range(self.rng.randint(1, 4))]
        value = self.scaled(" + ".join(cells), len(cells) + 1)
        body = f"{self.cell([], target, picks=picks)} = {value};\n"
        return self.loop("i", [], self.loop("j", [], body))

    def stencil(self):
        pairs = self.rng.choice([["aa"], ["ba", "ab"], ["ba", "cb", "ac"]])
        sweeps = "".join(self.sweep(*pair) for pair in pairs)
        return f"for (int t = 0; t < steps; t++) {{\n{sweeps}}}\n"

    def plain(self):
        counters = list("ij")[: self.rng.randint(1, 2)]
        body = "".join(self.assignment(counters) for _ in range(self.rng.randint(1, 3)))
        for depth in reversed(range(len(counters))):
            body = self.loop(counters[depth], counters[:depth], body)
        return body

    def __str__(self):
        shapes = [self.contraction, self.contraction, self.stencil, self.plain, self.plain]
        body = "".join(self.rng.choice(shapes)() for _ in range(self.rng.choice([1, 1, 2, 3])))
        star = "*restrict" if self.restricted else "*"
        matrix = f"{self.type} {star} {{}}"
        if self.layout != "flat":
            matrix = f"{self.type} ({star} {{}}){self.layout}"
        matrices = ", ".join(matrix.format(name) for name in "abc")
        sizes = ", ".join(f"{self.index} {name}" for name in ("n", "m", "steps", "pitch"))
        return (
            f"__attribute__((noinline)) void {self.name}({sizes}, {matrices}, {self.type} {star} v)"
            f" {{\n{body}}}\nvoid try_{self.name}(void) {{\n"
            f"enum {{ RESTRICTED = {int(self.restricted)} }}; TRY({self.name}, {self.type})\n}}\n"
        )


def outputs(folder, text, flags, threads):
    binary = Path(folder, "program")
    command = ["clang", "-w", *flags, "-x", "c", "-", "-o", binary, "-lm"]
    built = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if built.returncode:
        sys.exit(f"{text}\n{built.stderr}")
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads)}
    done = subprocess.run([binary], env=environment, capture_output=True, text=True, check=False)
    return done.stdout.splitlines(), built.stderr


def main():
    seed, count = map(int, sys.argv[1:])
    rng = random.Random(seed)
    plugin = [f"-fpass-plugin={os.environ['LOOPDEP_PLUGIN']}", "-fverify-intermediate-code"]
    plugin += ["-mllvm", "-loopdep-force", "-Rpass=loopdep"]
    fired, wrong = Counter(), set()
    for first in range(0, count, 10):
        kernels = {f"k{k}": str(Kernel(f"k{k}", rng)) for k in range(first, first + 10)}
        calls = "".join(f"try_{name}();" for name in kernels)
        text = f"{PRELUDE}{''.join(kernels.values())}int main(void) {{ {calls} }}\n"
        level = rng.choice([["-O2"], ["-O3", "-march=native"], ["-O3", "-march=native", "-g"]])
        with tempfile.TemporaryDirectory() as folder:
            expected, _ = outputs(folder, text, level, 1)
            actual, remarks = outputs(folder, text, level + plugin, rng.choice([2, 3]))
        for words in re.findall(r"transformed: ([a-z, ]+)", remarks):
            fired.update(words.strip().split(", "))
        for name in sorted({line.split()[0] for line in expected if line not in actual}):
            wrong.add(name)
            print(*level, kernels[name])
    print(f"{count} kernels, {len(wrong)} wrong;", *(f"{w} {n}" for w, n in sorted(fired.items())))
    return bool(wrong)


sys.exit(main())
