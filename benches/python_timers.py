"""The Python package's `do_bench` beside the timers that it replaces, on the same kernels.

The part `cuda` needs an NVIDIA GPU and the packages cupy, torch and triton. The part `dpnp` needs
dpnp and the OpenCL CPU device.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import sycl_clock

import known_kernels

Work = Callable[[], object]
Timer = Callable[[Work], float]

TRUTHS_US = [2, 10, 100, 1000]
ARRAY_LENGTHS = [1, 1 << 16, 1 << 20, 1 << 24]
# The median of so many regions is the reading of dpctl's timer.
REGIONS = 101


def row(name: str, timer: Timer, works: dict[float, Work], rounds: int) -> None:
    """Prints each work's reading less its key, in µs, and the time that the reading took."""
    cells = []
    for less_us, work in works.items():
        work()  # This compiles it.
        errors, seconds = [], []
        for _ in range(rounds):
            began = time.perf_counter()
            errors.append(timer(work) * 1e3 - less_us)
            seconds.append(time.perf_counter() - began)
        worst = max(errors, key=abs)
        cells.append(f"{median(errors):+9.2f} ({worst:+9.2f}) {median(seconds) * 1e3:5.0f} ms")
    print(f"{name:32}", *cells, sep=" |", flush=True)


def known(spin: known_kernels.Spin) -> dict[float, Work]:
    return {us: partial(spin, 1000 * us) for us in TRUTHS_US}


def on_cuda(rounds: int) -> None:
    import torch
    from triton.testing import do_bench

    print(torch.cuda.get_device_name())
    timers: dict[str, Timer] = {
        "ours": sycl_clock.do_bench,
        "ours, warm": partial(sycl_clock.do_bench, cache="warm"),
        "Triton's do_bench": do_bench,
    }
    for library, make in [
        ("CuPy", known_kernels.of_cupy),
        ("PyTorch", known_kernels.of_torch),
        ("Triton", known_kernels.of_triton),
    ]:
        works = known(make())
        for name, timer in timers.items():
            row(f"{library}, {name}", timer, works, rounds)


def sycl_timer(queue: Any, way: str, work: Work) -> float:  # noqa: ANN401
    import dpctl

    def region() -> float:
        timer = dpctl.SyclTimer(device_timer=way, time_scale=1e3)
        with timer(queue):
            work()
        queue.wait()
        return float(timer.dt.device_dt)

    return median(region() for _ in range(REGIONS))


def own_timestamps(queue: Any, x: Any, y: Any, _: Work) -> float:  # noqa: ANN401
    """Gives the time between the timestamps of the kernel that `dpnp.negative` submits."""
    from dpctl.tensor._tensor_elementwise_impl import _negative

    def call() -> float:
        _, kernel = _negative(x.get_array(), y.get_array(), queue)
        queue.wait()
        return float(kernel.profiling_info_end - kernel.profiling_info_start) / 1e6

    return median(call() for _ in range(REGIONS))


def on_dpnp(rounds: int) -> None:
    import dpctl
    import dpnp

    plain, profiling = dpctl.SyclQueue(), dpctl.SyclQueue(property="enable_profiling")
    print(plain.sycl_device.name)
    ours = partial(sycl_clock.do_bench, queue=plain)
    works = known(known_kernels.of_dpctl(plain))
    row("ours", ours, works, rounds)
    row("ours, warm", partial(ours, cache="warm"), works, rounds)
    barriers = partial(sycl_timer, profiling, "queue_barrier")
    row("SyclTimer", barriers, known(known_kernels.of_dpctl(profiling)), rounds)

    print("dpnp.negative on f32, as read, with a warm cache")
    for length in ARRAY_LENGTHS:
        arrays = {
            queue: [dpnp.ones(length, dtype="f4", sycl_queue=queue) for _ in range(2)]
            for queue in (plain, profiling)
        }
        for name, queue, timer in [
            (
                "its kernel's timestamps",
                profiling,
                partial(own_timestamps, profiling, *arrays[profiling]),
            ),
            ("ours", plain, partial(ours, cache="warm", return_mode="median")),
            ("SyclTimer", profiling, barriers),
            (
                "SyclTimer, order manager",
                profiling,
                partial(sycl_timer, profiling, "order_manager"),
            ),
        ]:
            x, y = arrays[queue]
            row(f"{length}, {name}", timer, {0: partial(dpnp.negative, x, out=y)}, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["cuda", "dpnp"])
    parser.add_argument("--rounds", type=int, default=9, help="readings for a cell (%(default)s)")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    warnings.simplefilter("ignore", sycl_clock.TimingWarning)
    print(f"For {TRUTHS_US} µs: the median error (and the worst) in µs, and the time to an answer")
    (on_cuda if options.part == "cuda" else on_dpnp)(options.rounds)


if __name__ == "__main__":
    main()
