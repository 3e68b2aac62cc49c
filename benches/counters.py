"""Sets `sycl-clock profile --counters` beside Nsight Compute, on an NVIDIA GPU.

Both count the second launch of each kernel of benches/bounds.cpp, with the caches and the clocks
left as they are.
"""

import csv
import json
import sys

from common import BUILT, COMMAND, execute, print_table, timed

PROGRAM = BUILT / "bounds"
# A word in each kernel's name.
KERNELS = {
    "plain_copy": "copy",
    "strided_read": "strided read",
    "naive": "naive GEMM",
    "gpu_kernel": "tuned GEMM",
    "low_occupancy": "low occupancy",
}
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
}
# With these sections, Nsight Compute answers the same questions.
SECTIONS = ["SpeedOfLight", "SpeedOfLight_RooflineChart", "MemoryWorkloadAnalysis_Tables"]
SECTIONS += ["Occupancy", "WarpStateStats"]

Figures = dict[tuple[str, str], float]


def ours() -> tuple[Figures, dict[str, str], str]:
    done = execute(COMMAND, "profile", "--counters", "--skip-first=1", "--format=json", PROGRAM)
    report, figures, found = json.loads(done.stderr), {}, {}
    for kernel in KERNELS:
        details = next(row["details"] for row in report["rows"] if kernel in row["name"])
        if "counters" not in details:
            sys.exit(f"{kernel} has no counters: {report['notes']}")
        counters = details["counters"]
        found[kernel] = counters["diagnosis"]
        figures[kernel, "bytes"] = counters["bytes_read"] + counters["bytes_written"]
        figures[kernel, "operations"] = counters["operations"].get("fp32", 0)
        figures[kernel, "occupancy"] = counters["occupancy"]
    return figures, found, done.stdout


def theirs(sections: list[str]) -> Figures:
    words = ["ncu", "--clock-control=none", "--cache-control=none", "--kernel-id=:::2"]
    words += ["--csv", "--page=raw", "--print-units=base", "--print-kernel-base=mangled"]
    words += [f"--section={section}" for section in sections]
    words.append("--metrics=" + ",".join(name for names in FIGURES.values() for name in names))
    lines = execute(*words, PROGRAM).stdout.splitlines()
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
    alone, done = timed(execute, PROGRAM)
    with_ours, (own, diagnoses, printed) = timed(ours)
    with_theirs, other = timed(theirs, SECTIONS)
    with_fewer, _ = timed(theirs, [])
    if printed != done.stdout:
        sys.exit(f"the program printed {printed} and not {done.stdout}")

    def difference(key: tuple[str, str]) -> str:
        return "equal" if own[key] == other[key] else f"{own[key] / max(other[key], 1e-9) - 1:+.1%}"

    for kernel in KERNELS:
        shares = ", ".join(f"{other[kernel, unit]:.0%}" for unit in THROUGHPUTS)
        cells = [KERNELS[kernel], *(difference((kernel, figure)) for figure in FIGURES), shares]
        header = ["Kernel", *map(str.capitalize, FIGURES), "Nsight's memory, arithmetic", "Ours"]
        print_table(
            "counters", header, [*cells, diagnoses[kernel].removeprefix("It is ").split(";")[0]]
        )
    header = [
        "The program alone",
        "`profile --counters`",
        "Nsight Compute",
        "With those three only",
    ]
    cells = [f"{seconds:.2f} s" for seconds in (alone, with_ours, with_theirs, with_fewer)]
    print_table("counters time", header, cells)


if __name__ == "__main__":
    main()
