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
from typing import NamedTuple

PROCESSORS = len(os.sched_getaffinity(0))
# The programs that have GPU builds. With these arguments, a plain build takes about 8 seconds.
GPU_ARGUMENTS = {
    "dense_conv": "500 64 64",
    "dense_covariance": "3000 1600",
    "dense_heat": "6000 420",
    "dense_lu": "3300",
    "dense_matmul": "2000",
    "dense_pipeline": "20000000 200",
    "doall_mandelbrot": "4000 2000",
    "doall_nbody": "20000 7",
    "dynamic_csr": "1000000 160",
    "dynamic_dia": "160 70",
    "dynamic_ell": "1000000 280",
    "dynamic_hog": "700000",
    "dynamic_spmm": "300000 200",
}
# Their GPU builds need -fapprox-func, which may change the output.
APPROXIMATE = {"dynamic_hog"}
STATS_LINE = re.compile(
    r"^loopdep: in (\S+) \((.*?)\): (\d+) calls?, (\S+) ms, \S+ ms alone; (.*)", re.MULTILINE
)


class Loop(NamedTuple):
    """A line of LOOPDEP_STATS."""

    function: str
    plan: str
    calls: int
    seconds: float
    outcomes: dict[str, int]


class Run(NamedTuple):
    output: bytes
    seconds: float  # As the program reports them.
    loops: list[Loop]


class GpuUse(NamedTuple):
    """What a run's timed part did with the GPU."""

    seconds: float
    calls: int
    why_not: list[str]  # Empty if no loop ran on the CPU.


def parse_stats(text: str) -> list[Loop]:
    loops = []
    for function, plan, calls, milliseconds, rest in STATS_LINE.findall(text):
        outcomes = {
            name: int(n) for n, name in re.findall(r"(?:^|; )(\d+) ([^;]+)", rest) if int(n)
        }
        loops.append(Loop(function, plan, int(calls), float(milliseconds) / 1000, outcomes))
    return loops


def run(binary: Path, threads: int, arguments: list[str], stats: bool = False) -> Run:
    libraries = filter(None, [str(binary.parent), os.environ.get("LD_LIBRARY_PATH")])
    environment = {
        **os.environ,
        "LD_LIBRARY_PATH": ":".join(libraries),
        "OMP_NUM_THREADS": str(threads),
        "LOOPDEP_PROFILE_FILE": f"{binary}.ldraw",
        **({"LOOPDEP_STATS": "1"} if stats else {}),
    }
    done = subprocess.run([binary, *arguments], capture_output=True, check=False, env=environment)
    errors = done.stderr.decode("latin-1")
    if done.returncode:
        sys.exit(f"{binary} ends with status {done.returncode}\n{errors}")
    return Run(done.stdout, float(re.findall(r"seconds (\S+)", errors)[0]), parse_stats(errors))


def measure(plain: Path, counts: list[int], rounds: int, arguments: list[str]) -> list[str]:
    """For each number of threads, the speed-ups of loopdep and of the directives."""
    builds = [("plain", 1)] + [(build, n) for n in counts for build in ("loopdep", "hand")]
    best = dict.fromkeys(builds, math.inf)
    expected = b""
    for build, threads in builds * rounds:
        output, seconds, _ = run(plain.with_suffix(f".{build}"), threads, arguments)
        expected = output if build == "plain" else expected
        if build == "loopdep" and output != expected:
            sys.exit(f"{plain.stem} gives another output with loopdep on {threads} threads")
        best[build, threads] = min(best[build, threads], seconds)
    base = best["plain", 1]
    return [f"{base / best['loopdep', n]:.2f} / {base / best['hand', n]:.2f}" for n in counts]


def gpu_use(done: Run) -> GpuUse:
    """The workloads prepare their data in main, before they start the clock.

    A GPU loop there is not counted as a call, but its time is added: it may start the driver.
    """
    preparing = sum(x.seconds for x in done.loops if x.function == "main" and "gpu" in x.plan)
    timed = [loop for loop in done.loops if loop.function != "main"]
    mapped = [loop for loop in timed if "gpu" in loop.plan]
    # A loop around GPU loops repeats what they report, unless it never got to them.
    calls = sum(loop.outcomes.get("on gpu", 0) for loop in mapped if "inside" not in loop.plan)
    reasons = {re.sub(r"^on cpu \((.*)\)$", r"\1", name) for x in mapped for name in x.outcomes}
    reasons -= {"on gpu", "so did the loops inside it"}
    if not reasons and (not calls or any(x.outcomes.get("on gpu") != x.calls for x in timed)):
        reasons = {"a loop is too small, or has no GPU version"}
    return GpuUse(done.seconds + preparing, calls, sorted(reasons))


def gpu_cells(base: float, runs: list[Run]) -> list[str]:
    """The speed-up and the calls of the best run. One that left the GPU idle gives no speed-up."""
    best = min(map(gpu_use, runs), key=lambda use: (not use.calls, use.seconds))
    reasons = "; ".join(best.why_not)
    if not best.calls:
        return ["-", f"none ({reasons})"]
    speedup = f"{base / best.seconds:.2f}"
    if reasons:
        return [f"{speedup} (partly CPU)", f"{best.calls} (others: {reasons})"]
    return [speedup, str(best.calls)]


def measure_gpu(plain: Path, rounds: int, arguments: list[str]) -> tuple[list[str], bool]:
    """A row of the table, and whether each output is one that the build may give."""
    runs: dict[str, list[Run]] = {build: [] for build in ("plain", "loopdep", "gpu", "forced")}
    for build in list(runs) * rounds:
        threads = 1 if build == "plain" else PROCESSORS
        binary = plain.with_suffix(f".{build}")
        runs[build].append(run(binary, threads, arguments, stats=build in ("gpu", "forced")))
    base, cores = (min(done.seconds for done in runs[build]) for build in ("plain", "loopdep"))
    expected = runs["plain"][0].output
    differing = [build for build in runs if any(done.output != expected for done in runs[build])]
    is_allowed = set(differing) <= ({"gpu", "forced"} if plain.stem in APPROXIMATE else set())
    verdict = f"differs: {', '.join(differing)}" if differing else "same"
    cells = [f"{base:.2f}", f"{base / cores:.2f}"]
    cells += gpu_cells(base, runs["gpu"]) + gpu_cells(base, runs["forced"])
    return [*cells, verdict + (" (-fapprox-func)" if differing and is_allowed else "")], is_allowed


def print_gpu_table(programs: list[Path], rounds: int, arguments: str | None) -> None:
    titles = ["Plain, seconds", f"loopdep on {PROCESSORS} cores"]
    titles += ["GPU, default", "Calls on the GPU", "GPU, forced", "Calls on the GPU", "Output"]
    print(f"| Speed-up over one core | {' | '.join(titles)} |")
    print("|---|--:|--:|--:|---|--:|---|---|")
    wrong = []
    for plain in programs:
        words = shlex.split(GPU_ARGUMENTS[plain.stem] if arguments is None else arguments)
        cells, is_allowed = measure_gpu(plain, rounds, words)
        print(f"| `{' '.join([plain.stem, *words])}` | {' | '.join(cells)} |", flush=True)
        wrong += [] if is_allowed else [plain.stem]
    if wrong:
        sys.exit(f"another output with loopdep: {', '.join(wrong)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only programs that start so")
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 100), metavar="N")
    table = parser.add_mutually_exclusive_group()
    table.add_argument(
        "--gpu",
        action="store_true",
        help="time the GPU builds at large sizes, with their transfers and the driver's start",
    )
    table.add_argument(
        "--threads",
        type=int,
        nargs="+",
        choices=range(1, PROCESSORS + 1),
        metavar="N",
        default=sorted({PROCESSORS, *(2**k for k in range(PROCESSORS.bit_length()))}),
    )
    parser.add_argument("--arguments", help="for the programs, which take their sizes")
    options = parser.parse_args()
    programs = sorted(Path(__file__).resolve().parent.glob("*.plain"))
    chosen = [path for path in programs if path.name.startswith(tuple(options.names or [""]))]
    chosen = [path for path in chosen if not options.gpu or path.with_suffix(".gpu").exists()]
    if not chosen:
        parser.error(
            f"this folder has no {'GPU build' if options.gpu else 'program'} with such a name"
        )
    if options.gpu:
        print_gpu_table(chosen, options.rounds, options.arguments)
        return
    arguments = shlex.split(options.arguments or "")
    print(f"| loopdep / by hand, on threads | {' | '.join(map(str, options.threads))} |")
    print("|---" + "|--:" * len(options.threads) + "|")
    for plain in chosen:
        cells = measure(plain, options.threads, options.rounds, arguments)
        print(f"| `{plain.stem}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
