"""The command that the wheel brings, which has no runtime or compiler of its own."""

import json
import os
import subprocess
import sys
import sysconfig
from fnmatch import fnmatch
from importlib import metadata
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
COMMAND = Path(sys.prefix, "bin/sycl-clock")
RUNTIME = next((one.version for one in metadata.distributions(name="intel-sycl-rt")), None)

pytestmark = [
    pytest.mark.skipif(not COMMAND.exists(), reason="only the wheel has the command"),
    pytest.mark.skipif(Path("/opt/intel/oneapi").exists(), reason="the machine has a oneAPI"),
]
needs_runtime = pytest.mark.skipif(RUNTIME is None, reason="it needs a SYCL runtime from pip")


@pytest.fixture
def alone(tmp_path):
    """Runs the command where it finds no compiler, and gives its exit code and its output."""
    hidden = {"SYCL_CLOCK_CXX", "CMPLR_ROOT", "ONEAPI_ROOT", "XDG_CACHE_HOME"}
    own = {name: value for name, value in os.environ.items() if name not in hidden}
    own |= {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}

    def run(*arguments, **variables):
        done = subprocess.run(
            [COMMAND, *arguments], env=own | variables, capture_output=True, text=True, timeout=600
        )
        return done.returncode, done.stdout if done.returncode == 0 else done.stdout + done.stderr

    return run


@pytest.mark.parametrize("saved", ["profile-1.json", "profile-2.json", "results-1.json"])
def test_saved_files_are_read_without_loading_a_runtime(alone, tmp_path, saved):
    saved = ROOT / "tests/saved" / saved
    for arguments in [("report", saved), ("compare", saved, saved)]:
        code, output = alone(*arguments, LD_DEBUG="files", LD_DEBUG_OUTPUT=str(tmp_path / "loaded"))
        assert code == 0, output
    loaded = "".join(file.read_text() for file in tmp_path.glob("loaded.*"))
    assert "libc.so" in loaded
    assert "libsycl.so" not in loaded


def test_a_program_is_profiled_with_its_exit_code(alone):
    code, output = alone("profile", "--", "sh", "-c", "exit 7")
    assert (code, "no SYCL work was seen" in output) == (7, True), output


def test_the_observer_looks_for_the_cupti_that_pip_installs(alone):
    _, places = alone("profile", "--", "printenv", "SYCL_CLOCK_OBSERVER_CUPTI")
    library = Path(sysconfig.get_path("purelib"), "nvidia/cuda_cupti/lib/libcupti.so.12")
    assert any(fnmatch(str(library.resolve()), place) for place in places.split(":"))


def test_with_no_compiler_the_message_says_how_to_get_one(alone):
    code, output = alone("run", ROOT / "examples/fill.cpp")
    assert code == 2
    assert "no oneAPI DPC++ compiler was found" in output
    assert "conda-forge's dpcpp_linux-64" in output


@pytest.mark.skipif(RUNTIME is not None, reason="the environment has a SYCL runtime")
def test_with_no_runtime_the_message_says_how_to_get_one(alone):
    code, output = alone("devices")
    assert (code, "pip install intel-sycl-rt" in output) == (2, True), output
    assert alone("workload", "AXPY", "--shape", "1000", "--backend", "host")[0] == 0


def test_a_file_runs_with_the_users_compiler_and_its_runtime(alone):
    if not (toolchain := os.environ.get("SYCL_CLOCK_DPCPP")):
        pytest.skip("SYCL_CLOCK_DPCPP does not name a toolchain")
    compiler = f"{toolchain}/bin/icpx"
    file = ROOT / "examples/fill.cpp"
    code, output = alone("run", file, "--quick", "--format", "json", SYCL_CLOCK_CXX=compiler)
    assert code == 0, output
    version = subprocess.check_output([compiler, "--version"], text=True).splitlines()[0]
    assert json.loads(output)["results"][0]["hardware"]["toolchain"] == version


@needs_runtime
def test_the_runtime_beside_the_command_has_gemm_only_if_its_compiler_built_that(alone):
    code, output = alone("devices", "--format", "json")
    assert code == 0, output
    assert json.loads(output)["devices"]
    code, output = alone("workload", "gemm", "--shape", "64", "--format", "json")
    if RUNTIME.startswith("2025.3"):
        assert code == 0, output
    else:
        assert (code, "with the compiler of your runtime" in output) == (2, True), output
    assert f"Compiler {RUNTIME[:6]}" in output


def test_a_compiler_that_is_named_but_missing_is_not_passed_over(alone):
    code, output = alone("devices", SYCL_CLOCK_CXX="/no/icpx")
    assert (code, "/no/icpx" in output) == (2, True), output


@pytest.mark.skipif(
    os.getenv("STAND_IN_FAULTS") != "exact", reason="it needs the stand-in's exact time"
)
def test_in_exact_time_check_passes(alone):
    code, output = alone("check")
    assert (code, "passed: every net time" in output) == (0, True), output


def test_the_shell_completes_subcommands_and_flags():
    script = Path(sys.prefix, "share/bash-completion/completions/sycl-clock")
    program = """
        source "$0"
        read -ra COMP_WORDS <<<"$1"
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        $(complete -p sycl-clock | sed 's/.*-F //') "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[*]}"
    """
    for typed, offered in [("sycl-clock pro", "profile"), ("sycl-clock profile --tr", "--trace")]:
        assert subprocess.check_output(
            ["bash", "-c", program, script, typed], text=True
        ).split() == [offered]
