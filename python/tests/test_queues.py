"""Which queue is timed, and the SYCL runtime that it must belong to."""

import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from sycl_clock import _queues, do_bench, measure, timed_regions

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


def test_of_two_current_queues_the_one_with_the_work_is_timed(mock_xpu):
    dpnp, memory = pytest.importorskip("dpnp"), pytest.importorskip("dpctl.memory")
    x, y = (memory.MemoryUSMDevice(1 << 20, queue=mock_xpu.queue) for _ in range(2))
    array = dpnp.ones(1000, dtype="f4")
    for work, stream in [
        (lambda: mock_xpu.queue.memcpy_async(x, y, x.nbytes), [1]),
        (lambda: dpnp.negative(array, out=array), []),
    ]:
        current = []
        assert do_bench(lambda: (work(), current.append(mock_xpu.current[:]))) > 0  # noqa: B023
        assert current[-1] == stream
    result = measure(lambda: -array, setup=lambda: mock_xpu.queue.memcpy(x, y, x.nbytes))
    assert not any(command["on_other_queue"] for command in result.commands)


TWO_ON_CUDA = """
import cupy, sycl_clock, torch
x, y = torch.ones(1000, device="cuda"), cupy.ones(1000)
torch.cuda.set_stream(torch.cuda.Stream())
cupy.cuda.Stream().use()
for work in [x.neg_, lambda: cupy.negative(y, out=y)]:
    [command] = sycl_clock.measure(work).commands
    assert not command["on_other_queue"], command
"""


def test_of_two_current_streams_on_cuda_the_one_with_the_work_is_timed(python):
    if not all(pytest.importorskip(name).cuda.is_available() for name in ["torch", "cupy"]):
        pytest.skip("it needs an NVIDIA GPU")
    code, output = python(TWO_ON_CUDA)
    assert code == 0, output


@pytest.mark.usefixtures("mock_xpu")
def test_two_current_queues_are_ambiguous_without_work():
    with pytest.raises(ValueError, match="dpctl and torch.xpu have different.*no work was seen"):
        measure(list)
    with pytest.raises(ValueError, match="different current queues: say"), timed_regions():
        pass


OTHER_RUNTIME = """
import sycl_clock, dpctl, mmap, pathlib
file = pathlib.Path("libsycl.so.7")
file.write_text("another")
with file.open("rb") as opened:
    mapped = mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ)
sycl_clock.measure(list)
"""


def test_a_second_runtime_is_a_clear_error(python):
    pytest.importorskip("dpctl")
    code, output = python(OTHER_RUNTIME)
    assert code == 1
    assert "RuntimeError: this process has two SYCL runtimes" in output
    assert "libsycl.so.7" in output


LATE = """
import dpctl
queue = dpctl.SyclQueue()
import sycl_clock
print(queue.backend.name, sycl_clock.measure(list, queue=queue).unseen)
"""


def test_an_import_after_opencl_has_started_says_that_it_came_too_late(python):
    pytest.importorskip("dpctl")
    driver = str(Path(sys.prefix, "lib/libintelocl.so"))
    code, output = python(LATE, OPENCL_LAYERS="", OCL_ICD_FILENAMES=driver)
    assert code == 0, output
    assert ("import sycl_clock first" in output) == ("opencl" in output), output


def test_the_source_folder_is_not_taken_for_the_package(python):
    code, output = python("import sycl_clock", PYTHONPATH=str(Path(__file__).parents[1]))
    assert code == 1
    assert "install the package with pip" in output
