//! A clock that stands still while a profile is paused.

#[derive(Clone, Copy, Default)]
pub struct Pauses {
    is_paused: bool,
    /// When the latest pause began or ended.
    since: i64,
    /// What the clock read then.
    counted: i64,
}

impl Pauses {
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// What the clock reads at a time that is no earlier than the latest change.
    pub fn counted(&self, at: i64) -> i64 {
        self.counted + if self.is_paused { 0 } else { (at - self.since).max(0) }
    }
}

#[cfg(feature = "cli")]
impl Pauses {
    /// Begins or ends a pause, and gives the time at which it has, which is never before the last.
    pub fn toggle(&mut self, at: i64) -> i64 {
        *self = Self {
            is_paused: !self.is_paused,
            since: at.max(self.since),
            counted: self.counted(at),
        };
        self.since
    }

    /// The part of a stretch that counts, if no more than the latest change falls within it.
    pub fn counted_lately(&self, start: i64, end: i64) -> i64 {
        let change = self.since.clamp(start, end);
        if self.is_paused { change - start } else { end - change }
    }
}
