"""How true the engine is on closures that are easily misread, and how often it warns of others."""

from collections import Counter
from statistics import median

from common import BUILT, print_table, sycl_clock

ROUNDS = 5
# Closures of tests/cli/misleading.cpp, each with its true net time in µs.
CLOSURES = {
    "one<3200>": ("one kernel", 3.2),
    "many<50>": ("50 kernels", 160),
    "many<2000>": ("2,000 kernels", 6400),
    "graph": ("a graph of ten", 32),
    "side_queue": ("two queues", 500),
    "other_thread": ("another thread", 500),
    "other_context": ("another context", 500),
    "then_a_reduction<20000>": ("a kernel and a reduction", 20),
    "waits": ("a wait", 200),
    "spent_input": ("input that runs out", 10),
    "every_tenth": ("every tenth call slow", 50),
}
WORKLOADS = ["MatMulSimple2D", "MatMulGeneral", "FFT", "AXPY", "InplaceCompute"]
WORKLOADS += ["GenerateRandomNumber", "ScatterAdd", "gemm"]


def errors() -> None:
    run = ("run", BUILT / "misleading.so", "--filter", f"^({'|'.join(CLOSURES)})$")
    rows = [row for _ in range(ROUNDS) for row in sycl_clock(*run)["results"]]
    for name, (label, truth) in CLOSURES.items():
        own = [row for row in rows if row["name"] == name]
        error = median(row["net_ns"] / 1e3 - truth for row in own)
        always = sorted(set.intersection(*(set(row["warnings"]) for row in own)))
        cells = [label, f"{truth:,}", f"{error:+.2f}", ", ".join(always).replace("_", " ")]
        print_table("closures", ["Closure", "Truth", "Error", "Warning in every run"], cells)


def warnings() -> None:
    runs = [("run", str(BUILT / f"{name}.so")) for name in ("fill", "known", "stream")]
    runs += [("workload", name) for name in WORKLOADS]
    rows = [row for run in 2 * runs for row in sycl_clock(*run)["results"]]
    found = Counter(warning.replace("_", " ") for row in rows for warning in row["warnings"])
    listed = ", ".join(f"{name} {count}" for name, count in found.most_common())
    print_table("warnings", ["Results", "Warnings"], [len(rows), listed or "none"])


if __name__ == "__main__":
    errors()
    warnings()
