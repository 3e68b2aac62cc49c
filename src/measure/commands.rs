//! Lists the commands of a call, with the share of the time that each has.

use super::{Command, sampler::Sampler};
use crate::{Backend, Result, backend::watch::Seen, base::stats::median};
use std::collections::BTreeMap;

/// Lists the commands, the longest first. If they differ, `surveys` more calls are made to time
/// each.
pub fn list<B: Backend>(sampler: &mut Sampler<B>, surveys: usize) -> Result<Vec<Command>> {
    let is_astray = |command: &Seen| command.is_elsewhere && !command.is_unordered;
    let mut groups = BTreeMap::<_, (u32, Vec<f64>)>::new();
    for command in &sampler.caller.shape.0 {
        groups.entry((command.name, is_astray(command))).or_default().0 += 1;
    }
    let can_time = groups.len() > 1 && !sampler.caller.shape.any(|command| command.is_foreign);
    for _ in 0..if can_time { surveys } else { 0 } {
        let times = sampler.time_commands()?;
        groups.values_mut().for_each(|(_, sums)| sums.push(0.0));
        for (command, ns) in sampler.caller.shape.0.iter().zip(times) {
            let group = groups.get_mut(&(command.name, is_astray(command)));
            group.and_then(|(_, sums)| sums.last_mut()).into_iter().for_each(|sum| *sum += ns);
        }
    }
    let typical = |sums: &[f64]| if sums.is_empty() { 0.0 } else { median(sums.iter().copied()) };
    let (total, is_sole) =
        (groups.values().map(|(_, sums)| typical(sums)).sum::<f64>(), groups.len() == 1);

    let (mut commands, Some(watch)) = (Vec::new(), &sampler.caller.watch) else {
        return Ok(Vec::new());
    };
    for ((name, on_other_queue), (count, sums)) in groups {
        let share = if is_sole { Some(1.0) } else { (total > 0.0).then(|| typical(&sums) / total) };
        let name = watch.name(name)?;
        commands.push(Command {
            name: name.text,
            count,
            share,
            on_other_queue,
            spill_bytes: name.spill_bytes,
        });
    }
    commands.sort_by(|a, b| b.share.unwrap_or(0.0).total_cmp(&a.share.unwrap_or(0.0)));
    Ok(commands)
}
