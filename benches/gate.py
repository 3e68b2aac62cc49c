"""How often `compare` raises a false alarm, and how often it finds a slowdown."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from shlex import quote

from common import BUILT, COMMAND, busy_core, execute, is_gpu, print_table, sycl_clock

ROUNDS = 50
VERDICTS = ["faster", "same", "unclear", "slower"]


def report(way: str, percent: int, verdicts: Iterable[str]) -> None:
    counts = Counter(verdicts)
    cells = [way, f"{percent}%", *(counts[verdict] for verdict in VERDICTS)]
    print_table("gate", ["Way", "Slowdown", *VERDICTS], cells)


def files(folder: Path, are_saved: bool) -> None:
    """Compares builds of gate.cpp."""

    def side(percent: int, name: str) -> Path:
        library = BUILT / f"gate-{100 + percent}.so"
        if are_saved:
            execute(COMMAND, "run", library, "--save", folder / name)
        return folder / name if are_saved else library

    verdicts: dict[tuple[str, int], list[str]] = {}
    for _ in range(ROUNDS):
        baseline = side(0, "a.json")
        for percent in (0, 10):
            for pair in sycl_clock("compare", baseline, side(percent, "b.json"))["comparisons"]:
                verdicts.setdefault((pair["name"], percent), []).append(pair["verdict"])
    for (kernel, percent), found in sorted(verdicts.items()):
        report(f"{'saved results' if are_saved else 'in turns'}, `{kernel}`", percent, found)


def programs(way: str, at_once: int) -> None:
    """Comparisons that run at once are a load for each other, on every core of a CPU device."""
    os.environ["SYCL_CACHE_PERSISTENT"] = "1"

    def verdicts(percent: int) -> list[str]:
        # The scenario `shrinking` then has 60 kernels, which take 15 ms in all.
        scales = (0.02, 0.0002 * (100 + percent))
        words = [f"--program={quote(str(BUILT / 'program'))} shrinking {it}" for it in scales]
        reports = (sycl_clock("compare", *words) for _ in range(5 if is_gpu() else ROUNDS))
        return [report["comparisons"][0]["verdict"] for report in reports]

    with ThreadPoolExecutor(at_once) as pool:
        for percent, found in zip((0, 10), pool.map(verdicts, (0, 10)), strict=True):
            report(way, percent, found)


def profiles(folder: Path) -> None:
    """Compares each profile of `shrinking` with the next, and with one that is 20% slower."""

    def profile(name: str, scale: str) -> Path:
        execute(COMMAND, "profile", "--save", folder / name, BUILT / "program", "shrinking", scale)
        return folder / name

    def fails(baseline: Path, candidate: Path) -> int:
        return execute(COMMAND, "compare", baseline, candidate, codes=(0, 1)).returncode

    baseline, unchanged, slower = profile("first.json", "1"), 0, 0
    for index in range(ROUNDS):
        again = profile(f"{index}.json", "1")
        unchanged += fails(baseline, again)
        slower += fails(baseline, profile("slower.json", "1.2"))
        baseline = again
    header = ["Pairs of each kind", "Unchanged ones that fail", "20% slower ones that fail"]
    print_table("profile gate", header, [ROUNDS, unchanged, slower])


def main() -> None:
    if is_gpu():
        programs("whole programs", at_once=1)
        return
    with busy_core(), tempfile.TemporaryDirectory() as folder:
        files(Path(folder), are_saved=False)
        files(Path(folder), are_saved=True)
        profiles(Path(folder))
        programs("whole programs", at_once=1)
    programs("whole programs, two pairs at once", at_once=2)


if __name__ == "__main__":
    main()
