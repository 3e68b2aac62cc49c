//! Keeps the order of the work that several in-order queues do on one allocation.
//!
//! Two *uses* conflict if their bytes overlap and one of them writes. A queue waits for the *end* of
//! each earlier use on another queue that conflicts with its own. Where that end is not known, a
//! barrier on the other queue stands in for it, and so all that queue's work so far is waited for.

use crate::Result;
use std::{
    mem,
    sync::atomic::{AtomicU64, Ordering},
};

/// With more uses than this, those that have ended are forgotten. If over half are left, each
/// queue's are merged into one.
const MOST_USES: usize = 64;
/// After a queue has had to wait, so many more uses get a barrier for their end. Memory that stays
/// with one queue for longer stops paying for them, so that they do not add to a benchmark's time.
const USES_TO_MARK: u8 = 16;

/// The number of the latest use that has been recorded, of any allocation.
static LATEST: AtomicU64 = AtomicU64::new(0);

/// What keeping the order needs of a queue.
pub trait InOrder: Clone + PartialEq {
    /// A point in a queue's work.
    type End: Clone;
    fn end_so_far(&self) -> Result<Self::End>;
    fn follow(&self, end: &Self::End) -> Result<()>;
    fn has_passed(end: &Self::End) -> bool;
}

/// The bytes from `start` to `end` of an allocation, and whether they are written or only read.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub start: usize,
    pub end: usize,
    pub writes: bool,
}

impl Touch {
    fn conflicts_with(self, other: Self) -> bool {
        (self.writes || other.writes) && self.start.max(other.start) < self.end.min(other.end)
    }
}

/// A moment before a submission. Uses that other threads record after it may have been submitted
/// later than that one, which therefore cannot stand for them.
#[derive(Clone, Copy)]
pub struct Moment(u64);

impl Moment {
    #[inline]
    pub fn now() -> Self {
        Self(LATEST.load(Ordering::SeqCst))
    }
}

struct Use<Q: InOrder> {
    queue: Q,
    touch: Touch,
    end: Option<Q::End>,
    number: u64,
    /// The queues that already wait for it.
    followers: Vec<Q>,
}

impl<Q: InOrder> Use<Q> {
    fn new(queue: &Q, touch: Touch, end: Option<Q::End>) -> Self {
        let number = LATEST.fetch_add(1, Ordering::SeqCst) + 1;
        Self { queue: queue.clone(), touch, end, number, followers: Vec::new() }
    }
}

/// The uses of one allocation that later work may still have to wait for.
pub struct Uses<Q: InOrder> {
    uses: Vec<Use<Q>>,
    marks_left: u8,
}

impl<Q: InOrder> Uses<Q> {
    /// Begins with whatever `queue` has done so far to an allocation of so many bytes.
    pub fn after(queue: &Q, bytes: usize) -> Self {
        let all = Touch { start: 0, end: bytes, writes: true };
        Self { uses: vec![Use::new(queue, all, None)], marks_left: 0 }
    }

    /// Makes `queue` wait for the uses that conflict with one that it is about to be given.
    pub fn prepare(&mut self, queue: &Q, touch: Touch) -> Result<()> {
        for earlier in self.uses.iter_mut().filter(|earlier| earlier.touch.conflicts_with(touch)) {
            if earlier.queue != *queue && !earlier.followers.contains(queue) {
                let end = earlier.end.take().map_or_else(|| earlier.queue.end_so_far(), Ok)?;
                queue.follow(earlier.end.insert(end))?;
                earlier.followers.push(queue.clone());
                self.marks_left = USES_TO_MARK;
            }
        }
        Ok(())
    }

    /// Whether the next use's end is worth a barrier.
    pub fn wants_end(&self) -> bool {
        self.marks_left > 0
    }

    /// Takes note of a use that was prepared at `moment`, and has been submitted.
    pub fn record(&mut self, queue: &Q, touch: Touch, end: Option<Q::End>, moment: Moment) {
        self.marks_left = self.marks_left.saturating_sub(1);
        // Whatever must wait for one of these will wait for the new use, which comes after it.
        self.uses.retain(|old| {
            let is_inside = touch.start <= old.touch.start && old.touch.end <= touch.end;
            let is_like = touch.writes || (old.queue == *queue && !old.touch.writes);
            !(is_inside && is_like && old.number <= moment.0)
        });
        self.uses.push(Use::new(queue, touch, end));
        if self.uses.len() > MOST_USES {
            self.uses.retain(|old| !old.end.as_ref().is_some_and(Q::has_passed));
            if self.uses.len() > MOST_USES / 2 {
                self.merge();
            }
        }
    }

    fn merge(&mut self) {
        let mut merged = Vec::<Use<Q>>::new();
        for Use { queue, touch, .. } in mem::take(&mut self.uses) {
            match merged.iter_mut().find(|one| one.queue == queue) {
                Some(Use { touch: all, .. }) => {
                    (all.start, all.end) = (all.start.min(touch.start), all.end.max(touch.end));
                    all.writes |= touch.writes;
                }
                // With an end it can be forgotten later, and so can its queue.
                None => merged.push(Use::new(&queue, touch, queue.end_so_far().ok())),
            }
        }
        self.uses = merged;
    }

    /// Gives the queue and the end of each use that the host must wait for.
    pub fn before(&self, touch: Touch) -> Vec<(Q, Option<Q::End>)> {
        let conflicting = self.uses.iter().filter(|old| old.touch.conflicts_with(touch));
        conflicting.map(|old| (old.queue.clone(), old.end.clone())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{cell::RefCell, rc::Rc};

    const QUEUES: usize = 4;
    /// For each queue, how many of its commands are known to come first.
    type Clock = [u32; QUEUES];

    /// A queue whose work never ends, so that only waits put it in order.
    #[derive(Clone, PartialEq)]
    struct Model(usize, Rc<RefCell<Clock>>);

    impl InOrder for Model {
        type End = Clock;
        fn end_so_far(&self) -> Result<Clock> {
            Ok(*self.1.borrow())
        }
        fn follow(&self, end: &Clock) -> Result<()> {
            self.1.borrow_mut().iter_mut().zip(end).for_each(|(own, &end)| *own = end.max(*own));
            Ok(())
        }
        fn has_passed(_: &Clock) -> bool {
            false
        }
    }

    impl Model {
        fn all() -> [Self; QUEUES] {
            std::array::from_fn(|index| Self(index, Rc::default()))
        }

        fn submit(&self) -> Clock {
            self.1.borrow_mut()[self.0] += 1;
            *self.1.borrow()
        }

        fn run(&self, uses: &mut Uses<Self>, touch: Touch, has_end: bool) -> Clock {
            let moment = Moment::now();
            uses.prepare(self, touch).unwrap();
            let clock = self.submit();
            uses.record(self, touch, (has_end || uses.wants_end()).then_some(clock), moment);
            clock
        }
    }

    fn touch(start: usize, end: usize, writes: bool) -> Touch {
        Touch { start, end, writes }
    }

    /// This is stated apart from `conflicts_with`, so that a fault there shows.
    fn could_race(a: Touch, b: Touch) -> bool {
        let is_empty = a.start == a.end || b.start == b.end;
        let are_apart = a.end <= b.start || b.end <= a.start;
        !is_empty && !are_apart && (a.writes || b.writes)
    }

    #[test]
    fn every_conflict_is_in_order_for_the_queues_and_the_host_and_the_list_stays_short() {
        for seed in 0..40 {
            let (queues, mut rng) = (Model::all(), fastrand::Rng::with_seed(seed));
            let (mut uses, longest) = (Uses::after(&queues[0], 1000), rng.usize(1..1000));
            let mut history = vec![(0, touch(0, 1000, true), queues[0].submit())];
            for _ in 0..300 {
                let start = rng.usize(..1000);
                let new = touch(start, (start + rng.usize(..=longest)).min(1000), rng.bool());
                let mut host = Model(0, Rc::default());
                for (queue, end) in uses.before(new) {
                    host.follow(&end.unwrap_or_else(|| *queue.1.borrow())).unwrap();
                }
                host.0 = rng.usize(..QUEUES);
                let clock = queues[host.0].run(&mut uses, new, rng.bool());
                for (queue, _, old) in history.iter().filter(|old| could_race(old.1, new)) {
                    assert!(old[*queue] <= clock[*queue].min(host.1.borrow()[*queue]), "{seed}");
                }
                history.push((host.0, new, clock));
                assert!(uses.uses.len() <= MOST_USES);
            }
        }
    }

    #[test]
    fn an_upload_waits_for_the_product_on_its_own_half_and_not_for_the_one_after_it() {
        let [copies, products, ..] = Model::all();
        let mut uses = Uses::after(&copies, 2);
        for step in 0..100 {
            let half = |writes| touch(step % 2, step % 2 + 1, writes);
            let upload = copies.run(&mut uses, half(true), true);
            assert_eq!(upload[products.0], (step as u32).saturating_sub(1));
            products.run(&mut uses, half(false), false);
        }
    }

    #[test]
    fn readers_do_not_wait_for_each_other_and_memory_that_stays_put_stops_asking_for_ends() {
        let [writer, one, other, _] = Model::all();
        let mut uses = Uses::after(&writer, 8);
        one.run(&mut uses, touch(0, 8, false), false);
        for _ in 0..USES_TO_MARK {
            assert_eq!(other.run(&mut uses, touch(0, 8, false), false)[one.0], 0);
        }
        assert!(!uses.wants_end() && uses.uses.len() == 3);
    }

    #[test]
    fn a_read_that_overtakes_another_threads_is_not_forgotten() {
        let [readers, writer, ..] = Model::all();
        let (mut uses, moment) = (Uses::after(&readers, 8), Moment::now());
        let first = readers.submit();
        let second = readers.run(&mut uses, touch(0, 8, false), true);
        uses.uses[0].end = Some([0; QUEUES]);
        uses.record(&readers, touch(0, 8, false), Some(first), moment);
        assert_eq!(writer.run(&mut uses, touch(0, 8, true), true)[readers.0], second[readers.0]);
    }
}
