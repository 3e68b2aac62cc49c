"""How often `tune` finds the best of 200 candidates, and how long it takes beside other ways.

Run it from the repository's root on a quiet machine. ONEAPI_DEVICE_SELECTOR chooses the device,
which is the CPU or an NVIDIA GPU. --triton needs the packages cupy, torch and triton.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from functools import partial
from statistics import median
from typing import Any

RANKS = range(200)


def timed(command: str, verb: str, file: str, ranks: list[int]) -> tuple[float, dict[str, Any]]:
    """Returns the seconds that the whole command takes, with its start, and its results."""
    values = ",".join(map(str, ranks))
    line = [command, verb, file, "-p", f"rank={values}", "--format", "json"]
    began = time.perf_counter()
    output = subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout
    return time.perf_counter() - began, json.loads(output)


def autotune() -> tuple[float, int]:
    """Returns the seconds and the winner of the way in which Triton's autotuner chooses."""
    import cupy
    import numpy
    from triton.testing import do_bench

    spin = cupy.RawModule(path="src/cuda/instruments.ptx").get_function("spin")

    def time_of(rank: int) -> list[float]:
        ns = numpy.uint64(1000 * (100 if rank == 0 else 101 + rank))
        times: list[float] = do_bench(partial(spin, (1,), (1,), (ns,)), quantiles=(0.5, 0.2, 0.8))
        return times

    time_of(0)  # This keeps torch's start out of the time.
    began = time.perf_counter()
    winner = min(RANKS, key=time_of)
    return time.perf_counter() - began, winner


def race(options: argparse.Namespace) -> None:
    timed(options.command, "run", options.file, [0])  # This builds the file.
    seconds, results = timed(options.command, "run", options.file, list(RANKS))
    fastest = min(results["results"], key=lambda row: row["median_ns"])
    peers = {"run": (seconds, fastest["params"]["rank"])}
    if options.triton:
        peers["do_bench on each"] = autotune()
    for name, (seconds, winner) in peers.items():
        print(f"{name}: {seconds:.2f} s, and the winner has rank {winner}", flush=True)

    commands = [options.command, *options.beside]
    orders = (random.Random(seed).sample(RANKS, len(RANKS)) for seed in range(options.rounds))
    rounds = [[timed(one, "tune", options.file, order) for one in commands] for order in orders]
    for command, tunings in zip(commands, zip(*rounds, strict=True), strict=True):
        best = [results["best"][0] for _, results in tunings]
        found = sum(one["params"]["rank"] == 0 for one in best)
        alone = sum(one["params"]["rank"] == 0 and not one["tied"] for one in best)
        times = [seconds for seconds, _ in tunings]
        print(f"{command}: the best in {found} of {len(best)} runs, and with no tie in {alone}")
        print(f"{command}: {median(times):.2f} s, from {min(times):.2f} to {max(times):.2f}")


def pretenders(options: argparse.Namespace) -> None:
    line = [options.command, "tune", options.pretenders, "--exclude=doubles", "--format=json"]
    runs = (subprocess.run(line, capture_output=True, check=True) for _ in range(options.rounds))
    print("winners:", dict(Counter(json.loads(run.stdout)["best"][0]["name"] for run in runs)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", help="the built sycl-clock")
    parser.add_argument("--rounds", type=int, default=100, help="the tunings (%(default)s)")
    parser.add_argument("--triton", action="store_true", help="also time do_bench on each")
    add = parser.add_argument
    add("--file", default="benches/tune.cpp", help="or a library that is built from that")
    add("--beside", nargs="+", default=[], metavar="COMMAND", help="others, to take turns with")
    add("--busy", action="store_true", help="keep one core busy meanwhile")
    add("--pretenders", metavar="FILE", help="only count the winners of tests/cli/pretenders.cpp")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    with ExitStack() as stack:
        if options.busy:
            busy = subprocess.Popen([sys.executable, "-c", "while True: pass"])
            stack.callback(stack.enter_context(busy).kill)
        (pretenders if options.pretenders else race)(options)


if __name__ == "__main__":
    main()
