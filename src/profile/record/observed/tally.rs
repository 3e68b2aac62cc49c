//! A *tally* sums the calls of one row on one device, until that device's floor is known.

use crate::{
    observer::{device::Device, names::Kernel, record::Work},
    profile::{Details, Row, Times},
};

#[derive(Clone)]
pub struct Tally {
    /// The node of the region that the calls were submitted in.
    pub parent: usize,
    pub row: Row,
    /// Where its calls are in the trace.
    pub spans: Vec<usize>,
    /// The work of the latest call.
    latest: Work,
    /// The size of that work.
    size: Vec<u64>,
}

impl Tally {
    pub fn new(parent: usize, of: &Row) -> Self {
        let (spans, latest, size) = Default::default();
        Self { parent, row: Row::new(of.name.clone(), of.kind), spans, latest, size }
    }

    pub fn add(
        &mut self,
        work: &Work,
        kernel: Option<&Kernel>,
        device: Option<&Device>,
        ns: Option<i64>,
    ) {
        // A launch like the one before it adds no detail.
        if *work != self.latest || work.bytes > 0 {
            let ([global_range, local_range], bytes) =
                (work.ranges(), Some(work.bytes).filter(|&bytes| bytes > 0));
            self.size = global_range.clone().unwrap_or(Vec::from_iter(bytes));
            let details = Details {
                demangled: kernel.is_some_and(|kernel| kernel.is_demangled),
                bytes,
                timed_bytes: ns.and(bytes),
                global_range,
                local_range,
                private_bytes: kernel.and_then(|kernel| kernel.private_bytes),
                spill_bytes: kernel.and_then(|kernel| kernel.spill_bytes),
                resources: kernel
                    .zip(device)
                    .map(|(it, on)| on.with_occupancy(it.resources, work))
                    .unwrap_or_default(),
                ..Details::default()
            };
            match self.row.times.calls {
                0 => self.row.details = details,
                _ => self.row.details.add(&details),
            }
            self.latest = *work;
        }
        self.row.add_call(&self.size, ns);
    }

    /// Takes the floor off each call, and tells whether any time is left.
    pub fn take_off(&mut self, floor_seconds: f64) -> bool {
        for size in &mut self.row.sizes {
            take_off(&mut size.times, floor_seconds);
            size.histogram.take_off(floor_seconds);
        }
        take_off(&mut self.row.times, floor_seconds);
        self.row.details.exact = true;
        self.row.times.total_seconds > 0.0 || self.row.times.timed() == 0.0
    }
}

fn take_off(times: &mut Times, floor_seconds: f64) {
    times.total_seconds = (times.total_seconds - times.timed() * floor_seconds).max(0.0);
    // The floor is a mean, so a single call can read less. Its net time is then not known.
    for one in [&mut times.min_seconds, &mut times.max_seconds] {
        *one = one.map(|seconds| seconds - floor_seconds).filter(|&seconds| seconds > 0.0);
    }
}
