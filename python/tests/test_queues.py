"""Which queue is timed, and the SYCL runtime that it must belong to."""

import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from sycl_clock import _queues, _runtime, measure

DEFAULT = """
import {}, sycl_clock, {}
x = {}
print(sycl_clock.measure(lambda: -x).warnings)
"""


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("dpnp", "dpnp.ones(1000, dtype='f4')"),
        ("torch", "torch.ones(1000, device='cuda')"),
        ("cupy", "cupy.ones(1000)"),
    ],
)
def test_the_default_is_the_current_queue_of_the_imported_library(python, name, array):
    module = pytest.importorskip(name)
    if name != "dpnp" and not module.cuda.is_available():
        pytest.skip("it needs an NVIDIA GPU")
    # NumPy loads the system's C++ library, with which the package must work too.
    code, output = python(DEFAULT.format("numpy", name, array))
    assert code == 0, output
    assert "no_work" not in output


def test_with_no_library_there_is_no_current_queue(python):
    code, output = python("import sycl_clock; sycl_clock.do_bench(list)")
    assert code == 1
    assert "RuntimeError: there is no current queue" in output


def test_anything_else_is_not_a_queue():
    with pytest.raises(TypeError, match="queue must be a dpctl.SyclQueue.*and is 140"):
        measure(list, queue=140)


@pytest.fixture
def mock_xpu(monkeypatch):
    """Stands in for PyTorch's streams on XPU, with an in-order queue of dpctl behind them."""
    queue = pytest.importorskip("dpctl").SyclQueue(property="in_order")
    current = []

    class Stream:
        device = SimpleNamespace(type="xpu", index=0)

        def __init__(self, stream_id=1, device_index=0, device_type=12):
            self.stream_id, self.device_index = stream_id, device_index
            self.device_type = device_type

    class XpuStream(Stream):
        sycl_queue = queue.addressof_ref()

    @contextmanager
    def stream(chosen):
        current.append(chosen.stream_id)
        yield
        current.pop()

    xpu = SimpleNamespace(
        Stream=XpuStream, stream=stream, current_stream=XpuStream, is_available=lambda: True
    )
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Stream=Stream, xpu=xpu))
    yield SimpleNamespace(queue=queue, Stream=Stream, current=current)
    # PyTorch's queues live for good, but this one's address can be given to another.
    _queues._kept.cache_clear()


def test_an_xpu_stream_is_current_while_its_sycl_queue_is_timed(mock_xpu):
    memory, seen = pytest.importorskip("dpctl.memory"), set()
    x, y = (memory.MemoryUSMDevice(1 << 20, queue=mock_xpu.queue) for _ in range(2))

    def work():
        seen.update(mock_xpu.current)
        mock_xpu.queue.memcpy_async(x, y, x.nbytes)

    result = measure(work, queue=mock_xpu.Stream(5))
    assert (seen, mock_xpu.current) == ({5}, [])
    assert [(one["count"], one["on_other_queue"]) for one in result.commands] == [(1, False)]


@pytest.mark.usefixtures("mock_xpu")
def test_two_current_queues_are_ambiguous():
    with pytest.raises(ValueError, match="dpctl and torch.xpu have different current queues"):
        measure(list)


OTHER_RUNTIME = """
import mmap, pathlib
{before}
file = pathlib.Path("libsycl.so.9")
file.write_bytes({content!r})
with file.open("rb") as opened:
    mapped = mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ)
import sycl_clock, dpctl
sycl_clock.measure(list)
"""


@pytest.mark.parametrize(
    ("before", "content", "error", "release"),
    [
        ("", b"Intel(R) oneAPI DPC++/C++ Compiler 2031.1.0", "ImportError", "2031.1"),
        ("import sycl_clock", b"clang", "RuntimeError", "an unknown release"),
    ],
)
def test_another_runtime_is_a_clear_error(python, before, content, error, release):
    pytest.importorskip("dpctl")
    code, output = python(OTHER_RUNTIME.format(before=before, content=content))
    assert code == 1
    assert f"{error}: sycl_clock was built with DPC++ {_runtime._ours()}" in output
    assert f"libsycl.so.9 is of {release}" in output


def test_the_source_folder_is_not_taken_for_the_package(python):
    code, output = python("import sycl_clock", PYTHONPATH=str(Path(__file__).parents[1]))
    assert code == 1
    assert "install the package with pip" in output
