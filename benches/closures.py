"""How true the engine is on closures that are easily misread, and how often it warns for nothing.

Run it from the repository's root on a quiet machine. ONEAPI_DEVICE_SELECTOR chooses the device.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from statistics import median
from typing import Any

# Each closure of tests/cli/misleading.cpp with its true net time in µs, or the least it can be.
TRUTHS = {
    "one<3200>": 3.2,
    "one<330000>": 330,
    "many<5>": 16,
    "many<50>": 160,
    "many<1500>": 4800,
    "many<2000>": 6400,
    "graph": 32,
    "side_queue": 500,
    "mostly_elsewhere": 500,
    "mostly_here": 500,
    "other_thread": 500,
    "only_elsewhere": 500,
    "other_context": 500,
    "then_a_reduction<0>": 0,
    "then_a_reduction<20000>": 20,
    "then_a_reduction<200000>": 200,
    "waits": 200,
    "spent_input": 10,
    "every_tenth": 50,
}
EXAMPLES = ["fill", "known", "stream", "gemm_sweep"]
WORKLOADS = ["MatMulSimple2D", "MatMulGeneral", "FFT", "AXPY", "InplaceCompute"]
WORKLOADS += ["GenerateRandomNumber", "ScatterAdd", "gemm"]


def results(command: str, *arguments: str) -> list[dict[str, Any]]:
    line = [command, *arguments, "--format", "json"]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"`{' '.join(line)}` ended with status {done.returncode}:\n{done.stderr}")
    rows: list[dict[str, Any]] = json.loads(done.stdout)["results"]
    return rows


def counted(warnings: Counter[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in warnings.most_common())


def errors(command: str, rounds: int, file: str) -> None:
    arguments = ["run", file, "--filter", f"^({'|'.join(TRUTHS)})$"]
    rows = [row for _ in range(rounds) for row in results(command, *arguments)]
    print("| Closure | Truth, µs | Net less the truth: median | Range | Mean call | Warnings |")
    print("|---|--:|--:|--:|--:|---|")
    for name, truth in TRUTHS.items():
        own = [row for row in rows if row["name"] == name]
        off = [row["net_ns"] / 1e3 - truth for row in own]
        mean = median(row["calls"]["mean_ns"] / 1e3 for row in own)
        warnings = counted(Counter(warning for row in own for warning in row["warnings"]))
        cells = [f"{median(off):+.2f}", f"{min(off):+.2f} to {max(off):+.2f}", f"{mean:.1f}"]
        print(f"| {name} | {truth} | {' | '.join(cells)} | {warnings} |", flush=True)


def warnings(command: str, rounds: int) -> None:
    runs = [["run", f"examples/{name}.cpp"] for name in EXAMPLES]
    runs += [["workload", name] for name in WORKLOADS]
    print("| Run | Results | Warnings |\n|---|--:|---|")
    for arguments in runs:
        rows = [row for _ in range(rounds) for row in results(command, *arguments)]
        found = Counter(warning for row in rows for warning in row["warnings"])
        print(f"| {' '.join(arguments)} | {len(rows)} | {counted(found)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", help="the built sycl-clock")
    parser.add_argument("part", choices=["errors", "warnings"])
    parser.add_argument("--file", default="tests/cli/misleading.cpp", help="or its built library")
    parser.add_argument("--rounds", type=int, default=20, help="the runs of each (%(default)s)")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.part == "errors":
        errors(options.command, options.rounds, options.file)
    else:
        warnings(options.command, options.rounds)


if __name__ == "__main__":
    main()
