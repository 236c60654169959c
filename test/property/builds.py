"""Builds one file of nests with and without the plugin, and compares the runs."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import verdicts
from verdicts import nest_of

INPUTS = Path(__file__).resolve().parent / "Inputs"
GPU_INPUTS = INPUTS.parent.parent / "gpu" / "Inputs"
SLOWDOWN = 20  # A build with the plugin may take this many times as long, and `--patience` more.
TIMED_OUT = 124  # the status of timeout(1)


@dataclass
class Run:
    threads: int
    large: bool = False  # with the large inputs too
    traps: bool = False
    inexact: bool = False  # That flag is up from the start, so kernels need not look for it.
    forward: bool = False  # The stand-in driver runs a block's threads from first to last.


RUNS = {
    "forced": [Run(1), Run(2, large=True), Run(3), Run(8), Run(3, traps=True)],
    "default": [Run(2, large=True), Run(2, large=True, traps=True)],
    "gpu": [Run(2, large=True, inexact=True), Run(1), Run(3, traps=True)],
    "ptx": [Run(2), Run(1, inexact=True, forward=True)],
}
USUAL_MODES = ["forced", "default"]
GPU_MODES = ["gpu", "ptx"]  # on the simulator, and on the stand-in for NVIDIA's driver


class Failure(Exception):
    """A build failed, or a run that must not."""


class CompilerStalls(Failure):
    """A build without the plugin takes too long."""


def execute(command, seconds, folder, **variables):
    """What the command printed on its two streams, and what went wrong, if anything did."""
    # A nest whose callee is to keep an allocation leaks it if the loop has no iterations.
    sanitizers = {"UBSAN_OPTIONS": "halt_on_error=1", "LSAN_OPTIONS": "detect_leaks=0"}
    # timeout(1) ends the command's children too, and setpriv has it do so if this process dies.
    limited = ["setpriv", "--pdeathsig=TERM", "timeout", "--kill-after=5", f"{seconds:.0f}"]
    done = subprocess.run(
        [*limited, *command],
        env={**os.environ, **sanitizers, **variables},
        cwd=folder,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    status = done.returncode
    if status == TIMED_OUT:
        return done.stdout, done.stderr, f"no end after {seconds:.0f} s"
    trouble = signal.Signals(-status).name if status < 0 else f"status {status}"
    return done.stdout, done.stderr, trouble if status else None


def must(what, command, seconds, folder):
    out, err, trouble = execute(command, seconds, folder)
    if trouble:
        errors = "".join(line for line in err.splitlines(True) if "remark: " not in line)
        raise Failure(f"{what}: {trouble}\n{errors[:3000]}".rstrip())
    return out, err


class Toolchain:
    """The flags and the objects of each kind of build."""

    def __init__(self, language, options, folder):
        self.language, self.options, self.folder = language, options, Path(folder)
        plain = shlex.split(re.sub(r"-mllvm\s+-+loopdep\S*", "", options.flags))
        plugin = [f"-fpass-plugin={Path(os.environ['LOOPDEP_PLUGIN']).resolve()}"]
        default = [*plugin, *shlex.split(options.flags)]
        forced = [*default, "-mllvm", "-loopdep-force"]
        forced += ["-mllvm", "-loopdep-speculate=always"] * options.speculate
        self.flags = {"plain": plain, "O0": [*plain, "-O0"], "forced": forced, "default": default}
        self.flags["branchless"] = [*plain, "-mllvm", "-x86-cmov-converter=false"]
        self.flags["gpu"] = [*forced, "-mllvm", "-loopdep-gpu=host"]
        self.flags["ptx"] = [*forced, "-mllvm", "-loopdep-gpu"]
        self.sanitizers = [flag for flag in plain if flag.startswith("-fsanitize")]
        self.driver = [self.compile_c(INPUTS / name) for name in ("driver.c", "arrays.c")]
        self.starter = self.compile_c(INPUTS / "start_team.c", *plugin)
        self.stand_in = self.build_stand_in() if "ptx" in options.modes else {}

    def build_stand_in(self):
        """Returns the variables that make a program load it in place of NVIDIA's driver."""
        headers = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include"
        command = ["clang", "-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", f"-I{headers}"]
        command += [GPU_INPUTS / "libcuda.c", "-o", self.folder / "libcuda.so.1"]
        subprocess.run(command, check=True)
        paths = filter(None, [str(self.folder), os.environ.get("LD_LIBRARY_PATH")])
        return {
            "LD_LIBRARY_PATH": os.pathsep.join(paths),
            "FAKE_CUDA_TRANSLATOR": str(GPU_INPUTS / "ptx_to_c.py"),
            "TMPDIR": str(self.folder),
        }

    def compile_c(self, source, *flags):
        target = self.folder / f"{source.stem}.o"
        command = ["clang", "-O2", "-D_GNU_SOURCE", f"-I{INPUTS}", *self.sanitizers, *flags]
        subprocess.run([*command, "-c", source, "-o", target], check=True)
        return target


class File:
    """Some nests that are built and run together."""

    def __init__(self, tools, sources, level):
        self.tools, self.options, self.sources, self.level = tools, tools.options, sources, level
        names = list(sources)
        self.stem = f"seed{self.options.seed}-{names[0]}-{names[-1]}"
        self.text = tools.language.prelude + "".join(each.text for each in sources.values())
        self.path = tools.folder / f"{self.stem}{tools.language.suffix}"
        self.path.write_text(self.text)
        self.plain_seconds = 0
        self.words, self.problems = set(), {}

    def compile(self, kind):
        """Returns the diagnostics. Asking for remarks gives warnings their places too."""
        tools, start = self.tools, time.monotonic()
        command = [*tools.language.compiler, "-fopenmp", "-Rpass=loopdep", *self.level]
        command += [*tools.flags[kind], "-c", self.path, "-o", f"{self.stem}.{kind}.o"]
        ptx = tools.folder / f"{self.stem}.ptx"
        command += ["-mllvm", f"-loopdep-gpu-ptx={ptx}"] * (kind == "ptx")
        if kind in RUNS:
            seconds = self.options.patience + SLOWDOWN * self.plain_seconds
            what = f"{kind} build, against {self.plain_seconds:.1f} s without the plugin"
        else:
            seconds, what = self.options.patience + 2 * len(self.sources), f"{kind} build"
        try:
            printed = must(what, command, seconds, tools.folder)[1]
        except Failure as failure:
            if kind not in RUNS and time.monotonic() - start >= seconds:
                raise CompilerStalls(failure) from failure
            raise
        if kind == "plain":
            self.plain_seconds = time.monotonic() - start
        if kind == "ptx" and ptx.exists() and ptx.stat().st_size and shutil.which("ptxas"):
            must("ptxas", ["ptxas", "-arch=sm_90", ptx, "-o", f"{ptx}.cubin"], 300, tools.folder)
        return printed

    def compile_table(self):
        """The object with the driver's list of the nests."""
        table = self.tools.folder / f"{self.stem}-table.c"
        about = (
            each.about or f"extern const struct nest about_{name};\n"
            for name, each in self.sources.items()
        )
        entries = "".join(f"&about_{name}, " for name in self.sources)
        nests = f"const struct nest *const nests[] = {{{entries}0}};\n"
        table.write_text(f'#include "driver.h"\n{"".join(about)}{nests}')
        return self.tools.compile_c(table)

    def link(self, kind, table):
        tools, binary = self.tools, self.tools.folder / f"{self.stem}.{kind}"
        objects = [f"{binary}.o", table, *tools.driver, *[tools.starter] * (kind == "default")]
        command = [tools.language.compiler[0], "-fopenmp", *self.level, *tools.flags[kind]]
        must(f"{kind} link", [*command, *objects, "-o", binary, "-lm"], 300, tools.folder)
        return binary

    def lines_of(self, kind, table):
        run = must(f"{kind} run", [self.link(kind, table)], self.options.timeout, None)
        return verdicts.lines_by_call(run[0])

    def expectations(self, table):
        """What each call must print, without the nests that the compiler itself gets wrong."""
        plain, unoptimized = (self.lines_of(kind, table) for kind in ("plain", "O0"))
        skipped = {
            nest_of(call)
            for call, line in plain.items()
            if self.sources[nest_of(call)].doubtful
            and verdicts.results_of(line) != verdicts.results_of(unoptimized[call])
        }
        self.words |= {(name, "skipped", "unlike-O0") for name in skipped}
        calls = (call for call in plain if nest_of(call) not in skipped)
        return {call: verdicts.Expectation(plain[call], unoptimized[call]) for call in calls}

    def note_statistics(self, kind, printed):
        if kind == "default":
            self.words |= {(n, "unforced", "forked") for n in verdicts.nests_that_forked(printed)}
        elif kind in GPU_MODES:
            self.words |= {(n, "ran on", kind) for n in verdicts.nests_on_gpu(self.text, printed)}

    def compare(self, kind, binary, run, expected):
        """Notes each nest's first fault. After a crash or hang, the remaining calls run again."""
        # Static arrays last from call to call, so only a nest's last calls may be left out.
        left = {
            call: f"{call}:{wanted.traps() * run.traps}"
            for call, wanted in expected.items()
            if run.large or not wanted.is_large()
        }
        variables = {
            "OMP_NUM_THREADS": str(run.threads),
            "LOOPDEP_STATS": str(int(kind != "forced")),
            "START_INEXACT": str(int(run.inexact)),
            "FAKE_CUDA_FORWARD": str(int(run.forward)),
            **(self.tools.stand_in if kind == "ptx" else {}),
        }
        while left := {c: word for c, word in left.items() if nest_of(c) not in self.problems}:
            command = [binary, *left.values()]
            out, err, trouble = execute(command, self.options.timeout, None, **variables)
            self.note_statistics(kind, err)
            actual = verdicts.lines_by_call(out)
            for call in list(left):
                word, line = left.pop(call), actual.get(call)
                stopped = not line or (trouble and not left)
                if fault := (trouble or "no output") if stopped else expected[call].fault(line):
                    self.problems.setdefault(
                        nest_of(call),
                        f"{kind}, {run.threads} threads, call {word}: {fault}\n"
                        f"  at -O0   {expected[call].unoptimized}\n"
                        f"  expected {expected[call].plain}\n  got      {line or err[:3000]}",
                    )
                if stopped:
                    break

    def compare_all(self, table, expected):
        self.problems = {}
        for kind in self.options.modes:
            binary = self.link(kind, table)
            for run in RUNS[kind]:
                self.compare(kind, binary, run, expected)

    def allow_hidden_flags(self, table, expected):
        """The optimizer takes operations out of their conditions, and the code generator puts some
        back behind a branch. A plain build without those branches shows what flags they raise."""
        self.compile("branchless")
        for call, line in self.lines_of("branchless", table).items():
            if call in expected:
                expected[call].hidden = verdicts.flags_of(line)

    def build_all(self):
        """Compiles each kind of build, and returns the diagnostics of each."""
        return {kind: self.compile(kind) for kind in ("plain", "O0", *self.options.modes)}

    def check(self):
        printed, table = self.build_all(), self.compile_table()
        expected = self.expectations(table)
        self.words |= verdicts.words_by_nest(self.text, printed[self.options.modes[0]])
        self.compare_all(table, expected)
        if self.problems:
            self.allow_hidden_flags(table, expected)
            if any(each.hidden - each.raised() for each in expected.values()):
                self.compare_all(table, expected)
        warned = verdicts.failed_passes(self.text, printed["plain"])
        for kind in self.options.modes:
            for name, warning in verdicts.failed_passes(self.text, printed[kind]).items():
                if name is None and not warned:
                    raise Failure(f"{kind} build: a new warning with no place: {warning}")
                if name and name not in warned:
                    self.problems.setdefault(name, f"{kind} build: a new warning\n  {warning}")
