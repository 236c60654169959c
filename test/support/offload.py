"""Builds a program without the plugin and with kernels, and requires the same output.

usage: offload.py SOURCE [COMPILER-FLAG...]

The kernels run on the simulator, and as PTX on the stand-in driver if the CUDA toolkit is there,
whose ptxas then assembles them too. It prints the remarks, and the statistics of each run.

Comments in the program (with ! for // in Fortran):
  // gpu: TEXT          on a loop: its remark has the text, and all its calls run on the GPU
  // cpu: TEXT          its statistics, or its remark if it has no kernel, have the text
  // check-args: ...    the program's arguments
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SUPPORT = Path(__file__).resolve().parent
source = Path(sys.argv[1]).resolve()
text = source.read_text()
text = text.replace("! ", "// ") if source.suffix == ".f90" else text
arguments = "".join(re.findall(r"^// check-args:(.*)", text, re.MULTILINE)).split()


def run(command, **environment):
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
        env=os.environ | environment,
    )
    if done.returncode:
        sys.exit(f"{command}: status {done.returncode}\n{done.stderr}")
    return done


def build(binary, *options):
    compiler = {".cpp": "clang++", ".f90": "flang"}.get(source.suffix, "clang")
    flags = [word for option in options for word in ("-mllvm", option)]
    if options:
        flags += [f"-fpass-plugin={os.environ['LOOPDEP_PLUGIN']}", "-gline-tables-only"]
        flags += [f"-Rpass{kind}=loopdep" for kind in ("", "-missed", "-analysis")]
        flags += ["-fverify-intermediate-code"] * (compiler != "flang")
    command = [compiler, "-O2", f"-I{SUPPORT}", *sys.argv[2:], *flags, source, "-lm", "-o", binary]
    return re.findall(rf"{re.escape(source.name)}:(\d+):\d+: remark: (.*)", run(command).stderr)


def check_marks(remarks, statistics):
    for number, line in enumerate(text.splitlines(), 1):
        if not (mark := re.search(r"// (gpu|cpu): ?(.*)", line)):
            continue
        said = " ".join(words for at, words in remarks if int(at) == number)
        counts = re.findall(rf":{number}: in .*\(gpu\): (\d+) call.* alone; (.*)", statistics)
        if mark[1] == "gpu":
            ran = all(rest.startswith(f"{calls} on gpu") for calls, rest in counts)
            holds = mark[2] in said and counts and ran
        else:
            holds = mark[2] in (str(counts) if counts else said)
        if not holds:
            sys.exit(f"line {number}: expected '{mark[0]}', but: {said}; {counts}")


def check(name, binary, remarks, expected, **environment):
    done = run([binary, *arguments], LOOPDEP_STATS="1", **environment)
    if done.stdout != expected:
        sys.exit(f"{name}:\n{done.stdout}without the plugin:\n{expected}")
    check_marks(remarks, done.stderr)
    print("".join(f"{name}: {line}\n" for line in done.stderr.splitlines()), end="")


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    build("plain")
    expected = run(["./plain", *arguments]).stdout
    if not expected:
        sys.exit("the build without the plugin prints nothing")
    remarks = build("simulated", "-loopdep-gpu=host")
    print("".join(f"remark {at}: {words}\n" for at, words in remarks), end="")
    check("simulator", "./simulated", remarks, expected)
    if driver := os.environ.get("STAND_IN_DRIVER"):
        remarks = build("forced", "-loopdep-gpu", "-loopdep-force", "-loopdep-gpu-ptx=kernels.ptx")
        run(["ptxas", "-arch=sm_90", "kernels.ptx", "-o", os.devnull])
        # A missing barrier shows in only one order of the threads.
        for order in ({}, {"FAKE_CUDA_FORWARD": "1"}):
            environment = {"LD_LIBRARY_PATH": driver, "FAKE_CUDA_LOG": "1", **order}
            check("driver", "./forced", remarks, expected, **environment)
