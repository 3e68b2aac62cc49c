"""How true and how cheap `sycl-clock profile` is, beside no profiler and Intel's cliloader.

Each table compares ways of running one program. They take turns, in an order that is reversed
after every round, and a figure is the median over the rounds. Run it on a quiet machine.
ONEAPI_DEVICE_SELECTOR chooses the device. cliloader sees only OpenCL devices, and needs
CLI_OpenCLFileName to name the toolchain's lib/libOpenCL.so.1 if the system's finds none.
"""

import argparse
import csv
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

ALONE, DEFAULT, CLILOADER = "alone", "profile", "cliloader -d"
KNOWN_CALLS = 200  # The scenario `known` launches each kernel so often.
# The first spelling is demangled, and the second is cliloader's.
KNOWN_NAME = re.compile(r"spin_ns(?:<\(unsigned long\)|ILm)(\d+)")
# A row of cliloader's report has a name, calls, a total, a share, a mean, a least and a most.
CLILOADER_ROW = re.compile(r"^ *(\S.*?), *(\d+), *(\d+), *[\d.]+%, *\d+, *(\d+), *(\d+)$", re.M)


@dataclass(frozen=True)
class Row:
    """What a profiler says of one kernel."""

    name: str
    calls: int
    timed_calls: int
    total_us: float
    least_us: float
    most_us: float
    median_us: float | None = None


@dataclass(frozen=True)
class Run:
    stdout: str
    rows: list[Row]


def execute(command: Sequence[str]) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode != 0:
        sys.exit(f"`{' '.join(command)}` ended with status {done.returncode}:\n{done.stderr}")
    return done


def saved_rows(profile: Path) -> list[Row]:
    rows = []
    for process in json.loads(profile.read_text())["processes"]:
        for node in process["tree"]:
            if times := node.get("times"):
                timed = times["calls"] - times.get("untimed_calls", 0)
                keys = ("total_seconds", "min_seconds", "max_seconds")
                total, least, most = (1e6 * (times[key] or 0) for key in keys)
                middle = 1e6 * times["median_seconds"] if timed else None
                rows.append(Row(node["name"], times["calls"], timed, total, least, most, middle))
    return rows


def run(options: argparse.Namespace, command: Sequence[str], way: str) -> Run:
    """Runs a program in one of the three ways."""
    if way == ALONE:
        return Run(execute(command).stdout, [])
    if way == CLILOADER:
        done = execute([options.cliloader, "-d", *command])
        rows = [
            Row(name, int(calls), int(calls), int(total) / 1e3, int(least) / 1e3, int(most) / 1e3)
            for name, calls, total, least, most in CLILOADER_ROW.findall(done.stderr)
        ]
    else:
        with tempfile.TemporaryDirectory() as folder:
            profile = Path(folder) / "profile.json"
            done = execute([options.command, way, "--save", str(profile), "--", *command])
            rows = saved_rows(profile)
    if not any(row.timed_calls for row in rows):
        sys.exit(f"`{way}` timed nothing of `{' '.join(command)}`:\n{done.stderr}")
    return Run(done.stdout, rows)


def with_peer(options: argparse.Namespace, *ways: str) -> list[str]:
    return [*ways, CLILOADER] if options.cliloader else list(ways)


def turns(ways: list[str], rounds: int) -> list[str]:
    return [way for index in range(rounds) for way in (ways[::-1] if index % 2 else ways)]


def by_way(order: list[str], runs: Iterable[Run]) -> dict[str, list[Run]]:
    grouped: dict[str, list[Run]] = {}
    for way, result in zip(order, runs, strict=True):
        grouped.setdefault(way, []).append(result)
    return grouped


def take_turns(
    options: argparse.Namespace, command: Sequence[str], ways: list[str], rounds: int
) -> dict[str, list[Run]]:
    order = turns(ways, rounds)
    return by_way(order, map(partial(run, options, command), order))


def print_table(title: str, header: list[str], lines: list[list[str]]) -> None:
    print(f"\n### {title}\n")
    for cells in (header, ["---", *["--:"] * (len(header) - 1)], *lines):
        print(f"| {' | '.join(cells)} |", flush=True)


def span(counts: list[int]) -> str:
    """Shows counts without a median, which would hide one round's wrong count."""
    return f"{min(counts):,}" if len(set(counts)) == 1 else f"{min(counts):,} to {max(counts):,}"


def known_rows(result: Run) -> dict[int, Row]:
    """Returns the kernels of known duration by their nanoseconds, without the one that warms up."""
    named = ((KNOWN_NAME.search(row.name), row) for row in result.rows)
    return {int(match[1]): row for match, row in named if match and int(match[1]) > 0}


def print_errors(title: str, runs: dict[str, list[Run]]) -> None:
    known = {way: [known_rows(result) for result in results] for way, results in runs.items()}
    truths = sorted({ns for rounds in known.values() for rows in rounds for ns in rows})
    if not truths:
        sys.exit("No kernel of known duration ran. They need a device that counts nanoseconds.")
    lines = []
    for ns in truths:
        for way, rounds in known.items():
            rows = [found.get(ns, Row("", 0, 0, 0, 0, 0)) for found in rounds]
            timed = [row for row in rows if row.timed_calls > 1]
            readings = (
                [row.total_us / row.timed_calls for row in timed],
                # A kernel's first launch can be slow enough to move the mean by itself.
                [(row.total_us - row.most_us) / (row.timed_calls - 1) for row in timed],
                [row.median_us for row in timed if row.median_us is not None],
            )
            counts = [span([row.calls for row in rows]), span([row.timed_calls for row in rows])]
            errors = [f"{median(us) - ns / 1e3:+.3f}" if us else "none" for us in readings]
            lines.append([f"{ns / 1e3:g}", way, *counts, *errors])
    header = ["Truth", "Way", f"Calls, of {KNOWN_CALLS}", "Timed"]
    header += ["Mean", "Mean without the slowest", "Median"]
    print_table(f"{title}: µs read, less the truth", header, lines)


def accuracy(options: argparse.Namespace) -> None:
    for pattern in options.patterns:
        command = [options.program, "known", pattern]
        runs = take_turns(options, command, with_peer(options, DEFAULT), options.rounds)
        print_errors(f"Kernels of known duration, in {pattern}", runs)


def aged(options: argparse.Namespace) -> None:
    """Lets the processes age side by side, but starts them so far apart that each works alone."""
    began = time.monotonic()
    run(options, [options.program, "known"], DEFAULT)
    gap = 2 * (time.monotonic() - began)
    order = turns(with_peer(options, DEFAULT), options.rounds)
    command = [options.program, "known", f"after={options.age}"]
    # All of a group have started before its first one wakes.
    group = max(1, int(options.age / gap))
    runs: list[Run] = []
    for first in range(0, len(order), group):
        with ThreadPoolExecutor(group) as pool:
            started = []
            for way in order[first : first + group]:
                started.append(pool.submit(run, options, command, way))
                time.sleep(gap)
            runs += [future.result() for future in started]
    print_errors(f"Kernels of known duration, after {options.age} s", by_way(order, runs))


def launch_costs(options: argparse.Namespace) -> dict[str, list[dict[str, float]]]:
    """Returns what launch_cost printed in each round, with the launches that were left untimed."""

    def figures(result: Run) -> dict[str, float]:
        printed: dict[str, float] = json.loads(result.stdout)
        timed = sum(row.timed_calls for row in result.rows if "empty_kernel" in row.name)
        return printed | {"untimed": printed["launches"] - timed}

    command = [options.launch_cost, "profiling", str(options.launches)]
    runs = take_turns(options, command, with_peer(options, ALONE, DEFAULT), options.rounds)
    return {way: [figures(result) for result in results] for way, results in runs.items()}


def untimed(way: str, rounds: list[dict[str, float]]) -> str:
    return "" if way == ALONE else span([int(figures["untimed"]) for figures in rounds])


def overhead(options: argparse.Namespace) -> None:
    costs = launch_costs(options)
    lines = []
    for way, rounds in costs.items():
        cells = [way]
        for key in ("median_us", "cpu_us"):
            added = [own[key] - base[key] for own, base in zip(rounds, costs[ALONE], strict=True)]
            spread = f"{median(added):+.2f} ({min(added):+.2f} to {max(added):+.2f})"
            cells += [f"{median(own[key] for own in rounds):.2f}", "" if way == ALONE else spread]
        lines.append([*cells, untimed(way, rounds)])
    header = ["Way", "Wall, µs", "Added (range)", "Processor, µs", "Added (range)", "Untimed"]
    print_table("A launch of an empty kernel on a profiling queue", header, lines)


def peaks(options: argparse.Namespace, launches: int) -> list[str]:
    """Returns the most MiB of the program, of the command, and of the files that it held open."""
    words = [options.command, "profile", "--format=json", options.launch_cost, "profiling"]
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
    untimed = printed["launches"] - times["calls"] + times["untimed_calls"]
    kib = (printed["peak_kib"], own_kib, file_bytes / 1024)
    return [*(f"{each / 1024:.1f}" for each in kib), str(untimed)]


def memory(options: argparse.Namespace) -> None:
    counts = (options.many_launches // 100, options.many_launches)
    header = ["Launches", "The program", "The command", "Its files", "Untimed"]
    print_table("Peak MiB", header, [[f"{count:,}", *peaks(options, count)] for count in counts])


def bandwidths(result: Run) -> dict[str, float]:
    """Returns the GB/s of each kernel's best run, which is BabelStream's own figure."""
    table = csv.DictReader(result.stdout[result.stdout.index("function,") :].splitlines())
    return {line["function"]: float(line["max_mbytes_per_sec"]) / 1e3 for line in table}


def stream(options: argparse.Namespace) -> None:
    command = [options.babelstream, "--csv", *options.stream_arguments.split()]
    runs = take_turns(options, command, with_peer(options, ALONE, DEFAULT), options.rounds)
    rates = {way: [bandwidths(result) for result in results] for way, results in runs.items()}
    lines = []
    for kernel in rates[ALONE][0]:
        for way, rounds in rates.items():
            own, base = ([found[kernel] for found in side] for side in (rounds, rates[ALONE]))
            change = median(ours / theirs for ours, theirs in zip(own, base, strict=True)) - 1
            cells = [f"{median(own):.2f}", f"{min(own):.2f} to {max(own):.2f}"]
            lines.append([kernel, way, *cells, "" if way == ALONE else f"{change:+.1%}"])
    print_table("BabelStream's own bandwidths", ["Kernel", "Way", "GB/s", "Range", "Change"], lines)


PARTS: dict[str, Callable[[argparse.Namespace], None]] = {
    part.__name__: part for part in (accuracy, aged, overhead, memory, stream)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("command", help="the built sycl-clock")
    add("program", help="the built tests/observer/program.cpp")
    add("launch_cost", help="the built benches/launch_cost.cpp")
    add("--cliloader", metavar="PATH", help="from intel/opencl-intercept-layer")
    add("--babelstream", metavar="PATH", help="a SYCL build of BabelStream 5")
    add("--parts", nargs="+", choices=PARTS, help="by default, all that have their programs")
    add("--patterns", nargs="+", choices=["turns", "loops", "graphs"], default=["turns", "loops"])
    add("--rounds", type=int, default=5, help="how often each way is run (%(default)s)")
    add("--age", type=int, default=300, help="the seconds of `aged` (%(default)s)")
    add("--launches", type=int, default=200_000, help="those of `overhead` (%(default)s)")
    add("--many-launches", type=int, default=10_000_000, help="those of `memory` (%(default)s)")
    add("--stream-arguments", default="", metavar="TEXT", help="further ones for BabelStream")
    options = parser.parse_args()
    parts = options.parts or [part for part in PARTS if part != "stream" or options.babelstream]
    if "stream" in parts and not options.babelstream:
        parser.error("the part `stream` needs --babelstream")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    for part in parts:
        PARTS[part](options)


if __name__ == "__main__":
    main()
