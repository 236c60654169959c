"""Compares random loops with no trip count, forced into pipelines, with their plain builds.

Each loop has a source of iterations, some work, and an ordered part. The last two read and write one
small table at random, so that tasks meet each other, themselves and the loop in every way.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

INPUTS = Path(__file__).resolve().parent / "Inputs"
PER_FILE = 25

# Each sets `key`, and `own` to OWN cells that it may share with other iterations.
SOURCES = {
    "list": (
        "for (struct node *at = w->first; at; at = at->next) {",
        "unsigned key = at->key, *own = at->cells;",
    ),
    "consumed": (
        "for (struct node *at = w->first, *next; at; at = next) {",
        "unsigned key = at->key, *own = at->cells; next = at->next;",
    ),
    "records": (
        "for (unsigned *at = w->records; *at; at += 1 + OWN + *at % 7) {",
        "unsigned key = *at, *own = at + 1;",
    ),
    "fread": (
        "unsigned own[OWN]; while (fread(own, sizeof own, 1, w->file) == 1) {",
        "unsigned key = own[0];",
    ),
    "fgets": (
        "char line[24]; while (fgets(line, sizeof line, w->file)) {",
        "unsigned key = (unsigned)strtoul(line, NULL, 10), *own = w->table + key % 900;",
    ),
    "getline": (
        "while (getline(&w->line, &w->room, w->file) > 0) {",
        (
            'char *word = strtok(w->line, " \\n"); if (!word) continue;'
            " unsigned key = (unsigned)strlen(word) + (unsigned)*word, *own = w->spare;"
        ),
    ),
    "fscanf": (
        'unsigned key; while (fscanf(w->file, "%u", &key) == 1) {',
        "unsigned *own = w->table + key % 900;",
    ),
    "search": (
        "for (unsigned key = 1; w->found < 40; key = key * 5 + 1) {",
        "unsigned *own = w->spare;",
    ),
}


def cell(rng, arrays):
    """An element for the counter j, which is below OWN."""
    name, size = rng.choice(arrays)
    start = rng.choice(["0", str(rng.randrange(size - 39)), f"key % {size - 39}"])
    index = rng.choice(["j", "j", "j", "OWN - 1 - j", "j / 2 * 2", "x % OWN", "3", "j * 7 % OWN"])
    if rng.random() < 0.15:
        return f"((unsigned char *){name})[4 * ({start}) + {rng.randrange(4)} + {index}]"
    if size > 500 and rng.random() < 0.3:
        return f"{name}[{rng.choice(['x', '29 * j', 'key + 23 * j'])} & 511]"
    return f"{name}[{start} + {index}]"


def inner_loop(rng, reads, writes):
    steps = []
    for _ in range(rng.randint(1, 3)):
        kind = rng.choice(
            ["read", "read", "write", "update", "exit"] if writes else ["read", "exit"]
        )
        step = {
            "read": f"x = MIX(x + {cell(rng, reads)});",
            "write": writes and f"{cell(rng, writes)} = x + j;",
            "update": writes and f"{cell(rng, writes)} += x;",
            "exit": f"if (({cell(rng, reads)} + key) % 61 == 0) break;",
        }[kind]
        steps.append(
            f"if (x % {rng.choice([2, 5, 97])} == 1) {step}" if rng.random() < 0.25 else step
        )
    bound = rng.choice(["w->own", "w->own", "1 + key % OWN"])
    return f"for (unsigned j = 0; j < {bound}; j++) {{ {' '.join(steps)} x = MIX(x); }}"


def work_of(rng):
    reads = [("own", 40), ("w->table", 1000), ("constants", 1000)]
    writes = rng.choice([[], [], [("own", 40)], [("own", 40), ("w->table", 1000)]])
    before, after = "", ""
    scratch = rng.choice(["", "", "stack", "heap", "shared"])
    if scratch:
        before = {
            "stack": "unsigned tmp[2 * OWN];",
            "heap": "unsigned *tmp = malloc(2 * OWN * sizeof *tmp);",
            "shared": "unsigned *tmp = w->scratch;",
        }[scratch] + " for (unsigned j = 0; j < 2 * w->own; j++) tmp[j] = key + j;"
        after = "free(tmp);" * (scratch == "heap")
        reads, writes = [*reads, ("tmp", 80)], [*writes, ("tmp", 80)]
    parts = [inner_loop(rng, reads, writes) for _ in range(rng.randint(1, 3))]
    if rng.random() < 0.4:
        parts[0] = f"for (int round = 0; round < w->rounds; round++) {{ {parts[0]} }}"
    extras = [
        "x += (unsigned)(1e3 * log(x % 50));",
        "x += descend(w->table, key % 5);",
        'if (x % 9 == 0) printf("in %u\\n", x);',
        "x += (unsigned)strlen(w->text + key % 20);",
        "x += (unsigned)(strchr(w->text, 'a' + key % 20) - w->text);",
        "x += (unsigned)(1e6f / (float)(x % 1000 + 3) * 1e3f);",
    ]
    if writes:
        name = rng.choice(writes)[0]
        extras += [
            f"memmove({name} + 1, own + key % 3, 4 * (x % 20));",
            f"memset({name}, 1, x % 50);",
        ]
    for _ in range(rng.randint(0, 2)):
        parts.insert(rng.randint(0, len(parts)), rng.choice(extras))
    parts.append("for (int round = 0; round < w->rounds; round++) x = MIX(MIX(x));")
    return f"{before} {' '.join(parts)} {after}"


def ordered_part(rng, source):
    choices = [
        "sum = sum * 0.5 + x;",
        'printf("%u\\n", x);',
        "append(w, x);",
        "w->table[x % 1000] += key;",
        "if (x % 13 == 0) w->table[x % 1000] ^= 1;",
        "if (x % 29 == 0) move_table(w);",
        "if (x % 17 == 0) memset(w->table + x % 900, 0, 100);",
        "if (x % 23 == 0) for (unsigned j = 0; j < w->own; j++) w->table[x % 900 + j]++;",
        "if (x % 31 == 0) fesetround(x % 2 ? FE_UPWARD : FE_TONEAREST);",
        "if (x % 19 == 0) w->text[x % 20 + 30] = 0;",
        "if (x % 301 == 0) break;",
        "if (x % 7 == 0) { sum += errno + fetestexcept(FE_DIVBYZERO); errno = 0; }",
        "own[x % OWN] |= 1;",
    ]
    choices += {
        "list": [
            "if (x % 5 == 0 && at->next) at->next->key++;",
            "if (x % 11 == 0 && at->next) at->next = at->next->next;",
            "if (x % 3 == 0 && at->next) at->next->cells = own;",
        ],
        "fgets": [
            "if (x % 9 == 0) sum += getc(w->file);",
            "if (x % 9 == 0 && w->found++ < 20) ungetc('7', w->file);",
        ],
        "fread": [
            "if (x % 15 == 0) fseek(w->file, 4, SEEK_CUR);",
            "sum += (double)ftell(w->file);",
        ],
    }.get(source, []) * 2
    steps = rng.sample(choices, rng.randint(0, 3))
    last = {
        "consumed": "w->first = next; free(at);",
        "search": "w->found += x % 3 == 0 || key % 7 == 0;",
    }
    return " ".join([*steps, "hash = hash * 31 + x;", last.get(source, "")])


def generate(seed, number):
    rng = random.Random(f"{seed} {number}")
    source = rng.choice(sorted(SOURCES))
    head, start = SOURCES[source]
    work, callee = work_of(rng), ""
    if rng.random() < 0.4:
        callee = (
            f"KERNEL static unsigned work{number}(struct world *w, unsigned key, unsigned *own) {{\n"
            f"  unsigned x = key; {work} return x;\n}}\n"
        )
        work = f"x = work{number}(w, key, own);"
    skip = "if (key % 4 == 0) continue;" * (source != "consumed" and rng.random() < 0.3)
    # An index into the table would outlive a move of it.
    ordered = ordered_part(rng, source)
    if "move_table" in ordered:
        ordered = ordered.replace("own[x % OWN] |= 1;", "")
    return (
        f"{callee}KERNEL void loop{number}(struct world *w) {{\n  double sum = 0; unsigned hash = 0;\n"
        f"  {head}\n    {start} {skip}\n    unsigned x = key; {work}\n    {ordered}\n  }}\n"
        '  printf("%a %u\\n", sum, hash);\n}\n'
    )


def run(binary, number, **variables):
    done = subprocess.run(
        [binary, str(number)],
        capture_output=True,
        text=True,
        check=False,
        timeout=120,
        env={**os.environ, **variables},
    )
    return (done.returncode, done.stdout), done.stderr


def check_file(folder, loops, flags, fates):
    """Yields the number of each loop that fails, and a complaint."""
    source = folder / "loops.c"
    table = "".join(f"[{number}] = loop{number}, " for number in loops)
    source.write_text(
        f'#include "pipelines.h"\n{"".join(loops.values())}'
        f"void (*const loops[])(struct world *) = {{{table}}};\n"
    )
    plugin = os.environ["LOOPDEP_PLUGIN"]
    command = ["clang", "-w", "-g", "-fverify-intermediate-code", "-D_GNU_SOURCE", f"-I{INPUTS}"]
    command += [*flags, source, "-lm"]
    subprocess.run([*command, "-o", folder / "plain"], check=True)
    command += [f"-fpass-plugin={plugin}", f"-fplugin={plugin}", "-mllvm", "-loopdep-force"]
    subprocess.run([*command, "-o", folder / "forced"], check=True, timeout=600)
    for number in loops:
        expected, _ = run(folder / "plain", number)
        for threads in "23":
            got, said = run(folder / "forced", number, OMP_NUM_THREADS=threads, LOOPDEP_STATS="1")
            if got != expected or expected[0]:
                yield (
                    number,
                    f"on {threads} threads: status {got[0]} for {expected[0]}, or other output",
                )
                break
        line = re.search(rf"in loop{number} \(pipeline\).*ahead: (.*)", said)
        fates.update(re.findall(r"\d+ ([a-z ]+)", line[1]) if line else ["no pipeline"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--only", type=int, nargs="+")
    arguments = parser.parse_args()
    numbers = arguments.only or list(range(arguments.count))
    failures, fates = 0, Counter()
    for first in range(0, len(numbers), PER_FILE):
        loops = {k: generate(arguments.seed, k) for k in numbers[first : first + PER_FILE]}
        flags = [["-O2"], ["-O3", "-march=native"]][(arguments.seed + min(loops) // PER_FILE) % 2]
        with tempfile.TemporaryDirectory() as folder:
            for number, complaint in check_file(Path(folder), loops, flags, fates):
                print(f"{loops[number]}{complaint}\n", flush=True)
                failures += 1
    print(f"{len(numbers)} loops, {failures} failed; with tasks {sorted(fates.items())}")
    is_idle = fates["used"] < len(numbers) / 2 or not fates["stale"] or not fates["mispredicted"]
    return failures > 0 or (is_idle and not arguments.only)


if __name__ == "__main__":
    sys.exit(main())
