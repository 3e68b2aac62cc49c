"""How true and how cheap `sycl-clock profile` is, beside no profiler and beside a peer.

The ways of running a program take turns, and a figure is the median over the rounds. These must be
on PATH: BabelStream 5's `sycl2020-usm-stream`, and as the peer Nsight Compute's `ncu` on an NVIDIA
GPU, or else `cliloader` of intel/opencl-intercept-layer.
"""

import csv
import json
import re
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from common import BUILT, COMMAND, Word, execute, is_gpu, print_table, sycl_clock

ALONE, OURS, CLILOADER, NCU = "alone", "`profile`", "`cliloader -d`", "Nsight Compute"
ROUNDS = 3
# The kernels of the scenario `known`, in ns.
TRUTHS = [2_000, 10_000, 100_000, 1_000_000]
# The first spelling is demangled, and the second is the peers'.
KNOWN_NAME = re.compile(r"spin_ns(?:<\(unsigned long\)|ILm)(\d+)")
# A row of cliloader's report has a name, calls, a total, a share, a mean, a least and a most.
CLILOADER_ROW = re.compile(r"^ *(\S.*?), *\d+, *\d+, *[\d.]+%, *(\d+), *\d+, *\d+$", re.M)


class Run(NamedTuple):
    stdout: str
    means_us: dict[str, float]
    """The mean times that the profiler reports, at least for the kernels of known duration."""


def run(way: str, *program: Word) -> Run:
    if way == ALONE:
        return Run(execute(*program).stdout, {})
    if way == CLILOADER:
        done = execute("cliloader", "-d", *program)
        found = CLILOADER_ROW.findall(done.stderr)
        return Run(done.stdout, {name: int(ns) / 1e3 for name, ns in found})
    if way == NCU:
        duration = "gpu__time_duration.sum"
        words = ["--csv", "--page=raw", "--print-units=base", "--print-kernel-base=mangled"]
        words += ["--clock-control=none", "--launch-count=31", f"--metrics={duration}"]
        lines = execute("ncu", *words, *program).stdout.splitlines()
        calls: dict[str, list[float]] = {}
        for row in list(csv.DictReader(line for line in lines if line.startswith('"')))[1:]:
            calls.setdefault(row["Kernel Name"], []).append(float(row[duration].replace(",", "")))
        return Run("", {name: mean(each) / 1e3 for name, each in calls.items()})
    done = execute(COMMAND, "profile", "--format=json", "--", *program)
    all_rows = json.loads(done.stderr)["rows"]
    rows = {row["name"]: row["times"] for row in all_rows if KNOWN_NAME.search(row["name"])}
    assert not any(times["untimed_calls"] for times in rows.values()), done.stderr
    means = {name: 1e6 * times["total_seconds"] / times["calls"] for name, times in rows.items()}
    return Run(done.stdout, means)


def take_turns(ways: list[str], *program: Word, rounds: int = ROUNDS) -> dict[str, list[Run]]:
    """The order is reversed after every round."""
    runs: dict[str, list[Run]] = {way: [] for way in ways}
    for index in range(rounds):
        for way in ways[::-1] if index % 2 else ways:
            runs[way].append(run(way, *program))
    return runs


def with_cliloader(*ways: str) -> list[str]:
    return list(ways) if is_gpu() else [*ways, CLILOADER]


def accuracy() -> None:
    def error(one: Run, truth: int) -> float:
        named = ((KNOWN_NAME.search(name), us) for name, us in one.means_us.items())
        return next(us for match, us in named if match and int(match[1]) == truth) - truth / 1e3

    cases = [("with waits", "turns", with_cliloader(OURS), ROUNDS)]
    cases.append(("back to back", "loops", with_cliloader(OURS), ROUNDS))
    if is_gpu():
        # CUDA's own timestamps grow coarser as a process ages.
        cases += [("in a graph", "graphs", [OURS], ROUNDS), ("after 10 s", "after=10", [OURS], 1)]
        cases.append(("with waits", "turns", [NCU], 1))
    header = ["Launches", "Profiler", *(f"{ns // 1000} µs" for ns in TRUTHS)]
    for label, word, ways, rounds in cases:
        for way, runs in take_turns(ways, BUILT / "program", "known", word, rounds=rounds).items():
            errors = (f"{median(error(one, ns) for one in runs):+.2f}" for ns in TRUTHS)
            print_table("profile error", header, [label, way, *errors])


def overhead() -> None:
    program = (BUILT / "launch_cost", "profiling", "50000")
    runs = take_turns(with_cliloader(ALONE, OURS), *program, rounds=3 if is_gpu() else 9)
    for way, own in runs.items():
        printed = [json.loads(one.stdout) for one in own]
        cells = (f"{median(one[key] for one in printed):.1f}" for key in ("median_us", "cpu_us"))
        print_table("profile cost", ["Way", "A launch, µs", "Processor time, µs"], [way, *cells])


def peaks(launches: int) -> list[str]:
    """Gives the most MiB of the program, of the command, and of the files that it held open."""
    words = [str(COMMAND), "profile", "--format=json", str(BUILT / "launch_cost"), "profiling"]
    own_kib, file_bytes, pipe = 0, 0, subprocess.PIPE
    with subprocess.Popen([*words, str(launches)], stdout=pipe, stderr=pipe) as command:
        while command.poll() is None:
            process = Path(f"/proc/{command.pid}")
            with suppress(OSError, IndexError):  # It may have just ended.
                own_kib = int((process / "status").read_text().split("VmHWM:")[1].split()[0])
                sizes = (file.stat().st_size for file in (process / "fd").iterdir())
                file_bytes = max(file_bytes, sum(sizes))
            time.sleep(0.02)
        printed, report = map(json.loads, command.communicate())
    times = report["rows"][0]["times"]
    assert (times["calls"], times["untimed_calls"]) == (printed["launches"], 0), times
    return [f"{kib / 1024:.1f}" for kib in (printed["peak_kib"], own_kib, file_bytes / 1024)]


def memory() -> None:
    rows = ([f"{count:,}", *peaks(count)] for count in (100_000, 1_000_000))
    print_table("profile memory", ["Launches", "The program", "The command", "Its files"], *rows)


def stream() -> None:
    def rates(one: Run) -> Iterable[float]:
        """Gives the GB/s of each kernel's mean time."""
        for line in csv.DictReader(one.stdout[one.stdout.index("function,") :].splitlines()):
            share = float(line["min_runtime"]) / float(line["avg_runtime"])
            yield share * float(line["max_mbytes_per_sec"]) / 1e3

    calls = "100" if is_gpu() else "20"
    runs = take_turns(with_cliloader(ALONE, OURS), "sycl2020-usm-stream", "--csv", "-n", calls)
    for way, own in runs.items():
        cells = (f"{median(each):.4g}" for each in zip(*map(rates, own), strict=True))
        header = ["GB/s", "copy", "mul", "add", "triad", "dot"]
        print_table("stream", header, [f"BabelStream, {way}", *cells])
    rows = sycl_clock("run", BUILT / "stream.so")["results"]
    cells = (f"{row['bytes'] / row['median_ns']:.4g}" for row in rows)
    print_table("stream", header, ["`run examples/stream.cpp`", *cells])


if __name__ == "__main__":
    for part in (accuracy, overhead, memory, stream):
        part()
