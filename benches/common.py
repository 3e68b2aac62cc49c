"""What the benchmarks in Python share. figures.py reads the tables that they print."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[1]
# programs.py builds into this folder all that the benchmarks run.
BUILT = ROOT / "target/figures"
COMMAND = BUILT / "sycl-clock"

Word = str | Path
T = TypeVar("T")


def execute(
    *words: Word, codes: tuple[int, ...] = (0,), cwd: Path = ROOT
) -> subprocess.CompletedProcess[str]:
    """Runs a command, which must exit with one of these codes."""
    done = subprocess.run(words, cwd=cwd, capture_output=True, text=True, errors="replace")
    if done.returncode not in codes:
        shown = " ".join(map(str, words))
        sys.exit(f"`{shown}` ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def sycl_clock(verb: str, *words: Word) -> Any:  # noqa: ANN401
    """Gives the command's JSON, also where it finds a slowdown."""
    codes = (0, 1) if verb == "compare" else (0,)
    return json.loads(execute(COMMAND, verb, "--format=json", *words, codes=codes).stdout)


@cache
def device() -> Any:  # noqa: ANN401
    """Describes the default SYCL device."""
    return next(one for one in sycl_clock("devices")["devices"] if one["chosen"])


def is_gpu() -> bool:
    return bool(device()["kind"] != "Cpu")


def dpnp_python(year: int) -> list[Word]:
    """Gives the command of a Python that has dpnp, with that year's runtime and CPU device."""
    folder = execute("scripts/dpnp-environment", str(year)).stdout.strip()
    return ["env", f"OCL_ICD_FILENAMES={folder}/lib/libintelocl.so", f"{folder}/bin/python"]


def timed(work: Callable[..., T], *arguments: object) -> tuple[float, T]:
    """Gives the seconds that a call takes, and its result."""
    began = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - began, result


@contextmanager
def busy_core() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as load:
        try:
            yield
        finally:
            load.kill()


def print_table(name: str, header: Iterable[object], *rows: Iterable[object]) -> None:
    """Prints a table, or more rows of one."""
    print(f"# {name}")
    for cells in (header, *rows):
        print(*cells, sep=" | ", flush=True)
