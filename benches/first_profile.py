"""Times the way from an empty virtual environment to a first profile.

Usage: python3 benches/first_profile.py WHEEL PROGRAM [ARGUMENT...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def main(wheel: str, *program: str) -> None:
    print(f"the wheel has {Path(wheel).stat().st_size / 1e6:.1f} MB")
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "profile.json")
        # Nothing of an earlier run is kept in these.
        variables = os.environ | {"XDG_CACHE_HOME": folder, "TMPDIR": folder}
        total = 0.0
        for name, command in {
            "making the environment": [sys.executable, "-m", "venv", folder],
            "installing": [f"{folder}/bin/pip", "install", "--no-index", wheel],
            "profiling": [f"{folder}/bin/sycl-clock", "profile", "--save", str(saved), *program],
        }.items():
            began = time.monotonic()
            subprocess.run(command, env=variables, check=True, capture_output=True)
            total += (seconds := time.monotonic() - began)
            print(f"{name}: {seconds:.1f} s")
        if not saved.exists():
            sys.exit("the program's work was not seen")
        print(f"in all: {total:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
