from collections.abc import Callable, Sequence
from os import PathLike
from typing import final

__all__ = ["Bench", "Clock", "Outcome", "Queue", "mismatch", "prepare", "save"]

@final
class Queue:
    @staticmethod
    def sycl(address: int) -> Queue: ...
    @staticmethod
    def cuda(device: int, handle: int) -> Queue: ...
    def nearness(self, work: Callable[[], object]) -> tuple[int, int] | None: ...
    def close(self) -> None: ...

@final
class Outcome:
    @property
    def json(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def advice(self) -> list[str]: ...
    def sides(self) -> list[Outcome]: ...

@final
class Bench:
    def __new__(
        cls,
        *,
        cache: str,
        budget_ms: float | None = None,
        precision: float | None = None,
        samples: float | None = None,
        threshold: float | None = None,
        flops: float | None = None,
        bytes: float | None = None,
        counters: bool = False,
    ) -> Bench: ...
    def measure(
        self,
        queue: Queue,
        name: str,
        work: Callable[[], object],
        setup: Callable[[], object] | None,
    ) -> Outcome: ...
    def compare(
        self,
        queue: Queue,
        names: tuple[str, str],
        baseline: Callable[[], object],
        candidate: Callable[[], object],
    ) -> Outcome: ...

@final
class Clock:
    def __new__(cls, queue: Queue) -> Clock: ...
    def close(self) -> None: ...
    def start(self) -> None: ...
    def stop(self) -> tuple[float, float, str | None]: ...

def mismatch(own: Sequence[float], right: Sequence[float], tolerance: float) -> str | None: ...
def prepare(libraries: str | PathLike[str]) -> None: ...
def save(path: str | PathLike[str], outcomes: Sequence[Outcome]) -> None: ...
