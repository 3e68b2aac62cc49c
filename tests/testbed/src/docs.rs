//! Makes a doc-test of each Rust block in the manual. `examples/scale` has those of docs/kernels.md.

#![doc = include_str!("../../../README.md")]
#![doc = include_str!("../../../docs/gemm.md")]
#![doc = include_str!("../../../docs/interop.md")]
#![doc = include_str!("../../../docs/profiler.md")]
#![doc = include_str!("../../../docs/timing.md")]
#![doc = include_str!("../../../docs/tuning.md")]
#![doc = include_str!("../../../docs/workloads.md")]
