"""Gives each test a queue of every library that is installed and has a device."""

import sycl_clock  # noqa: F401, I001 (It must come before dpnp.)

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from importlib import metadata
from pathlib import Path

import known_kernels
import pytest

LENGTH = 1 << 16


@dataclass
class Library:
    queue: object
    work: Callable[[], object]
    """Submits one kernel, which adds 1 to an array."""
    calls: Callable[[], int]
    """Waits for the device, and gives the number of those kernels that it has run."""
    spin: Callable[[], known_kernels.Spin]
    current: Callable[[], AbstractContextManager] = nullcontext
    """Gives a context in which the library submits to the queue."""


def of_dpnp(properties):
    dpnp, dpctl = pytest.importorskip("dpnp"), pytest.importorskip("dpctl")
    queue = dpctl.SyclQueue(property=properties) if properties else dpnp.empty(1).sycl_queue
    x = dpnp.zeros(LENGTH, dtype="i4", sycl_queue=queue)
    one = dpnp.ones_like(x)

    def spin():
        if not queue.sycl_device.is_cpu or metadata.version("intel-opencl-rt") < "2025.3":
            pytest.skip("dpctl's kernel of known duration needs the CPU device of 2025.3 or later")
        return known_kernels.of_dpctl(queue)

    return Library(queue, lambda: dpnp.add(x, one, out=x), lambda: int(x[0]), spin)


def on_cuda(name, own_stream):
    module = pytest.importorskip(name)
    if not module.cuda.is_available():
        pytest.skip("it needs an NVIDIA GPU")
    if name == "torch":
        x = module.zeros(LENGTH, dtype=module.int32, device="cuda")
        default, wait = module.cuda.current_stream(), module.cuda.synchronize
    else:
        x = module.zeros(LENGTH, dtype="i4")
        default, wait = module.cuda.get_current_stream(), module.cuda.runtime.deviceSynchronize
    wait()
    stream = module.cuda.Stream() if own_stream else default
    return Library(
        stream,
        lambda: x.__iadd__(1),
        lambda: wait() or int(x[0]),
        cache(getattr(known_kernels, f"of_{name}")),
        lambda: module.cuda.stream(stream) if name == "torch" else stream,
    )


LIBRARIES = {
    "dpnp": lambda: of_dpnp(None),
    "dpnp-in-order": lambda: of_dpnp(["in_order", "enable_profiling"]),
    "torch": lambda: on_cuda("torch", False),
    "torch-stream": lambda: on_cuda("torch", True),
    "cupy": lambda: on_cuda("cupy", False),
    "cupy-stream": lambda: on_cuda("cupy", True),
}


@pytest.fixture(params=LIBRARIES)
def library(request):
    return LIBRARIES[request.param]()


@pytest.fixture
def process(tmp_path):
    """Runs a command in `tmp_path`, and gives its exit code and all of its output."""

    def run(*words, **variables):
        done = subprocess.run(
            words,
            cwd=tmp_path,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        return done.returncode, done.stdout

    return run


@pytest.fixture
def python(process):
    """Runs a Python program in a new process."""
    return partial(process, sys.executable, "-c")


@pytest.fixture
def command():
    """Runs the wheel's command, and gives its output."""
    if not (path := Path(sys.prefix, "bin/sycl-clock")).exists():
        pytest.skip("only the wheel has the command")
    return lambda *arguments: subprocess.check_output([path, *arguments], text=True)
