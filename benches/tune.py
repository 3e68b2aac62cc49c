"""How often `tune` finds the best of 200 candidates, and how long it takes beside other ways.

On an NVIDIA GPU it needs the packages cupy, torch and triton.
"""

import random
from functools import partial
from statistics import median

from common import BUILT, ROOT, busy_core, is_gpu, print_table, sycl_clock, timed

RANKS = range(200)


def report(way: str, rounds: list[tuple[float, bool]]) -> None:
    """Takes each round's seconds, and whether it found the best."""
    seconds, found = zip(*rounds, strict=True)
    cells = [way, f"{sum(found)} of {len(found)}", f"{median(seconds):.2f}"]
    print_table("tuning", ["Way", "Best found", "Seconds"], cells)


def tune(seed: int) -> bool:
    ranks = ",".join(map(str, random.Random(seed).sample(RANKS, len(RANKS))))
    best = sycl_clock("tune", BUILT / "tune.so", "-p", f"rank={ranks}")["best"][0]
    return best["params"]["rank"] == 0 and not best["tied"]


def run_all() -> bool:
    rows = sycl_clock("run", BUILT / "tune.so", "-p", f"rank=[0:{RANKS[-1]}]")["results"]
    return bool(min(rows, key=lambda row: row["median_ns"])["params"]["rank"] == 0)


def autotune() -> tuple[float, bool]:
    """Chooses as Triton's autotuner does."""
    import cupy
    import numpy
    from triton.testing import do_bench

    spin = cupy.RawModule(path=str(ROOT / "src/cuda/instruments.ptx")).get_function("spin")

    def time_of(rank: int) -> list[float]:
        ns = numpy.uint64(1000 * (100 if rank == 0 else 101 + rank))
        times: list[float] = do_bench(partial(spin, (1,), (1,), (ns,)), quantiles=(0.5, 0.2, 0.8))
        return times

    time_of(0)  # This keeps torch's start out of the time.
    return timed(lambda: min(RANKS, key=time_of) == 0)


def honest_wins() -> bool:
    tuned = sycl_clock("tune", BUILT / "pretenders.so", "--exclude=doubles")
    return bool(tuned["best"][0]["name"] == "honest")


def main() -> None:
    seeds = range(20 if is_gpu() else 50)
    report("`tune`", [timed(tune, seed) for seed in seeds])
    if is_gpu():
        report("Triton's `do_bench` on each", [autotune()])
    else:
        with busy_core():
            report("`tune`, with one core kept busy", [timed(tune, seed) for seed in seeds])
    report("`run` on each", [timed(run_all)])
    report("`tune`, among five that cheat", [timed(honest_wins) for _ in seeds])


if __name__ == "__main__":
    main()
