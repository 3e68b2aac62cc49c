"""The commands of docs/tutorial.md, run with the wheel's command as a reader would."""

import os
import re
import sys
from importlib import metadata
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(sys.prefix, "bin")
TOOLCHAIN = os.getenv("SYCL_CLOCK_DPCPP")


@pytest.mark.skipif(not (PROGRAMS / "sycl-clock").exists(), reason="only the wheel has the command")
@pytest.mark.skipif(not TOOLCHAIN, reason="SYCL_CLOCK_DPCPP does not name a toolchain")
@pytest.mark.skipif(
    any(metadata.distributions(name="intel-sycl-rt")), reason="it is for the wheel alone"
)
def test_the_tutorial_finds_the_kernel_tunes_it_and_catches_the_regression(tmp_path, process):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "git").write_text("[user]\nname = reader\nemail = reader@example.com\n")
    variables = {
        "PATH": f"{PROGRAMS}:{os.environ['PATH']}:{TOOLCHAIN}/bin",
        "LD_LIBRARY_PATH": f"{TOOLCHAIN}/lib",
        "GIT_CONFIG_GLOBAL": str(tmp_path / "git"),
    }
    code, output = process("bash", "-e", "-c", "".join(blocks), **variables)
    assert code == 0, output
    for shown in [r"spread +heat\.cpp:24", r"faster +program\[width=1\]", r"slower", "exit code 1"]:
        assert re.search(shown, output), f"{shown} is not in\n{output}"
