"""How benches/figures.py writes a benchmark's tables into its page."""

import pytest

import page

PAGE = "Before.\n\n<!-- a: times -->\n\nBetween.\n\n<!-- b: times -->\n"


def rows(text):
    return [line for line in text.splitlines() if line.startswith("|")]


def test_a_run_replaces_its_own_devices_rows_and_nothing_else():
    first = page.renew(PAGE, "a", "CPU", "# times\nWay | µs\nold | 1\n")
    both = page.renew(first, "a", "GPU", "a note\n# times\nWay | µs\nfast | 0.5\nanother\n")
    parts = "# times\nWay | µs\nnew | 2\n# times\nWay | µs\nnewer | +3\n"
    renewed = page.renew(both, "a", "CPU", parts)
    assert rows(renewed) == [
        "| On | Way | µs |",
        "|---|---|--:|",
        "| GPU | fast | 0.5 |",
        "| CPU | new | 2 |",
        "| CPU | newer | +3 |",
    ]
    assert [line for line in renewed.splitlines() if line[:1] != "|"] == PAGE.splitlines()


def test_no_row_outlives_a_failure_or_a_new_header():
    first = page.renew(PAGE, "a", "CPU", "# times\nWay | µs\nold | 1\n")
    assert page.renew(first, "a", "CPU", "") == PAGE
    assert rows(page.renew(first, "a", "GPU", "# times\nWay | ms\nnew | 1\n"))[2:] == [
        "| GPU | new | 1 |"
    ]


def test_a_table_without_a_place_is_named():
    with pytest.raises(ValueError, match="<!-- a: rates -->"):
        page.renew(PAGE, "a", "CPU", "# rates\nWay | GB/s\nnew | 1\n")
