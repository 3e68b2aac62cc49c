"""nvbench and Triton on the kernels of accuracy.rs, and nvbench beside sycl-clock on real ones.

It needs an NVIDIA GPU, and the packages cuda-bench, cupy, torch and triton.
"""

import ctypes
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import BUILT, ROOT, print_table

# This comes first, since SYCL needs its own C++ library, and the others load the system's.
REAL = ctypes.CDLL(str(BUILT / "libpeer_kernels.so"))

import cupy
import numpy
import torch
from cuda import bench
from triton.testing import do_bench, do_bench_cudagraph

PTX = ROOT / "src/cuda/instruments.ptx"
TRUTHS_US = [0, 1, 2, 10, 100, 1000]  # 0 stands for the empty kernel.
REAL_KERNELS = {"GEMM of 4096": True, "copy of 1 GiB": False}


class Stream:
    """A raw stream handle, as the CUDA stream protocol wants it."""

    def __init__(self, handle: int) -> None:
        self.handle = handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return (0, self.handle)


def known_kernels() -> Callable[[int, int], None]:
    """Returns a function that launches the crate's own kernel of so many µs on a stream."""
    module = cupy.RawModule(path=str(PTX))
    empty, spin = module.get_function("sycl_clock_empty"), module.get_function("spin")

    def launch(truth_us: int, stream: int) -> None:
        with cupy.cuda.ExternalStream(stream):
            if truth_us == 0:
                empty((1,), (1,), ())
            else:
                spin((1,), (1,), (numpy.uint64(1000 * truth_us),))

    return launch


def run_nvbench(launch: Callable[[int, int], None]) -> dict[str, dict[str, float]]:
    """Returns each benchmark's summaries, in seconds, from nvbench's default settings."""

    def known(truth_us: int, state: bench.State) -> None:
        state.exec(lambda run: launch(truth_us, run.get_stream().addressof()))

    def sycl(gemm: bool, state: bench.State) -> None:
        state.set_stream(Stream(REAL.peer_stream()))
        state.exec(lambda _: REAL.peer_launch(gemm))

    def register(name: str, body: Callable[[bench.State], None]) -> None:
        bench.register(lambda state: body(state)).set_name(name)

    for truth in TRUTHS_US:
        register(str(truth), partial(known, truth))
    for name, gemm in REAL_KERNELS.items():
        REAL.peer_launch(gemm)
        register(name, partial(sycl, gemm))
    with tempfile.NamedTemporaryFile(suffix=".json") as output:
        bench.run_all_benchmarks(["peers", "--quiet", "--json", output.name])
        results = json.loads(Path(output.name).read_text())
    return {
        benchmark["name"]: {
            summary["tag"]: float(summary["data"][0]["value"])
            for summary in benchmark["states"][0]["summaries"]
            if "/time/" in summary["tag"] or summary["tag"].endswith("walltime")
        }
        for benchmark in results["benchmarks"]
    }


def print_peer(name: str, readings: list[tuple[float, float]]) -> None:
    """Takes the µs that it read for each truth, and the seconds that it took."""
    header = ["Timer", "empty", *(f"{truth} µs" for truth in TRUTHS_US[1:])]
    read = [name, *(f"{us:.2f}" for us, _ in readings)]
    took = ["its ms to answer", *(f"{seconds * 1e3:.0f}" for _, seconds in readings)]
    print_table("peers", header, read, took)


def main() -> None:
    launch = known_kernels()
    REAL.peer_stream.restype = ctypes.c_size_t
    REAL.measured_ns.restype = ctypes.c_double

    def on_torch_stream(truth_us: int) -> None:
        launch(truth_us, torch.cuda.current_stream().cuda_stream)

    for timer in (do_bench, do_bench_cudagraph):
        timer(partial(on_torch_stream, 0))  # Keeps torch's start-up out of the time taken.
        readings = []
        for truth in TRUTHS_US:
            began = time.perf_counter()
            ms = timer(partial(on_torch_stream, truth), return_mode="median")
            readings.append((ms * 1e3, time.perf_counter() - began))
        print_peer(f"Triton's `{timer.__name__}`", readings)

    # nvbench goes last, since it may reset the device.
    modes = ("cold", "batch")
    measured = {
        (name, mode): REAL.measured_ns(gemm, mode == "cold") / 1e3
        for name, gemm in REAL_KERNELS.items()
        for mode in modes
    }
    nvbench = run_nvbench(launch)
    for mode in modes:
        mean, wall = f"nv/{mode}/time/gpu/mean", f"nv/{mode}/walltime"
        rows = [nvbench[str(truth)] for truth in TRUTHS_US]
        print_peer(f"nvbench, {mode}", [(row[mean] * 1e6, row[wall]) for row in rows])
        for name in REAL_KERNELS:
            ours, theirs = measured[name, mode], nvbench[name][mean] * 1e6
            cells = [name, "cold" if mode == "cold" else "warm", f"{ours:.1f}", f"{theirs:.1f}"]
            print_table("real kernels", ["Kernel", "Cache", "`Bench`, µs", "nvbench, µs"], cells)


if __name__ == "__main__":
    main()
