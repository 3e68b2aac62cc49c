"""Sets `sycl-clock profile --counters` beside Nsight Compute, on an NVIDIA GPU.

Both count the second launch of each kernel of benches/bounds.cpp, with the caches and the clocks
left as they are. They take turns, and a figure is the median over the rounds.
"""

import argparse
import csv
import json
import sys
import time
from collections import defaultdict
from statistics import median

from profile_command import execute, print_table

# A word in each kernel's name.
KERNELS = ["plain_copy", "strided_read", "naive", "gpu_kernel", "low_occupancy"]
# How near Nsight Compute finds the memory and the cores to their peaks.
THROUGHPUTS = {
    name: {f"{unit}_throughput.avg.pct_of_peak_sustained_elapsed": 0.01}
    for name, unit in [("memory", "gpu__compute_memory"), ("arithmetic", "sm_")]
}
OPERATIONS = {
    f"smsp__sass_thread_inst_executed_op_{name}_pred_on.sum": float(each)
    for name, each in [("fadd", 1), ("fmul", 1), ("ffma", 2)]
}
FIGURES = {
    "bytes": {"dram__bytes_read.sum": 1.0, "dram__bytes_write.sum": 1.0},
    "operations": OPERATIONS,
    "occupancy": {"sm__warps_active.avg.pct_of_peak_sustained_active": 0.01},
    "allowed occupancy": {"sm__maximum_warps_per_active_cycle_pct": 0.01},
}
# With these sections, Nsight Compute answers the same questions.
SECTIONS = ["SpeedOfLight", "SpeedOfLight_RooflineChart", "MemoryWorkloadAnalysis_Tables"]
SECTIONS += ["Occupancy", "WarpStateStats"]

Figures = dict[tuple[str, str], float]


def ours(options: argparse.Namespace) -> tuple[Figures, dict[str, dict[str, str]], str]:
    words = [options.command, "profile", "--counters", "--skip-first=1", "--format=json"]
    done = execute([*words, options.program])
    report, figures, found = json.loads(done.stderr), {}, {}
    for kernel in KERNELS:
        details = next(row["details"] for row in report["rows"] if kernel in row["name"])
        if "counters" not in details:
            sys.exit(f"{kernel} has no counters: {report['notes']}")
        counters = found[kernel] = details["counters"]
        figures[kernel, "bytes"] = counters["bytes_read"] + counters["bytes_written"]
        figures[kernel, "operations"] = counters["operations"].get("fp32", 0)
        figures[kernel, "occupancy"] = counters["occupancy"]
        figures[kernel, "allowed occupancy"] = details["occupancy"]
    return figures, found, done.stdout


def theirs(options: argparse.Namespace, sections: list[str]) -> Figures:
    words = ["ncu", "--clock-control=none", "--cache-control=none", "--kernel-id=:::2"]
    words += ["--csv", "--page=raw", "--print-units=base", "--print-kernel-base=mangled"]
    words += [f"--section={section}" for section in sections]
    words.append("--metrics=" + ",".join(name for names in FIGURES.values() for name in names))
    lines = execute([*words, options.program]).stdout.splitlines()
    rows = list(csv.DictReader(line for line in lines if line.startswith('"')))
    return {
        (kernel, figure): sum(
            each * float(row[name].replace(",", "")) for name, each in parts.items()
        )
        for kernel in KERNELS
        for row in rows
        if kernel in row["Kernel Name"]
        for figure, parts in (FIGURES | THROUGHPUTS if sections else FIGURES).items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", help="the built sycl-clock")
    parser.add_argument("program", help="the built benches/bounds.cpp")
    parser.add_argument("--rounds", type=int, default=3, help="(%(default)s)")
    options = parser.parse_args()
    seconds: dict[str, list[float]] = defaultdict(list)
    pairs: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    for _ in range(options.rounds):
        times = [time.monotonic()]
        alone = execute([options.program]).stdout
        times.append(time.monotonic())
        own, found, printed = ours(options)
        times.append(time.monotonic())
        other = theirs(options, SECTIONS)
        times.append(time.monotonic())
        theirs(options, [])
        times.append(time.monotonic())
        if printed != alone:
            sys.exit(f"the program printed {printed} and not {alone}")
        ways = ["the program alone", "profile --counters", "ncu", "ncu, for these figures alone"]
        for way, start, end in zip(ways, times, times[1:], strict=False):
            seconds[way].append(end - start)
        for key, figure in own.items():
            pairs[key].append((figure, other[key]))

    def cell(kernel: str, figure: str) -> str:
        own, other = (median(pair[side] for pair in pairs[kernel, figure]) for side in (0, 1))
        return f"{own:.4g} ({own / other - 1:+.1%})" if other else f"{own:.4g} ({other:g})"

    lines = [[kernel, *(cell(kernel, figure) for figure in FIGURES)] for kernel in KERNELS]
    print_table("Our figures, and how far they are from ncu's", ["Kernel", *FIGURES], lines)
    lines = [
        [
            kernel,
            *(f"{other[kernel, unit]:.0%}" for unit in THROUGHPUTS),
            found[kernel]["diagnosis"],
        ]
        for kernel in KERNELS
    ]
    header = ["Kernel", *(f"ncu's {unit}" for unit in THROUGHPUTS), "Our diagnosis"]
    print_table("What bounds each", header, lines)
    lines = [[way, f"{median(each):.2f}"] for way, each in seconds.items()]
    print_table("Time to an answer", ["Way", "Seconds"], lines)


if __name__ == "__main__":
    main()
