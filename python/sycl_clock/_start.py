"""Readies the process for the libraries that will start SYCL."""

import os
from importlib.util import find_spec
from pathlib import Path


def prepare() -> None:
    folder = Path(os.path.abspath(__file__)).parent
    native = find_spec(f"{__package__}._native")
    if native is None or native.origin is None or not native.origin.endswith(".so"):
        raise ImportError(
            f"{folder} is the source of sycl_clock, and has no native module: "
            "install the package with pip, and run Python from another folder"
        )
    from . import _native

    # The package lies in lib/python3.N/site-packages.
    _native.prepare(folder.parent.parent.parent)
