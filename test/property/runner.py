"""The command line that the generators share: checks random nests, and reports the wrong ones."""

import argparse
import os
import shlex
import sys
import tempfile
from collections import ChainMap, Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from builds import GPU_MODES, RUNS, SLOWDOWN, USUAL_MODES, CompilerStalls, Failure, File, Toolchain

NESTS_PER_FILE = 50
LEVELS = [["-O2"], ["-O3", "-march=native"]]
STRATEGIES = ["doall", "reduction", "scan", "doacross", "inspector", "speculative"]
ENOUGH_TO_FORK = 25  # Of this many nests, the unforced runtime must share some.


@dataclass
class Source:
    text: str
    doubtful: bool  # The compiler itself may get it wrong, so it is skipped if -O0 disagrees.
    about: str = ""  # The C that describes it to the driver, unless that is in `text`.


@dataclass
class Language:
    suffix: str
    compiler: list[str]
    prelude: str
    generate: Callable[[int, str, str | None, bool], Source]  # seed, name, topic; for the GPU?
    topics: list[str]


def generate(language, options, name):
    return language.generate(options.seed, name, options.focus, options.mode in GPU_MODES)


def check(tools, sources, level):
    """The words about these nests, and the problem of each that is wrong."""
    file = File(tools, sources, level)
    try:
        file.check()
        words, problems = file.words, file.problems
    except Failure as failure:
        if len(sources) == 1:
            words, problems = outcome(*sources, failure)
        else:
            words, problems = blame(tools, sources, level)
            if not problems and not isinstance(failure, CompilerStalls):
                problems = {" ".join(sources): str(failure)}
    if problems and tools.options.keep:
        tools.options.keep.mkdir(parents=True, exist_ok=True)
        (tools.options.keep / file.path.name).write_text(file.text)
    return words, problems


def outcome(name, failure):
    """As `check`, for one nest that has failed."""
    if isinstance(failure, CompilerStalls):
        return {(name, "skipped", "stalls-LLVM")}, {}
    return set(), {name: str(failure)}


def blame(tools, sources, level):
    """As `check`, for nests that fail together.

    Each is first compiled alone, since halving would wait again and again for one that stalls.
    """
    outcomes, rest = [], []
    for name, source in sources.items():
        try:
            File(tools, {name: source}, level).build_all()
            rest.append((name, source))
        except Failure as failure:
            outcomes.append(outcome(name, failure))
    parts = [rest] if outcomes else [rest[: len(rest) // 2], rest[len(rest) // 2 :]]
    outcomes += [check(tools, dict(part), level) for part in parts if part]
    words, problems = zip(*outcomes)
    return set().union(*words), dict(ChainMap(*problems))


def recipe(options, name):
    command = [sys.executable, sys.argv[0], str(options.seed), str(options.count)]
    command += ["--only", name] * (" " not in name) + ["--speculate"] * options.speculate
    command += ["--focus", options.focus] if options.focus else []
    command += ["--mode", options.mode] if options.mode else []
    command += [f"--flags={options.flags}"] * bool(options.flags)
    plugin = shlex.quote(os.environ["LOOPDEP_PLUGIN"])
    return f"reproduce: LOOPDEP_PLUGIN={plugin} {shlex.join(command)}\n"


def check_numbers(tools, numbers):
    """The words about these nests, and a report on each that is wrong."""
    options = tools.options
    names = (f"n{k}" for k in numbers)
    sources = {name: generate(tools.language, options, name) for name in names}
    level = LEVELS[(options.seed + numbers[0] // NESTS_PER_FILE) % 2]
    words, problems = check(tools, sources, level)
    return words, [
        f"WRONG {name} at {' '.join(level)}, {problem}\n"
        f"{sources[name].text if name in sources else ''}{recipe(options, name)}"
        for name, problem in problems.items()
    ]


def parse_options(language, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("seed", type=int)
    parser.add_argument("count", type=int, help="the number of nests")
    parser.add_argument("--focus", choices=language.topics, help="a family for every nest to have")
    parser.add_argument(
        "--mode",
        choices=RUNS,
        help="make only this build with the plugin; gpu runs kernels on the simulator, and ptx on "
        "a stand-in for the driver, which needs cuda.h; neither is made unless it is named",
    )
    parser.add_argument(
        "--on-gpu", type=int, default=0, metavar="N", help="nests that must run there"
    )
    parser.add_argument("--speculate", action="store_true", help="forced, and wherever possible")
    parser.add_argument("--flags", default="", help="more flags; only the plugin gets loopdep's")
    parser.add_argument("--require", default="", metavar="WORD,WORD", help="words that must appear")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="where files that fail are kept")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="files checked at once")
    parser.add_argument("--only", metavar="NEST", help="check and print just this nest, as in n17")
    parser.add_argument("--timeout", type=int, default=30, metavar="SECONDS", help="for one run")
    parser.add_argument(
        "--patience",
        type=int,
        default=20,
        metavar="SECONDS",
        help=f"for one build, on top of {SLOWDOWN} times what it takes without the plugin",
    )
    arguments = sys.argv[1:]
    if "--flags" in arguments[:-1]:  # argparse takes a value that starts with "-" only after "=".
        at = arguments.index("--flags")
        arguments[at : at + 2] = [f"--flags={arguments[at + 1]}"]
    options = parser.parse_args(arguments)
    options.modes = [options.mode] if options.mode else USUAL_MODES
    if options.speculate and options.mode not in GPU_MODES:
        options.modes = ["forced"]
    return options


def required_words(options, count):
    words = options.require.replace(",", " ").split()
    is_multicore = len(os.sched_getaffinity(0)) > 1
    must_fork = "default" in options.modes and count >= ENOUGH_TO_FORK and is_multicore
    # The checks of a sanitizer keep loops sequential.
    return words + ["forked"] * (must_fork and "-fsanitize" not in options.flags)


def main(language, description):
    options = parse_options(language, description)
    numbers = [int(options.only.lstrip("n"))] if options.only else range(options.count)
    files = [numbers[k : k + NESTS_PER_FILE] for k in range(0, len(numbers), NESTS_PER_FILE)]
    fired, wrong = Counter({("parallelized", word): 0 for word in STRATEGIES}), 0
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        tools = Toolchain(language, options, folder)
        for words, reports in pool.map(lambda file: check_numbers(tools, file), files):
            fired.update((heading, word) for _, heading, word in words)
            wrong += len(reports)
            print(*reports, sep="", end="", flush=True)
    if options.only and not wrong:
        print(generate(language, options, f"n{numbers[0]}").text)
    on_gpu = sum(fired["ran on", mode] for mode in GPU_MODES)
    print(
        f"{len(numbers)} nests, {wrong} wrong"
        + f", {on_gpu} on the GPU" * (options.mode in GPU_MODES)
    )
    for (heading, word), count in sorted(fired.items()):
        print(f"{heading + ':':14}{word:14}{count:6}")
    seen = {word for _, word in +fired}
    missing = [word for word in required_words(options, len(numbers)) if word not in seen]
    if missing:
        print(f"never appeared: {', '.join(missing)}")
    if on_gpu < options.on_gpu:
        print(f"fewer than {options.on_gpu} ran on the GPU")
    return bool(wrong or missing or on_gpu < options.on_gpu)
