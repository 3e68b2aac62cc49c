//! A compiled file of benchmarks. This is the Rust side of `cpp/include/sycl_clock_host.hpp`.

use super::outputs::Wanted;
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use serde::{Deserialize, Serialize};
use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    marker::PhantomData,
    mem,
    path::Path,
    ptr,
};
use sycl_clock::{Error, Result, sycl::Queue};

sycl_clock::kernels! {
    /// Calls a [`Closure`]'s function with the queue and a list of the addresses of its arguments.
    fn builtin_call(function: usize, arguments: usize);
}

/// The type of a benchmark's parameter, which follows from its default value in C++.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(u32)]
pub enum Kind {
    Integer,
    Real,
    Flag,
    Text,
    /// An integer that is not negative.
    Natural,
}

#[repr(u32)]
#[expect(dead_code, reason = "only C++ makes them")]
enum Fact {
    Flops,
    Bytes,
    Elements,
    Skip,
    FailedCheck,
    /// One of the presets of the parameter that is asked for next.
    AxisValue,
    /// One of the names that are zipped. Its number is its place among them.
    Zip,
    /// Its number is the address of some [`Numbers`].
    Output,
}

/// One output of a benchmark.
#[repr(C)]
struct Numbers {
    values: *const f64,
    count: usize,
    tolerance: f64,
}

/// A C++ callable that takes a queue.
#[repr(C)]
pub struct Closure<'a> {
    call: usize,
    object: usize,
    lives: PhantomData<&'a ()>,
}

/// The callbacks through which a running benchmark reaches the command.
#[repr(C)]
struct Host<'a, 'b> {
    context: &'a mut Context<'b>,
    param: unsafe extern "C" fn(&mut Context, *const c_char, Kind, *const c_char) -> *const c_char,
    declare: unsafe extern "C" fn(&mut Context, Fact, u64, *const c_char),
    exec: extern "C" fn(&mut Context, Option<&Closure>, &Closure) -> bool,
    /// The seed of the input for which outputs are wanted, or 0 if none are.
    seed: u64,
}

#[repr(C)]
struct Benchmark {
    name: *const c_char,
    body: Closure<'static>,
}

/// What a benchmark has said of itself.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Declared {
    pub flops: Option<u64>,
    pub bytes: Option<u64>,
    pub elements: Option<u64>,
    pub skipped: Option<String>,
    pub failed_check: Option<String>,
}

/// Answers the calls that a running benchmark makes. An error from either method ends the
/// benchmark.
pub trait Director {
    /// `presets` are the source's values, of which there is at least one.
    fn param(&mut self, name: &str, kind: Kind, presets: Vec<String>) -> Result<String>;
    fn zip(&mut self, name: String, is_first: bool);
    fn exec(&mut self, setup: Option<&Closure>, work: &Closure) -> Result<()>;
}

struct Context<'a> {
    director: &'a mut dyn Director,
    declared: Declared,
    /// The latest parameter's value, which C++ copies at once.
    answer: CString,
    axis: Vec<String>,
    wanted: Option<Wanted>,
    error: Option<Error>,
}

impl Closure<'_> {
    pub fn call(&self, queue: &Queue) -> Result<()> {
        // SAFETY: The header made this pair, and the object lives as long as the borrow.
        unsafe { builtin_call(queue, self.call, &raw const self.object as usize) }
    }
}

/// A compiled file of benchmarks. It stays loaded, since the runtime keeps its kernels.
pub struct BenchFile(Vec<&'static Benchmark>);

impl BenchFile {
    /// # Safety
    /// The library must have been built with the header of this release or an earlier one, and its code must be sound.
    pub unsafe fn open(path: &Path) -> Result<Self> {
        type At = extern "C" fn(usize) -> Option<&'static Benchmark>;
        // SAFETY: The caller vouches for the code that the library runs as it is loaded.
        let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) };
        let library =
            library.map_err(|error| Error::other(format!("{:#}", anyhow::Error::from(error))))?;
        // SAFETY: The header defines this function with this type.
        let at = unsafe { library.get::<At>(b"sycl_clock_benchmark") }.ok().map(|at| *at);
        mem::forget(library);
        Ok(Self((0..).map_while(|index| at?(index)).collect()))
    }

    pub fn names(&self) -> Vec<String> {
        // SAFETY: Each name is a string literal of the library, which stays loaded.
        self.0.iter().map(|benchmark| unsafe { text(benchmark.name) }).collect()
    }

    pub fn run(
        &self,
        index: usize,
        queue: &Queue,
        director: &mut dyn Director,
        wanted: Option<Wanted>,
    ) -> Result<Declared> {
        let (declared, answer, axis) = Default::default();
        let seed = wanted.as_ref().map_or(0, |wanted| wanted.seed);
        let mut context = Context { director, declared, answer, axis, wanted, error: None };
        let mut host = Host { context: &mut context, param, declare, exec, seed };
        let body = &self.0[index].body;
        let arguments = [body.object, &raw mut host as usize];
        // SAFETY: These are the two arguments of the header's `run_benchmark`, and both outlive it.
        unsafe { builtin_call(queue, body.call, arguments.as_ptr() as usize) }?;
        queue.wait()?;
        context.error.map_or(Ok(context.declared), Err)
    }
}

/// Makes C's `stdout` write at once. On a pipe it would hold lines back, and lose them when the
/// worker is killed.
pub fn unbuffer_stdout() {
    /// This is `_IONBF`.
    const UNBUFFERED: c_int = 2;
    unsafe extern "C" {
        static stdout: *mut c_void;
        fn setvbuf(stream: *mut c_void, buffer: *mut c_char, mode: c_int, size: usize) -> c_int;
    }
    // SAFETY: The C library defines both, and this mode needs no buffer.
    unsafe { setvbuf(stdout, ptr::null_mut(), UNBUFFERED, 0) };
}

/// # Safety
/// `text` must point at a string that ends with a zero byte.
unsafe fn text(text: *const c_char) -> String {
    // SAFETY: The caller vouches for the zero byte.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

unsafe extern "C" fn param(
    context: &mut Context,
    name: *const c_char,
    kind: Kind,
    preset: *const c_char,
) -> *const c_char {
    // SAFETY: The header passes C strings.
    let (name, preset) = unsafe { (text(name), text(preset)) };
    let axis = Some(mem::take(&mut context.axis)).filter(|axis| !axis.is_empty());
    let value = context.director.param(&name, kind, axis.unwrap_or(vec![preset]));
    match value.and_then(|value| CString::new(value).map_err(Error::other)) {
        Ok(value) => {
            context.answer = value;
            context.answer.as_ptr()
        }
        Err(error) => {
            context.error = Some(error);
            ptr::null()
        }
    }
}

unsafe extern "C" fn declare(context: &mut Context, fact: Fact, number: u64, why: *const c_char) {
    // SAFETY: The header passes a C string.
    let (why, declared) = (unsafe { text(why) }, &mut context.declared);
    match fact {
        Fact::Flops => declared.flops = Some(number),
        Fact::Bytes => declared.bytes = Some(number),
        Fact::Elements => declared.elements = Some(number),
        Fact::Skip => declared.skipped = Some(why),
        Fact::FailedCheck => _ = declared.failed_check.get_or_insert(why),
        Fact::AxisValue => context.axis.push(why),
        Fact::Zip => context.director.zip(why, number == 0),
        Fact::Output => {
            // SAFETY: The header passes the address of this struct, which lives through the call.
            let Numbers { values, count, tolerance } = unsafe { (number as *const Numbers).read() };
            // SAFETY: So do its numbers, whose address is not null.
            let values = unsafe { std::slice::from_raw_parts(values, count) };
            let written = context.wanted.iter().try_for_each(|it| it.write(values, tolerance));
            context.error = context.error.take().or(written.err().map(Error::other));
        }
    }
}

extern "C" fn exec(context: &mut Context, setup: Option<&Closure>, work: &Closure) -> bool {
    context.director.exec(setup, work).map_err(|error| context.error = Some(error)).is_ok()
}
