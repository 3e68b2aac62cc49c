"""Compiles every kernel for Intel GPUs, prints what each needs, and fails if a rule is broken.

A kernel reaches a GPU by one of two routes. By default it is built as SPIR-V, which the driver
compiles. With a GPU in SYCL_CLOCK_TARGETS it is compiled ahead of time. The crate's own kernels
are checked by both routes. The examples, whose code is the same for both, take the first.
"""

import argparse
import os
import sys
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from compilers import Kernel, ToolError, inspect, link, run
from rules import (
    CARDS,
    EXPECTED,
    faults,
    is_ever_launched,
    is_meant_for,
    is_own,
    must_stay_in_registers,
)

INCLUDES = ["-Icpp/include", "-Isycl-clock-build/assets"]
# build/kernels.rs adds these flags.
EXTRA_FLAGS = {
    "cpp/kernels/gemm.cpp": ["-fno-sycl-id-queries-fit-in-int"],
    "cpp/kernels/instruments.cpp": [
        "-fno-sycl-id-queries-fit-in-int",
        "-fsycl-range-rounding=disable",
        "-fno-sycl-dead-args-optimization",
    ],
}

SPIRV, AHEAD_OF_TIME = "SPIR-V", "ahead of time"


def launched(code: Future[Path], source: str, target: str) -> list[Kernel]:
    kernels = inspect(code.result(), target)
    meant = [kernel for kernel in kernels if is_meant_for(kernel, CARDS[target])]
    return [kernel for kernel in meant if is_ever_launched(source, kernel.name)]


def print_rows(source: str, target: str, routes: dict[str, list[Kernel]]) -> None:
    """Prints one row for a kernel whose figures are the same by both routes."""
    rows: dict[tuple[str, int, int, int, int], set[str]] = {}
    for route, kernels in routes.items():
        for k in kernels:
            rows.setdefault((k.name, k.simd, k.registers, k.private, k.spilled), set()).add(route)
    print(f"{source}\n  route          SIMD  registers  private  spilled  checked  kernel")
    for (name, simd, registers, private, spilled), found in sorted(rows.items()):
        route = "both" if len(found) > 1 else min(found)
        checked = "yes" if must_stay_in_registers(source, name, CARDS[target]) else "no"
        print(f"  {route:<14} {simd:4} {registers:10} {private:8} {spilled:8}  {checked:7}  {name}")


def check(targets: list[str], pool: ThreadPoolExecutor, folder: str) -> list[str]:
    """Returns the faults."""
    compiler = run("cargo", "run", "--quiet", "--example", "command_line").splitlines()
    compiler = [word for word in compiler if not word.startswith("-fsycl-targets=")]
    print(run(compiler[0], "--version").splitlines()[0])
    print("ocloc", run("ocloc", "--version").strip())

    files = [*Path("cpp/kernels").glob("*.cpp"), *Path("examples").glob("*.cpp")]
    files.append(Path("examples/tiles/src/tiles.cpp"))
    sources = sorted({*map(str, files), *EXPECTED})
    commands = {source: compiler + INCLUDES + EXTRA_FLAGS.get(source, []) for source in sources}
    # These are queued first, so the jobs that wait for them cannot keep them from a thread.
    spirv = {s: pool.submit(link, commands[s], s, "spir64", folder) for s in sources}

    def start(target: str, source: str) -> dict[str, Future[list[Kernel]]]:
        routes = {SPIRV: pool.submit(launched, spirv[source], source, target)}
        if is_own(source) and (CARDS[target].is_known_to_gemm or "gemm" not in source):
            native = pool.submit(link, commands[source], source, target, folder)
            routes[AHEAD_OF_TIME] = pool.submit(launched, native, source, target)
        return routes

    jobs = {(target, source): start(target, source) for target in targets for source in sources}

    found = []
    for (target, source), routes in jobs.items():
        if source == sources[0]:
            print(f"\n== {target}")
        built = {}
        for route, job in routes.items():
            try:
                built[route] = job.result()
                messages = list(faults(source, built[route], CARDS[target]))
            except ToolError as error:
                messages = [str(error)]
            found += [f"{target}, {source}, {route}: {message}" for message in messages]
        print_rows(source, target, built)
        sys.stdout.flush()
    return found


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/check-intel-kernels", description=__doc__)
    choices = ", ".join(CARDS)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"{choices}; by default all")
    targets = parser.parse_args().targets or list(CARDS)
    for target in targets:
        if target not in CARDS:
            parser.error(f"`{target}` is none of {choices}")

    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        with tempfile.TemporaryDirectory() as folder:
            found = check(targets, pool, folder)
    except ToolError as error:
        found = [str(error)]
    finally:
        pool.shutdown(cancel_futures=True)
    for fault in found:
        print(f"error: {fault}", file=sys.stderr)
    if not found:
        print("\nAll kernels compile, and the checked ones stay in registers.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
