"""`sycl-clock profile` on dpnp, which brings the runtime of oneAPI 2026."""

import json
import sys

import pytest

pytest.importorskip("dpnp")

ADDING = """
import os, signal, sys, threading
def add(count):
    import dpctl, dpnp
    x = dpnp.asarray([0] * 1024, dtype="i4", sycl_queue=dpctl.SyclQueue(property=PROPERTIES))
    for _ in range(count):
        dpnp.add(x, x, out=x)
    return x
PROPERTIES = []
"""


@pytest.fixture
def profile(command, tmp_path):
    """Profiles a script that can call `add`, and gives its processes and all their rows."""

    def run(script):
        program, saved = tmp_path / "program.py", tmp_path / "profile.json"
        program.write_text(ADDING + script)
        command("profile", "--save", saved, "sh", "-c", '"$@"; true', "-", sys.executable, program)
        processes = json.loads(saved.read_text())["processes"]
        return processes, [row for process in processes for row in process["tree"]]

    return run


def additions(rows):
    times = [row["times"] for row in rows if "add" in row["name"]]
    return [sum(each[key] for each in times) for key in ("calls", "untimed_calls")]


@pytest.mark.parametrize("properties", [[], ["in_order"], ["in_order", "enable_profiling"]])
def test_every_launch_of_every_thread_is_counted_and_timed(profile, properties):
    processes, rows = profile(f"""
import dpnp
PROPERTIES = {properties}
threads = [threading.Thread(target=lambda: dpnp.asnumpy(add(100))) for _ in range(3)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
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


def test_the_timers_own_kernels_are_no_rows(profile):
    _, rows = profile("""
import sycl_clock, dpnp
x = add(1)
sycl_clock.do_bench(lambda: dpnp.add(x, x, out=x), queue=x.sycl_queue)
""")
    assert additions(rows)[0] > 1
    assert [row["name"] for row in rows if "sycl_clock" in row["name"]] == []
