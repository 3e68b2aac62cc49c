"""Kernels of known duration for Python's libraries. Each spins on the device's own clock.

Each function here gives another, which submits a kernel of so many nanoseconds without waiting.
"""

import ctypes
from collections.abc import Callable
from typing import Any

Spin = Callable[[int], object]

CUDA_SOURCE = r"""
extern "C" __global__ void spin(int ns) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < ns);
}
"""

OPENCL_SOURCE = """
ulong __attribute__((overloadable)) clock_read_device(void);
kernel void spin(int ns) {
  const ulong start = clock_read_device();
  while (clock_read_device() - start < ns) {}
}
"""


def of_dpctl(queue: Any) -> Spin:  # noqa: ANN401
    """Needs a queue of the OpenCL CPU device."""
    from dpctl.program import create_program_from_source

    kernel = create_program_from_source(queue, OPENCL_SOURCE).get_sycl_kernel("spin")
    return lambda ns: queue.submit_async(kernel, [ctypes.c_int(ns)], [1])


def of_cupy() -> Spin:
    import cupy
    import numpy

    kernel = cupy.RawKernel(CUDA_SOURCE, "spin")
    return lambda ns: kernel((1,), (1,), (numpy.int32(ns),))


def of_torch() -> Spin:
    import torch

    kernel = torch.cuda._compile_kernel(CUDA_SOURCE, "spin")
    return lambda ns: kernel(args=[ns])


def of_triton() -> Spin:
    import triton
    from triton.language.extra.cuda import globaltimer

    def spin(ns):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202 (Triton reads annotations.)
        start = globaltimer()
        while globaltimer() - start < ns:
            pass

    kernel = triton.jit(spin, do_not_specialize=["ns"])
    return lambda ns: kernel[(1,)](ns, num_warps=1)
