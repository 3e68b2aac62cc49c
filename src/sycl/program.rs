//! Kernels that are compiled or loaded at run time.

use super::{
    Argument, Event, Queue, Range,
    allocation::{self, Ending},
    argument::Kind,
    ffi,
};
use crate::{Error, Result};
use cxx::UniquePtr;
use std::sync::{Arc, Mutex};

/// The first word of every SPIR-V module.
const SPIRV_MAGIC: u32 = 0x0723_0203;
/// The words of a SPIR-V module's header, which come before its first instruction.
const SPIRV_HEADER_WORDS: usize = 5;

/// Device code built for one queue's device.
///
/// ```no_run
/// # use sycl_clock::sycl::*;
/// # let queue = Queue::on_default_device()?;
/// let source = r#"
///     #include <sycl/sycl.hpp>
///     namespace ext = sycl::ext::oneapi;
///     extern "C" SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((ext::experimental::nd_range_kernel<1>))
///     void add(float* x) { x[ext::this_work_item::get_nd_item<1>().get_global_id(0)] += STEP; }
/// "#;
/// let add = Program::from_source(&queue, source, &["-DSTEP=2"])?.kernel("add")?;
/// let mut x = DeviceBuffer::<f32>::zeroed(&queue, 1024)?;
/// // SAFETY: One work-item for each element.
/// unsafe { add.launch(&queue, Range::new([1024]).in_groups_of([64]), &[&mut x]) }?;
/// # sycl_clock::Result::Ok(())
/// ```
#[derive(derive_more::Debug)]
#[debug("Program({})", queue.device())]
pub struct Program {
    raw: UniquePtr<ffi::Program>,
    queue: Queue,
    /// A lock around each use of the program's kernels. The runtime sets a kernel's arguments and
    /// enqueues it in separate steps, with no lock, and all handles of one kernel share those
    /// arguments.
    in_use: Arc<Mutex<()>>,
}

impl Program {
    /// Compiles SYCL source whose kernels are `extern "C"` free functions. A failure carries the
    /// build log. With `SYCL_CACHE_PERSISTENT=1` in the environment, builds are cached on disk.
    pub fn from_source(queue: &Queue, source: &str, options: &[&str]) -> Result<Self> {
        let raw = queue.0.raw.compile(source, options)?;
        Ok(Self { raw, queue: queue.clone(), in_use: Arc::default() })
    }

    /// Builds a SPIR-V module.
    ///
    /// # Safety
    /// The module is valid. Its header and the lengths of its instructions are checked, but drivers
    /// can crash on anything else that is wrong.
    pub unsafe fn from_spirv(queue: &Queue, module: &[u8]) -> Result<Self> {
        check_spirv(module).map_err(|why| Error::invalid(format!("not a SPIR-V module: {why}")))?;
        // SAFETY: The caller vouches for the module.
        let raw = unsafe { queue.0.raw.load(module) }?;
        Ok(Self { raw, queue: queue.clone(), in_use: Arc::default() })
    }

    /// The kernel of this name.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let _alone = self.in_use.lock();
        let raw = self.raw.kernel(name)?;
        if raw.is_null() {
            let hint = "in source, a kernel is an extern \"C\" function with nd_range_kernel";
            return Err(Error::invalid(format!("the program has no kernel `{name}` ({hint})")));
        }
        let (device, in_use) = (self.queue.device().clone(), self.in_use.clone());
        Ok(Kernel { facts: raw.facts(&device.0.raw)?, raw, name: name.into(), device, in_use })
    }
}

/// Checks a module's outline, which catches a file that is cut off or is not SPIR-V.
fn check_spirv(module: &[u8]) -> std::result::Result<(), &'static str> {
    // This is the opcode of `OpFunctionEnd`, with which a whole module ends.
    const FUNCTION_END: u32 = 56;
    let (words, rest) = module.as_chunks::<4>();
    if words.first().map(|word| u32::from_ne_bytes(*word)) != Some(SPIRV_MAGIC) {
        return Err("it does not begin with the magic number");
    }
    // An instruction's first word has its length in the high half, and its opcode in the low.
    let (mut at, mut last_opcode) = (SPIRV_HEADER_WORDS, 0);
    while let Some(word) = words.get(at).map(|word| u32::from_ne_bytes(*word)) {
        if word >> 16 == 0 {
            return Err("an instruction has no length");
        }
        (at, last_opcode) = (at + (word >> 16) as usize, word & 0xffff);
    }
    if rest.is_empty() && at == words.len() && last_opcode == FUNCTION_END {
        Ok(())
    } else {
        Err("it is cut off")
    }
}

/// One kernel of a [`Program`].
#[derive(derive_more::Debug)]
#[debug("Kernel({name})")]
pub struct Kernel {
    raw: UniquePtr<ffi::Kernel>,
    facts: ffi::KernelFacts,
    name: String,
    device: super::Device,
    in_use: Arc<Mutex<()>>,
}

impl Kernel {
    /// Submits the kernel, and returns without waiting.
    ///
    /// The range, the local memory and the buffers' context are always checked. The number and sizes
    /// of the arguments are checked where the driver can tell them.
    ///
    /// # Safety
    /// The arguments have the types that the kernel declares. Over this range it stays within its
    /// buffers, and writes to none that is passed by shared reference.
    pub unsafe fn launch<const N: usize>(
        &self,
        queue: &Queue,
        range: Range<N>,
        arguments: &[&dyn Argument],
    ) -> Result<Event> {
        if *queue.device() != self.device {
            return Err(Error::invalid(format!("`{}` was built for {}", self.name, self.device)));
        }
        range.check(self.device.info(), self.facts.max_work_group)?;
        let accesses = Vec::from_iter(arguments.iter().map(|argument| argument.describe().access));
        let arguments = self.marshal(arguments)?;
        let local = range.local.as_ref().map_or(&[][..], |local| local);
        let event = allocation::submit(queue, &accesses, Ending::Event, || {
            let _alone = self.in_use.lock();
            // SAFETY: The range is checked, the values are borrowed, and the caller vouches for the
            // rest.
            Ok(unsafe { queue.0.raw.launch(&self.raw, &range.global, local, &arguments) }?)
        })?;
        Ok(Event::new(queue, event))
    }

    fn marshal(&self, arguments: &[&dyn Argument]) -> Result<Vec<ffi::KernelArgument>> {
        let mismatch = |mismatch| Err(Error::Signature { kernel: self.name.clone(), mismatch });
        let (taken, given) = (self.facts.parameters, arguments.len());
        if usize::try_from(taken).is_ok_and(|taken| taken != given) {
            return mismatch(format!("it takes {taken} arguments, not {given}"));
        }
        let mut room = self.device.info().local_memory_bytes as usize;
        let mut marshalled = Vec::with_capacity(arguments.len());
        for argument in arguments.iter().map(|argument| argument.describe()) {
            let size = argument.element.bytes;
            let (kind, address) = match argument.kind {
                Kind::Pointer { .. } | Kind::Matrix { .. } => {
                    let pointer = &argument.bytes[..size_of::<usize>()];
                    (ffi::ArgumentKind::Pointer, bytemuck::pod_read_unaligned(pointer))
                }
                Kind::Local if size == 0 || size > room => {
                    return mismatch(format!(
                        "local memory of {size} bytes is not from 1 to {room}"
                    ));
                }
                Kind::Local => {
                    room -= size;
                    (ffi::ArgumentKind::Local, 0)
                }
                _ => (ffi::ArgumentKind::Value, argument.bytes.as_ptr() as usize),
            };
            marshalled.push(ffi::KernelArgument { kind, address, size });
        }
        Ok(marshalled)
    }
}
