//! Chooses the launches at which a process reads the hardware's counters, and gathers those.

use crate::{
    Counters, Resources,
    observer::{
        metrics::{self, Values},
        names::Kernel,
        record::{Answer, Api, Question, Work},
    },
};
use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

/// Tells by its name, and by whether that is a C++ type's, if a kernel is to be counted.
pub type Chooser = Arc<dyn Fn(&str, bool) -> bool + Send + Sync>;

#[derive(Clone)]
struct Progress {
    api: Api,
    /// The work of the first launch that was counted. The others must do the same.
    work: Work,
    launches: usize,
    values: Values,
}

#[derive(Clone, Default)]
pub struct Counting {
    pub chooser: Option<Chooser>,
    /// By the kernel's name.
    kernels: HashMap<Arc<str>, Progress>,
    put_off: HashSet<Arc<str>>,
}

impl Counting {
    /// A launch that is not `due` is one that does not count.
    pub fn answer(&mut self, question: &Question, kernel: &Kernel, is_due: bool) -> Answer {
        let is_chosen =
            self.chooser.as_ref().is_some_and(|it| it(&kernel.name, kernel.is_demangled));
        if !is_chosen || kernel.kind.is_instrument() {
            return Answer::Never;
        } else if !is_due {
            self.put_off.insert(kernel.name.clone());
            return Answer::Later;
        }
        let new = || Progress {
            api: question.api,
            work: question.work,
            launches: 0,
            values: Values::default(),
        };
        let progress = self.kernels.entry(kernel.name.clone()).or_insert_with(new);
        let plans = metrics::plans().into_iter().zip(0..);
        match plans.filter(|(plan, _)| plan.0 == progress.api).nth(progress.launches) {
            None => Answer::Never,
            Some(_) if progress.work != question.work => Answer::Later,
            Some((_, index)) => {
                progress.launches += 1;
                Answer { repr: Answer::Count.repr + index }
            }
        }
    }

    /// Whether a kernel was put off, and never asked about again in time.
    pub fn has_missed(&self, name: &str) -> bool {
        self.put_off.contains(name) && !self.kernels.contains_key(name)
    }

    pub fn add(&mut self, kernel: &Kernel, text: &str) {
        self.kernels.entry(kernel.name.clone()).and_modify(|progress| progress.values.add(text));
    }

    pub fn counters(&self, name: &str, resources: &Resources, launch_ns: f64) -> Option<Counters> {
        let Progress { api, values, .. } = self.kernels.get(name)?;
        Some(metrics::counters(*api, values)?.diagnosed(resources, launch_ns))
    }
}
