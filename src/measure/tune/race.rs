//! Runs a race: the entry, in which each candidate gets a first look; the rounds; the long run that
//! verifies the winner; and the final turns of the winner and the preset.

use super::{
    Field, Tuning,
    rule::{self, Entrant},
};
use crate::{
    Comparison, Measurement, Verdict, Warning,
    base::stats::FEWEST_SAMPLES,
    measure::{
        compare::{MOST_TURNS, TURNS_FOR_A_LOOK, pool},
        cost, rounds,
        series::NOISY_WIDTH,
    },
};
use std::time::{Duration, Instant};

/// The budget of a candidate's first two looks, which only have to find those that are far behind.
const SHORT_LOOK: Duration = Duration::from_millis(1);
/// The budget of later looks, which is room for a few samples.
const LOOK: Duration = Duration::from_millis(3);
/// The budget of the looks of the final, whose figure rests on all of them.
const FINAL_LOOK: Duration = Duration::from_millis(2);
/// The race begins with a look of this budget at the preset, which brings up an idle device's clock.
const WARM_UP: Duration = Duration::from_millis(160);
/// Candidates that are still level after this many rounds are tied.
const MOST_ROUNDS: usize = 32;
/// So are those that are left after this many looks for each entrant, and `SPARE_LOOKS` more. That
/// bounds the time for a large field of equals.
const LOOKS_FOR_EACH: usize = 4;
const SPARE_LOOKS: usize = 8 * MOST_ROUNDS;
/// A long run takes no more than this, and no more than the next share of a time budget.
const LONG_RUN: Duration = Duration::from_millis(400);
const LONG_RUN_SHARE: f64 = 0.05;
/// Unless the final shows that the winner is faster than the preset, a lead of up to this share is a
/// tie. A greater one is more likely real, and hidden by a few disturbed looks.
const MOST_TIED_LEAD: f64 = 0.05;
/// These are the shares of a time budget after which the entry looks near the leader, the entry
/// ends, and the rounds end.
const SEARCH_FROM: f64 = 0.25;
const ENTRY_UNTIL: f64 = 0.7;
const ROUNDS_UNTIL: f64 = 0.9;
/// During that search one draw in this many is still random, in case the leader's is the wrong hill.
const RANDOM_ONE_IN: usize = 4;

pub struct Race<'a, F> {
    pub field: &'a mut F,
    pub preset: Option<usize>,
    pub threshold: f64,
    pub budget: Option<Duration>,
    pub now: &'a dyn Fn() -> Instant,
    pub began: Instant,
}

/// Why rounds end early.
enum Cut<E> {
    OutOfTime,
    LeaderFailed,
    Error(E),
}

impl<F: Field> Race<'_, F> {
    /// Gives `None` if every candidate that was seen failed.
    pub fn run(mut self) -> Result<Option<Tuning>, F::Error> {
        // A program has run by then, and the host's cores are never idle.
        let may_be_idle =
            |look: Measurement| look.host_cores.is_none() && look.first_call_ns < look.wall_ns;
        if self.look_at_preset(SHORT_LOOK)?.is_some_and(may_be_idle) {
            self.look_at_preset(WARM_UP.min(self.budget.map_or(WARM_UP, |all| all / 8)))?;
        }
        let mut entrants = self.enter()?;
        while !entrants.is_empty() {
            if let Some(ahead) = self.rounds(&mut entrants)?
                && let Some(tuning) = self.conclude(&mut entrants, ahead)?
            {
                return Ok(Some(tuning));
            }
            // Those that lost to a leader which has failed since, or has proved slower, are back.
            self.verify_leaders(&mut entrants)?;
            let is_late = self.has_used(ROUNDS_UNTIL);
            for entrant in &mut entrants {
                entrant.looks.truncate(if is_late { usize::MAX } else { 1 });
                entrant.has_led = false;
            }
        }
        Ok(None)
    }

    /// Drops those that have failed. Once one has shown slow calls, all that seem faster may have them
    /// too, so this verifies those without a race for each. If time runs out, the verified win.
    fn verify_leaders(&mut self, entrants: &mut Vec<Entrant>) -> Result<(), F::Error> {
        loop {
            entrants.retain(|entrant| !entrant.has_failed);
            if entrants.iter().all(|entrant| entrant.lifted_mean_ns().is_none()) {
                return Ok(());
            }
            let leader = entrants.iter_mut().min_by_key(|entrant| entrant.time().to_bits());
            let Some(leader) = leader.filter(|leader| leader.verified.is_none()) else {
                return Ok(());
            };
            if !self.verify(leader)? && self.has_used(1.0) {
                let mut rest = entrants.iter().filter(|it| it.verified.is_none() && !it.has_failed);
                // The preset is the likeliest of the others to be sound.
                let preset = rest.find(|it| Some(it.number) == self.preset).map(|it| it.number);
                entrants.retain(|it| it.verified.is_some() || Some(it.number) == preset);
            }
        }
    }

    /// Gives `None` if the first of those `ahead` fails, or turns out to cost more than it seemed to.
    fn conclude(
        &mut self,
        entrants: &mut [Entrant],
        mut ahead: Vec<usize>,
    ) -> Result<Option<Tuning>, F::Error> {
        let place = |number| entrants.iter().position(|it| it.number == number && !it.has_failed);
        let (Some(first), of_preset) = (place(ahead[0]), self.preset.and_then(place)) else {
            return Ok(None);
        };
        if !self.verify(&mut entrants[first])? {
            return Ok(None);
        }
        let of_preset_ns = of_preset.and_then(|place| entrants[place].lifted_mean_ns());
        let mut finals = self.finish(&mut entrants[first], of_preset_ns)?;
        if let Some((_, Some(comparison))) = &finals
            && let Some(preset) =
                of_preset.filter(|&it| it != first && is_tie(comparison, self.threshold))
            && self.verify(&mut entrants[preset])?
            && let Some(own) = self.finish(&mut entrants[preset], None)?
        {
            ahead.retain(|&number| number != entrants[preset].number);
            ahead.insert(0, entrants[preset].number);
            finals = Some(own);
        }
        let Some((fresh, comparison)) = finals else { return Ok(None) };
        let ranking = rank(entrants, &ahead, fresh);
        let tied = ranking[1..].iter().map(|it| it.0).take_while(|it| ahead.contains(it)).collect();
        Ok(Some(Tuning { winner: ahead[0], tied, comparison, ranking, failures: vec![] }))
    }

    /// Gives an entrant its long run, unless it has had that, and tells whether all is as it seemed.
    fn verify(&mut self, entrant: &mut Entrant) -> Result<bool, F::Error> {
        if entrant.verified.is_some() {
            return Ok(true);
        }
        let share = self.budget.map_or(LONG_RUN, |all| all.mul_f64(LONG_RUN_SHARE));
        let (number, budget) = (entrant.number, share.clamp(SHORT_LOOK, LONG_RUN));
        let faults = |run: &Measurement| (cost::flattery(run), cost::lifted_mean_ns(run).is_some());
        let mut run = self.field.verify(number, budget)?;
        // The machine can cause either fault once, so the better of two runs counts.
        if let Some(first) = run.take_if(|run| faults(run) != (None, false)) {
            let second = self.field.verify(number, budget)?;
            run =
                second.map(|second| if faults(&first) < faults(&second) { first } else { second });
        }
        if let Some(warning) = run.as_ref().and_then(cost::flattery) {
            self.field.reject(number, &warning.to_string());
            run = None;
        }
        (entrant.has_failed, entrant.verified) = (run.is_none(), run);
        self.preset.take_if(|preset| entrant.has_failed && *preset == number);
        Ok(!entrant.has_failed && entrant.lifted_mean_ns().is_none())
    }

    fn has_used(&self, share: f64) -> bool {
        self.budget.is_some_and(|all| ((self.now)() - self.began).div_duration_f64(all) >= share)
    }

    /// Tells whether another look as long as this one would end within the budget.
    fn has_time_for(&self, look: &Measurement) -> bool {
        let left = self.budget.map(|all| all.saturating_sub((self.now)() - self.began));
        left.is_none_or(|left| look.wall_ns < left.as_nanos() as f64)
    }

    fn look(&mut self, number: usize, budget: Duration) -> Result<Option<Measurement>, F::Error> {
        let look = self.field.look(number, budget.max(SHORT_LOOK))?;
        if look.as_ref().is_some_and(|look| look.warnings.contains(&Warning::NoWork)) {
            self.field.reject(number, "it submits no work");
            return Ok(None);
        }
        Ok(look)
    }

    /// A preset that has failed once is not tried again.
    fn look_at_preset(&mut self, budget: Duration) -> Result<Option<Measurement>, F::Error> {
        let look = self.preset.map_or(Ok(None), |preset| self.look(preset, budget))?;
        self.preset = self.preset.filter(|_| look.is_some());
        Ok(look)
    }

    /// Gives candidates their first look, until none is left or their share of the time is used.
    fn enter(&mut self) -> Result<Vec<Entrant>, F::Error> {
        let (mut entrants, mut leader) = (Vec::new(), None::<(usize, f64)>);
        for draws in 0.. {
            if draws > 0 && self.has_used(if leader.is_some() { ENTRY_UNTIL } else { 1.0 }) {
                break;
            }
            let near = leader.filter(|_| self.has_used(SEARCH_FROM) && draws % RANDOM_ONE_IN != 0);
            let Some(number) = self.field.draw(near.map(|near| near.0))? else { break };
            if let Some(look) = self.look(number, SHORT_LOOK)? {
                let ahead = leader.filter(|leader| leader.1 <= look.median_ns);
                leader = ahead.or(Some((number, look.median_ns)));
                entrants.push(Entrant::new(number, look));
            }
        }
        Ok(entrants)
    }

    /// Gives the winner, and then those that are tied with it. It gives `None` if a leader failed.
    fn rounds(&mut self, entrants: &mut [Entrant]) -> Result<Option<Vec<usize>>, F::Error> {
        let mut looks_left = LOOKS_FOR_EACH * entrants.len() + SPARE_LOOKS;
        let (mut racers, threshold) = (entrants.iter_mut().collect::<Vec<_>>(), self.threshold);
        let mut is_over = |racers: &mut Vec<&mut Entrant>| {
            racers.retain(|racer| !racer.has_failed);
            let is_settled = rule::judge(racers, threshold);
            looks_left = looks_left.saturating_sub(racers.len());
            (is_settled || looks_left == 0 || racers[0].looks.len() >= MOST_ROUNDS).then_some(())
        };
        let take = |racer: &mut &mut Entrant| {
            if self.has_used(ROUNDS_UNTIL) {
                return Err(Cut::OutOfTime);
            }
            let budget = if racer.looks.len() == 1 { SHORT_LOOK } else { LOOK };
            match self.look(racer.number, budget).map_err(Cut::Error)? {
                Some(look) => racer.looks.push(look),
                None => racer.has_failed = true,
            }
            if racer.has_failed && racer.has_led { Err(Cut::LeaderFailed) } else { Ok(()) }
        };
        match is_over(&mut racers).map_or_else(|| rounds::run(&mut racers, take, is_over), Ok) {
            Err(Cut::Error(error)) => return Err(error),
            Err(Cut::LeaderFailed) => return Ok(None),
            Err(Cut::OutOfTime) | Ok(()) => {}
        }
        racers.retain(|racer| !racer.has_failed);
        rule::sort(&mut racers);
        rule::break_tie(&mut racers, self.preset, threshold);
        Ok(Some(racers.iter().map(|racer| racer.number).collect()))
    }

    /// Measures the winner afresh, in turns with the preset. The turns go on while its lead is too
    /// great for a tie, and yet unclear. It gives `None` if the winner fails.
    fn finish(
        &mut self,
        entrant: &mut Entrant,
        preset_mean_ns: Option<f64>,
    ) -> Result<Option<(Measurement, Option<Comparison>)>, F::Error> {
        let winner = entrant.number;
        let is_preset = self.preset == Some(winner);
        let (means_ns, threshold) = ([preset_mean_ns, entrant.lifted_mean_ns()], self.threshold);
        let mut sides = vec![(false, Vec::new()), (true, Vec::new())];
        let take = |(is_winner, looks): &mut (bool, Vec<Measurement>)| {
            // The preset is looked at once even so, since a speed-up is worth a small overrun.
            if looks.last().is_some_and(|last| !self.has_time_for(last)) {
                return Err(Cut::OutOfTime);
            }
            if is_preset && !*is_winner {
                return Ok(());
            }
            let look = if *is_winner {
                self.look(winner, FINAL_LOOK)
            } else {
                self.look_at_preset(FINAL_LOOK)
            };
            match look.map_err(Cut::Error)? {
                None if *is_winner => return Err(Cut::LeaderFailed),
                look => looks.extend(look),
            }
            Ok(())
        };
        let is_over = |sides: &mut Vec<(bool, Vec<Measurement>)>| {
            let (preset, winner) = (&sides[0].1, &sides[1].1);
            let is_hidden =
                |it: Comparison| it.verdict == Verdict::Unclear && !is_tie(&it, threshold);
            let goes_on = winner.len() % TURNS_FOR_A_LOOK != 0
                || compare(preset, winner, means_ns, threshold).is_ok_and(is_hidden);
            (!goes_on || winner.len() == MOST_TURNS).then_some(())
        };
        match rounds::run(&mut sides, take, is_over) {
            Err(Cut::Error(error)) => return Err(error),
            Err(Cut::LeaderFailed) => entrant.has_failed = true,
            Err(Cut::OutOfTime) | Ok(()) => {}
        }
        if entrant.has_failed {
            return Ok(None);
        }
        let (preset, winner) = (&sides[0].1, &sides[1].1);
        let comparison = match self.preset {
            None => None,
            Some(_) if is_preset => Some(Comparison {
                speedup: 1.0,
                interval: [1.0; 2],
                verdict: Verdict::Same,
                ..compare(winner, winner, [None; 2], threshold)?
            }),
            Some(_) => Some(compare(preset, winner, means_ns, threshold)?),
        };
        Ok(Some((summarise(winner), comparison)))
    }
}

fn is_tie(with_preset: &Comparison, threshold: f64) -> bool {
    with_preset.verdict != Verdict::Faster
        && with_preset.speedup <= 1.0 + threshold.max(MOST_TIED_LEAD)
}

/// Compares with one floor for both sides, so that a side's further launches count against it, as
/// they did in the race.
fn compare(
    preset: &[Measurement],
    winner: &[Measurement],
    lifted_means_ns: [Option<f64>; 2],
    threshold: f64,
) -> crate::Result<Comparison> {
    let turn = |(a, b): (&Measurement, &Measurement)| {
        let floor_ns = a.floor_ns.min(b.floor_ns);
        [(a, lifted_means_ns[0]), (b, lifted_means_ns[1])].map(|(side, ns)| Measurement {
            floor_ns,
            median_ns: ns.unwrap_or(side.median_ns),
            ..side.clone()
        })
    };
    let turns: Vec<_> = preset.iter().zip(winner).map(turn).collect();
    let comparison = Comparison::of_turns(&turns, threshold)?;
    Ok(Comparison { baseline: summarise(preset), candidate: summarise(winner), ..comparison })
}

fn summarise(looks: &[Measurement]) -> Measurement {
    if let [only] = looks {
        return only.clone();
    }
    let mut all = pool(&looks.iter().collect::<Vec<_>>());
    all.warnings.extend((looks.len() < FEWEST_SAMPLES).then_some(Warning::FewSamples));
    let is_noisy = all.interval_ns[1] - all.interval_ns[0] > NOISY_WIDTH * all.median_ns;
    all.warnings.extend(is_noisy.then_some(Warning::Noisy));
    all.warnings.sort();
    all.warnings.dedup();
    all
}

/// Lists those that are `ahead` in their order, and then the rest. The winner's figures are `fresh`.
fn rank(
    entrants: &mut [Entrant],
    ahead: &[usize],
    fresh: Measurement,
) -> Vec<(usize, Measurement)> {
    let mut all: Vec<_> = entrants.iter_mut().filter(|entrant| !entrant.has_failed).collect();
    rule::sort(&mut all);
    let is_ahead: std::collections::HashSet<_> = ahead.iter().collect();
    all.sort_by_key(|entrant| (entrant.number != ahead[0], !is_ahead.contains(&entrant.number)));
    let mut ranking: Vec<_> = all.iter().map(|one| (one.number, summarise(&one.looks))).collect();
    // Only the very first call can show that the input is used up.
    let slow_start = ranking[0].1.warnings.contains(&Warning::SlowFirstCall)
        && !fresh.warnings.contains(&Warning::SlowFirstCall);
    ranking[0].1 = fresh;
    ranking[0].1.warnings.extend(slow_start.then_some(Warning::SlowFirstCall));
    // One that is ranked with its slow calls shows them.
    for (entrant, (_, figures)) in
        all.iter().zip(&mut ranking).filter(|it| it.0.lifted_mean_ns().is_some())
    {
        figures.calls = entrant.verified.as_ref().and_then(|run| run.calls);
        figures.warnings.retain(|warning| *warning != Warning::RareSlowCalls);
        figures.warnings.push(Warning::RareSlowCalls);
    }
    ranking
}
