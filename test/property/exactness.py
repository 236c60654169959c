"""Holds the report on random nests against the dependences that enumerating their iterations shows.

usage: exactness.py SEED COUNT
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import nests

SIGNS = {"<": [1], "=": [0], ">": [-1], "<=": [1, 0], ">=": [0, -1], "<>": [1, -1], "*": [1, 0, -1]}


def report_on(text):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        unoptimized = ["-O0", "-Xclang", "-disable-O0-optnone", "-gline-tables-only"]
        ir = subprocess.check_output(
            ["clang", *unoptimized, "-S", "-emit-llvm", "-x", "c", "-", "-o", "-"],
            input=text.encode(),
        )
        subprocess.run(
            [
                "opt",
                f"-load-pass-plugin={os.environ['LOOPDEP_PLUGIN']}",
                "-passes=function(mem2reg),print<loopdep>",
                f"-loopdep-report={report}",
                "-disable-output",
            ],
            input=ir,
            stderr=subprocess.DEVNULL,
            check=True,
        )
        return json.loads(report.read_text())["loops"]


def problems_of(nest, loops):
    real = defaultdict(set)
    truth = nests.dependences_of(nest)
    for each in truth:
        signs = tuple((d > 0) - (d < 0) for d in each.distance)
        real[each.kind, each.source, each.sink, signs].add(each.distance)

    claimed = set()
    for edge in loops[0]["dependences"]:
        if edge["through"] != "memory":
            continue
        pair = edge["kind"], edge["source"]["line"], edge["sink"]["line"]
        keys = [(*pair, s) for s in itertools.product(*(SIGNS[d] for d in edge["direction"]))]
        claimed.update(keys)
        yield from (f"invented {key}" for key in keys if key not in real)
        if edge["certainty"] != "must" or edge["assumes"]:
            yield f"not proved {keys}"
        seen = zip(*(distance for key in keys for distance in real.get(key, ())))
        distances = [values[0] if len(set(values)) == 1 else None for values in seen]
        if distances != edge["distance"]:
            yield f"distance {edge['distance']} for {distances} in {keys}"
    yield from (f"missed {key}" for key in real if key not in claimed)

    carriers = nests.carriers_of(truth)
    for loop in loops:
        carries = any(e["carried"] and e["through"] == "memory" for e in loop["dependences"])
        if carries != (loop["line"] in carriers):
            yield f"the loop at line {loop['line']} is said to carry: {carries}"


def main():
    seed, count = map(int, sys.argv[1:])
    generator = nests.Generator(seed)
    programs = [generator.nest() for _ in range(count)]
    text = nests.source_of(programs)
    by_function, tests, failures = defaultdict(list), Counter(), 0
    for loop in report_on(text):
        by_function[loop["function"]].append(loop)
        tests.update(edge["test"] for edge in loop["dependences"])
    for number, nest in enumerate(programs):
        if problems := list(problems_of(nest, by_function[f"nest{number}"])):
            failures += 1
            function = text[text.index(f"void nest{number}(") :].split("\nvoid")[0]
            print(f"from line {nest.line - 1}:", function, *problems, sep="\n")
    print(f"{count} nests, {failures} wrong; dependences found by {sorted(tests)}")
    return failures > 0


sys.exit(main())
