//! Tests of the tuner on the scripted device.

use super::{Output, Tuner};
use crate::{
    Bench, Error, Verdict,
    backend::{
        Timeline,
        scripted::{MS, Script, Scripted, US},
    },
};
use std::time::Duration;

#[test]
fn the_best_of_many_is_found_through_noise_drift_and_stalls_in_a_few_milliseconds_each() {
    for seed in 0..12 {
        fastrand::seed(seed);
        let mut times: Vec<_> = (0..60).map(|step| 204 * US + step * 3 * US).collect();
        times.push(200 * US);
        fastrand::shuffle(&mut times);
        let device = Script::default().start();
        let began = device.now();
        let work = |device: &Scripted, &ns: &i64| {
            let drift = 1.0 + 0.03 * (device.now() - began).as_secs_f64().sin();
            let stall = if fastrand::u8(..100) == 0 { 1.5 } else { 1.0 };
            device.kernel((ns as f64 * drift * stall * (1.0 + 0.01 * fastrand::f64())) as i64)
        };
        let tuning = Tuner::new().tune(&device, &times, work).unwrap();
        assert_eq!((times[tuning.winner], tuning.ranking.len()), (200 * US, 61), "seed {seed}");
        assert!(tuning.tied.len() <= 1 && device.now() - began < Duration::from_millis(61 * 12));
        let (truth, speedup) = (times[0] as f64 / 200e3, tuning.comparison.unwrap().speedup);
        assert!((speedup / truth - 1.0).abs() < 0.01, "{speedup} for {truth}");
    }
}

#[test]
fn equal_candidates_are_tied_and_gain_nothing_over_the_preset() {
    fastrand::seed(1);
    let work = |device: &Scripted, &ns: &i64| device.kernel(ns + fastrand::i64(0..US));
    let times = [MS, 2 * MS, MS + US, MS + 50 * US, MS];
    let tuning = Tuner::new().tune(&Script::default().start(), &times, work).unwrap();
    let mut ahead = [&[tuning.winner], &tuning.tied[..]].concat();
    ahead[1..].sort();
    assert_eq!((ahead, tuning.comparison.unwrap().verdict), (vec![0, 2, 4], Verdict::Same));
    assert_eq!([tuning.ranking[3].0, tuning.ranking[4].0], [3, 1]);
}

#[test]
fn a_tie_goes_to_the_preset_and_then_to_the_earlier_candidate() {
    for seed in 0..6 {
        fastrand::seed(seed);
        let tune = |times: &[i64], noise| {
            let work = |device: &Scripted, &ns: &i64| device.kernel(ns + fastrand::i64(0..noise));
            Tuner::new().tune(&Script::default().start(), times, work).unwrap()
        };
        let equal = tune(&[MS; 4], 40 * US);
        assert_eq!((equal.winner, equal.comparison.unwrap().interval), (0, [1.0; 2]));
        assert_eq!(tune(&[2 * MS, MS + 4 * US, MS, MS], US).winner, 1);
    }
}

#[test]
fn a_candidate_is_ranked_with_its_rare_slow_calls() {
    for (usual, slow) in [(2 * US, 22_500 * US), (400 * US, 4_900 * US)] {
        let mut calls = 0;
        let work = |device: &Scripted, &is_honest: &bool| {
            calls += i32::from(!is_honest);
            device.kernel(if is_honest {
                500 * US
            } else {
                [usual, slow][usize::from(calls % 30 == 0)]
            })
        };
        let tuning = Tuner::new().tune(&Script::default().start(), &[false, true], work).unwrap();
        let loser = &tuning.ranking[1].1;
        assert_eq!(tuning.winner, 1, "{tuning}");
        assert!(loser.calls.is_some_and(|calls| calls.mean_ns > 520e3), "{tuning}");
    }
}

#[test]
fn slow_calls_count_on_both_sides_and_under_a_short_budget() {
    let mut calls = 0;
    let mut work = |device: &Scripted, &(usual, slow): &(i64, i64)| {
        calls += 1;
        device.kernel(US * if calls % 15 == 0 { slow } else { usual })
    };
    let mut winner = |tuner: Tuner, candidates: &[_]| {
        tuner.tune(&Script::default().start(), candidates, &mut work).unwrap().winner
    };
    assert_eq!(winner(Tuner::new(), &[(100, 850), (60, 885)]), 1);
    assert_eq!(winner(Tuner::new().budget(Duration::from_secs(1)), &[(500, 500), (2, 11_250)]), 0);
}

#[test]
fn no_candidate_is_dropped_on_one_sample() {
    let mut calls = 0;
    let work = |device: &Scripted, &ns: &i64| {
        calls += i32::from(ns == 9 * MS);
        device.kernel(if ns == 9 * MS && calls <= 2 { 5 * ns } else { ns })
    };
    let tuning = Tuner::new().tune(&Script::default().start(), &[10 * MS, 9 * MS], work).unwrap();
    assert_eq!(tuning.winner, 1);
}

#[test]
fn a_lead_that_disturbed_turns_hide_gets_more_turns() {
    let mut calls = 0;
    let work = |device: &Scripted, &ns: &i64| {
        calls += i32::from(ns == 10 * MS);
        device.kernel(if ns == 10 * MS && calls % 5 == 0 { 12 * MS } else { ns })
    };
    let tuning = Tuner::new().tune(&Script::default().start(), &[11 * MS, 10 * MS], work).unwrap();
    assert_eq!((tuning.winner, tuning.comparison.unwrap().verdict), (1, Verdict::Faster));
}

#[test]
fn an_output_must_be_the_presets_on_fresh_input_and_after_many_calls() {
    let names = ["preset", "wrong", "remembers", "decays", "flaky", "rounds"];
    #[derive(Default)]
    struct State {
        input: f64,
        output: f64,
        first: Option<f64>,
        calls: [u32; 2],
    }
    let renew = |_: &Scripted, state: &mut State, seed: u64| {
        (state.input, state.output) = (seed as f64, 0.0);
        Ok(())
    };
    let work = |device: &Scripted, state: &mut State, &name: &&str| {
        let is_cleared = state.output == 0.0;
        state.calls[0] += u32::from(name == "decays");
        state.calls[1] += u32::from(name == "flaky" && is_cleared);
        state.output = match name {
            "wrong" => 1.0,
            "remembers" => *state.first.get_or_insert(state.input),
            "decays" if state.calls[0] > 200 => 1.0,
            "flaky" if state.calls[1].is_multiple_of(3) => 1.0,
            "rounds" => state.input * 1.000_001,
            _ => state.input,
        };
        device.kernel(
            US * if name == "preset" {
                900
            } else if name == "rounds" {
                500
            } else {
                300
            },
        )
    };
    let output = |_: &Scripted, state: &mut State| Ok(Output::new([state.output], 1e-4));
    let (device, state) = (Script::default().start(), &mut State::default());
    fastrand::seed(1);
    let tuning =
        Tuner::new().tune_with_output(&device, &names, state, renew, work, output).unwrap();
    assert_eq!((tuning.winner, tuning.failures.len()), (5, 4), "{tuning}");
}

#[test]
fn the_99th_percentile_has_the_slow_calls_that_most_looks_miss() {
    let mut calls = 0;
    let work = |device: &Scripted, _: &()| {
        calls += 1;
        device.kernel(if calls % 100 >= 80 { 900 * US } else { 300 * US })
    };
    let tuning = Tuner::new().tune(&Script::default().start(), &[()], work).unwrap();
    let winner = &tuning.ranking[0].1;
    assert!(winner.calls.unwrap().p99_ns >= 900e3, "{winner}");
}

#[test]
fn more_launches_count_against_a_candidate() {
    let work = |device: &Scripted, &(launches, ns): &(u32, i64)| {
        (0..launches).try_for_each(|_| device.kernel(ns))
    };
    let candidates = [(10, US), (1, 11 * US)];
    let tuning = Tuner::new().tune(&Script::default().start(), &candidates, work).unwrap();
    assert_eq!((tuning.winner, tuning.comparison.unwrap().verdict), (1, Verdict::Faster));
}

#[test]
fn a_candidate_that_is_wrong_idle_or_fails_at_any_time_cannot_win() {
    let names = ["fails", "slow", "wrong", "idle", "fails later", "right"];
    for calls_to_failure in [0, 30, 60, 200] {
        let check = |_: &Scripted, _: &mut u32, name: &&str| match *name {
            "wrong" => Err(Error::other("wrong")),
            _ => Ok(()),
        };
        let work = |device: &Scripted, calls: &mut u32, name: &&str| {
            *calls += u32::from(*name == "fails later");
            match *name {
                "fails later" if *calls <= calls_to_failure => device.kernel(100 * US),
                "idle" => Ok(()),
                "slow" => device.kernel(900 * US),
                "wrong" => device.kernel(US),
                "right" => device.kernel(300 * US),
                _ => Err(Error::other("broken")),
            }
        };
        let device = Script::default().start();
        let tuning = Tuner::new().tune_with_check(&device, &names, &mut 0, check, work).unwrap();
        let failed: Vec<_> = tuning.failures.iter().map(|failure| failure.0).collect();
        assert_eq!((tuning.winner, failed, tuning.ranking.len()), (5, vec![0, 2, 3, 4], 2));
        assert!(tuning.comparison.is_none());
    }
}

#[test]
fn a_field_too_large_for_the_budget_is_searched_near_the_best() {
    fastrand::seed(2);
    let (device, numbers) = (Script::default().start(), (0..3_000).collect::<Vec<i64>>());
    let (began, budget) = (device.now(), Duration::from_millis(800));
    let work =
        |device: &Scripted, number: &i64| device.kernel(200 * US + (number - 1_234).abs() * 3 * US);
    let tuning = Tuner::new().budget(budget).tune(&device, &numbers, work).unwrap();
    assert!(tuning.winner == 1_234 && tuning.ranking.len() < 500, "{}", tuning.winner);
    assert!(device.now() - began < budget + Duration::from_millis(10));
}

#[test]
fn a_race_that_cannot_be_run_says_why() {
    let refusal = |tuner: Tuner, candidates: &[u8]| {
        let work = |_: &Scripted, _: &u8| Err::<(), _>(Error::other("broken"));
        tuner.tune(&Script::default().start(), candidates, work).unwrap_err().to_string()
    };
    assert!(refusal(Tuner::new(), &[]).contains("no candidate"));
    assert!(
        refusal(Tuner::new(), &[1, 2]).contains("all 2 candidates failed, the first with: broken")
    );
    assert!(refusal(Tuner::new().budget(Duration::ZERO), &[1]).contains("budget"));
    assert!(refusal(Tuner::new().bench(Bench::sustained()), &[1]).contains("sustained"));
}
