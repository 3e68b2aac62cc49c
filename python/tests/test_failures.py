"""A function that raises, is interrupted or waits leaves its queue working."""

import itertools
import os
import signal

import pytest
from sycl_clock import TimingWarning, compare, do_bench, measure


def failing_at(call, library, fail):
    numbers = itertools.count(1)

    def work():
        library.work()
        if next(numbers) == call:
            fail()

    return work


# The first call is made by itself, and the later ones behind the gate.
@pytest.mark.parametrize("call", [1, 2, 5])
@pytest.mark.parametrize("kind", [KeyError, SystemExit])
def test_an_exception_comes_out_as_itself(library, call, kind):
    error = kind("mine")

    def fail():
        raise error

    with pytest.raises(kind) as caught:
        measure(failing_at(call, library, fail), queue=library.queue, samples=10)
    assert caught.value is error
    assert caught.traceback[-1].name == "fail"
    assert library.calls() == call
    assert measure(library.work, queue=library.queue, samples=2).median_ns > 0


def test_so_does_that_of_a_set_up_or_of_a_candidate(library):
    with pytest.raises(ZeroDivisionError):
        measure(library.work, setup=lambda: 1 / 0, queue=library.queue)
    with pytest.raises(ZeroDivisionError):
        compare(library.work, lambda: 1 / 0, queue=library.queue)


def test_ctrl_c_ends_the_measurement(library, request):
    # A shell starts a background job with this signal ignored, and Python then leaves it so.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    work = failing_at(5, library, lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        measure(work, queue=library.queue, samples=1000)
    assert library.calls() == 5


def test_a_function_that_waits_is_measured_with_a_warning(library):
    with pytest.warns(TimingWarning) as caught:
        ms = do_bench(lambda: (library.work(), library.calls()), queue=library.queue)
    assert ms > 0
    assert any("ungated" in str(warning.message) for warning in caught)
    assert {warning.filename for warning in caught} == {__file__}


def test_measuring_within_a_measurement_is_an_error():
    queue = pytest.importorskip("dpctl").SyclQueue()
    with pytest.raises(RuntimeError, match="being measured already"):
        measure(lambda: measure(list, queue=queue), queue=queue)


def test_a_traceback_can_outlive_the_stream_that_was_measured(python):
    if not pytest.importorskip("cupy").cuda.is_available():
        pytest.skip("it needs an NVIDIA GPU")
    program = """
import cupy, sycl_clock
handle = cupy.cuda.runtime.streamCreate()
try:
    sycl_clock.measure(lambda: 1 / 0, queue=cupy.cuda.ExternalStream(handle))
except ZeroDivisionError:
    cupy.cuda.runtime.streamDestroy(handle)
cupy.cuda.runtime.deviceSynchronize()
"""
    code, output = python(program)
    assert code == 0, output


def test_a_program_that_has_measured_exits_with_its_own_code(python):
    pytest.importorskip("dpnp")
    program = """
import sycl_clock, dpnp, sys
x = dpnp.ones(1000, dtype="f4")
sycl_clock.do_bench(lambda: x + x)
x + x
sys.exit(7)
"""
    code, output = python(program)
    assert code == 7, output
