"""Sets each cause of idle time in a profile against what starved.cpp measures in the same run."""

import json
from statistics import median

from common import BUILT, COMMAND, execute, print_table

ROUNDS = 5
# The program cannot tell apart what these three take, so it is their sum that has a truth.
AROUND_COMMANDS = ("launches", "copies", "waits")


def main() -> None:
    figures: dict[str, list[tuple[float, float]]] = {}
    for _ in range(ROUNDS):
        done = execute(COMMAND, "profile", "--format=json", BUILT / "starved")
        truth, report = json.loads(done.stdout), json.loads(done.stderr)
        read, summary = report["idle"]["seconds"], report["summary"]
        truth["start_and_exit"] = summary["total_seconds"] - sum(truth.values())
        truth["commands"] -= summary["in_kernels_seconds"]
        read["commands"] = sum(read.get(cause, 0) for cause in AROUND_COMMANDS)
        for cause, seconds in (truth | {"unexplained": 0}).items():
            figures.setdefault(cause, []).append((seconds, read.get(cause, 0)))
    rows = [
        [label, *(f"{1e3 * median(pair[side] for pair in it):.1f}" for it in figures.values())]
        for side, label in enumerate(["the truth", "`profile`"])
    ]
    print_table("idle", ["ms", *(cause.replace("_", " ") for cause in figures)], *rows)


if __name__ == "__main__":
    main()
