"""How often `compare --program` raises a false alarm, and finds a 10% slowdown.

The two kinds of comparison run side by side, so each has the other as a load on the machine.
"""

import argparse
import json
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from shlex import quote

from gate import call

# The scenario `shrinking` then has 60 kernels, which take 15 ms in all.
SCALES = {"unchanged": 0.02, "10% slower": 0.022}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", help="the built sycl-clock")
    parser.add_argument("program", help="the built tests/observer/program.cpp")
    parser.add_argument("--rounds", type=int, default=100, help="those of each kind (%(default)s)")
    options = parser.parse_args()
    os.environ["SYCL_CACHE_PERSISTENT"] = "1"

    def verdicts(scale: float) -> Counter[str]:
        sides = (SCALES["unchanged"], scale)
        words = [f"--program={quote(options.program)} shrinking {side}" for side in sides]
        line = [options.command, "compare", *words, "--format=json"]
        reports = (json.loads(call(*line)) for _ in range(options.rounds))
        return Counter(report["comparisons"][0]["verdict"] for report in reports)

    with ThreadPoolExecutor() as pool:
        for name, counts in zip(SCALES, pool.map(verdicts, SCALES.values()), strict=True):
            print(f"{name}: {dict(counts)}")


if __name__ == "__main__":
    main()
