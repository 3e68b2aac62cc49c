"""How well a profile explains idle time, and how often a comparison of two profiles is right.

ONEAPI_DEVICE_SELECTOR chooses the device, which must count nanoseconds.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from statistics import median

from profile_command import execute, print_table

# The program cannot tell apart what these three take, so it is their sum that has a truth.
AROUND_COMMANDS = ("launches", "copies", "waits")


def idle(options: argparse.Namespace) -> None:
    """Sets each cause against the time that the program has measured for it in the same run."""
    figures: dict[str, list[tuple[float, float]]] = {}
    unexplained = []
    for _ in range(options.rounds):
        done = execute([options.command, "profile", "--format=json", options.starved])
        truth, report = json.loads(done.stdout), json.loads(done.stderr)
        read, summary = report["idle"]["seconds"], report["summary"]
        truth["start_and_exit"] = summary["total_seconds"] - sum(truth.values())
        truth["commands"] -= summary["in_kernels_seconds"]
        read["commands"] = sum(read.get(cause, 0) for cause in AROUND_COMMANDS)
        for cause, seconds in truth.items():
            figures.setdefault(cause, []).append((seconds, read.get(cause, 0)))
        unexplained.append(read.get("unexplained", 0) / summary["outside_kernels_seconds"])
    lines = [
        [
            cause,
            *(f"{1e3 * median(pair[side] for pair in pairs):.2f}" for side in (0, 1)),
            f"{median(read / truth - 1 for truth, read in pairs):+.1%}",
        ]
        for cause, pairs in figures.items()
    ]
    lines.append(["unexplained, the most", "", "", f"{max(unexplained):.1%}"])
    print_table("Idle time", ["Cause", "Truth, ms", "Read, ms", "Error"], lines)


def alarms(options: argparse.Namespace) -> None:
    """Compares each profile of `shrinking` with the next, and with one that is 20% slower."""
    with tempfile.TemporaryDirectory() as folder:

        def profile(name: str, scale: str) -> str:
            path = f"{folder}/{name}.json"
            execute(
                [options.command, "profile", "--save", path, options.program, "shrinking", scale]
            )
            return path

        def exit_code(baseline: str, candidate: str) -> int:
            words = [options.command, "compare", baseline, candidate]
            return subprocess.run(words, capture_output=True, check=False).returncode

        codes: Counter[tuple[str, int]] = Counter()
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                baseline = profile("first", "1")
                for index in range(options.comparisons):
                    again = profile(str(index), "1")
                    codes["unchanged", exit_code(baseline, again)] += 1
                    codes["20% slower", exit_code(baseline, profile("slower", "1.2"))] += 1
                    baseline = again
            finally:
                busy.kill()
    cases = ("unchanged", "20% slower")
    lines = [[case, *(str(codes[case, code]) for code in (0, 1))] for case in cases]
    print_table("Comparisons with one core kept busy", ["Candidate", "Passed", "Failed"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("command", help="the built sycl-clock")
    add("program", help="the built tests/observer/program.cpp")
    add("starved", help="the built benches/starved.cpp")
    add("--rounds", type=int, default=9, help="the runs of `starved` (%(default)s)")
    add("--comparisons", type=int, default=100, help="those of each kind (%(default)s)")
    options = parser.parse_args()
    idle(options)
    if options.comparisons > 0:
        alarms(options)


if __name__ == "__main__":
    main()
