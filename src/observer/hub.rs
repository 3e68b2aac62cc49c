//! Takes in the records of this process, and hands a copy to each recorder that is listening.

use super::{
    attach::attached,
    device::Device,
    names::Kernel,
    record::{self, Api, Cost, Ran, Record, Request, Submitted, Tag},
};
use crate::base::lock::lock;
use std::{
    collections::BTreeMap,
    slice,
    sync::{Mutex, OnceLock},
};

/// A recorder holds no more entries than this, which are those of a million commands.
pub const MOST_ENTRIES: usize = 1 << 21;

#[derive(Clone, Copy)]
pub enum Entry {
    Submitted(Submitted),
    Ran(Ran),
    Waited { thread: u32 },
}

/// One recorder's part.
pub struct Listener {
    pub thread: u32,
    /// It is `None` between logs.
    pub entries: Option<Vec<Entry>>,
}

pub struct Hub {
    pub listeners: BTreeMap<usize, Listener>,
    pub devices: BTreeMap<u32, Device>,
    /// A name is worked out only when it is needed, and not inside the driver's call.
    kernels: BTreeMap<u32, (record::Kernel, String, OnceLock<Kernel>)>,
    pub latest_note: String,
    /// The metrics that have been read, by the kernel's id.
    pub counted: Vec<(u32, String)>,
}

/// The observer holds its own locks when it takes this one, so it is never called under it.
pub static HUB: Mutex<Hub> = Mutex::new(Hub {
    listeners: BTreeMap::new(),
    devices: BTreeMap::new(),
    kernels: BTreeMap::new(),
    latest_note: String::new(),
    counted: Vec::new(),
});

impl Hub {
    pub fn kernel(&self, id: u32) -> Option<&Kernel> {
        let (record, symbol, kernel) = self.kernels.get(&id)?;
        Some(kernel.get_or_init(|| Kernel::new(*record, symbol)))
    }

    fn take(&mut self, record: Record) {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let entry = match record {
            Record::Submitted(submitted) => Entry::Submitted(submitted),
            Record::Ran(ran) => Entry::Ran(ran),
            Record::Spent(spent) if spent.cost == Cost::Waiting => {
                Entry::Waited { thread: spent.thread }
            }
            Record::Device(device, facts) => {
                return drop(self.devices.insert(device.id, Device::new(device, facts)));
            }
            Record::Kernel(kernel, name) => {
                return drop(self.kernels.insert(kernel.id, (kernel, text(name), OnceLock::new())));
            }
            Record::Counted(of, metrics) => return self.counted.push((of.kernel, text(metrics))),
            Record::Note(note) => return self.latest_note = text(note),
            _ => return,
        };
        let logs = self.listeners.values_mut().filter_map(|listener| listener.entries.as_mut());
        logs.filter(|log| log.len() < MOST_ENTRIES).for_each(|log| log.push(entry));
    }
}

unsafe extern "C" fn sink(tag: Tag, body: *const u8, bytes: usize) {
    // SAFETY: The observer passes its own buffer, which it leaves alone until this returns.
    if let Some(record) = Record::new(tag, unsafe { slice::from_raw_parts(body, bytes) }) {
        lock(&HUB).take(record);
    }
}

/// Keeps the source of an API recording. It stops with the last of these.
pub struct Source(Api);

static USERS: Mutex<BTreeMap<u8, usize>> = Mutex::new(BTreeMap::new());

impl Source {
    /// The error says why the source cannot record.
    pub fn start(api: Api) -> Result<Self, String> {
        let (observer, mut users) = (attached()?, lock(&USERS));
        let users = users.entry(api.repr).or_default();
        observer.send_to(Some(sink));
        if *users == 0 && !observer.ask(api, Request::Start) {
            return Err(lock(&HUB).latest_note.clone());
        }
        *users += 1;
        Ok(Self(api))
    }

    /// Fetches the records of the commands that have ended, and tells whether any are left.
    pub fn read(&self) -> bool {
        attached().is_ok_and(|observer| observer.ask(self.0, Request::Read))
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        let mut users = lock(&USERS);
        let users = users.entry(self.0.repr).or_default();
        *users -= 1;
        if let (0, Ok(observer)) = (*users, attached()) {
            observer.ask(self.0, Request::Stop);
        }
    }
}
