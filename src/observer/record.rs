//! The raw records that the observer writes. The build makes the C++ header from this file, so both
//! sides have one layout.
//!
//! A time whose name ends in `_ns` is on the host's monotonic clock. *Ticks* are a device's.

use bytemuck::{AnyBitPattern, Zeroable};
pub use shared::*;

#[cxx::bridge(namespace = "sycl_clock::observer")]
mod shared {
    /// The start of a channel's file. The rest of the file is a ring of records.
    #[derive(Clone, Copy)]
    struct Header {
        /// The bytes that the process has written so far.
        written: u64,
        /// The records that found no room.
        lost: u64,
        /// This keeps the two sides' counters on different cache lines.
        gap: [u64; 6],
        /// The bytes that the reader has taken so far.
        read: u64,
        /// It is not 0 once the reader has gone.
        is_abandoned: u64,
        /// The serial number of the latest question that was answered, times 256, plus the answer.
        answer: u64,
    }

    #[derive(Debug)]
    enum Tag {
        Started,
        Variable,
        Device,
        Kernel,
        Submitted,
        Ran,
        Push,
        Pop,
        Spent,
        Note,
        Exited,
        Stack,
        Pause,
        Question,
        Counted,
    }

    /// What precedes each record. The struct that the tag names follows, and then any text.
    #[derive(Clone, Copy)]
    struct Frame {
        /// The length of the struct and the text.
        bytes: u32,
        tag: Tag,
    }

    /// The first record. Its text is the program's name.
    #[derive(Clone, Copy, Default)]
    struct Started {
        at_ns: i64,
        pid: u32,
    }

    #[derive(Debug, Hash, Default)]
    enum Api {
        #[default]
        OpenCl,
        LevelZero,
        Cuda,
    }

    /// Its text is four parts with a NUL between them: the model, the driver's version, the path of
    /// the API's library, and that of the OpenCL driver or of CUPTI.
    #[derive(Clone, Copy, Default)]
    struct Device {
        tick_ns: f64,
        id: u32,
        /// The width at which its ticks wrap around.
        bits: u32,
        api: Api,
        /// It is all 0 unless the API is CUDA.
        core: Core,
    }

    /// What one core of a GPU has.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    struct Core {
        work_items: u32,
        work_groups: u32,
        registers: u32,
        local_bytes: u32,
        /// The local memory that the driver keeps for each work-group.
        reserved_bytes: u32,
    }

    /// Its text is the kernel's name as the driver has it. A size that the driver does not tell is
    /// negative.
    #[derive(Clone, Copy, Default)]
    struct Kernel {
        private_bytes: i64,
        spill_bytes: i64,
        local_bytes: i64,
        registers: i64,
        simd_width: i64,
        id: u32,
    }

    #[derive(Debug, Hash, Default)]
    enum Action {
        /// In a `Ran`, this means that the work is as it was submitted.
        #[default]
        Same,
        Kernel,
        Copy,
        Fill,
        Map,
        Unmap,
        Prefetch,
        Graph,
        /// A function of the host, which the device's driver runs.
        Native,
    }

    #[derive(Debug, Hash, Default)]
    enum Place {
        #[default]
        Unknown,
        Host,
        Device,
        Shared,
    }

    /// What a command does. A number that is not known is 0.
    #[derive(Clone, Copy, Default, PartialEq)]
    struct Work {
        bytes: u64,
        /// A graph's first side is the number of its kernels. The ranges are in the driver's order,
        /// which begins with the side that varies fastest.
        global: [u64; 3],
        local: [u32; 3],
        kernel: u32,
        action: Action,
        from: Place,
        to: Place,
        /// It is 0 where the API has three sides for every launch.
        dimensions: u8,
    }

    /// A command has been handed to the driver.
    #[derive(Clone, Copy, Default)]
    struct Submitted {
        id: u64,
        at_ns: i64,
        work: Work,
        thread: u32,
        /// It is 1 if the launch has its counters read, which changes its time.
        is_counted: u8,
    }

    #[derive(Debug, Default)]
    enum Outcome {
        #[default]
        Timed,
        /// The command never ran, since it was refused, or only recorded into a graph.
        Withdrawn,
        Unfinished,
        Failed,
        NoProfiling,
        NoTimestamps,
        Overwritten,
    }

    /// What became of a command. The commands of a CUDA graph share the id of its launch.
    #[derive(Clone, Copy, Default)]
    struct Ran {
        id: u64,
        queue: u64,
        start_ticks: u64,
        end_ticks: u64,
        /// These two are one moment, near the command, on both clocks.
        anchor_ticks: u64,
        anchor_ns: i64,
        /// When the observer saw that it had ended.
        seen_ns: i64,
        work: Work,
        device: u32,
        outcome: Outcome,
    }

    #[derive(Debug, Default)]
    enum Scope {
        #[default]
        Region,
        ParallelFor,
        ParallelReduce,
        ParallelScan,
        DeepCopy,
        /// A range of NVTX, or a task of ITT.
        Range,
        /// A range of NVTX that can overlap others, and end on another thread.
        LooseRange,
    }

    /// A region begins. Its text is the name.
    #[derive(Clone, Copy, Default)]
    struct Push {
        at_ns: i64,
        /// Regions nest among those of one key.
        key: u64,
        thread: u32,
        scope: Scope,
    }

    /// The thread's innermost region of this key ends. If it has none, another thread's does, as
    /// long as the region `can_travel`.
    #[derive(Clone, Copy, Default)]
    struct Pop {
        at_ns: i64,
        key: u64,
        thread: u32,
        /// It is 0 or 1.
        can_travel: u8,
    }

    /// The program has paused its profile, or resumed it.
    #[derive(Clone, Copy, Default)]
    struct Pause {
        at_ns: i64,
        /// It is 0 or 1.
        is_paused: u8,
    }

    /// The calls that led to a launch, from the innermost out. For each, the text has the return
    /// address in its file as decimal digits, a space, the file's path and a NUL.
    #[derive(Clone, Copy, Default)]
    struct Stack {
        kernel: u32,
    }

    #[derive(Debug, Default)]
    enum Cost {
        #[default]
        Jit,
        Allocation,
        Waiting,
        Submitting,
    }

    /// A thread has spent time in the driver.
    #[derive(Clone, Copy, Default)]
    struct Spent {
        began_ns: i64,
        ended_ns: i64,
        /// The id of the command that it was submitting.
        command: u64,
        thread: u32,
        cost: Cost,
    }

    /// A thread is about to launch a kernel, and waits to hear whether to read the counters.
    #[derive(Clone, Copy, Default)]
    struct Question {
        serial: u64,
        at_ns: i64,
        work: Work,
        thread: u32,
        api: Api,
    }

    enum Answer {
        Never,
        Later,
        /// This stands for the first plan, and each higher number for the next.
        Count,
    }

    /// The counters of a launch. For each metric the text has a line with its name, a space, and the
    /// bits of its value as decimal digits.
    #[derive(Clone, Copy, Default)]
    struct Counted {
        began_ns: i64,
        ended_ns: i64,
        kernel: u32,
    }

    /// What a reader in the same process asks of a source.
    enum Request {
        /// Begins to record. The answer tells whether the source can.
        Start,
        /// Writes the records of the commands that have ended. The answer tells whether any are left.
        Read,
        Stop,
    }

    /// The process has begun an orderly exit.
    #[derive(Clone, Copy, Default)]
    struct Exited {
        at_ns: i64,
    }
}

macro_rules! plain {
    ($($record:ty),*) => {$(
        // SAFETY: the struct holds only numbers, and enums of `cxx`, which are numbers too.
        unsafe impl Zeroable for $record {}
        // SAFETY: as above.
        unsafe impl AnyBitPattern for $record {}
    )*};
}
plain!(
    Frame, Started, Device, Kernel, Submitted, Ran, Push, Pop, Spent, Exited, Stack, Pause,
    Question, Counted
);

/// One record, with its text.
pub enum Record<'a> {
    Started(Started, &'a [u8]),
    /// One of the environment's, as `NAME=value`.
    Variable(&'a [u8]),
    Device(Device, &'a [u8]),
    Kernel(Kernel, &'a [u8]),
    Submitted(Submitted),
    Ran(Ran),
    Push(Push, &'a [u8]),
    Pop(Pop),
    Spent(Spent),
    /// Something that the user should know, as a sentence.
    Note(&'a [u8]),
    Exited(Exited),
    Stack(Stack, &'a [u8]),
    Pause(Pause),
    Question(Question),
    Counted(Counted, &'a [u8]),
}

fn split<T: AnyBitPattern>(bytes: &[u8]) -> Option<(T, &[u8])> {
    let (head, rest) = bytes.split_at_checked(size_of::<T>())?;
    Some((bytemuck::pod_read_unaligned(head), rest))
}

impl<'a> Record<'a> {
    /// Gives the first record of some bytes and the rest of them, or `None` if they are damaged.
    pub fn first(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let (frame, rest) = split::<Frame>(bytes)?;
        let (body, rest) = rest.split_at_checked(frame.bytes as usize)?;
        Some((Self::new(frame.tag, body)?, rest))
    }

    /// Gives the record that has this tag, and whose struct and text are `body`.
    pub fn new(tag: Tag, body: &'a [u8]) -> Option<Self> {
        Some(match tag {
            Tag::Started => split(body).map(|(record, text)| Self::Started(record, text))?,
            Tag::Variable => Self::Variable(body),
            Tag::Device => split(body).map(|(record, text)| Self::Device(record, text))?,
            Tag::Kernel => split(body).map(|(record, text)| Self::Kernel(record, text))?,
            Tag::Submitted => Self::Submitted(split(body)?.0),
            Tag::Ran => Self::Ran(split(body)?.0),
            Tag::Push => split(body).map(|(record, text)| Self::Push(record, text))?,
            Tag::Pop => Self::Pop(split(body)?.0),
            Tag::Spent => Self::Spent(split(body)?.0),
            Tag::Note => Self::Note(body),
            Tag::Exited => Self::Exited(split(body)?.0),
            Tag::Stack => split(body).map(|(record, text)| Self::Stack(record, text))?,
            Tag::Pause => Self::Pause(split(body)?.0),
            Tag::Question => Self::Question(split(body)?.0),
            Tag::Counted => split(body).map(|(record, text)| Self::Counted(record, text))?,
            _ => return None,
        })
    }
}
