"""`sycl-clock profile` on dpnp, with the runtime of oneAPI 2026.

scripts/check-oneapi-2026 runs these, and names the command in SYCL_CLOCK_COMMAND.
"""

import json
import os
import subprocess
import sys

import pytest

ADDING = """
import os, signal
def add(count):
    import dpctl, dpnp
    x = dpnp.asarray([0] * 1024, dtype="i4", sycl_queue=dpctl.SyclQueue(property=PROPERTIES))
    for _ in range(count):
        dpnp.add(x, x, out=x)
    return x
PROPERTIES = []
"""


@pytest.fixture
def profile(tmp_path):
    """Profiles a script that can call `add`, and gives its processes and all their rows."""

    def run(script):
        program, saved = tmp_path / "program.py", tmp_path / "profile.json"
        program.write_text(ADDING + script)
        command = [os.environ["SYCL_CLOCK_COMMAND"], "profile", "--save", saved]
        subprocess.run([*command, sys.executable, program], timeout=600)
        processes = json.loads(saved.read_text())["processes"]
        return processes, [row for process in processes for row in process["tree"]]

    return run


def additions(rows):
    times = [row["times"] for row in rows if "add" in row["name"]]
    return [sum(each[key] for each in times) for key in ("calls", "untimed_calls")]


@pytest.mark.parametrize("properties", [[], ["in_order"], ["in_order", "enable_profiling"]])
def test_every_launch_on_every_queue_is_counted_and_timed(profile, properties):
    processes, rows = profile(f"""
import dpnp
PROPERTIES = {properties}
for _ in range(3):
    dpnp.asnumpy(add(100))
""")
    assert additions(rows) == [300, 0]
    assert processes[0]["bias_seconds"] > 0
    back = [row["details"]["bytes"] for row in rows if row["name"].endswith("to host]")]
    assert back == [3 * 4096]


@pytest.mark.parametrize("end", ["os._exit(0)", "os.kill(os.getpid(), signal.SIGKILL)"])
def test_a_sudden_end_loses_no_call(profile, end):
    processes, rows = profile(f"x = add(50)\n{end}")
    assert additions(rows)[0] == 50
    assert "did not exit in order" in processes[0]["notes"][0]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_the_workers_of_a_pool_are_counted(profile, method):
    _, rows = profile(f"""
import multiprocessing
def work(count):
    add(count).sycl_queue.wait()
if __name__ == "__main__":
    with multiprocessing.get_context("{method}").Pool(2) as pool:
        pool.map(work, [10, 20, 30])
""")
    assert additions(rows) == [60, 0]
