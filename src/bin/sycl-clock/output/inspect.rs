//! Turns what `sycl-clock inspect` found into a document.

use super::{
    Cell, Document, Table,
    kernels::{count, resources},
    names::ShortNames,
};
use crate::inspect::{KINDS, gate::Regression, report::Report};
use itertools::Itertools;
use serde_json::json;

const MINOR: [&str; 9] =
    ["other", "branch", "move", "math", "barriers", "work-group", "integer", "local", "limited by"];

pub fn document(
    report: &Report,
    regressions: Option<&[Regression]>,
    names: &ShortNames,
) -> Document<'static> {
    let (mut needs, mut problems) =
        (Table::titled("Kernels"), Table::titled("Kernels that a card cannot run"));
    let mut listings = Vec::new();
    let is_of_one_file = report.kernels.iter().map(|kernel| &kernel.file).all_equal();
    for kernel in &report.kernels {
        let who = [("name", names.cell(&kernel.name)), ("card", Cell::text(&kernel.card))];
        let [simd, registers, mut local, occupancy, limiter] = resources(&kernel.resources);
        if let (true, Some(bytes)) = (kernel.has_local_arguments, kernel.resources.local_bytes) {
            local.1 = Cell::Shown(format!("{bytes}+"), bytes as f64);
        }
        let figures = [
            ("file", if is_of_one_file { Cell::Empty } else { Cell::text(&kernel.file) }),
            simd,
            registers,
            ("spilled", kernel.spill_bytes.filter(|&it| it > 0).map_or(Cell::Empty, Cell::Count)),
            ("private", count(kernel.private_bytes)),
            local,
            ("barriers", count(kernel.barriers.map(u64::from))),
            ("work-group", count(kernel.work_group)),
            occupancy,
            limiter,
        ];
        let mix = KINDS.map(|kind| (kind, count(kernel.instructions.get(kind).copied())));
        let emulated =
            ("emulated fp64", if kernel.emulated_fp64 { Cell::flag(true) } else { Cell::Empty });
        needs.row(who.clone().into_iter().chain(figures).chain(mix).chain([emulated]));
        if let Some(problem) = &kernel.problem {
            problems.row(who.into_iter().chain([("reason", Cell::Bad(problem.clone()))]));
        }
        let title = format!("{} on {}", names.get(&kernel.name), kernel.card);
        listings.extend(kernel.assembly.clone().map(|assembly| (title, assembly)));
    }
    let mut worse = Table::titled("Regressions");
    for Regression { name, card, reason } in regressions.unwrap_or_default() {
        worse.row([
            ("name", names.cell(name)),
            ("card", Cell::text(card)),
            ("change", Cell::Bad(reason.clone())),
        ]);
    }

    let mut notes = vec![format!(
        "These are from ocloc {}. Nothing was run, and each instruction counts once.",
        report.ocloc
    )];
    let is_assumed =
        report.kernels.iter().any(|it| it.work_group.is_some() && !it.work_group_is_required);
    let has_accessors = report.kernels.iter().any(|kernel| kernel.has_local_arguments);
    let more = [
        (is_assumed, "A kernel that requires no work-group size has that of --work-group."),
        (has_accessors, "A + marks local accessors, whose size only --local-bytes can tell."),
        (regressions.is_some_and(<[_]>::is_empty), "No kernel is worse than in the baseline."),
    ];
    notes.extend(more.into_iter().filter(|note| note.0).map(|note| note.1.into()));
    let mut json = json!(report);
    regressions.into_iter().for_each(|found| json["regressions"] = json!(found));
    let tables = [
        needs.with_minor(&MINOR).keyed_by(2).split_at(KINDS[0], "Their instructions"),
        problems,
        worse,
    ];
    Document {
        tables: tables.into_iter().collect_vec(),
        listings,
        notes,
        ..Document::new("Kernels on Intel GPUs", json)
    }
}
