"""Makes sure that this package and the libraries that it times share one SYCL runtime.

A queue is a C++ object, which only the release of the runtime that made it can read. Another
release would crash the process, so the releases are compared first.
"""

import mmap
import os
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

# Intel's compiler signs what it builds: the runtime, and the kernels in our native module.
_SIGNATURE = re.compile(rb"oneAPI DPC\+\+/C\+\+ Compiler (\d+\.\d+)")
_LOADED = re.compile(rb"/.*/libsycl\.so[.\d]*$", re.MULTILINE)
# Intel's wheels put their libraries here, and build.rs makes the loader look here first.
_LIBRARIES = Path(os.path.abspath(Path(__file__).parent / "../../.."))


def prepare() -> None:
    """Checks the runtime that the native module will load, and lets it find the CPU device."""
    if _ours() is None:
        return
    _check(_loaded() or set(_LIBRARIES.glob("libsycl.so.*[0-9]")), ImportError)
    # The wheel of the CPU driver cannot register it, so dpctl alone would not find it.
    cpu_driver = _LIBRARIES / "libintelocl.so"
    if cpu_driver.exists() and not any(name.startswith("OCL_ICD_") for name in os.environ):
        os.environ["OCL_ICD_FILENAMES"] = str(cpu_driver)


def check_loaded() -> None:
    """Checks every runtime in the process, since a library can bring its own at any time."""
    if _ours() is not None:
        _check(_loaded(), RuntimeError)


def _check(runtimes: set[Path], error: type[Exception]) -> None:
    for runtime in sorted(runtimes):
        if (theirs := _release(runtime)) != _ours():
            raise error(
                f"sycl_clock was built with DPC++ {_ours()}, but the SYCL runtime {runtime} is of "
                f"{theirs or 'an unknown release'}. Install a dpnp or PyTorch that needs "
                f"intel-sycl-rt=={_ours()}.*, or build sycl_clock with the DPC++ of that runtime"
            )


def _loaded() -> set[Path]:
    found = _LOADED.findall(Path("/proc/self/maps").read_bytes())
    return {Path(os.fsdecode(path)) for path in found}


@cache
def _ours() -> str | None:
    """Gives the release of DPC++ that built the native module. A CUDA-only build has none."""
    native = find_spec(f"{__package__}._native")
    if native is None or native.origin is None or not native.origin.endswith(".so"):
        raise ImportError(
            f"{Path(__file__).parent} is the source of sycl_clock, and has no native module: "
            "install the package with pip, and run Python from another folder"
        )
    return _release(Path(native.origin))


@cache
def _release(library: Path) -> str | None:
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
        signature = _SIGNATURE.search(content)
        return signature[1].decode() if signature else None
