"""Writes random kernels with random kinds of storage and index, as people spell them.

On plain inputs, each kernel's marked loop has to be reported as parallelized, and then has to run
on a team, with no guard failing. On inputs that break what the guards test (rows that overlap or
differ in length, checks that fail, NaNs), the output has to be that of the plain build.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

INPUTS = Path(__file__).resolve().parent / "Inputs"
STORAGES = ["Flat", "Behind", "Asserted", "Rows", "Nested", "Checked"]
INDICES = ["int", "int", "unsigned", "size_t", "long", "short"]
# See spellings.h. The first two keep arrays apart.
MODES = ["plain", "shuffled", "same", "shifted", "repeated", "short", "ragged", "nan"]


def neighbour(rng, border, counter, size):
    """A subscript near the counter, and the condition under which it is in range."""
    step = rng.choice([-2, -1, 0, 1, 2])
    moved = f"{counter} {'-+'[step > 0]} {abs(step)}" if step else counter
    inside = f"{counter} >= {-step}" if step < 0 else f"{moved} < {size}"
    if not step or border == "interior":
        return moved, "true"
    if border == "periodic":
        return (
            f"({counter} + {size} - {-step}) % {size}" if step < 0 else f"({moved}) % {size}",
            "true",
        )
    if border == "clamped":
        return f"{inside} ? {moved} : {0 if step < 0 else f'{size} - 1'}", "true"
    return moved, inside


def stencil(rng):
    border = rng.choice(["interior", "periodic", "clamped", "tested"])
    margin = 2 * (border == "interior")
    terms = ""
    for _ in range(rng.randint(1, 4)):
        (i, has_row), (j, has_column) = (neighbour(rng, border, *axis) for axis in ("in", "jm"))
        terms += f"if ({has_row} && {has_column}) s += a({i}, {j}); "
    return f"""@for (I i = {margin}; i + {margin} < n; i++)
    for (I j = {margin}; j + {margin} < m; j++) {{ T s = 0; {terms}b(i, j) = s / 4; }}"""


def in_place(rng):
    bound = rng.choice(["m", "b.length(i)"])
    return (
        f"@for (I i = 0; i < n; i++) for (I j = 0; j < (I){bound}; j++) b(i, j) = a(i, j) / 2 + 1;"
    )


def product(rng):
    loops = [
        f"for (I {counter} = 0; {counter} < {size}; {counter}++)"
        for counter, size in ("in", "jm", "kn")
    ]
    inner = rng.sample(loops[1:], 2)
    return f"@{loops[0]} {' '.join(inner)} b(i, j) += a(i, k) * c(k, j);"


def down_columns(rng):
    update = rng.choice(["b(0, j) += a(i, j)", "b(i, j) = b(i - 1, j) / 2 + a(i, j)"])
    return f"@for (I j = 0; j < m; j++) for (I i = 1; i < n; i++) {update};"


def triangle(rng):
    columns = rng.choice(["j = 0; j <= i", "j = i; j < n"])
    return f"@for (I i = 0; i < n; i++) for (I {columns}; j++) b(i, j) = a(j, i) + c(i, j);"


def numbered(rng):
    side = rng.choice([1, 2, 4])
    return f"""I across = m / {side}, count = n / {side} * across;
  @for (I t = 0; t < count; t++)
    for (I i = 0; i < {side}; i++) for (I j = 0; j < {side}; j++)
      b(t / across * {side} + i, t % across * {side} + j) += a(t / across * {side} + i, j);"""


def blocked(rng):
    side = rng.choice([3, 8])
    return f"""@for (I top = 0; top < n; top += {side})
    for (I left = 0; left < m; left += {side})
      for (I i = top; i < top + {side} && i < n; i++)
        for (I j = left; j < left + {side} && j < m; j++) b(i, j) = a(i, j) + top;"""


def red_black(_rng):
    return """for (I colour = 0; colour < x.colours; colour++)
    @for (I i = 1; i + 1 < n; i++)
      for (I j = 1 + (i + colour) % 2; j + 1 < m; j += 2)
        b(i, j) = (b(i - 1, j) + b(i + 1, j) + b(i, j - 1) + b(i, j + 1)) / 4;"""


def pivot(_rng):
    return """for (I k = 0; k < n; k++)
    @for (I i = 0; i < n; i++)
      for (I j = 0; j < n; j++)
        if (b(i, k) - b(k, j) / 2 > b(i, j)) b(i, j) = (b(i, k) - b(k, j)) / 2;"""


def extremum(rng):
    old, fresh = rng.sample(["best", "a(i, j)"], 2)
    return f"""T best = a(0, 0);
  @for (I i = 0; i < n; i++)
    for (I j = 0; j < m; j++) best = {old} {rng.choice(["<", "<=", ">", ">="])} {fresh} ? {old} : {fresh};
  b(0, 0) = best;"""


def bits(rng):
    width, start = rng.choice([8, 64]), rng.choice(["0", "3", "x.colours"])
    return f"""uint{width}_t *set = (uint{width}_t *)x.words; I count = n * m;
  @for (I t = {start}; t < count; t++)
    if (t % 7 < x.colours) set[t / {width}] ^= (uint{width}_t)1 << t % {width};"""


def marks(_rng):
    return """int *seen = x.words; const int *at = x.at; I count = n * m;
  @for (I t = 0; t < count; t++) seen[at[t]] = 1;"""


def gather(_rng):
    return """int *out = x.words; const int *at = x.at, *table = x.table; I count = n * m / 2;
  @for (I t = 0; t < count; t++)
    out[t] = table[at[2 * t]] / (table[at[2 * t] + 1] | 1) + table[at[2 * t + 1]] % 1000;"""


KERNELS = [stencil, stencil, stencil, in_place, product, down_columns, triangle, numbered]
KERNELS += [blocked, red_black, pivot, extremum, bits, marks, gather]


def generate(seed, number):
    rng = random.Random(f"{seed} {number}")
    kernel, storage = rng.choice(KERNELS), rng.choice(STORAGES)
    element = rng.choice(["float", "double", "int"])
    return f"""namespace k{number} {{ // {kernel.__name__}
typedef {rng.choice(INDICES)} I; typedef {element} T; typedef {storage}<T, I> Array;
KERNEL void run(I n, I m, Array &a, Array &b, Array &c, Extras &x) {{
  {kernel(rng)}
}}
Test test({number}, try_kernel<Array, I, run>);
}}
"""


def run(binary, *words, **environment):
    done = subprocess.run(
        [binary, *words],
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
        env={**os.environ, **environment},
    )
    return (done.returncode, done.stdout), done.stderr


def check_forks(number, marked, remarks, statistics):
    """The complaint, if the marked loop has no plan that runs."""
    own = [line for line in statistics.splitlines() if f"k{number}::run" in line]
    if any("guard failed" in line for line in own):
        return "a guard fails: " + "\n".join(own)
    said = [line for line in remarks.splitlines() if f".cpp:{marked}:" in line]
    if not any("parallelized" in line or "as part of" in line for line in said):
        return "not parallelized: " + "\n".join(said)
    return (
        None if any(re.search(r"; [1-9]\d* parallel", line) for line in own) else "no team ran it"
    )


def check_file(folder, kernels, flags):
    """Yields the number and a complaint for each kernel that fails."""
    text = '#include "spellings.h"\n' + "".join(kernels.values())
    marks_at = [at + 1 for at, line in enumerate(text.splitlines()) if "@" in line]
    source = folder / "kernels.cpp"
    source.write_text(text.replace("@", ""))
    plugin = os.environ["LOOPDEP_PLUGIN"]
    command = ["clang++", "-w", "-g", "-fno-caret-diagnostics", "-fverify-intermediate-code"]
    command += [f"-I{INPUTS}", *flags, source]
    subprocess.run([*command, "-o", folder / "plain"], check=True)
    command += [f"-fpass-plugin={plugin}", f"-fplugin={plugin}", "-mllvm", "-loopdep-force"]
    command += [f"-Rpass{kind}=loopdep" for kind in ("", "-missed", "-analysis")]
    built = subprocess.run(
        [*command, "-o", folder / "forced"],
        capture_output=True,
        text=True,
        check=False,
        timeout=600,
    )
    if built.returncode:
        sys.exit(built.stderr[-3000:])
    for number, marked in zip(kernels, marks_at, strict=True):
        for mode in MODES:
            expected, _ = run(folder / "plain", str(number), mode)
            got, statistics = run(
                folder / "forced", str(number), mode, OMP_NUM_THREADS="3", LOOPDEP_STATS="1"
            )
            complaint = f"expected {expected}, got {got}" if got != expected or not got[1] else None
            if mode in MODES[:2]:
                complaint = complaint or check_forks(number, marked, built.stderr, statistics)
            if complaint:
                yield number, f"{mode}: {complaint}"
                break


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--only", type=int, nargs="+")
    parser.add_argument("--flags", default="-O2")
    arguments = parser.parse_args()
    numbers = arguments.only or list(range(arguments.count))
    failures = 0
    for first in range(0, len(numbers), 30):
        kernels = {
            number: generate(arguments.seed, number) for number in numbers[first : first + 30]
        }
        with tempfile.TemporaryDirectory() as folder:
            for number, complaint in check_file(Path(folder), kernels, arguments.flags.split()):
                print(f"{kernels[number]}{complaint}\n")
                failures += 1
    print(f"{len(numbers)} kernels, {failures} failed")
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
