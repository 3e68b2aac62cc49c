//! The regions that a process has open, from whichever interface they come.

use super::kokkos;
use crate::{
    observer::record::{Pop, Push, Scope},
    profile::{
        Kind,
        record::ledger::{Ledger, MOST_PATHS, Thread},
    },
};
use std::collections::{BTreeMap, HashMap};

pub fn thread(id: u32) -> Thread {
    Thread { number: id as usize, title: |number| format!("thread {number}") }
}

#[derive(Clone)]
struct Open {
    key: u64,
    /// The ledger has none for a region that is nested too deep.
    serial: Option<u64>,
    is_dispatch: bool,
    is_chosen: bool,
}

#[derive(Clone, Default)]
pub struct Regions {
    /// The names that the user has chosen, and whether each has come up.
    pub chosen: BTreeMap<String, bool>,
    /// For each thread that has any, from the outermost in.
    open: HashMap<u32, Vec<Open>>,
    /// The nodes of Kokkos's dispatches, and whether each has held a region.
    pub dispatches: BTreeMap<usize, bool>,
    /// The names behind the labels of dispatches, where those are mangled.
    pub labels: HashMap<String, Option<String>>,
}

impl Regions {
    /// Whether what a thread submits now is within the user's choice.
    pub fn admits(&self, thread: u32) -> bool {
        self.chosen.is_empty()
            || self.open.get(&thread).is_some_and(|open| open.iter().any(|one| one.is_chosen))
    }

    /// The node whose name a command goes by. Within a dispatch that is the dispatch's.
    pub fn shown(&self, parent: usize, node: usize) -> usize {
        if self.dispatches.contains_key(&parent) { parent } else { node }
    }

    /// Begins a region at the time `at`, and tells whether it is a chosen one.
    pub fn push(&mut self, ledger: &mut Ledger, push: Push, label: &str, at: i64) -> bool {
        let (on, kind) = (thread(push.thread), kokkos::kind_of(push.scope));
        let mut name = label;
        if [Scope::Range, Scope::LooseRange].contains(&push.scope) {
            // PyTorch numbers the range of each operation, which would give each call a row.
            let numbers = [", seq = ", ", op_id = "].map(|mark| label.find(mark));
            name = &label[..numbers.into_iter().flatten().min().unwrap_or(label.len())];
        } else if !matches!(kind, Kind::Region | Kind::Copy) {
            if !self.labels.contains_key(label) && self.labels.len() < MOST_PATHS {
                self.labels.insert(label.into(), kokkos::demangle_label(label));
            }
            name = self.labels.get(label).and_then(Option::as_deref).unwrap_or(label);
        }
        self.dispatches.entry(ledger.innermost(on)).and_modify(|has_region| *has_region = true);
        let open = if push.scope == Scope::LooseRange { Ledger::open_loose } else { Ledger::open };
        let (serial, is_dispatch) = (open(ledger, on, name, kind, at), kind != Kind::Region);
        if serial.is_some() && is_dispatch {
            self.dispatches.entry(ledger.innermost(on)).or_default();
        }
        let is_chosen = self.chosen.get_mut(name).map(|has_come| *has_come = true).is_some();
        let region = Open { key: push.key, serial, is_dispatch, is_chosen };
        self.open.entry(push.thread).or_default().push(region);
        is_chosen
    }

    /// Ends a region at the time `at`, and tells whether it was a chosen one.
    pub fn pop(&mut self, ledger: &mut Ledger, pop: Pop, at: i64) -> bool {
        let find = |(&id, open): (&u32, &Vec<Open>)| {
            Some((id, open.iter().rposition(|region| region.key == pop.key)?))
        };
        let own = self.open.get_key_value(&pop.thread).and_then(find);
        let found = own.or_else(|| self.open.iter().filter(|_| pop.can_travel != 0).find_map(find));
        let Some((id, index)) = found else {
            ledger.remark("a region was closed on a thread that had none open");
            return false;
        };
        let open = self.open.entry(id).or_default();
        let region = open.remove(index);
        if open.is_empty() {
            self.open.remove(&id);
        }
        region.serial.into_iter().for_each(|serial| ledger.close(thread(id), serial, at));
        region.is_chosen
    }

    pub fn close_dispatches(&self, ledger: &mut Ledger, at: i64) {
        for (id, open) in &self.open {
            let dispatches = open.iter().filter(|one| one.is_dispatch).filter_map(|one| one.serial);
            dispatches.for_each(|serial| ledger.close(thread(*id), serial, at));
        }
    }
}
