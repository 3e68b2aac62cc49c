"""A script that uses the package, under `sycl-clock profile`."""

import json
import sys

import pytest

SCRIPT = """
import sycl_clock, dpnp
x = dpnp.ones(1024, dtype="i4")
sycl_clock.do_bench(lambda: dpnp.add(x, x, out=x))
"""


def test_it_runs_and_the_timers_own_kernels_are_no_rows(command, tmp_path, monkeypatch):
    pytest.importorskip("dpnp")
    monkeypatch.chdir(tmp_path)
    command("profile", "--save", "profile.json", sys.executable, "-c", SCRIPT)
    [process] = json.loads((tmp_path / "profile.json").read_text())["processes"]
    calls = {row["name"]: row["times"]["calls"] for row in process["tree"]}
    assert sum(count for name, count in calls.items() if "add" in name) > 1
    assert [name for name in calls if "sycl_clock" in name] == []
