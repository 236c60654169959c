"""Compares random loop nests of all kinds, forced, with their builds without the plugin.

Ends with how many nests got each strategy and transformation, so that a plugin that does nothing
cannot pass. `--flags=-fsanitize=address,undefined` checks the nests themselves.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from pathlib import Path

import shapes

INPUTS = Path(__file__).resolve().parent / "Inputs"
NESTS_PER_FILE = 50
LEVELS = [["-O2"], ["-O3", "-march=native"]]
THREADS = [1, 2, 3, 8]
BUILD_SECONDS = 300
STRATEGIES = ["doall", "reduction", "scan", "doacross", "inspector", "speculative"]


class Failure(Exception):
    """A build failed, or a run that must not."""


def execute(command, seconds, threads=1):
    """What the command printed on its two streams, and what went wrong, if anything did."""
    environment = {
        **os.environ,
        "OMP_NUM_THREADS": str(threads),
        "UBSAN_OPTIONS": "halt_on_error=1",
    }
    try:
        done = subprocess.run(
            command, env=environment, capture_output=True, timeout=seconds, check=False
        )
        trouble = f"status {done.returncode}" if done.returncode else None
    except subprocess.TimeoutExpired as expired:
        done, trouble = expired, f"no end after {seconds} s"
    out, err = ((text or b"").decode(errors="replace") for text in (done.stdout, done.stderr))
    return out, err, trouble


def must(what, command, seconds):
    out, err, trouble = execute(command, seconds)
    if trouble:
        raise Failure(f"{what}: {trouble}\n{err[:3000]}")
    return out, err


def lines_by_nest(output):
    lines = {}
    for line in output.splitlines():
        lines.setdefault(line.partition(" ")[0], []).append(line)
    return lines


def words_by_nest(text, remarks):
    """The set of (nest, "parallelized" or "transformed", word) that the remarks name."""
    owners, words = [], set()
    for line in text.splitlines():
        begins = re.match(r"// (n\d+):", line)
        owners.append(begins[1] if begins else owners[-1] if owners else None)
    for number, remark in re.findall(r"\.c:(\d+):\d+: remark: (.*)", remarks):
        plain = re.sub(r"\([^)]*\)", "", remark)
        for heading, listed in re.findall(r"(parallelized|transformed): ([a-z, -]+)", plain):
            owner = owners[int(number) - 1]
            words |= {
                (owner, heading, item.split()[0]) for item in listed.split(",") if item.strip()
            }
    return words


class Runner:
    def __init__(self, options, folder):
        self.options, self.folder = options, Path(folder)
        self.driver = self.folder / "driver.o"
        self.plain = shlex.split(re.sub(r"-mllvm\s+-+loopdep\S*", "", options.flags))
        self.forced = [
            f"-fpass-plugin={os.environ['LOOPDEP_PLUGIN']}",
            "-fverify-intermediate-code",
        ]
        self.forced += ["-Rpass=loopdep", "-mllvm", "-loopdep-force", *shlex.split(options.flags)]
        self.forced += ["-mllvm", "-loopdep-speculate=always"] * options.speculate
        sanitizers = [flag for flag in self.plain if flag.startswith("-fsanitize")]
        command = ["clang", "-O2", *sanitizers, "-c", INPUTS / "driver.c", "-o", self.driver]
        subprocess.run(command, check=True)

    def build(self, source, kind, flags):
        binary = source.with_suffix(f".{kind}")
        command = ["clang", "-fopenmp", "-w", "-fno-caret-diagnostics", f"-I{INPUTS}", *flags]
        command += [source, self.driver, "-o", binary, "-lm"]
        return binary, must(f"{kind} build", command, BUILD_SECONDS)[1]

    def differences(self, binary, expected, threads):
        """Yields (nest, problem). After a crash or hang, the nests that are left run again."""
        left = list(expected)
        while left:
            out, _, trouble = execute([binary, *left], self.options.timeout, threads)
            actual = lines_by_nest(out)
            while left:
                name = left.pop(0)
                lines = actual.get(name, [])
                stopped = trouble and (len(lines) < len(expected[name]) or not left)
                pairs = (pair for pair in zip_longest(expected[name], lines) if pair[0] != pair[1])
                wanted, got = next(pairs, ("an exit with status 0", None))
                if stopped or lines != expected[name]:
                    yield (
                        name,
                        f"{threads} threads\n  expected {wanted}\n  got      {got or trouble}",
                    )
                if stopped:
                    break

    def check(self, numbers):
        """The words of the remarks on these nests, and a report on each nest that is wrong."""
        sources = {f"n{k}": shapes.generate(self.options.seed, f"n{k}") for k in numbers}
        level = LEVELS[(self.options.seed + numbers[0] // NESTS_PER_FILE) % 2]
        source = self.folder / f"seed{self.options.seed}-n{numbers[0]}-n{numbers[-1]}.c"
        source.write_text(text := shapes.program(sources))
        words, problems = set(), {}
        try:
            plain, _ = self.build(source, "plain", level + self.plain)
            expected = lines_by_nest(must("plain run", [plain], self.options.timeout)[0])
            forced, remarks = self.build(source, "forced", level + self.forced)
            words = words_by_nest(text, remarks)
            for threads in THREADS:
                for name, problem in list(self.differences(forced, expected, threads)):
                    problems[name] = problem
                    del expected[name]
        except Failure as failure:
            if len(numbers) > 1:
                halves = numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]
                (words, reports), (more_words, more_reports) = map(self.check, halves)
                if reports or more_reports:
                    return words | more_words, reports + more_reports
            problems[" ".join(sources)] = str(failure)
        if problems and self.options.keep:
            self.options.keep.mkdir(parents=True, exist_ok=True)
            (self.options.keep / source.name).write_text(text)
        return words, [
            f"WRONG {name} at {' '.join(level)}, {problem}\n{sources.get(name, '')}{self.recipe(name)}"
            for name, problem in problems.items()
        ]

    def recipe(self, name):
        options = self.options
        command = [sys.executable, sys.argv[0], str(options.seed), str(options.count)]
        command += ["--only", name] * (" " not in name) + ["--speculate"] * options.speculate
        command += [f"--flags={options.flags}"] * bool(options.flags)
        plugin = shlex.quote(os.environ["LOOPDEP_PLUGIN"])
        return f"reproduce: LOOPDEP_PLUGIN={plugin} {shlex.join(command)}\n"


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("count", type=int, help="the number of nests")
    parser.add_argument("--speculate", action="store_true", help="speculate wherever possible")
    parser.add_argument("--flags", default="", help="more flags; only one build gets loopdep's")
    parser.add_argument("--require", default="", metavar="WORD,WORD", help="words that must appear")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="where files that fail are kept")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="files checked at once")
    parser.add_argument("--only", metavar="NEST", help="check and print just this nest, as in n17")
    parser.add_argument("--timeout", type=int, default=30, metavar="SECONDS", help="for one run")
    arguments = sys.argv[1:]
    if "--flags" in arguments[:-1]:  # argparse takes a value that starts with "-" only after "=".
        at = arguments.index("--flags")
        arguments[at : at + 2] = [f"--flags={arguments[at + 1]}"]
    return parser.parse_args(arguments)


def main():
    options = parse_options()
    numbers = [int(options.only.lstrip("n"))] if options.only else range(options.count)
    files = [numbers[k : k + NESTS_PER_FILE] for k in range(0, len(numbers), NESTS_PER_FILE)]
    fired, wrong = Counter({("parallelized", word): 0 for word in STRATEGIES}), 0
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        for words, reports in pool.map(Runner(options, folder).check, files):
            fired.update((heading, word) for _, heading, word in words)
            wrong += len(reports)
            print(*reports, sep="", end="", flush=True)
    if options.only and not wrong:
        print(shapes.generate(options.seed, f"n{numbers[0]}"))
    print(f"{len(numbers)} nests, {wrong} wrong")
    for (heading, word), count in sorted(fired.items()):
        print(f"{heading + ':':14}{word:14}{count:6}")
    seen = {word for _, word in +fired}
    missing = [word for word in options.require.replace(",", " ").split() if word not in seen]
    if missing:
        print(f"never appeared: {', '.join(missing)}")
    return bool(wrong or missing)


sys.exit(main())
