//! Kernels that are built at run time.

#[path = "support/child.rs"]
mod child;

use std::{fs, process::Command, sync::LazyLock, time::Duration};
use sycl_clock::{
    Bench, Error, Measurement, Warning,
    sycl::{Api, Argument, DeviceBuffer, ErrorCode, LocalMemory, Program, Queue, Range, Selector},
};

const SOURCE: &str = include_str!("support/free_kernels.cpp");

/// The CUDA adapter takes neither SPIR-V nor, in this release, source.
fn queue() -> Queue {
    let takes_spirv =
        Selector::custom(|info| matches!(info.api, Api::LevelZero | Api::OpenCl).then_some(0));
    Queue::new(&takes_spirv.select().unwrap()).unwrap()
}

static PROGRAM: LazyLock<Program> =
    LazyLock::new(|| Program::from_source(&queue(), SOURCE, &["-DBIAS=100"]).unwrap());

fn launch<const N: usize>(
    queue: &Queue,
    name: &str,
    range: Range<N>,
    arguments: &[&dyn Argument],
) -> Result<(), Error> {
    // SAFETY: Each test passes buffers that cover its range, or expects a refusal.
    unsafe { PROGRAM.kernel(name)?.launch(queue, range, arguments) }?.wait()
}

#[test]
fn buffers_scalars_structs_and_options_reach_the_kernel() {
    let queue = queue();
    let x = DeviceBuffer::from_slice(&queue, &[1.0_f32, 2.0, 3.0, 4.0]).unwrap();
    let mut y = DeviceBuffer::<f32>::zeroed(&queue, 4).unwrap();
    launch(&queue, "affine", Range::new([4]), &[&mut y, &x, &[2.0_f32, 0.5], &3_i32]).unwrap();
    assert_eq!(y.to_vec().unwrap(), [102.5, 104.5, 106.5, 0.0]);
}

#[test]
fn local_memory_is_shared_by_a_work_group() {
    let queue = queue();
    let mut x = DeviceBuffer::from_slice(&queue, &[0_i32, 1, 2, 3, 4, 5, 6, 7]).unwrap();
    launch(
        &queue,
        "reverse",
        Range::new([8]).in_groups_of([4]),
        &[&mut x, &LocalMemory::of::<i32>(4)],
    )
    .unwrap();
    assert_eq!(x.to_vec().unwrap(), [3, 2, 1, 0, 7, 6, 5, 4]);
}

#[test]
fn the_last_dimension_varies_fastest() {
    let queue = queue();
    let mut x = DeviceBuffer::<i32>::zeroed(&queue, 6).unwrap();
    launch(&queue, "plane", Range::new([2, 3]).in_groups_of([1, 3]), &[&mut x]).unwrap();
    assert_eq!(x.to_vec().unwrap(), [0, 1, 2, 10, 11, 12]);
    launch(&queue, "cube", Range::new([2, 1, 3]), &[&mut x]).unwrap();
    assert_eq!(x.to_vec().unwrap(), [0, 1, 2, 100, 101, 102]);
}

#[test]
fn threads_launch_one_kernel_each_with_its_own_arguments() {
    let run = |slope: f32| {
        let queue = queue();
        let x = DeviceBuffer::from_slice(&queue, &[1.0_f32]).unwrap();
        let mut y = DeviceBuffer::<f32>::zeroed(&queue, 1).unwrap();
        for _ in 0..2_000 {
            launch(&queue, "affine", Range::new([1]), &[&mut y, &x, &[slope, 0.0], &1_i32])
                .unwrap();
            assert_eq!(y.to_vec().unwrap(), [100.0 + slope]);
        }
    };
    std::thread::scope(|scope| [1.0, 2.0, 3.0].map(|slope| drop(scope.spawn(move || run(slope)))));
}

#[test]
fn bad_launches_are_refused() {
    let (queue, other) = (queue(), queue());
    let mut x = DeviceBuffer::<i32>::zeroed(&queue, 8).unwrap();
    let (local, range) = (LocalMemory::of::<i32>(8), Range::new([8]));
    for side in [0, 3, 16] {
        assert!(matches!(
            launch(&queue, "reverse", range.in_groups_of([side]), &[&mut x, &local]),
            Err(Error::Range(_))
        ));
    }
    assert!(matches!(launch(&queue, "reverse", range, &[&mut x]), Err(Error::Signature { .. })));
    let too_much = LocalMemory::of::<i32>(usize::MAX);
    assert!(matches!(
        launch(&queue, "reverse", range, &[&mut x, &too_much]),
        Err(Error::Signature { .. })
    ));
    x.write(&[1, 2, 3, 4, 5, 6, 7, 8]).unwrap();
    let half = Range::new([4]).in_groups_of([4]);
    launch(&other, "reverse", half, &[&x.view_mut(2..6).unwrap(), &local]).unwrap();
    assert_eq!(x.to_vec().unwrap(), [1, 2, 6, 5, 4, 3, 7, 8]);
    // Intel's Level Zero driver does not check a value's size, and cuts a long one short.
    if queue.device().info().api == Api::OpenCl {
        let wrong_size = launch(&queue, "affine", range, &[&x, &x, &[0.0_f32; 2], &0_i64]);
        assert!(matches!(wrong_size, Err(Error::Sycl { .. })), "{wrong_size:?}");
    }
    assert!(PROGRAM.kernel("absent").unwrap_err().to_string().contains("`absent`"));
}

#[test]
fn a_build_error_carries_the_log() {
    let error =
        Program::from_source(&queue(), "void f() { undeclared_thing(); }", &[]).unwrap_err();
    assert!(matches!(error, Error::Sycl { code: ErrorCode::Build, .. }), "{error}");
    assert!(error.to_string().contains("undeclared_thing"));
    assert!(Program::from_source(&queue(), "", &["--no-such-option"]).is_err());
}

#[test]
fn the_persistent_cache_keeps_a_build() {
    let cache = tempfile::tempdir().unwrap();
    if child::in_child(&[
        ("SYCL_CACHE_PERSISTENT", "1"),
        ("SYCL_CACHE_DIR", cache.path().to_str().unwrap()),
    ]) {
        PROGRAM.kernel("plane").unwrap();
    } else {
        assert!(cache.path().join("ext_kernel_compiler").read_dir().unwrap().count() > 0);
    }
}

#[test]
fn spirv_runs_and_a_closure_that_builds_it_is_timed() {
    let folder = tempfile::tempdir().unwrap();
    let (source, module) = (folder.path().join("k.cpp"), folder.path().join("k.spv"));
    fs::write(&source, SOURCE).unwrap();
    let mut compile = Command::new(option_env!("SYCL_CLOCK_COMPILER").unwrap_or("icpx"));
    compile.args([
        "-fsycl",
        "-fsycl-device-only",
        "-fsycl-device-obj=spirv",
        "-fno-sycl-instrument-device-code",
        "-DBIAS=0",
        "-o",
    ]);
    assert!(compile.arg(&module).arg(source).status().unwrap().success());
    let (module, queue) = (fs::read(module).unwrap(), queue());

    let mut x = DeviceBuffer::<i32>::zeroed(&queue, 6).unwrap();
    let build_and_run = |queue: &Queue| {
        // SAFETY: The compiler made the module, and the buffer covers the range.
        unsafe {
            Program::from_spirv(queue, &module)?.kernel("__sycl_kernel_plane")?.launch(
                queue,
                Range::new([2, 3]),
                &[&mut x],
            )
        }
    };
    let timed = Bench::new().budget(Duration::from_millis(200)).measure(&queue, build_and_run);
    // The builds leave time for one sample, whose noise can exceed so short a kernel.
    let Measurement { commands, warnings, .. } = timed.unwrap();
    let [only] = &commands[..] else { panic!("{commands:?}") };
    assert!(only.name.contains("plane") && only.count == 1, "{only:?}");
    assert!(!warnings.contains(&Warning::NoWork), "{warnings:?}");
    assert_eq!(x.to_vec().unwrap(), [0, 1, 2, 10, 11, 12]);

    for bad in [
        &[][..],
        SOURCE.as_bytes(),
        &module[..20],
        &module[..module.len() - 4],
        &module[..module.len() - 1],
    ] {
        // SAFETY: These are refused before the driver sees them.
        assert!(matches!(unsafe { Program::from_spirv(&queue, bad) }, Err(Error::Invalid(_))));
    }
}
