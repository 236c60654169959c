#!/usr/bin/env python3
"""Times the programs in this folder on each number of threads, against their plain builds.

`scripts/bench --pack` writes such a folder. It needs Python 3.8, and no compiler. The builds of a
program run in turns, and the best time of each counts.
"""

from __future__ import annotations

import argparse
import math
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

PROCESSORS = len(os.sched_getaffinity(0))


def run(binary: Path, threads: int, arguments: list[str]) -> tuple[bytes, float]:
    """Its output, and the seconds that it reports."""
    libraries = filter(None, [str(binary.parent), os.environ.get("LD_LIBRARY_PATH")])
    environment = {
        **os.environ,
        "LD_LIBRARY_PATH": ":".join(libraries),
        "OMP_NUM_THREADS": str(threads),
        "LOOPDEP_PROFILE_FILE": f"{binary}.ldraw",
    }
    done = subprocess.run([binary, *arguments], capture_output=True, check=False, env=environment)
    if done.returncode:
        sys.exit(f"{binary} ends with status {done.returncode}\n{done.stderr.decode('latin-1')}")
    return done.stdout, float(re.findall(rb"seconds (\S+)", done.stderr)[0])


def measure(plain: Path, counts: list[int], rounds: int, arguments: list[str]) -> list[str]:
    """For each number of threads, the speed-ups of loopdep and of the directives."""
    builds = [("plain", 1)] + [(build, n) for n in counts for build in ("loopdep", "hand")]
    best = dict.fromkeys(builds, math.inf)
    expected = b""
    for build, threads in builds * rounds:
        output, seconds = run(plain.with_suffix(f".{build}"), threads, arguments)
        expected = output if build == "plain" else expected
        if build == "loopdep" and output != expected:
            sys.exit(f"{plain.stem} gives another output with loopdep on {threads} threads")
        best[build, threads] = min(best[build, threads], seconds)
    base = best["plain", 1]
    return [f"{base / best['loopdep', n]:.2f} / {base / best['hand', n]:.2f}" for n in counts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only programs that start so")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 100), metavar="N")
    parser.add_argument(
        "--threads",
        type=int,
        nargs="+",
        choices=range(1, PROCESSORS + 1),
        metavar="N",
        default=sorted({PROCESSORS, *(2**k for k in range(PROCESSORS.bit_length()))}),
    )
    parser.add_argument("--arguments", default="", help="for the programs, which take their sizes")
    options = parser.parse_args()
    programs = sorted(Path(__file__).resolve().parent.glob("*.plain"))
    chosen = [path for path in programs if path.name.startswith(tuple(options.names or [""]))]
    if not chosen:
        parser.error("this folder has no program with such a name")
    print(f"| loopdep / by hand, on threads | {' | '.join(map(str, options.threads))} |")
    print("|---" + "|--:" * len(options.threads) + "|")
    for plain in chosen:
        cells = measure(plain, options.threads, options.rounds, shlex.split(options.arguments))
        print(f"| `{plain.stem}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
