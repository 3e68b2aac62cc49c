"""How long a user waits for the command's first answers, on the CPU device."""

import os
import sys
import tempfile
from pathlib import Path

from common import BUILT, COMMAND, ROOT, execute, print_table, timed

KERNEL = "linear_sequence_step_kernel<float>"


def main() -> None:
    execute("scripts/with-ocloc", "true")
    dpnp = Path(execute("scripts/dpnp-environment", "2026").stdout.strip())
    library = next(dpnp.glob("lib/*/site-packages/dp*/tensor/_tensor_impl*.so"))
    ocloc = execute("scripts/with-ocloc", "sh", "-c", "command -v ocloc").stdout.strip()
    os.environ["PATH"] += os.pathsep + str(Path(ocloc).parent)
    wheel = next((BUILT / "dist").glob("*.whl"))
    with tempfile.TemporaryDirectory() as folder:
        execute(sys.executable, "-m", "venv", folder)
        # Nothing of an earlier run is kept in these.
        os.environ.update(XDG_CACHE_HOME=folder, TMPDIR=folder)
        install = [f"{folder}/bin/pip", "install", "--no-index", str(wheel)]
        profile = [f"{folder}/bin/sycl-clock", "profile", str(BUILT / "launch_cost"), "plain", "1"]
        run = [str(COMMAND), "run", str(ROOT / "examples/fill.cpp"), "--quick"]
        inspect = [str(COMMAND), "inspect", str(library), "--card=b580", f"--filter={KERNEL}"]
        for step, words in {
            f"installing the wheel of {wheel.stat().st_size / 1e6:.1f} MB": install,
            "its first `profile`": profile,
            "`run examples/fill.cpp --quick`": run,
            "the same again": run,
            "`inspect` for one kernel of dpnp's `_tensor_impl`": inspect,
        }.items():
            print_table("answers", ["Step", "Seconds"], [step, f"{timed(execute, *words)[0]:.2f}"])


if __name__ == "__main__":
    main()
