"""`do_bench` takes and gives what Triton's does."""

import inspect
import math
from types import SimpleNamespace

import pytest
from sycl_clock import _bench, do_bench, timed_regions


def test_it_gives_milliseconds_of_device_time(library):
    spin = library.spin()
    short, long = (
        do_bench(lambda ns=ns: spin(ns), queue=library.queue, return_mode="max")
        for ns in (1_000_000, 20_000_000)
    )
    assert type(short) is float
    assert short > 0.9
    assert long > 19


def test_dpnp_work_that_onemkl_does_in_a_host_task_is_counted():
    dpnp = pytest.importorskip("dpnp")
    x = dpnp.ones((512, 512), dtype="f4")
    if not x.sycl_device.is_cpu:
        pytest.skip("it needs the CPU device")
    # No CPU does these 268 million operations in 10 µs.
    assert do_bench(lambda: x @ x, cache="warm", return_mode="median") > 0.01


@pytest.mark.parametrize("name", ["add", "exp", "sin"])
def test_dpnp_work_that_onemkl_does_within_the_call_is_counted(name):
    dpnp = pytest.importorskip("dpnp")
    x = dpnp.ones(1 << 24, dtype="f4")
    if not x.sycl_device.is_cpu:
        pytest.skip("it needs the CPU device")
    y = dpnp.empty_like(x)

    def work():
        getattr(dpnp, name)(*[x] * (1 + (name == "add")), out=y)

    # Each moves 128 MiB or more, which no CPU here does in 1 ms.
    assert min(do_bench(work, return_mode="min") for _ in range(3)) > 1
    with timed_regions(x.sycl_queue) as regions:
        work()
    assert regions.laps[0].device_ms > 1


def test_its_first_arguments_are_tritons():
    ours = list(inspect.signature(do_bench).parameters.values())
    theirs = inspect.signature(pytest.importorskip("triton.testing").do_bench).parameters.values()
    assert [(one.name, one.default) for one in ours[: len(theirs)]] == [
        (one.name, one.default) for one in theirs
    ]


@pytest.fixture
def samples_of_1_2_3_and_10_ms(monkeypatch):
    samples = [ms * 1e6 + 500 for ms in (3, 10, 1, 2)]
    outcome = SimpleNamespace(floor_ns=500, samples_ns=samples, net_samples_ns=[], calls=None)
    monkeypatch.setattr(_bench, "_run", lambda *_: outcome)
    monkeypatch.setattr(_bench, "Measurement", lambda outcome: outcome)
    return outcome


def test_the_mean_is_that_of_the_calls_with_the_rare_slow_ones(samples_of_1_2_3_and_10_ms):
    samples_of_1_2_3_and_10_ms.calls = {"mean_ns": 7e6 + 500}
    assert do_bench(print) == 7


def test_a_function_that_waits_has_none_of_the_hosts_noise(samples_of_1_2_3_and_10_ms):
    samples_of_1_2_3_and_10_ms.calls = {"mean_ns": 7e6 + 500}
    samples_of_1_2_3_and_10_ms.net_samples_ns = [1e6, 2e6]
    assert do_bench(print) == 1.5


@pytest.mark.usefixtures("samples_of_1_2_3_and_10_ms")
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, 4),
        ({"return_mode": "min"}, 1),
        ({"return_mode": "max"}, 10),
        ({"return_mode": "median"}, 2.5),
        ({"return_mode": "all"}, [3, 10, 1, 2]),
        ({"quantiles": (0.5, 0, 1, 0.8)}, [2.5, 1, 10, 5.8]),
        ({"quantiles": [0.5], "return_mode": "max"}, 2.5),
    ],
)
def test_summaries_are_of_the_net_times(arguments, expected):
    assert do_bench(print, **arguments) == pytest.approx(expected)


def test_gradients_are_dropped_before_each_call(library):
    tensor, seen = SimpleNamespace(grad="old"), set()

    def step():
        seen.add(tensor.grad)
        tensor.grad = "new"
        library.work()

    do_bench(step, 1, 5, iter([tensor]), queue=library.queue)
    assert seen == {None}


def test_no_time_at_all_still_gives_a_time(library):
    assert do_bench(library.work, warmup=0, rep=0, queue=library.queue) > 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"return_mode": "best"}, "return_mode"),
        ({"quantiles": [50]}, "quantiles"),
        ({"quantiles": [math.nan]}, "quantiles"),
        ({"rep": -1}, "negative"),
        ({"warmup": math.nan}, "warmup"),
        ({"rep": math.inf}, "budget"),
        ({"cache": "tepid"}, "tepid"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        do_bench(print, **arguments)


def test_a_result_in_place_of_a_function_is_explained():
    with pytest.raises(TypeError, match="NoneType cannot be called"):
        do_bench(None)
