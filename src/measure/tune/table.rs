//! Prints a tuning.

use super::Tuning;
use crate::{Nanos, base::text::plain_text};
use comfy_table::{CellAlignment, Table, presets};
use std::fmt;

impl Tuning {
    /// Gives the table that the tuning prints as, with these `candidates` in place of their numbers.
    pub fn table(&self, candidates: &[impl fmt::Display]) -> String {
        let name = |number: usize| {
            candidates.get(number).map_or(number.to_string(), |it| plain_text(&it.to_string()))
        };
        let mut table = Table::new();
        table.load_style(presets::NOTHING);
        table.set_header(["candidate", "measured", "net", "against the winner", ""]);
        for (number, it) in &self.ranking {
            let place = match () {
                () if *number == self.winner => "winner",
                () if self.tied.contains(number) => "tied",
                () => "",
            };
            let [measured, net] = [it.median_ns, it.net_ns].map(|ns| Nanos(ns).to_string());
            let ratio = format!("{:.3}", it.median_ns / self.ranking[0].1.median_ns);
            table.add_row([name(*number), measured, net, ratio, place.into()]);
        }
        for column in table.column_iter_mut().skip(1).take(3) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        let mut lines = vec![table.trim_fmt()];
        let failure = |(number, why): &(usize, _)| format!("{} failed: {why}", name(*number));
        lines.extend(self.failures.iter().map(failure));
        let warnings = self.ranking.iter().take(1).flat_map(|(_, winner)| &winner.warnings);
        lines.extend(warnings.map(|warning| format!("warning: {warning}")));
        let against = |it: &crate::Comparison| {
            format!(
                "the winner against the preset: {}, {:.3} times as fast",
                it.verdict, it.speedup
            )
        };
        lines.extend(self.comparison.iter().map(against));
        lines.join("\n")
    }
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.table(&[""; 0]))
    }
}
