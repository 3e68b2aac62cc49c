"""Builds all that the benchmarks run, for the devices that SYCL_CLOCK_TARGETS names."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from common import BUILT, ROOT, execute

CRATES = ["sycl-clock", "sycl-clock-python", "sycl-clock-testbed"]
BENCHES = ["accuracy", "budget", "gemm_peers", "interop", "launch", "profile", "run_time"]
BENCHES += ["sustained"]
# Each file, with its source and its own flags. The command runs those that are libraries.
CPP = {
    "bounds": ["benches/bounds.cpp"],
    "launch_cost": ["benches/launch_cost.cpp"],
    "program": ["tests/observer/program.cpp"],
    "starved": ["benches/starved.cpp"],
    "fill.so": ["examples/fill.cpp"],
    "gate-100.so": ["benches/gate.cpp", "-DWORK=100"],
    "gate-110.so": ["benches/gate.cpp", "-DWORK=110"],
    "gemm_sweep.so": ["examples/gemm_sweep.cpp"],
    "known.so": ["examples/known.cpp"],
    "misleading.so": ["tests/cli/misleading.cpp"],
    "pretenders.so": ["tests/cli/pretenders.cpp"],
    "stream.so": ["examples/stream.cpp"],
    "tune.so": ["benches/tune.cpp"],
}


def build_rust() -> list[str]:
    """Gives the compiler and the flags with which the command builds its users' files."""
    words = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    words += ["--lib", "--bin=sycl-clock", "--example=peer_kernels"]
    words += [*(f"--package={name}" for name in CRATES), *(f"--bench={name}" for name in BENCHES)]
    variables = os.environ | {"PYO3_BUILD_EXTENSION_MODULE": "1"}
    facts: dict[str, str] = {}
    for line in subprocess.check_output(words, cwd=ROOT, env=variables).splitlines():
        message = json.loads(line)
        facts.update(message.get("env", []))
        if program := message.get("executable"):
            shutil.copy(program, BUILT / message["target"]["name"])
    shutil.copy(ROOT / "target/release/examples/libpeer_kernels.so", BUILT)
    shutil.copytree(ROOT / "python/sycl_clock", BUILT / "sycl_clock", dirs_exist_ok=True)
    shutil.copy(ROOT / "target/release/lib_native.so", BUILT / "sycl_clock/_native.abi3.so")
    return [facts["SYCL_CLOCK_COMPILER"], *facts["SYCL_CLOCK_FLAGS"].split("\t")]


def build_cpp(compiler: list[str], name: str) -> None:
    runtime = f"-Wl,--disable-new-dtags,-rpath,{Path(compiler[0]).parents[1]}/lib"
    shared = ["-shared"] if name.endswith(".so") else []
    execute(*compiler, "-Icpp/include", runtime, *shared, *CPP[name], "-o", BUILT / name)


def build() -> None:
    BUILT.mkdir(parents=True, exist_ok=True)
    compiler = build_rust()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(partial(build_cpp, compiler), CPP))


def build_for_cpu() -> None:
    """Adds what only the CPU device's benchmarks need."""
    execute("scripts/build-wheel", BUILT / "dist")
    execute("scripts/from-conda-forge", "create", BUILT / "openblas", "libopenblas")


if __name__ == "__main__":
    build()
