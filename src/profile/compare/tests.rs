//! Comparisons of profiles whose every call is known.

use super::{Changes, pairing::Basis};
use crate::{
    Verdict::{self, Faster, Same, Slower, Unclear},
    profile::{Kind, Process, Profile, Row},
};
use std::iter::repeat_n;

const US: i64 = 1_000;
const MS: i64 = 1_000 * US;

/// Each call has a size and a time.
fn kernel(name: &str, calls: impl IntoIterator<Item = (u64, i64)>) -> Row {
    let mut row = Row::new(name.into(), Kind::ParFor);
    calls.into_iter().for_each(|(size, ns)| row.add_call(&[size], Some(ns)));
    row
}

fn steady(name: &str, calls: usize, ns: i64) -> Row {
    kernel(name, repeat_n((1, ns), calls))
}

fn at(source: &str, mut row: Row) -> Row {
    row.details.source = Some(source.into());
    row
}

fn profile(tree: &[Row]) -> Profile {
    vec![Process { tree: tree.into(), ..Process::default() }].try_into().unwrap()
}

fn compare(baseline: &[Row], candidate: &[Row]) -> Changes {
    Changes::between(&[baseline, candidate].map(profile), &|_| true, 0.05)
}

/// The verdicts on the first pair and on the total.
fn verdicts(changes: &Changes) -> [Verdict; 2] {
    [changes.pairs[0].change, changes.total].map(|change| change.unwrap().verdict)
}

#[test]
fn a_renamed_kernel_decides_by_the_total_and_a_negligible_row_fails_nothing() {
    for calls in [1, 20] {
        let slow = [steady("naive", calls, 76 * MS), steady("map", 20, 3 * US)];
        let fast = [steady("tiled", calls, 6 * MS), steady("map", 20, 5 * US)];
        let (forth, back) = (compare(&slow, &fast), compare(&fast, &slow));
        assert_eq!([&forth, &back].map(|it| it.total.unwrap().verdict), [Faster, Slower]);
        assert_eq!([forth.fails(false), back.fails(false)], [false, true]);
        let map = forth.pairs.last().unwrap();
        assert!(map.is_negligible && map.change.unwrap().verdict == Slower);
    }
}

#[test]
fn launches_of_many_sizes_are_compared_size_by_size_through_outliers() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut shrinking = |scale: f64| {
        let mut held_up = || if random.u8(..8) == 0 { random.i64(0..8 * MS) } else { 0 };
        [kernel("step", (1..=60).map(|n| (n, (scale * 1e4) as i64 * (n * n) as i64 + held_up())))]
    };
    for _ in 0..50 {
        let [first, again, slower] = [1.0, 1.0, 1.2].map(&mut shrinking);
        assert!(!compare(&first, &again).fails(false));
        assert_eq!(verdicts(&compare(&first, &slower)), [Slower; 2]);
    }
}

#[test]
fn a_change_in_the_usual_call_or_in_the_rare_ones_is_found() {
    let phases =
        |first, rest| [kernel("k", repeat_n((1, first), 200).chain(repeat_n((1, rest), 1000)))];
    let baseline = phases(30 * MS, 100 * US);
    assert_eq!(verdicts(&compare(&baseline, &phases(30 * MS, 500 * US))), [Slower; 2]);
    assert_eq!(verdicts(&compare(&baseline, &phases(90 * MS, 100 * US))), [Slower; 2]);
    assert_eq!(verdicts(&compare(&baseline, &baseline)), [Same; 2]);
}

#[test]
fn more_calls_of_the_large_size_change_the_total_and_not_the_kernel() {
    let mixed = |large| [kernel("k", repeat_n((1, MS), 50).chain(repeat_n((9, 9 * MS), large)))];
    assert_eq!(verdicts(&compare(&mixed(10), &mixed(100))), [Same, Slower]);
}

#[test]
fn lambdas_that_were_renumbered_keep_their_pairs_and_twins_are_doubtful() {
    let lambda =
        |number, calls, ns| at("main", steady(&format!("main::{{lambda()#{number}}}"), calls, ns));
    let baseline = [lambda(1, 30, 2 * MS), lambda(2, 30, 10 * US)];
    let changes =
        compare(&baseline, &[lambda(1, 1, 5 * US), lambda(2, 30, 2 * MS), lambda(3, 30, 10 * US)]);
    let seen = changes.pairs.iter().map(|pair| (pair.basis, pair.change.map(|it| it.verdict)));
    let same = (Basis::Likeness, Some(Same));
    assert_eq!(Vec::from_iter(seen), [(Basis::Name, None), same, same]);
    assert!(!changes.fails(true));

    let twins = compare(&[lambda(1, 30, MS)], &[lambda(1, 30, MS), lambda(2, 30, MS)]);
    assert_eq!(twins.pairs.iter().filter(|pair| pair.is_doubtful()).count(), 1);
}

#[test]
fn a_kernel_of_another_name_and_speed_is_known_by_its_line() {
    let baseline =
        [at("/a/x.cpp:7", steady("one", 9, MS)), at("/a/x.cpp:9", steady("two", 9, 9 * MS))];
    let candidate =
        [at("/b/x.cpp:7", steady("red", 9, 2 * MS)), at("/b/x.cpp:9", steady("blue", 9, 7 * MS))];
    let changes = compare(&baseline, &candidate);
    let seen = changes.pairs.iter().map(|pair| (pair.basis, pair.change.unwrap().verdict));
    assert_eq!(Vec::from_iter(seen), [(Basis::Source, Faster), (Basis::Source, Slower)]);
}

#[test]
fn one_call_each_or_a_run_that_was_cut_short_fails_only_a_strict_comparison() {
    let lone = compare(&[steady("k", 1, 9 * MS)], &[steady("k", 1, 9 * MS)]);
    assert_eq!((verdicts(&lone), lone.fails(false), lone.fails(true)), ([Unclear; 2], false, true));

    let rows = [steady("k", 50, MS), steady("upload", 1, 5 * MS)];
    assert!(!compare(&rows, &rows).fails(true));
    let mut sides = [profile(&rows), profile(&rows)];
    sides[1].processes[0].partial = true;
    let cut = Changes::between(&sides, &|_| true, 0.05);
    assert_eq!([cut.fails(false), cut.fails(true)], [false, true]);
}

#[test]
fn more_time_is_found_whichever_sizes_it_is_in() {
    let of = |groups: &[(u64, i64, usize)]| {
        [kernel("k", groups.iter().flat_map(|&(size, ms, calls)| repeat_n((size, ms * MS), calls)))]
    };
    let falling = |sizes: u64, scale: &dyn Fn(u64) -> f64| {
        [kernel("k", (1..=sizes).rev().map(|n| (n, (scale(n) * 1e4 * (n * n) as f64) as i64)))]
    };
    for [baseline, candidate] in [
        [of(&[(1, 1, 500), (9, 9, 100)]), of(&[(1, 1, 100), (9, 9, 500)])],
        [of(&[(1, 1, 1000)]), of(&[(1, 1, 950), (15, 15, 50)])],
        [of(&[(1, 0, 100)]), of(&[(1, 5, 100)])],
        [falling(60, &|_| 1.0), falling(60, &|n| if n % 4 == 0 { 4.0 } else { 1.0 })],
        [falling(400, &|_| 1.0), falling(400, &|_| 1.1)],
        [falling(5_000, &|_| 1.0), falling(5_000, &|_| 1.1)],
    ] {
        assert_eq!(verdicts(&compare(&baseline, &candidate))[1], Slower);
        assert!(
            !compare(&candidate, &baseline).fails(false)
                && !compare(&baseline, &baseline).fails(true)
        );
    }
}

#[test]
fn lambdas_that_swap_their_numbers_or_a_row_that_gains_its_times_fail_nothing() {
    let both = |[first, second]: [&str; 2]| {
        [at("x.cpp:10", steady(first, 50, 2 * MS)), at("x.cpp:20", steady(second, 50, MS / 2))]
    };
    assert!(!compare(&both(["f#1", "f#2"]), &both(["f#2", "f#1"])).fails(true));

    let mut untimed = Row::new("k".into(), Kind::ParFor);
    untimed.add_call(&[], None);
    let other = steady("j", 50, MS);
    assert!(!compare(&[untimed, other.clone()], &[steady("k", 100, MS), other]).fails(false));
}
