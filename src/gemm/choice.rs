//! Chooses the GEMM kernel that suits a shape on a device.

use super::Shape;
use crate::{
    Error, Result,
    base::build_facts,
    sycl::{Api, DeviceInfo, DeviceKind},
};

/// A family of GEMM kernels, listed from the simplest to the fastest. bf16 has only one design, for
/// matrix units, which `Tuned` and `Auto` give.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Variant {
    /// One work-item for each element of C.
    Naive,
    /// Work-groups share tiles of A and B in local memory.
    Tiled,
    /// Register tiles on a GPU, and packed panels on a CPU.
    Tuned,
    /// The tuned GPU design with k cut into parts, for few tiles and a long k.
    SplitK,
    /// `Tuned` or `SplitK`, whichever suits the shape and the device.
    #[default]
    Auto,
}

/// One compiled kernel. This mirrors `design` in cpp/kernels/gemm.cpp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Design {
    Naive,
    Tiled,
    Cpu256,
    Cpu512,
    GpuSmall,
    GpuMedium,
    GpuLarge,
    XeSmall,
    XeMedium,
    XeLarge,
    Matrix16x16x16,
    Matrix8x16x16,
    Matrix8x8x16,
    MatrixLarge,
    MatrixWarpgroup,
    GpuTeams,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Single,
    Double,
    /// bf16, the "brain" floating-point format.
    Brain,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub design: Design,
    /// The number of parts that k is cut into.
    pub splits: usize,
}

/// The sub-group size that the Xe designs, which are those for Intel GPUs, are written for.
const XE_LANES: usize = 16;
/// `Auto` cuts k only if it is this long, since adding up the parts has a cost of its own.
const LEAST_K_TO_SPLIT: usize = 512;
/// A part of k is at least this long, so that its arithmetic outweighs the writing of its sums.
const SHORTEST_PART: usize = 64;
/// The parts are doubled only if they stay this long, since twice as many must be added up.
const SHORTEST_DOUBLED_PART: usize = 400;

fn is_intel_gpu(device: &DeviceInfo) -> bool {
    matches!(device.api, Api::LevelZero | Api::OpenCl) && device.kind.is_gpu()
}

/// Intel's compiler makes all Xe designs spill on these.
fn is_meteor_lake(device: &DeviceInfo) -> bool {
    is_intel_gpu(device)
        && ["12.70.", "12.71."].iter().any(|it| device.architecture.starts_with(it))
}

/// Lists the designs that keep a block of C in registers and suit the device, from the largest tile
/// down. Intel GPUs get the Xe designs, since they have too few registers for the others.
fn register_designs(device: &DeviceInfo) -> [Design; 3] {
    if is_meteor_lake(device) {
        [Design::GpuSmall; 3]
    } else if is_intel_gpu(device) && device.sub_group_sizes.contains(&XE_LANES) {
        [Design::XeLarge, Design::XeMedium, Design::XeSmall]
    } else {
        [Design::GpuLarge, Design::GpuMedium, Design::GpuSmall]
    }
}

/// Gives a design's speed on a full GPU, relative to the largest tile, and its tile's rows and
/// columns. The speeds of the Xe designs are not measured: they assume that a small tile loses as
/// much as on NVIDIA GPUs.
fn tile(design: Design) -> (f64, usize, usize) {
    match design {
        Design::GpuLarge | Design::MatrixLarge => (1.0, 128, 256),
        Design::GpuMedium => (0.97, 128, 128),
        Design::GpuTeams => (0.85, 64, 128),
        Design::XeLarge => (1.0, 128, 128),
        Design::XeMedium => (1.0, 128, 64),
        _ => (0.85, 64, 64),
    }
}

/// Whether the device has the work-items, local memory and sub-group size that a design needs.
fn fits(device: &DeviceInfo, design: Design, precision: Precision) -> bool {
    let double = precision == Precision::Double;
    let (work_group, local_bytes, sub_group) = match design {
        Design::Naive | Design::Cpu256 | Design::Cpu512 => (1, 0, None),
        Design::Tiled => (256, if double { 4_352 } else { 2_176 }, None),
        Design::GpuSmall if double && is_meteor_lake(device) => return false,
        Design::GpuSmall => (128, if double { 33_792 } else { 17_408 }, None),
        Design::GpuMedium => (256, if double { 33_280 } else { 16_896 }, None),
        // These designs need over 200 registers for each work-item.
        Design::GpuLarge | Design::GpuTeams if double || device.api != Api::Cuda => return false,
        Design::GpuTeams => (256, 76_800, None),
        Design::GpuLarge => (256, 25_088, None),
        Design::XeSmall => (256, if double { 33_792 } else { 17_408 }, Some(XE_LANES)),
        Design::XeMedium if double => (512, 50_176, Some(XE_LANES)),
        // It spills on an Iris Xe, which is the kind whose largest work-group is just its size.
        Design::XeLarge if !double && device.max_work_group > 512 => (512, 16_896, Some(XE_LANES)),
        // Each of these is built for only one element type.
        Design::XeMedium | Design::XeLarge => return false,
        Design::Matrix16x16x16 => (128, 56_832, Some(32)),
        Design::Matrix8x16x16 => (256, 37_376, Some(16)),
        Design::Matrix8x8x16 => (256, 37_376, Some(8)),
        Design::MatrixLarge => (256, 135_680, Some(32)),
        Design::MatrixWarpgroup => (256, 197_632, Some(32)),
    };
    work_group <= device.max_work_group
        && local_bytes <= device.local_memory_bytes
        && sub_group.is_none_or(|size| device.sub_group_sizes.contains(&size))
}

/// Counts the cores, each of which runs whole work-groups. Intel reports the vector engines within
/// them instead: 16 to a core where sub-groups can be 8 wide, and 8 on later designs.
fn cores(device: &DeviceInfo) -> usize {
    let engines = match is_intel_gpu(device) {
        true if device.sub_group_sizes.contains(&8) => 16,
        true => 8,
        false => 1,
    };
    (device.compute_units as usize / engines).max(1)
}

/// Tells whether `MatrixLarge` fills the device, and needs no more padding than the smaller tile,
/// which is half as wide.
fn suits_large_matrix_tile(device: &DeviceInfo, shape: &Shape) -> bool {
    let (_, _, columns) = tile(Design::MatrixLarge);
    tiles(shape, Design::MatrixLarge) >= cores(device)
        && shape.n.div_ceil(columns / 2).is_multiple_of(2)
}

/// Tells whether the device and the build's `targets` have the instruction of `MatrixWarpgroup`, and
/// whether C can be stored in pairs. One by one, that takes longer than the design saves.
fn suits_warpgroups(device: &DeviceInfo, shape: &Shape, targets: &str) -> bool {
    let [.., ldc] = shape.leading();
    device.architecture == "9.0"
        && targets.split(',').any(|target| target == "nvidia_gpu_sm_90a")
        && (shape.n | ldc).is_multiple_of(2)
}

fn matrix_design(device: &DeviceInfo, shape: &Shape, targets: &str) -> Option<Design> {
    let designs: &[_] = match device.api {
        Api::Cuda
            if suits_large_matrix_tile(device, shape)
                && suits_warpgroups(device, shape, targets) =>
        {
            &[(Design::MatrixWarpgroup, [16, 16, 16]), (Design::Matrix16x16x16, [16, 16, 16])]
        }
        Api::Cuda if suits_large_matrix_tile(device, shape) => {
            &[(Design::MatrixLarge, [16, 16, 16]), (Design::Matrix16x16x16, [16, 16, 16])]
        }
        Api::Cuda => &[(Design::Matrix16x16x16, [16, 16, 16])],
        _ if is_intel_gpu(device) => {
            &[(Design::Matrix8x16x16, [8, 16, 16]), (Design::Matrix8x8x16, [8, 8, 16])]
        }
        _ => &[],
    };
    let usable = |(design, tile): &&(Design, [usize; 3])| {
        device.bf16_tiles.contains(tile) && fits(device, *design, Precision::Brain)
    };
    designs.iter().find(usable).map(|(design, _)| *design)
}

pub fn choose(
    device: &DeviceInfo,
    shape: &Shape,
    precision: Precision,
    variant: Variant,
) -> Result<Choice> {
    let lacks = |feature: &str| Error::unsupported(&device.name, feature);
    let whole = |design| Choice { design, splits: 1 };
    let choice = match (precision, variant) {
        (Precision::Double, _) if !device.has_fp64 => return Err(lacks("fp64")),
        (Precision::Brain, Variant::Tuned | Variant::Auto) => {
            return matrix_design(device, shape, build_facts::TARGETS)
                .map(whole)
                .ok_or_else(|| lacks("GPU matrix units for bf16"));
        }
        (Precision::Brain, _) => {
            return Err(Error::invalid(format!("there is no {variant:?} GEMM for bf16")));
        }
        (_, Variant::Naive) => Some(whole(Design::Naive)),
        (_, Variant::Tiled) => Some(whole(Design::Tiled)),
        (_, Variant::Tuned | Variant::Auto) if device.kind == DeviceKind::Cpu => {
            Some(whole(if device.f32_lanes >= 16 { Design::Cpu512 } else { Design::Cpu256 }))
        }
        (_, Variant::Tuned) => fewest_waves(device, shape, precision).map(whole),
        (_, Variant::SplitK) => split(device, shape, precision)
            .map(|choice| Choice { splits: choice.splits.max(2), ..choice }),
        (_, Variant::Auto) => {
            let split = split(device, shape, precision)
                .filter(|choice| choice.splits > 1 && shape.k >= LEAST_K_TO_SPLIT);
            let unsplit =
                [fewest_waves(device, shape, precision), Some(Design::Tiled), Some(Design::Naive)];
            let fitting = unsplit.into_iter().flatten().find(|d| fits(device, *d, precision));
            // Teams do the work of two parts, with no second kernel.
            let teams = Some(whole(Design::GpuTeams)).filter(|teams| {
                split == Some(Choice { design: Design::GpuMedium, splits: 2 })
                    && tiles(shape, teams.design) <= cores(device)
                    && fits(device, teams.design, precision)
            });
            teams.or(split).or(fitting.map(whole))
        }
    };
    let fitting = choice.filter(|choice| fits(device, choice.design, precision));
    fitting.ok_or_else(|| lacks(&format!("room for the work-groups of the {variant:?} GEMM")))
}

fn tiles(shape: &Shape, design: Design) -> usize {
    let (_, rows, columns) = tile(design);
    let counts = [shape.batch, shape.m.div_ceil(rows), shape.n.div_ceil(columns)];
    counts.into_iter().fold(1, usize::saturating_mul).max(1)
}

/// Picks the design that should finish first. Work-groups run in *waves* of one for each core. A
/// larger tile is faster, but wastes more of the last wave.
fn fewest_waves(device: &DeviceInfo, shape: &Shape, precision: Precision) -> Option<Design> {
    let time = |design: &Design| {
        let (speed, rows, columns) = tile(*design);
        tiles(shape, *design).div_ceil(cores(device)) as f64 * (rows * columns) as f64 / speed
    };
    register_designs(device)
        .into_iter()
        .filter(|design| fits(device, *design, precision))
        .min_by(|a, b| time(a).total_cmp(&time(b)))
}

/// Picks a design, and cuts k into enough parts to give each core a work-group. With a tile larger
/// than the smallest, it makes twice as many parts if they are still long.
fn split(device: &DeviceInfo, shape: &Shape, precision: Precision) -> Option<Choice> {
    let designs @ [.., small] = register_designs(device);
    let narrow = shape.m.min(shape.n) <= tile(small).1;
    // `GpuLarge` takes so many registers that a core holds only one of its work-groups.
    let suits = |design| design == small || !(narrow || design == Design::GpuLarge);
    let design = designs.into_iter().find(|&d| suits(d) && fits(device, d, precision))?;
    let splits = (cores(device) / tiles(shape, design)).min(shape.k / SHORTEST_PART).max(1);
    let twice = design != small && splits > 1 && shape.k / (2 * splits) >= SHORTEST_DOUBLED_PART;
    Some(Choice { design, splits: if twice { 2 * splits } else { splits } })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpu(
        api: Api,
        compute_units: u32,
        local_kib: u64,
        sub_groups: &[usize],
        tile: [usize; 3],
    ) -> DeviceInfo {
        DeviceInfo {
            kind: DeviceKind::DiscreteGpu,
            api,
            compute_units,
            max_work_group: 1024,
            local_memory_bytes: local_kib << 10,
            sub_group_sizes: sub_groups.to_vec(),
            bf16_tiles: vec![tile],
            has_fp64: true,
            ..DeviceInfo::default()
        }
    }

    fn auto(
        device: &DeviceInfo,
        [m, n, k]: [usize; 3],
        precision: Precision,
    ) -> Result<(Design, usize)> {
        choose(device, &Shape::new(m, n, k), precision, Variant::Auto)
            .map(|choice| (choice.design, choice.splits))
    }

    #[test]
    fn the_choice_follows_the_shape() {
        let h200 = gpu(Api::Cuda, 132, 227, &[32], [16, 16, 16]);
        let single = |shape| auto(&h200, shape, Precision::Single).unwrap();
        assert_eq!(single([4096; 3]), (Design::GpuLarge, 1));
        assert_eq!(single([4097; 3]), (Design::GpuMedium, 1));
        assert_eq!(single([1000; 3]), (Design::GpuTeams, 1));
        assert_eq!(auto(&h200, [1000; 3], Precision::Double).unwrap(), (Design::GpuMedium, 2));
        assert_eq!(single([256, 256, 32768]), (Design::GpuMedium, 66));
        assert_eq!(single([0, 0, 0]), (Design::GpuSmall, 1));
        let brain = |device, shape| auto(device, shape, Precision::Brain).unwrap().0;
        assert_eq!(brain(&h200, [4096; 3]), Design::MatrixLarge);
        assert_eq!(brain(&h200, [1024; 3]), Design::Matrix16x16x16);
        assert_eq!(brain(&h200, [4096, 4224, 4096]), Design::Matrix16x16x16);
        let less_memory = gpu(Api::Cuda, 128, 99, &[32], [16, 16, 16]);
        assert_eq!(brain(&less_memory, [4096; 3]), Design::Matrix16x16x16);
        let eight = Shape::new(1024, 1024, 1024).batch(8);
        let choice = choose(&h200, &eight, Precision::Single, Variant::Auto).unwrap();
        assert_eq!((choice.design, choice.splits), (Design::GpuLarge, 1));
    }

    #[test]
    fn warpgroups_need_a_hopper_gpu_a_build_for_it_and_rows_of_pairs() {
        let design = |architecture: &str, n, target| {
            let architecture = architecture.into();
            let device = DeviceInfo { architecture, ..gpu(Api::Cuda, 132, 227, &[32], [16; 3]) };
            let targets = format!("spir64,nvidia_gpu_{target}");
            matrix_design(&device, &Shape::new(4096, n, 4096), &targets).unwrap()
        };
        assert_eq!(design("9.0", 4096, "sm_90a"), Design::MatrixWarpgroup);
        for other in [("9.0", 4096, "sm_90"), ("10.0", 4096, "sm_90a"), ("9.0", 4095, "sm_90a")] {
            assert_eq!(design(other.0, other.1, other.2), Design::MatrixLarge);
        }
    }

    #[test]
    fn a_cpu_gets_the_register_block_of_its_vectors() {
        for (f32_lanes, design) in [(4, Design::Cpu256), (8, Design::Cpu256), (16, Design::Cpu512)]
        {
            let kind = DeviceKind::Cpu;
            let cpu = DeviceInfo { kind, f32_lanes, max_work_group: 1, ..DeviceInfo::default() };
            assert_eq!(auto(&cpu, [512; 3], Precision::Single).unwrap(), (design, 1));
        }
    }

    #[test]
    fn intel_gpus_get_kernels_within_their_published_limits() {
        let arc = DeviceInfo {
            has_fp64: false,
            ..gpu(Api::LevelZero, 512, 64, &[8, 16, 32], [8, 8, 16])
        };
        let max = gpu(Api::LevelZero, 448, 128, &[16, 32], [8, 16, 16]);
        assert_eq!(auto(&arc, [4096; 3], Precision::Single).unwrap(), (Design::XeLarge, 1));
        assert_eq!(auto(&arc, [128, 128, 4096], Precision::Single).unwrap(), (Design::XeLarge, 32));
        assert_eq!(auto(&arc, [256; 3], Precision::Single).unwrap(), (Design::XeSmall, 1));
        assert_eq!(auto(&arc, [4096; 3], Precision::Brain).unwrap().0, Design::Matrix8x8x16);
        assert!(auto(&arc, [8; 3], Precision::Double).unwrap_err().to_string().contains("no fp64"));
        assert_eq!(auto(&max, [4096; 3], Precision::Double).unwrap(), (Design::XeMedium, 1));
        assert_eq!(auto(&max, [4096; 3], Precision::Brain).unwrap().0, Design::Matrix8x16x16);
    }

    #[test]
    fn integrated_gpus_get_no_design_that_spills_on_them() {
        let xe = gpu(Api::LevelZero, 96, 64, &[8, 16, 32], [0; 3]);
        let iris = DeviceInfo { max_work_group: 512, ..xe.clone() };
        let meteor_lake = DeviceInfo { architecture: "12.71.4".into(), ..xe };
        let design = |device, precision| auto(device, [4096; 3], precision).unwrap().0;
        assert_eq!(design(&iris, Precision::Single), Design::XeSmall);
        assert_eq!(design(&meteor_lake, Precision::Single), Design::GpuSmall);
        assert_eq!(design(&meteor_lake, Precision::Double), Design::Tiled);
    }

    /// scripts/check-intel-kernels shows that these designs stay in registers, and no others.
    #[test]
    fn intel_gpus_get_only_the_designs_that_are_checked_for_them() {
        let arc = gpu(Api::LevelZero, 512, 64, &[8, 16, 32], [8, 8, 16]);
        let max = gpu(Api::OpenCl, 448, 128, &[16, 32], [8, 16, 16]);
        let few_work_items = DeviceInfo { max_work_group: 256, ..arc.clone() };
        let sides = [0, 1, 64, 65, 1000, 20_000];
        let shapes = sides.map(|m| sides.map(|n| sides.map(|k| Shape::new(m, n, k))));
        for device in [arc, max, few_work_items] {
            for shape in shapes.as_flattened().as_flattened() {
                for variant in [Variant::Tuned, Variant::SplitK, Variant::Auto] {
                    let design =
                        |precision| choose(&device, shape, precision, variant).unwrap().design;
                    assert!(matches!(design(Precision::Single), Design::XeSmall | Design::XeLarge));
                    assert!(matches!(
                        design(Precision::Double),
                        Design::XeSmall | Design::XeMedium
                    ));
                }
            }
        }
    }

    #[test]
    fn a_small_device_falls_down_the_ladder_or_says_what_it_lacks() {
        let small = gpu(Api::Other, 4, 8, &[4], [0; 3]);
        assert_eq!(auto(&small, [512; 3], Precision::Single).unwrap().0, Design::Tiled);
        assert!(
            auto(&small, [512; 3], Precision::Brain)
                .unwrap_err()
                .to_string()
                .contains("matrix units")
        );
        let tuned = choose(&small, &Shape::new(8, 8, 8), Precision::Single, Variant::Tuned);
        assert!(matches!(tuned, Err(Error::Unsupported { .. })));
    }
}
