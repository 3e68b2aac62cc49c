"""How often `compare` raises a false alarm for whole programs, and finds a slowdown."""

import os
from collections import Counter
from collections.abc import Iterable
from shlex import quote

from common import BUILT, is_gpu, print_table, sycl_clock

ROUNDS = 50
VERDICTS = ["faster", "same", "unclear", "slower"]


def report(way: str, percent: int, verdicts: Iterable[str]) -> None:
    counts = Counter(verdicts)
    cells = [way, f"{percent}%", *(counts[verdict] for verdict in VERDICTS)]
    print_table("gate", ["Way", "Slowdown", *VERDICTS], cells)


def programs() -> None:
    os.environ["SYCL_CACHE_PERSISTENT"] = "1"
    for percent in (0, 10):
        # The scenario `shrinking` then has 60 kernels, which take 15 ms in all.
        scales = (0.02, 0.0002 * (100 + percent))
        words = [f"--program={quote(str(BUILT / 'program'))} shrinking {it}" for it in scales]
        results = (sycl_clock("compare", *words) for _ in range(5 if is_gpu() else ROUNDS))
        report("whole programs", percent, (one["comparisons"][0]["verdict"] for one in results))


if __name__ == "__main__":
    programs()
