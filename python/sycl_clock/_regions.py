"""Times a stretch of a program on one or more queues."""

import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field

from . import _native, _queues
from ._warning import TimingWarning


@dataclass(frozen=True)
class Lap:
    """The times of a region on one queue."""

    host_ms: float
    """The wall time, including the wait for the device."""
    device_ms: float
    """The time on the device's clock, including any gaps in which it waited for the host."""
    fault: str | None
    """What was wrong with the device's timestamps, if anything."""


@dataclass
class Regions:
    """The outcome of `timed_regions`."""

    laps: list[Lap] = field(default_factory=list)
    """One lap for each queue, in their order. It is empty until the block has ended."""


@contextmanager
def timed_regions(*queues: object) -> Iterator[Regions]:
    """Times a `with` block on each of the queues, or on the current one if none is given.

    The devices finish their earlier work first. A lap includes launches and compilation, so use
    `measure` for the true time of a short kernel.
    """
    if len(queues) == 1 and isinstance(queues[0], list | tuple):
        queues = tuple(queues[0])
    targets = [_queues.find(queue) for queue in queues or [None]]
    if any(target.handle == _queues.PER_THREAD_STREAM for target in targets[1:]):
        raise ValueError("a per-thread default stream can only be the first of the queues")
    regions = Regions()
    with ExitStack() as stack:
        adopted = [stack.enter_context(target.adopt()) for target in targets]
        clocks = [stack.enter_context(closing(_native.Clock(queue))) for queue in adopted]
        # The clocks stop at once, a thread for each, so that none is billed for another's wait.
        threads = stack.enter_context(ThreadPoolExecutor(len(clocks)))
        for clock in clocks:
            clock.start()
        yield regions
        others = [threads.submit(clock.stop) for clock in clocks[1:]]
        regions.laps = [Lap(*clocks[0].stop()), *(Lap(*other.result()) for other in others)]
    for lap in regions.laps:
        if lap.fault:
            warnings.warn(lap.fault, TimingWarning, stacklevel=3)
