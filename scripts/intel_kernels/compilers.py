"""Runs DPC++, and `sycl-clock inspect` on what that makes."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

COMMAND = Path(os.environ.get("CARGO_TARGET_DIR", "target"), "debug/sycl-clock")


class ToolError(Exception):
    """A program failed."""


@dataclass(frozen=True)
class Kernel:
    """The sizes are bytes for each hardware thread, which runs one sub-group."""

    name: str
    simd: int
    registers: int
    private: int
    spilled: int
    # Why the card cannot run it.
    problem: str | None
    needs_absent_fp64: bool
    assembly: str


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise ToolError(f"{Path(command[0]).name} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def readable(symbol: str) -> str:
    """Turns a kernel's symbol into the name of the function or class that makes it."""
    name = run("c++filt", symbol).strip().removeprefix("typeinfo name for ")
    replaced = 1
    while replaced:
        name, replaced = re.subn(r"\([^()]*\)|::\{[^{}]*\}|::operator| const", "", name)
    name = re.sub(r"\w+::| (?=>)|(?<=\d)ul\b", "", name)
    name = re.sub(r"RoundedRangeKernel<item<1, true>, 1, (.*)>", r"\1, rounded range", name)
    name = re.sub(r"^NDRangeReduction<.*", "a pass of sycl::reduction", name)
    # These wrappers only launch the code that they are given.
    name = re.sub(r"^in_xe_sub_groups<(.*), \d+>$", r"\1", name)
    return re.sub(r"^for_each<(.*)>$", r"\1", name)


def link(command: list[str], source: str, target: str, folder: str) -> Path:
    """Makes the device code that DPC++ would put in a program. For a GPU it runs ocloc itself."""
    output = Path(folder, f"{Path(source).stem}-{target}.o")
    run(*command, f"-fsycl-targets={target}", "-fsycl-link", source, "-o", output)
    return output


def inspect(code: Path, card: str) -> list[Kernel]:
    words = ["inspect", str(code), "--card", card, "--asm", "--format=json"]
    return [
        Kernel(
            name=readable(kernel["symbol"]),
            simd=kernel["simd_width"] or 0,
            registers=kernel["registers"] or 0,
            private=kernel["private_bytes"] or 0,
            spilled=kernel["spill_bytes"] or 0,
            problem=kernel["problem"],
            needs_absent_fp64=kernel["emulated_fp64"],
            assembly=kernel.get("assembly", ""),
        )
        for kernel in json.loads(run(COMMAND, *words))["kernels"]
    ]
