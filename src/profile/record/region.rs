//! Named stretches of the host's time.

use super::{
    ledger::Thread,
    shared::{Shared, Source},
};
use crate::{base::lock::lock, profile::Kind};
use std::{marker::PhantomData, sync::Arc, time::Instant};

/// A named stretch of one thread's time, which ends when this is dropped. Regions nest up to 64
/// deep, and never count as kernel time.
#[derive(derive_more::Debug)]
#[must_use = "the region ends when this is dropped"]
#[debug("Region {{ .. }}")]
pub struct Region {
    shared: Arc<Shared>,
    serial: Option<u64>,
    lane: Option<Arc<dyn Source>>,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Region {
    pub(super) fn open(shared: &Arc<Shared>, name: &str, lane: Option<Arc<dyn Source>>) -> Self {
        lane.iter().for_each(|lane| lane.drain());
        let now = shared.since_start(Instant::now());
        let serial = lock(&shared.ledger).open(Thread::current(), name, Kind::Region, now);
        Self { shared: shared.clone(), serial, lane, stays_on_its_thread: PhantomData }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        self.lane.iter().for_each(|lane| lane.drain());
        if let Some(serial) = self.serial {
            let now = self.shared.since_start(Instant::now());
            lock(&self.shared.ledger).close(Thread::current(), serial, now);
        }
    }
}
