"""The package as release 48b6ed1 promised it: its names, their parameters and their attributes.

A later release may add to these tests, and never changes what they expect. They need no device.
"""

from inspect import Parameter, signature
from typing import get_type_hints

import pytest
import sycl_clock


# These have the released parameters, with their order, their kinds and their defaults.
def measure(
    fn,
    *,
    queue=None,
    name=None,
    setup=None,
    cache="warm",
    budget_ms=None,
    precision=None,
    samples=None,
    flops=None,
    bytes=None,
): ...
def compare(
    baseline,
    candidate,
    *,
    queue=None,
    names=("baseline", "candidate"),
    cache="warm",
    budget_ms=None,
    threshold=None,
): ...
def do_bench(
    fn,
    warmup=25,
    rep=100,
    grad_to_none=None,
    quantiles=None,
    return_mode="mean",
    *,
    queue=None,
    cache="cold",
): ...
def save(path, results): ...
def timed_regions(*queues): ...
def save_method(self, path): ...


FUNCTIONS = {it.__name__: it for it in (measure, compare, do_bench, save, timed_regions)}
ATTRIBUTES = {
    "Measurement": """name median_ns floor_ns net_ns interval_ns spread_ns resolution_ns host_ns
        submit_ns first_call_ns wall_ns samples batch samples_ns method stop cache flops bytes
        gflops gigabytes_per_second warnings hardware calls commands conditions""",
    "Comparison": "speedup interval verdict of_net_times warnings baseline candidate",
    "Lap": "host_ms device_ms fault",
    "Regions": "laps",
}


def assert_takes_the_calls_of(released, function):
    old, new = signature(released).parameters, signature(function).parameters
    for name, parameter in old.items():
        assert (new[name].kind, new[name].default) == (parameter.kind, parameter.default), name
    positional = [name for name in old if old[name].kind != Parameter.KEYWORD_ONLY]
    assert list(new)[: len(positional)] == positional
    # This fails if a parameter that was added has no default.
    signature(function).bind(*(name for name in positional if old[name].default is Parameter.empty))


def test_every_name_is_exported():
    assert {*FUNCTIONS, *ATTRIBUTES, "TimingWarning"} <= set(sycl_clock.__all__)
    assert issubclass(sycl_clock.TimingWarning, UserWarning)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_keeps_its_parameters(name):
    assert_takes_the_calls_of(FUNCTIONS[name], getattr(sycl_clock, name))


@pytest.mark.parametrize("name", ATTRIBUTES)
def test_a_class_keeps_its_attributes(name):
    # A result takes the fields that its class annotates, and only a device could make one.
    kind = getattr(sycl_clock, name)
    assert set(ATTRIBUTES[name].split()) <= {*get_type_hints(kind), *dir(kind)}


@pytest.mark.parametrize("name", ["Measurement", "Comparison"])
def test_a_result_keeps_its_methods(name):
    kind = getattr(sycl_clock, name)
    assert_takes_the_calls_of(save_method, kind.save)
    assert callable(kind._repr_html_)


def test_laps_and_regions_can_be_made():
    lap = sycl_clock.Lap(2.0, 1.0, None)
    assert lap == sycl_clock.Lap(host_ms=2.0, device_ms=1.0, fault=None)
    assert (sycl_clock.Regions().laps, sycl_clock.Regions(laps=[lap]).laps) == ([], [lap])
