"""The Python package's `do_bench` beside the timers that it replaces, on the same kernels.

The parts `cuda` and `closures` need an NVIDIA GPU and the packages cupy, torch and triton. The
parts `dpnp` and `onemkl` need dpnp and the OpenCL CPU device.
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

TRUTHS_US = [1, 2, 10, 100, 1000]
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


def closures(rounds: int) -> None:
    """Closures of PyTorch that launch much, use a side stream, or wait."""
    import torch
    from triton.testing import do_bench

    spin, side = known_kernels.of_torch(), torch.cuda.Stream()
    x = torch.rand(1 << 12, device="cuda")

    def many(count: int) -> None:
        for _ in range(count):
            spin(3200)

    def two_streams() -> None:
        spin(10_000)
        with torch.cuda.stream(side):
            spin(500_000)

    works: dict[str, dict[float, Work]] = {
        f"{count} kernels": {3.2 * count: partial(many, count)} for count in (5, 50, 1500)
    }
    works["10 µs here, 500 on a side stream"] = {500: two_streams}
    works["x.sum().item(), as read"] = {0: lambda: x.sum().item()}
    works["(x > 0).nonzero(), as read"] = {0: lambda: (x > 0).nonzero()}
    print(torch.cuda.get_device_name())
    for name, work in works.items():
        row(f"{name}, ours", sycl_clock.do_bench, work, rounds)
        row(f"{name}, ours, warm", partial(sycl_clock.do_bench, cache="warm"), work, rounds)
        row(f"{name}, Triton's", do_bench, work, rounds)
        torch.cuda.synchronize()


def one_call_and_a_wait(queue: Any, work: Work) -> float:  # noqa: ANN401
    began = time.perf_counter()
    work()
    queue.wait()
    return (time.perf_counter() - began) * 1e3


def onemkl(rounds: int) -> None:
    """Functions of dpnp that oneMKL computes within the call, on the CPU device."""
    import dpnp

    x = dpnp.ones(1 << 24, dtype="f4")
    y = dpnp.empty_like(x)
    for name in ("add", "multiply", "divide", "exp", "log", "sin", "cos", "sqrt", "tanh"):
        function = getattr(dpnp, name)
        work = partial(function, *[x] * function.nin, out=y)
        ratios = [
            sycl_clock.do_bench(work) / one_call_and_a_wait(x.sycl_queue, work)
            for _ in range(rounds)
        ]
        print(f"{name:10} do_bench over one call and a wait: {median(ratios):.2f}", flush=True)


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
    parts = {"cuda": on_cuda, "closures": closures, "dpnp": on_dpnp, "onemkl": onemkl}
    parser.add_argument("part", choices=parts)
    parser.add_argument("--rounds", type=int, default=9, help="readings for a cell (%(default)s)")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    warnings.simplefilter("ignore", sycl_clock.TimingWarning)
    print(f"For {TRUTHS_US} µs: the median error (and the worst) in µs, and the time to an answer")
    parts[options.part](options.rounds)


if __name__ == "__main__":
    main()
