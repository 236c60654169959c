# ruff: noqa: F821 (lit defines `config`)
import ctypes
import os
import platform
import resource
import shlex
import shutil
import subprocess
import sys

import lit.formats

config.name = "loopdep"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".c", ".cpp", ".f90", ".ll", ".test"]
config.excludes = ["support", "Inputs"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(config.build_root, "test")

support = os.path.join(config.test_source_root, "support")
plugin = os.path.join(config.build_root, "lib", "libloopdep.so")
tools = [f"{config.test_exec_root}/bin", f"{config.build_root}/bin", config.llvm_tools]
config.environment["PATH"] = os.pathsep.join([*tools, config.environment["PATH"]])
config.environment["LOOPDEP_PLUGIN"] = plugin
config.environment["LLVM_MAJOR"] = config.llvm_major
config.environment["PYTHONPATH"] = os.path.join(config.test_source_root, os.pardir, "scripts")
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"

# The compiler that `loopdep explain` starts loads a sanitized plugin without the preload.
# GCC's leak checker crashes on the thread-local variables of a library that is loaded late.
config.environment["ASAN_OPTIONS"] = "verify_asan_link_order=0:intercept_tls_get_addr=0"

config.available_features.add(platform.machine())
config.available_features.add(f"llvm-{config.llvm_major}")
if config.cross_triple:
    config.available_features.add("cross")
if config.driver:
    config.available_features.add("cuda-toolkit")
    config.environment["STAND_IN_DRIVER"] = config.driver
    config.environment["FAKE_CUDA_TRANSLATOR"] = f"{config.test_source_root}/gpu/Inputs/ptx_to_c.py"
    config.environment["PATH"] += os.pathsep + os.path.dirname(config.ptxas)
if config.sanitized:
    config.available_features.add("sanitized")
# Debian can install libomp's header for only one LLVM at a time.
if os.path.exists(f"{config.llvm_tools}/../lib/clang/{config.llvm_major}/include/omp.h"):
    config.available_features.add("omp-header")
if shutil.which("clang-19") and shutil.which("clang-22"):
    config.available_features.add("two-llvms")
if shutil.which("ompi_info") and shutil.which("mpicc"):
    config.available_features.add("mpi")
if len(os.sched_getaffinity(0)) > 1:
    config.available_features.add("multicore")
if resource.getrlimit(resource.RLIMIT_STACK)[1] == resource.RLIM_INFINITY:
    config.available_features.add("unlimited-stack")
if os.geteuid() == 0:
    config.available_features.add("root")
if subprocess.run(["unshare", "-rm", "true"], capture_output=True, check=False).returncode == 0:
    config.available_features.add("private-mounts")
LANDLOCK_CREATE_RULESET, ASK_VERSION = 444, 1
if ctypes.CDLL(None).syscall(LANDLOCK_CREATE_RULESET, None, 0, ASK_VERSION) > 0:
    config.available_features.add("landlock")

python = shlex.quote(sys.executable)
with_plugin = f"-fverify-intermediate-code -fpass-plugin={shlex.quote(plugin)}"
opt = f"opt -load-pass-plugin={shlex.quote(plugin)}"
config.substitutions += [
    ("%compare", f"{python} {shlex.quote(os.path.join(support, 'compare.py'))}"),
    ("%offload", f"{python} {shlex.quote(os.path.join(support, 'offload.py'))}"),
    ("%driver", f"LD_LIBRARY_PATH={shlex.quote(config.driver)} FAKE_CUDA_LOG=1"),
    ("%cuda-include", shlex.quote(config.cuda_include)),
    ("%python", python),
    ("%plugin", shlex.quote(plugin)),
    ("%build", shlex.quote(config.build_root)),
    ("%major", config.llvm_major),
    ("%cmake", shlex.quote(config.cmake)),
    ("%support", shlex.quote(support)),
    ("%clang", f"clang {with_plugin} -I{shlex.quote(support)}"),
    ("%force", "-mllvm -loopdep-force"),
    # IR as the source has it, with debug information and with nothing optimized.
    ("%raw", "clang -O2 -g -Xclang -disable-llvm-passes -S -emit-llvm -o -"),
    ("%analyze", f"{opt} -passes='function(mem2reg),print<loopdep>' -disable-output"),
    ("%opt", opt),
]
