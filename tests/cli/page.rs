//! The HTML page, as text and in a browser, and the trace in its viewer.

use crate::{
    Outcome, SAVED,
    observed::{PROGRAM, watch},
    sycl_clock,
};
use serde_json::{Value, json};
use std::{env, fs, path::Path, process::Command};
use sycl_clock::results::{Id, Provenance, Results};

/// Clicks on headings, measures the plots, and leaves what it found as the page's only text.
const VISITOR: &str = "<script>
const table = document.querySelector('table'), heads = [...table.tHead.rows[0].cells];
const sortedBy = name => {
  const index = heads.findIndex(head => head.textContent == name);
  heads[index].querySelector('button').click();
  return [...table.tBodies[0].rows].map(row => row.cells[index].textContent);
};
const sticksOut = text => {
  const inner = text.getBoundingClientRect(), outer = text.ownerSVGElement.getBoundingClientRect();
  return inner.left < outer.left - 1 || inner.right > outer.right + 1 || inner.bottom > outer.bottom + 1;
};
document.documentElement.textContent = JSON.stringify({
  up: sortedBy('median'), down: sortedBy('median'), names: sortedBy('name'),
  cut: [...document.querySelectorAll('svg text')].filter(sticksOut).map(text => text.textContent),
  scrolls: document.body.scrollWidth > innerWidth,
  loaded: performance.getEntriesByType('resource').length,
});
</script>";

/// Zooms and drags the timeline, and points at every tenth pixel of it.
const TIMELINE_VISITOR: &str = "<script>
const [canvas, output, table] = ['canvas', 'output', 'table'].map(tag => document.querySelector(tag));
const box = canvas.getBoundingClientRect(), views = [output.value], names = new Set();
const send = (kind, name, x, y, more) =>
  canvas.dispatchEvent(new kind(name, {clientX: box.left + x, clientY: box.top + y, ...more}));
send(WheelEvent, 'wheel', 200, 5, {deltaY: -400}); views.push(output.value);
send(PointerEvent, 'pointerdown', 200, 5); send(PointerEvent, 'pointermove', 100, 5, {buttons: 1});
views.push(output.value);
document.querySelector('[data-action=all]').click(); views.push(output.value);
for (let x = 0; x < box.width; x += 10) for (let y = 0; y < box.height; y += 10) {
  send(PointerEvent, 'pointermove', x, y); names.add(output.value);
}
document.documentElement.textContent = JSON.stringify({
  views, names: [...names], cut: table.scrollWidth > table.clientWidth,
  scrolls: document.body.scrollWidth > innerWidth,
});
</script>";

/// Saves a sweep of 108 rows, whose times span six decades, as a run on the given day.
fn sweep(folder: &Path, day: u32) -> String {
    let (template, mut results) =
        (Results::load(SAVED).unwrap().results.remove(1).measurement, Results::new());
    for index in 0..108_u32 {
        let (n, tile) = (1_u64 << (4 * (index % 6)), 1 + index / 6 % 6);
        let mut measurement = template.clone();
        measurement.warnings.clear();
        measurement.median_ns =
            f64::from(700 + 100 * day + 300 * tile + 900 * (index / 36)) * n as f64 / 4.0;
        measurement.interval_ns = [0.9, 1.1].map(|end| end * measurement.median_ns);
        measurement.bytes = Some(n * n);
        results.add(
            Id::from(["naive", "tiled", "tuned"][index as usize / 36])
                .param("n", n)
                .param("tile", tile),
            measurement,
        );
    }
    let origin = results.provenance.insert(Provenance::default());
    (origin.date, origin.host) = (format!("2026-03-{day:02}T12:00:00Z"), "<node>".into());
    let path = folder.join(format!("{day}.json"));
    results.save(&path).unwrap();
    path.to_str().unwrap().into()
}

fn page_of(days: &[u32]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (runs, page) = (
        days.iter().map(|&day| sweep(folder.path(), day)).collect::<Vec<_>>(),
        folder.path().join("p.html"),
    );
    let files: Vec<_> = runs.iter().map(String::as_str).collect();
    sycl_clock(&[&["report", "--html", page.to_str().unwrap()], &files[..]].concat()).exits(0);
    fs::read_to_string(page).unwrap()
}

#[test]
fn one_plot_holds_a_sweep_and_several_dates_give_a_history() {
    let page = page_of(&[1]);
    assert_eq!(page.matches("<svg").count(), 2);
    // A logarithmic axis has a label at each power of ten.
    for part in
        ["time against n", "tuned[tile=6]", "10.00 µs", "10.00 ms", "2026-03-01T12", "&lt;node&gt;"]
    {
        assert!(page.contains(part), "{part}");
    }
    assert!(!page.contains("History"));
    let page = page_of(&[1, 9, 5]);
    assert!(page.contains("<h2>History") && page.contains("<figcaption>naive[n=16, tile=2]"));
}

/// Opens a page in a window of this width, and gives the JSON that its visitor has left.
fn visit(page: &str, width: u32) -> Value {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("p.html"), page).unwrap();
    let mut browser = Command::new("chromium");
    browser.args([
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
    ]);
    browser.arg(format!("--window-size={width},900"));
    browser.args(["--user-data-dir=profile", "--dump-dom", "p.html"]);
    let dom = Outcome::of(browser.current_dir(&folder)).exits(0).stdout;
    serde_json::from_str(&dom[dom.find('{').unwrap()..=dom.rfind('}').unwrap()]).unwrap()
}

#[test]
#[ignore = "needs Chromium"]
fn in_a_browser_a_profile_fits_and_its_timeline_zooms_and_pans() {
    let file = tempfile::NamedTempFile::new().unwrap();
    watch(&["--html", file.path().to_str().unwrap()], &[*PROGRAM, "memory"]);
    let page = fs::read_to_string(file).unwrap() + TIMELINE_VISITOR;
    for (width, is_table_cut) in [(1400, false), (500, true)] {
        let found = visit(&page, width);
        assert_eq!([&found["scrolls"], &found["cut"]], [false, is_table_cut], "{found}");
        let [all, zoomed, panned, again] = [0, 1, 2, 3].map(|step| &found["views"][step]);
        assert!(all != zoomed && zoomed != panned && all == again, "{found}");
        assert!(found["names"].to_string().contains("[JIT compilation]: "), "{found}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn in_a_browser_the_tables_sort_and_the_plots_fit() {
    for days in [&[1][..], &[1, 9]] {
        let found = visit(&(page_of(days) + VISITOR), 1400);
        assert_eq!(
            [&found["cut"], &found["scrolls"], &found["loaded"]],
            [&json!([]), &json!(false), &json!(0)]
        );
        let ends =
            |key: &str| [0, 108 * days.len() - 1].map(|row| found[key][row].as_str().unwrap());
        assert!(
            ends("up")[0] == "275.0 ns"
                && ends("up")[1].ends_with('s')
                && !ends("up")[1].ends_with("ns"),
            "{found}"
        );
        assert_eq!(
            (ends("down"), ends("names")),
            ([ends("up")[1], ends("up")[0]], ["naive", "tuned"])
        );
    }
}

#[test]
#[ignore = "needs Perfetto's trace processor"]
fn perfetto_reads_a_trace_whole_and_joins_each_submission_to_its_command() {
    let trace = tempfile::NamedTempFile::new().unwrap();
    let (_, profile) = watch(&["--trace", trace.path().to_str().unwrap()], &[*PROGRAM, "regions"]);
    let counts = [
        "select count(*) from slice",
        "select count(*) from flow join slice a on a.id = slice_out join slice b on b.id = slice_in \
         where a.category = 'Submit' and b.category = 'ParFor' and a.name = b.name and a.ts <= b.ts",
        "select count(*) from slice where category = 'Submit' and depth = 2",
        "select count(*) from stats where value > 0 and severity != 'info'",
    ];
    let mut node = Command::new("node");
    node.arg("tests/cli/trace_processor.js").arg(env::var_os("SYCL_CLOCK_TEST_PERFETTO").unwrap());
    node.arg(trace.path()).arg(counts.map(|query| format!("({query})")).join(" || ' ' || "));
    let spans = profile.processes()[0].timeline.spans.len();
    assert_eq!(Outcome::of(&mut node).exits(0).stdout, format!("{spans} 31 20 0\n"));
}
