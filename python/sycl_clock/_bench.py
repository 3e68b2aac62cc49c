"""Measures functions with the crate's engine."""

import statistics
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, overload

from . import _native, _queues
from ._results import Comparison, Measurement
from ._warning import TimingWarning

_Work = Callable[[], object]
_Cache = Literal["warm", "cold"]

_SUMMARIES: dict[str, Callable[[list[float]], float | list[float]]] = {
    "min": min,
    "max": max,
    "mean": statistics.fmean,
    "median": statistics.median,
    "all": list,
}
# Callers divide by the time that do_bench gives. One that is this small comes with a warning.
_LEAST_NS = 1.0


def measure(
    fn: _Work,
    *,
    queue: object = None,
    name: str | None = None,
    setup: _Work | None = None,
    cache: _Cache = "warm",
    budget_ms: float | None = None,
    precision: float | None = None,
    samples: int | None = None,
    flops: float | None = None,
    bytes: float | None = None,
    counters: bool = False,
) -> Measurement:
    """Measures the device time of `fn`, which is called many times and should only submit work.

    Args:
        queue: A dpctl queue, or a stream of PyTorch or CuPy. By default it is the current one.
        name: The result's name in a saved file. By default it is the function's.
        setup: A function that restores the input before each call, untimed.
        cache: With "cold", the device's caches are flushed before each call.
        budget_ms: The most time to spend. By default that is 400 ms, and more for a slow kernel.
        precision: The share of the median to which it must be known. The default is 0.005.
        samples: A fixed number of samples to take.
        flops: The floating-point operations of one call.
        bytes: The bytes that one call reads and writes.
        counters: Whether to read the hardware's counters too, for each of the result's `commands`.
    """
    bench = _native.Bench(
        cache=cache,
        budget_ms=budget_ms,
        precision=precision,
        samples=samples,
        flops=flops,
        bytes=bytes,
        counters=counters,
    )
    title = getattr(fn, "__name__", "fn") if name is None else name
    return Measurement(_run(queue, lambda on: bench.measure(on, title, fn, setup), fn, setup=setup))


def compare(
    baseline: _Work,
    candidate: _Work,
    *,
    queue: object = None,
    names: tuple[str, str] = ("baseline", "candidate"),
    cache: _Cache = "warm",
    budget_ms: float | None = None,
    threshold: float | None = None,
    output: Any = None,  # noqa: ANN401
    tolerance: float = 1e-3,
    renew: _Work | None = None,
) -> Comparison:
    """Measures two functions in turns, and says which is faster.

    `threshold` is the share by which they must differ for that, 0.01 by default. The other
    arguments are those of `measure`, and each function gets the budget.

    Args:
        output: An array that both functions write. After the timed calls, each makes one more with
            the array zeroed, and a `ValueError` is raised if the results differ.
        tolerance: The share by which they may differ. Integers must be equal.
        renew: A function that fills the input with new random numbers, before those two calls.
    """
    bench = _native.Bench(cache=cache, budget_ms=budget_ms, threshold=threshold)

    def engine(on: _native.Queue) -> _native.Outcome:
        outcome = bench.compare(on, names, baseline, candidate)
        if output is not None:
            if renew is not None:
                renew()
            right, own = (_result(function, output) for function in (baseline, candidate))
            is_exact = not any(isinstance(number, float) for number in right)
            if how := _native.mismatch(own, right, 0 if is_exact else tolerance):
                raise ValueError(f"the result of {names[1]} is not that of {names[0]}: {how}")
        return outcome

    return Comparison(_run(queue, engine, baseline, candidate))


def _result(function: _Work, output: Any) -> list[float]:  # noqa: ANN401
    """Gives the numbers that one call leaves in a zeroed array of dpnp, PyTorch or CuPy."""
    output[...] = 0
    function()
    on_host = output.asnumpy() if hasattr(output, "asnumpy") else output
    numbers = on_host.reshape(-1).tolist()
    return [
        part
        for number in numbers
        for part in (number.real, number.imag)[: 1 + isinstance(number, complex)]
    ]


@overload
def do_bench(
    fn: _Work,
    warmup: float = ...,
    rep: float = ...,
    grad_to_none: Iterable[Any] | None = ...,
    quantiles: None = ...,
    return_mode: Literal["min", "max", "mean", "median"] = ...,
    *,
    queue: object = ...,
    cache: _Cache = ...,
) -> float: ...


@overload
def do_bench(
    fn: _Work,
    warmup: float = ...,
    rep: float = ...,
    grad_to_none: Iterable[Any] | None = ...,
    quantiles: Sequence[float] | None = ...,
    return_mode: str = ...,
    *,
    queue: object = ...,
    cache: _Cache = ...,
) -> Any: ...  # noqa: ANN401


def do_bench(
    fn: _Work,
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
    *,
    queue: object = None,
    cache: _Cache = "cold",
) -> float | list[float]:
    """Gives the net device time of `fn` in milliseconds, with the arguments of Triton's `do_bench`.

    Args:
        warmup: Together with `rep`, the most milliseconds to spend.
        grad_to_none: Tensors whose gradient is dropped before each call.
        quantiles: The quantiles to give, from 0 to 1. They come as a list, unless there is one.
        return_mode: Without quantiles, "min", "max", "mean" or "median", or "all" for the list.
        queue: A dpctl queue, or a stream of PyTorch or CuPy. By default it is the current one.
        cache: With "warm", the device's caches are not flushed before each call.
    """
    if return_mode not in _SUMMARIES:
        raise ValueError(f"return_mode must be one of {list(_SUMMARIES)}, and is {return_mode!r}")
    if quantiles is not None and not all(0 <= share <= 1 for share in quantiles):
        raise ValueError(f"quantiles must be from 0 to 1, and are {quantiles!r}")
    if not (warmup >= 0 and rep >= 0):
        raise ValueError(f"warmup and rep must not be negative, and are {warmup} and {rep}")
    tensors = [] if grad_to_none is None else list(grad_to_none)

    def work() -> None:
        for tensor in tensors:
            tensor.grad = None
        fn()

    # With no time at all Triton still makes a call, and the engine takes one sample.
    bench = _native.Bench(cache=cache, budget_ms=max(warmup + rep, 1))
    result = Measurement(_run(queue, lambda on: bench.measure(on, "fn", work, None), fn))
    net_ns = result.net_samples_ns or [ns - result.floor_ns for ns in result.samples_ns]
    times = [max(ns, _LEAST_NS) / 1e6 for ns in net_ns]
    if quantiles is None and return_mode == "mean" and result.calls and not result.net_samples_ns:
        # A sample can be the median of a batch, which leaves out the rare slow calls.
        return max(result.calls["mean_ns"] - result.floor_ns, _LEAST_NS) / 1e6
    if quantiles is None:
        return _SUMMARIES[return_mode](times)
    values = [_quantile(sorted(times), share) for share in quantiles]
    return values[0] if len(values) == 1 else values


def _quantile(ordered: list[float], share: float) -> float:
    """Interpolates between the two nearest values, as Triton does."""
    below, part = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(below)], ordered[int(below) + (part > 0)]
    return low + part * (high - low)


def _run(
    queue: object,
    engine: Callable[[_native.Queue], _native.Outcome],
    *functions: _Work,
    setup: _Work | None = None,
) -> _native.Outcome:
    """Runs the engine with the queue as the current one, and issues its warnings to our caller."""
    for function in functions:
        if not callable(function):
            raise TypeError(
                f"a {type(function).__name__} cannot be called: pass a function, as in "
                "lambda: kernel(x), and not its result"
            )

    def work() -> None:
        for function in functions:
            function()

    target = _queues.find(queue, work, setup)
    with target.as_current(), target.adopt() as adopted:
        outcome = engine(adopted)
    for advice in outcome.advice:
        warnings.warn(advice, TimingWarning, stacklevel=3)
    return outcome
