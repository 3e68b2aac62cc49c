"""Times GPU kernels from dpnp, PyTorch, CuPy and Triton.

`do_bench` takes the place of Triton's function of that name. `measure` and `compare` give the whole
result, and `timed_regions` times a stretch of a program.
"""

from . import _start

_start.prepare()

from ._bench import compare, do_bench, measure
from ._regions import Lap, Regions, timed_regions
from ._results import Comparison, Measurement, save
from ._warning import TimingWarning

__all__ = [
    "Comparison",
    "Lap",
    "Measurement",
    "Regions",
    "TimingWarning",
    "compare",
    "do_bench",
    "measure",
    "save",
    "timed_regions",
]
