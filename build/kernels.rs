//! The crate's own kernels, in the groups that DPC++ builds together.

use crate::targets::Targets;

pub struct Group {
    pub name: &'static str,
    pub flags: &'static [&'static str],
    pub targets: Vec<String>,
}

impl Group {
    /// Those that the features ask for, with the slowest to build first.
    pub fn all(Targets { instruments, gemm, workloads }: Targets) -> Vec<Self> {
        // A matrix or a fill can have more than 2^31 elements.
        const WIDE: &str = "-fno-sycl-id-queries-fit-in-int";
        // With these, each kernel of the timer can also be launched as SPIR-V.
        const PLAIN: [&str; 3] =
            [WIDE, "-fsycl-range-rounding=disable", "-fno-sycl-dead-args-optimization"];
        let mut groups = Vec::new();
        if cfg!(any(feature = "gemm", feature = "workloads")) {
            groups.push(Self { name: "gemm", flags: &[WIDE], targets: gemm });
        }
        if cfg!(feature = "workloads") {
            groups.push(Self { name: "workloads", flags: &[], targets: workloads });
        }
        groups.push(Self { name: "instruments", flags: &PLAIN, targets: instruments });
        groups
    }

    pub fn source(&self) -> String {
        format!("cpp/kernels/{}.cpp", self.name)
    }
}
