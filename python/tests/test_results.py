"""What `measure` and `compare` give, and how it prints and saves."""

import json
import os
from pathlib import Path
from typing import get_type_hints

import pytest
from sycl_clock import Comparison, Measurement, TimingWarning, compare, measure, save


def test_a_measurement_has_every_attribute_that_its_class_declares(library):
    result = measure(library.work, queue=library.queue, name="add", samples=7, flops=2e6, bytes=10)
    assert set(vars(result)) - {"_outcome"} == set(get_type_hints(Measurement))
    assert (result.name, result.flops, result.bytes) == ("add", 2_000_000, 10)
    assert result.samples == len(result.samples_ns) == 7
    assert result.net_ns == pytest.approx(max(result.median_ns - result.floor_ns, 0))
    assert result.gflops == pytest.approx(2e6 / result.median_ns)
    assert "no_work" not in result.warnings


@pytest.mark.skipif(
    os.getenv("STAND_IN_FAULTS") != "exact", reason="it needs the stand-in's exact time"
)
@pytest.mark.parametrize("library", ["dpnp"], indirect=True)
def test_in_exact_time_a_librarys_kernel_is_timed_without_the_hosts_share(library):
    # On an in-order queue dpnp's host tasks lie between its kernels, and those have no exact time.
    assert measure(library.work, queue=library.queue).method == "recorded"


def test_counters_come_with_a_diagnosis_or_with_the_reason_why_there_are_none(library):
    result = measure(library.work, queue=library.queue, samples=3, counters=True)
    found = [command["counters"] for command in result.commands if "counters" in command]
    assert bool(found) != ("no counters are read" in (result.unseen or ""))
    assert all(counters["diagnosis"] in repr(result) for counters in found)


def test_a_set_up_runs_before_each_call(library):
    order = []
    measure(
        lambda: (order.append("call"), library.work()),
        setup=lambda: order.append("set-up"),
        queue=library.queue,
        samples=3,
    )
    assert len(order) >= 6
    assert order == ["set-up", "call"] * (len(order) // 2)


def test_the_slower_candidate_is_found(library):
    spin = library.spin()
    result = compare(
        lambda: spin(1_000_000), lambda: spin(30_000_000), queue=library.queue, budget_ms=5000
    )
    assert set(vars(result)) - {"_outcome"} == set(get_type_hints(Comparison))
    assert (result.verdict, result.candidate.name) == ("slower", "candidate")
    assert result.interval[0] <= result.speedup <= result.interval[1] < 1
    assert "slower" in repr(result)


def test_a_candidate_must_give_the_baselines_output_on_new_input():
    dpnp = pytest.importorskip("dpnp")
    x, y = dpnp.ones(64, dtype="f4"), dpnp.zeros(64, dtype="f4")
    old = x.copy()

    def against(candidate):
        def baseline():
            dpnp.add(x, x, out=y)

        return compare(baseline, candidate, budget_ms=20, output=y, renew=lambda: x.fill(3))

    with pytest.raises(ValueError, match="number 0 is 2 in place of 6"):
        against(lambda: dpnp.add(old, old, out=y))
    assert against(lambda: dpnp.multiply(x, 2.0001, out=y)).speedup > 0


def test_a_function_that_submits_nothing_gets_a_warning():
    queue = pytest.importorskip("dpctl").SyclQueue(property=["in_order", "enable_profiling"])
    with pytest.warns(TimingWarning) as caught:
        result = measure(list, queue=queue, samples=3)
    assert "no_work" in result.warnings
    assert len(caught) == len(result.warnings)
    assert all(str(warning.message) in repr(result) for warning in caught)


def test_a_name_stays_text_in_a_notebook(library):
    names = ("<script>alert(1)</script>", "a & b")
    page = compare(library.work, library.work, queue=library.queue, names=names)._repr_html_()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert "a &amp; b" in page


def test_the_command_opens_what_is_saved(library, command, tmp_path):
    one = measure(library.work, queue=library.queue, name="größe", samples=6)
    two = compare(library.work, library.work, queue=library.queue, budget_ms=20)
    save(tmp_path / "all.json", [one, two])
    opened = json.loads(command("report", tmp_path / "all.json", "--format", "json"))["results"]
    assert [(row["name"], row["median_ns"]) for row in opened] == [
        (row.name, pytest.approx(row.median_ns)) for row in (one, two.baseline, two.candidate)
    ]
    one.save(str(tmp_path / "one.json"))
    assert "größe" in command("report", tmp_path / "one.json")


def test_saving_names_what_went_wrong(library, tmp_path):
    result = measure(library.work, queue=library.queue, samples=1)
    with pytest.raises(ValueError, match="two results are named"):
        save(tmp_path / "twice.json", [result, result])
    assert not (tmp_path / "twice.json").exists()
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="file/results.json"):
        result.save(tmp_path / "file/results.json")


@pytest.mark.parametrize("name", ["flops", "bytes", "samples", "budget_ms", "precision"])
def test_a_negative_setting_is_named(library, name):
    with pytest.raises(ValueError, match=name.removesuffix("_ms")):
        measure(library.work, queue=library.queue, **{name: -1})


def test_the_manuals_example_runs(python):
    pytest.importorskip("dpnp")
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    code, output = python(manual.split("```python")[1].split("```")[0])
    assert code == 0, output
    assert "GB/s" in output
