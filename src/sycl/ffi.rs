//! The bridge to `cpp/shim`. Memory addresses cross it as integers.

pub(crate) use bridge::*;

#[allow(clippy::missing_safety_doc, reason = "cxx does not pass the contracts below on")]
#[cxx::bridge(namespace = "sycl_clock::shim")]
mod bridge {
    enum Api {
        LevelZero,
        OpenCl,
        Cuda,
        Hip,
        Other,
    }

    enum UsmKind {
        Device,
        Host,
        Shared,
    }

    enum ArgumentKind {
        Pointer,
        Value,
        Local,
    }

    struct Tile {
        m: usize,
        n: usize,
        k: usize,
    }

    /// What Level Zero says of a device, and of the counter behind its event timestamps. Zero stands
    /// for unknown.
    #[derive(Clone, Copy, Default)]
    struct LevelZeroFacts {
        ticks_per_second: u64,
        bits: u32,
        handle: usize,
        tile: u32,
        memory_gigabytes_per_second: u32,
    }

    struct DeviceFacts {
        name: String,
        vendor: String,
        driver: String,
        architecture: String,
        platform: usize,
        platform_name: String,
        platform_version: String,
        api: Api,
        is_gpu: bool,
        is_cpu: bool,
        shares_host_memory: bool,
        /// The device's UUID, which is all zeros if it is unknown.
        uuid: [u8; 16],
        compute_units: u32,
        clock_mhz: u32,
        f32_lanes: u32,
        global_memory: u64,
        cache: u64,
        local_memory: u64,
        max_work_group: usize,
        max_work_group_sides: [usize; 3],
        sub_group_sizes: Vec<usize>,
        timer_resolution_ns: u64,
        level_zero: LevelZeroFacts,
        largest_allocation: u64,
        has_fp64: bool,
        bf16_tiles: Vec<Tile>,
    }

    struct RawTimestamps {
        start: u64,
        end: u64,
    }

    /// A driver's handles. Under CUDA there is no platform, and the device is a number.
    struct NativeHandles {
        platform: usize,
        device: usize,
        context: usize,
        queue: usize,
        /// Whether `queue` is an immediate command list of Level Zero.
        is_list: bool,
    }

    struct KernelFacts {
        /// The number of the kernel's parameters, which is negative if the runtime cannot tell.
        parameters: i64,
        max_work_group: usize,
    }

    struct KernelArgument {
        kind: ArgumentKind,
        /// For a pointer, this is the pointer itself. For a value, it is the address of its bytes.
        address: usize,
        size: usize,
    }

    /// src/backend/submission.rs describes these.
    struct HostTimes {
        caller_ns: i64,
        tasks_ns: i64,
    }

    unsafe extern "C++" {
        include!("shim.hpp");

        /// Whether the runtime can load the shared library of this name.
        fn runtime_finds(library: &str) -> Result<bool>;

        /// Exchanges a word atomically. It must be aligned, and lie in live host memory.
        unsafe fn swap_word(address: usize, value: u64) -> Result<u64>;

        type Device;
        fn device_count() -> Result<usize>;
        fn device_at(index: usize) -> Result<UniquePtr<Device>>;
        fn facts(self: &Device) -> Result<DeviceFacts>;
        fn is(self: &Device, other: &Device) -> bool;
        /// Lets this device use another's memory if it can, and tells whether it can.
        fn reaches(self: &Device, peer: &Device) -> Result<bool>;

        type Event;
        fn wait(self: &Event) -> Result<()>;
        fn is_complete(self: &Event) -> Result<bool>;
        fn timestamps(self: &Event) -> Result<RawTimestamps>;
        /// The `CUevent` of a profiling tag.
        fn cuda_handle(self: &Event) -> Result<usize>;
        fn native(self: &Event) -> Result<usize>;
        fn duplicate(self: &Event) -> Result<UniquePtr<Event>>;

        type CudaEvent;
        /// Makes a CUDA event for this queue's stream. The caller must record it only while the
        /// queue lives.
        unsafe fn cuda_event(self: &Queue) -> Result<UniquePtr<CudaEvent>>;
        fn record(self: &CudaEvent) -> Result<()>;
        fn wait(self: &CudaEvent) -> Result<()>;
        fn is_complete(self: &CudaEvent) -> Result<bool>;
        /// Gives the `CUevent`, and makes its context current if the thread has none.
        fn handle(self: &CudaEvent) -> Result<usize>;

        /// Counts how often the calling thread has gone from submitting to one queue to another.
        fn queue_switches() -> u64;
        /// While this is set, the calling thread's commands take no turns with an adopted
        /// out-of-order queue.
        fn skip_turns(skips: bool);

        type Program;
        /// Finds a kernel by name, and gives null if there is none.
        fn kernel(self: &Program, name: &str) -> Result<UniquePtr<Kernel>>;

        type Kernel;
        fn facts(self: &Kernel, device: &Device) -> Result<KernelFacts>;

        type Queue;
        fn new_queue(device: &Device, profiling: bool) -> Result<UniquePtr<Queue>>;
        /// Copies a C++ queue's handle. `address` must be that of a live `sycl::queue`.
        unsafe fn adopt_queue(address: usize) -> Result<UniquePtr<Queue>>;
        fn device(self: &Queue) -> Result<UniquePtr<Device>>;
        fn has_profiling(self: &Queue) -> Result<bool>;
        fn address(self: &Queue) -> usize;
        fn drain(self: &Queue) -> Result<()>;
        fn throw_pending(self: &Queue) -> Result<()>;
        fn flush(self: &Queue) -> Result<()>;
        fn barrier(self: &Queue) -> Result<UniquePtr<Event>>;
        /// Makes later commands wait for an event `of` another queue.
        fn wait_for(self: &Queue, event: &Event, of: &Queue) -> Result<()>;
        fn shares_context(self: &Queue, other: &Queue) -> Result<bool>;
        fn native(self: &Queue) -> Result<NativeHandles>;
        fn use_lean(self: &Queue, lean: bool) -> Result<()>;
        fn tag(self: &Queue) -> Result<UniquePtr<Event>>;
        /// Under OpenCL, gives the event of the latest submission if that had one. Otherwise it
        /// gives null.
        fn last_event(self: &Queue) -> Result<UniquePtr<Event>>;
        fn uses(self: &Queue) -> u64;
        fn host_times(self: &Queue) -> Result<HostTimes>;
        fn wait_for_tasks(self: &Queue, most_ns: i64) -> Result<i64>;
        fn is_adopted(self: &Queue) -> bool;
        /// Whether it stands for an adopted out-of-order queue.
        fn is_unordered(self: &Queue) -> bool;
        /// For an adopted in-order queue without profiling, gives the queue that takes its marks.
        /// Otherwise it gives null.
        fn stopwatch(self: &Queue) -> Result<UniquePtr<Queue>>;

        /// Allocates memory and gives its address, or zero if the allocation fails.
        fn allocate(self: &Queue, kind: UsmKind, bytes: usize, alignment: usize) -> Result<usize>;
        /// Whether an address lies in memory of this kind, context and device.
        fn holds(self: &Queue, kind: UsmKind, memory: usize) -> Result<bool>;
        /// Frees memory. It must have come from `allocate`, and nothing may use it any more.
        unsafe fn release(self: &Queue, memory: usize) -> Result<()>;
        /// Submits a copy. Both ranges must stay valid, and untouched by the host, until it ends.
        unsafe fn copy(
            self: &Queue,
            to: usize,
            from: usize,
            bytes: usize,
        ) -> Result<UniquePtr<Event>>;
        /// Copies, and waits for the queue. Both ranges must be valid during the call.
        unsafe fn copy_and_drain(
            self: &Queue,
            to: usize,
            from: usize,
            bytes: usize,
        ) -> Result<UniquePtr<Event>>;
        /// Submits a memset. The range must stay valid, and untouched by the host, until it ends.
        unsafe fn set_bytes(
            self: &Queue,
            to: usize,
            byte: u8,
            bytes: usize,
        ) -> Result<UniquePtr<Event>>;

        /// Calls an exported C++ function, and gives its event, or null if it returns none.
        /// `function` must be an export's `call`, and `arguments` must point at values of its
        /// parameters.
        unsafe fn call(
            self: &Queue,
            function: usize,
            arguments: &[usize],
        ) -> Result<UniquePtr<Event>>;
        fn compile(self: &Queue, source: &str, options: &[&str]) -> Result<UniquePtr<Program>>;
        /// Builds a program from `spirv`, which must be a valid module.
        unsafe fn load(self: &Queue, spirv: &[u8]) -> Result<UniquePtr<Program>>;
        /// Submits a kernel. `global` must have 1 to 3 sides and `local` as many or none, and the
        /// arguments must suit the kernel.
        unsafe fn launch(
            self: &Queue,
            kernel: &Kernel,
            global: &[usize],
            local: &[usize],
            arguments: &[KernelArgument],
        ) -> Result<UniquePtr<Event>>;
    }
}

macro_rules! thread_safe {
    ($($handle:ty),*) => {$(
        // SAFETY: SYCL 2020 makes its objects' member functions thread-safe, and the shim's own
        // state is atomic or locked. Only out-of-order queues break that, and the shim locks them.
        unsafe impl Send for $handle {}
        // SAFETY: The reasons for `Send` also let threads share a handle.
        unsafe impl Sync for $handle {}
    )*};
}
thread_safe!(CudaEvent, Device, Event, Program, Kernel, Queue);

impl From<cxx::Exception> for crate::Error {
    fn from(exception: cxx::Exception) -> Self {
        let (code, message) = exception.what().split_once('|').unwrap_or(("", exception.what()));
        let message = message.trim_end().to_owned();
        match code.parse() {
            Ok(code) => {
                Self::Sycl { code: crate::base::error_code::ErrorCode::from_errc(code), message }
            }
            Err(_) if code == "exiting" => Self::Exiting,
            Err(_) => Self::Exception(message),
        }
    }
}
