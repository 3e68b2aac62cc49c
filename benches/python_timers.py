"""The Python package's `do_bench` beside the timers that it replaces, on the same kernels.

On an NVIDIA GPU it needs the packages cupy, torch and triton, and on the CPU device dpnp.
"""

import warnings
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import sycl_clock

import known_kernels
from common import is_gpu, print_table, timed

Work = Callable[[], object]
Timer = Callable[[Work], float]

TRUTHS_US = [2, 10, 100, 1000]
ROUNDS = 5
ARRAY_LENGTHS = [1, 1 << 16, 1 << 20, 1 << 24]
# The median of so many regions is the reading of dpctl's timer.
REGIONS = 101


def reading_us(timer: Timer, work: Work) -> tuple[float, float]:
    """Gives the median reading, and the median ms that one took."""
    work()  # This compiles it.
    seconds, ms = zip(*(timed(timer, work) for _ in range(ROUNDS)), strict=True)
    return 1e3 * median(ms), 1e3 * median(seconds)


def known(name: str, timer: Timer, spin: known_kernels.Spin) -> None:
    read, took = zip(
        *(reading_us(timer, partial(spin, 1000 * us)) for us in TRUTHS_US), strict=True
    )
    header = ["Timer", *(f"{us} µs" for us in TRUTHS_US), "ms to answer"]
    cells = [name, *(f"{us:.2f}" for us in read), f"{min(took):.0f} to {max(took):.0f}"]
    print_table("python", header, cells)


def on_cuda() -> None:
    import torch
    from triton.testing import do_bench

    spin, side = known_kernels.of_torch(), torch.cuda.Stream()
    known("ours, CuPy", sycl_clock.do_bench, known_kernels.of_cupy())
    known("ours, PyTorch", sycl_clock.do_bench, spin)
    known("ours, Triton", sycl_clock.do_bench, of_triton := known_kernels.of_triton())
    known("Triton's", do_bench, of_triton)

    def many(count: int) -> None:
        for _ in range(count):
            spin(3200)

    def two_streams() -> None:
        spin(10_000)
        with torch.cuda.stream(side):
            spin(500_000)

    works: list[tuple[str, float, Work]] = [
        ("50 kernels", 160, partial(many, 50)),
        ("1,500 kernels", 4800, partial(many, 1500)),
        ("a side stream", 500, two_streams),
    ]
    for name, truth, work in works:
        cells = (f"{reading_us(timer, work)[0]:.1f}" for timer in (sycl_clock.do_bench, do_bench))
        print_table("torch", ["Closure", "Truth", "Ours", "Triton's"], [name, truth, *cells])
        torch.cuda.synchronize()


def sycl_timer(queue: Any, work: Work) -> float:  # noqa: ANN401
    import dpctl

    def region() -> float:
        timer = dpctl.SyclTimer(time_scale=1e3)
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


def on_dpnp() -> None:
    import dpctl
    import dpnp

    plain, profiling = dpctl.SyclQueue(), dpctl.SyclQueue(property="enable_profiling")
    cold = partial(sycl_clock.do_bench, queue=plain)
    warm, theirs = partial(cold, cache="warm"), partial(sycl_timer, profiling)
    known("ours", cold, known_kernels.of_dpctl(plain))
    known("ours, warm cache", warm, known_kernels.of_dpctl(plain))
    known("dpctl's `SyclTimer`", theirs, known_kernels.of_dpctl(profiling))

    for length in ARRAY_LENGTHS:
        (x, y), (u, v) = (
            [dpnp.ones(length, dtype="f4", sycl_queue=queue) for _ in range(2)]
            for queue in (plain, profiling)
        )
        readings = (
            reading_us(partial(own_timestamps, profiling, u, v), profiling.wait),
            reading_us(partial(warm, return_mode="median"), partial(dpnp.negative, x, out=y)),
            reading_us(theirs, partial(dpnp.negative, u, out=v)),
        )
        header = ["Elements", "The kernel's timestamps", "Ours", "`SyclTimer`"]
        print_table("dpnp", header, [f"{length:,}", *(f"{us:.1f}" for us, _ in readings)])

    # oneMKL computes this within the call.
    add = partial(dpnp.add, x, x, out=y)
    call, _ = reading_us(lambda work: 1e3 * timed(lambda: (work(), plain.wait()))[0], add)
    cells = [f"{us / 1e3:.1f} ms" for us in (call, reading_us(cold, add)[0])]
    print_table("onemkl", ["One call and a wait", "Ours"], cells)


if __name__ == "__main__":
    warnings.simplefilter("ignore", sycl_clock.TimingWarning)
    (on_cuda if is_gpu() else on_dpnp)()
