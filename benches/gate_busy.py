"""How often `compare` is right while a loop keeps one core of the CPU device busy."""

import tempfile
from pathlib import Path

from common import BUILT, COMMAND, busy_core, execute, print_table, sycl_clock
from gate import ROUNDS, programs, report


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
    with busy_core(), tempfile.TemporaryDirectory() as folder:
        files(Path(folder), are_saved=False)
        files(Path(folder), are_saved=True)
        profiles(Path(folder))
        programs()


if __name__ == "__main__":
    main()
