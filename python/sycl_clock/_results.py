"""The results of measurements, which print, and save in the format of the crate and the command."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from html import escape
from os import PathLike
from typing import Any

from . import _native


class _Result(ABC):
    def __init__(self, outcome: _native.Outcome) -> None:
        self._outcome = outcome
        fields = json.loads(outcome.json)
        vars(self).update(
            (name, fields[name]) for name in fields.keys() & type(self).__annotations__
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a file of results, which `sycl-clock report` and `compare` read."""
        _native.save(path, [self._outcome])

    def __repr__(self) -> str:
        return self._outcome.text

    @abstractmethod
    def _rows(self) -> "list[Measurement]":
        """Gives the measurements that it holds."""

    def _repr_html_(self) -> str:
        """Gives what a notebook shows: a table of the measurements, and the whole text."""
        columns = ("net", "median", "floor", "host")
        head = "".join(f"<th>{column}, µs</th>" for column in columns)
        body = "".join(
            f"<tr><th>{escape(row.name)}</th>"
            + "".join(f"<td>{getattr(row, f'{column}_ns') / 1e3:,.3f}</td>" for column in columns)
            + "</tr>"
            for row in self._rows()
        )
        return (
            f"<table><thead><tr><th></th>{head}</tr></thead><tbody>{body}</tbody></table>"
            f'<pre style="white-space: pre-wrap">{escape(repr(self))}</pre>'
        )


class Measurement(_Result):
    """The times of one call of a function. The attributes are named as in a saved result."""

    name: str
    median_ns: float
    """The device's time for one call, when it never waits for the host."""
    floor_ns: float
    """What the same method reads if the call's kernels are empty."""
    net_ns: float
    """The median less the floor, which is the kernels' own time."""
    interval_ns: list[float]
    """The two ends of a 95% confidence interval for the median."""
    spread_ns: float
    resolution_ns: float
    host_ns: float
    """The wall time of one call and the wait for it."""
    submit_ns: float
    first_call_ns: float
    wall_ns: float
    samples: int
    batch: int
    samples_ns: list[float]
    method: str
    stop: str
    cache: str
    flops: int | None
    bytes: int | None
    gflops: float | None
    gigabytes_per_second: float | None
    warnings: list[str]
    """The names of the reasons not to trust the times."""
    hardware: dict[str, str]
    calls: dict[str, float] | None
    commands: list[dict[str, Any]]
    conditions: dict[str, Any] | None
    unseen: str | None
    """What could not be seen of the commands, and why."""
    net_samples_ns: list[float]
    """The samples' net times, for a function that waits. Its floor varies from call to call."""

    def __init__(self, outcome: _native.Outcome) -> None:
        # A saved result leaves these out where they are not known.
        self.calls, self.commands, self.conditions = None, [], None
        self.unseen, self.net_samples_ns = None, []
        super().__init__(outcome)
        if self.calls:
            # This is no time, and serves only to pool measurements.
            self.calls.pop("tail", None)

    def _rows(self) -> "list[Measurement]":
        return [self]


class Comparison(_Result):
    """Two measurements, and how they stand to each other."""

    speedup: float | None
    """The baseline's time over the candidate's. There is none if either has no work."""
    interval: list[float | None]
    verdict: str
    """The candidate is "faster", "slower" or the "same", or that is "unclear"."""
    of_net_times: bool
    warnings: list[str]
    baseline: Measurement
    candidate: Measurement

    def __init__(self, outcome: _native.Outcome) -> None:
        super().__init__(outcome)
        self.baseline, self.candidate = map(Measurement, outcome.sides())

    def _rows(self) -> list[Measurement]:
        return [self.baseline, self.candidate]


def save(path: str | PathLike[str], results: Iterable[Measurement | Comparison]) -> None:
    """Writes several results to one file. Their names must differ."""
    _native.save(path, [result._outcome for result in results])
