"""Finds the native queue behind the queues and streams of dpctl, PyTorch and CuPy.

None of those is imported here. A program that has one of their objects has imported it already.
"""

import atexit
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

from . import _native

# CUDA's handles of the default stream, which is never destroyed, and of each thread's own.
_DEFAULT_STREAMS = (0, 1)
PER_THREAD_STREAM = 2
# So many queues are kept ready. Each holds the memory that its cold measurements read.
_KEPT = 8

_Work = Callable[[], object]


@dataclass(frozen=True)
class Target:
    """A queue to time. Two are equal if they stand for the same one."""

    owner: object = field(compare=False)
    """The library's object, which keeps the handle valid."""
    handle: int
    """The address of a sycl::queue, or the handle of a CUDA stream."""
    cuda_device: int | None = None
    as_current: Callable[[], AbstractContextManager[object]] = field(
        default=nullcontext, compare=False
    )
    """Gives a context in which the library submits to this queue."""

    def adopt(self) -> AbstractContextManager[_native.Queue]:
        # The owner of any other CUDA stream may destroy it once we have returned. So it is closed
        # at once, since a traceback could otherwise hold it for longer.
        may_keep = self.cuda_device is None or self.handle in _DEFAULT_STREAMS
        return nullcontext(_kept(self)) if may_keep else closing(_adopt(self))


def _adopt(target: Target) -> _native.Queue:
    if target.cuda_device is not None:
        return _native.Queue.cuda(target.cuda_device, target.handle)
    return _native.Queue.sycl(target.handle)


_kept = lru_cache(_KEPT)(_adopt)


@lru_cache(_KEPT)
def _of_dpctl(queue: Any) -> Target:  # noqa: ANN401
    """Gives one target for equal queues, whose addresses differ from copy to copy."""
    return Target(queue, queue.addressof_ref())


# The queues must go while the runtimes and Python's threads still work.
atexit.register(_kept.cache_clear)
atexit.register(_of_dpctl.cache_clear)


def find(queue: object, work: _Work | None = None, setup: _Work | None = None) -> Target:
    """Gives the target behind a library's queue. For `None` it gives the current one, and `work`
    may be called, after `setup`, to choose among those of several libraries.
    """
    if queue is None:
        return _current(work, setup)
    dpctl, torch, cupy = map(sys.modules.get, ("dpctl", "torch", "cupy"))
    if dpctl and isinstance(queue, dpctl.SyclQueue):
        return _of_dpctl(queue)
    if torch and isinstance(queue, torch.Stream) and queue.device.type in ("cuda", "xpu"):
        device, library = queue.device, getattr(torch, queue.device.type)
        # The general class of streams does not tell its handle.
        stream = library.Stream(
            stream_id=queue.stream_id,
            device_index=queue.device_index,
            device_type=queue.device_type,
        )
        as_current = partial(library.stream, stream)
        if device.type == "xpu":
            return Target(queue, stream.sycl_queue, None, as_current)
        return Target(queue, stream.cuda_stream, device.index, as_current)
    if cupy and isinstance(queue, (cupy.cuda.Stream, cupy.cuda.ExternalStream)):
        # The default stream belongs to whichever device is current.
        ordinal = queue.device_id if queue.device_id >= 0 else cupy.cuda.runtime.getDevice()
        return Target(queue, queue.ptr, ordinal, lambda: queue)
    raise TypeError(
        "queue must be a dpctl.SyclQueue, a PyTorch stream on XPU or CUDA, or a CuPy stream, "
        f"and is {queue!r}"
    )


def _current(work: _Work | None, setup: _Work | None) -> Target:
    dpctl, torch, cupy = map(sys.modules.get, ("dpctl", "torch", "cupy"))
    queues = {}
    if dpctl and dpctl.get_num_devices():
        queues["dpctl"] = dpctl.get_device_cached_queue(dpctl.select_default_device())
    for kind in ("cuda", "xpu"):
        if (library := getattr(torch, kind, None)) and library.is_available():
            queues[f"torch.{kind}"] = library.current_stream()
    if cupy and cupy.cuda.is_available():
        queues["cupy"] = cupy.cuda.get_current_stream()
    targets = list(dict.fromkeys(map(find, queues.values())))
    if not targets:
        raise RuntimeError(
            "there is no current queue, since none of dpnp, PyTorch and CuPy is both imported and "
            "has a device. If dpnp finds none, import sycl_clock before it"
        )
    if len(targets) == 1:
        return targets[0]
    used = {}
    if work is not None:
        for target in targets:
            if setup is not None:
                setup()
            with target.adopt() as adopted:
                if seen := adopted.nearness(work):
                    used[target] = seen
    devices = {(target.cuda_device, device) for target, (_, device) in used.items()}
    if len(devices) == 1:
        return max(used, key=used.__getitem__)
    why = ", and the function uses more than one" if used else ", and no work was seen on any"
    raise ValueError(
        f"{' and '.join(queues)} have different current queues{why if work else ''}: say which to "
        "time with queue="
    )
