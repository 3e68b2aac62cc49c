//! Intel's GPUs: their names, and what one of their cores has. The figures are those of Intel's
//! occupancy calculator, and for large register files and Panther Lake those of its driver.

use anyhow::{Context, Result};
use itertools::Itertools;
use sycl_clock::private::Room;

const KIB: u64 = 1 << 10;

/// What the cards of one architecture share.
#[derive(Debug, PartialEq)]
pub struct Design {
    engines: u64,
    /// An engine's threads, if each has no more than 96 registers.
    most_threads: u64,
    /// The registers of an engine.
    registers: u64,
    local_kib: u64,
    /// The sizes of local memory that a work-group can be given.
    local_steps_kib: &'static [u64],
    groups_with_barriers: u64,
    pub most_group_items: u64,
}

const XE_LP: Design = Design {
    engines: 16,
    most_threads: 7,
    registers: 896,
    local_kib: 64,
    local_steps_kib: &[0, 1, 2, 4, 8, 16, 32, 64],
    groups_with_barriers: 64,
    most_group_items: 512,
};
const XE_HPG: Design = Design {
    most_threads: 8,
    registers: 1024,
    local_kib: 128,
    groups_with_barriers: 128,
    most_group_items: 1024,
    ..XE_LP
};
/// Xe2 has the same figures.
const XE_HPC: Design = Design {
    engines: 8,
    local_steps_kib: &[0, 1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128],
    groups_with_barriers: 64,
    ..XE_HPG
};
const XE3: Design = Design { most_threads: 10, ..XE_HPC };

#[derive(Debug, PartialEq)]
pub struct Card {
    /// Its name for ocloc, and after `intel_gpu_` for DPC++.
    pub name: &'static str,
    /// The first two parts of the version of its design.
    pub version: [u32; 2],
    pub design: Design,
    pub has_fp64: bool,
    /// Its other names, in small letters with nothing between the words.
    aliases: &'static str,
}

const fn card(
    name: &'static str,
    version: [u32; 2],
    design: Design,
    has_fp64: bool,
    aliases: &'static str,
) -> Card {
    Card { name, version, design, has_fp64, aliases }
}

static CARDS: [Card; 14] = [
    card("tgllp", [12, 0], XE_LP, false, "irisxe tigerlake tgl"),
    card("adl_p", [12, 3], XE_LP, false, "alderlake raptorlake"),
    card("acm_g10", [12, 55], XE_HPG, false, "a770 a750 a580 flex170 aseries alchemist dg2 dg2g10"),
    card("acm_g11", [12, 56], XE_HPG, false, "a380 a310 flex140 dg2g11"),
    card("acm_g12", [12, 57], XE_HPG, false, "a60 dg2g12"),
    card("pvc", [12, 60], XE_HPC, true, "max max1100 max1550 pontevecchio"),
    card("mtl_u", [12, 70], XE_HPG, true, "mtl"),
    card("mtl_h", [12, 71], XE_HPG, true, "meteorlake"),
    card("arl_h", [12, 74], XE_HPG, true, "130t 140t arrowlake"),
    card("bmg_g21", [20, 1], XE_HPC, true, "b580 b570 b50 b60 bseries battlemage bmg"),
    card("bmg_g31", [20, 2], XE_HPC, true, ""),
    card("lnl_m", [20, 4], XE_HPC, true, "130v 140v lunarlake lnl"),
    card("ptl_h", [30, 0], XE3, true, "pantherlake ptl"),
    card("ptl_u", [30, 1], XE3, true, ""),
];
/// The cards of a machine that has none.
const USUAL: [&str; 3] = ["acm_g10", "pvc", "bmg_g21"];

impl Card {
    /// Takes `b580`, `Intel Arc B580`, `bmg-g21`, `intel_gpu_bmg_g21` and the like.
    pub fn named(text: &str) -> Result<&'static Self> {
        const BRANDS: [&str; 10] =
            ["intel", "r", "tm", "gpu", "arc", "pro", "data", "center", "graphics", ""];
        let plain = |text: &str| {
            let words = text.split(|letter: char| !letter.is_alphanumeric()).map(str::to_lowercase);
            words.filter(|word| !BRANDS.contains(&&**word)).join("")
        };
        let wanted = Some(plain(text)).filter(|wanted| !wanted.is_empty());
        let is_named = |card: &&Self| {
            card.aliases.split(' ').chain([card.name]).any(|name| Some(plain(name)) == wanted)
        };
        CARDS.iter().find(is_named).with_context(|| {
            let names = CARDS.iter().map(|card| card.name).join(", ");
            format!("it is no card that is known. Name a model such as b580, a770 or max1550, or one of: {names}")
        })
    }

    /// The Intel GPUs that SYCL finds, or else the usual three.
    pub fn by_default() -> Vec<&'static Self> {
        let of_device = |device: &sycl_clock::sycl::Device| {
            let version =
                device.info().architecture.split('.').map(|part| part.parse::<u32>().ok());
            CARDS.iter().find(|card| version.clone().take(2).eq(card.version.map(Some)))
        };
        let devices = sycl_clock::sycl::devices().unwrap_or_default();
        let gpus = devices.iter().filter(|device| device.info().vendor.contains("Intel"));
        let found = gpus.filter_map(of_device).unique_by(|card| card.name).collect_vec();
        if found.is_empty() {
            CARDS.iter().filter(|card| USUAL.contains(&card.name)).collect()
        } else {
            found
        }
    }

    /// What the SYCL runtime passes to the card's driver along with SPIR-V.
    pub fn options(&self) -> &'static str {
        if self.name == "pvc" { "-ze-intel-enable-auto-large-GRF-mode" } else { "" }
    }
}

impl Design {
    /// Gives `None` if a work-group cannot have so much local memory.
    pub fn room(
        &self,
        threads_of_group: u64,
        registers: u64,
        local_bytes: u64,
        has_barrier: bool,
    ) -> Option<Room> {
        let threads = self.engines * self.most_threads;
        let mut steps = self.local_steps_kib.iter().map(|kib| kib * KIB);
        Some(Room {
            threads,
            threads_with_registers: self.engines
                * self.most_threads.min(self.registers / registers.max(1)),
            threads_of_group,
            local_bytes: self.local_kib * KIB,
            local_bytes_of_group: steps.find(|&step| step >= local_bytes)?,
            groups: threads,
            groups_with_barriers: has_barrier.then_some(self.groups_with_barriers),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use sycl_clock::Limiter::{self, *};

    fn occupancy(
        card: &str,
        threads: u64,
        registers: u64,
        local_kib: u64,
    ) -> (f64, Option<Limiter>) {
        Card::named(card)
            .unwrap()
            .design
            .room(threads, registers, local_kib * KIB, true)
            .unwrap()
            .occupancy()
    }

    /// The figures are from "Thread Mapping and Occupancy" in Intel's oneAPI samples. It misprints
    /// 56 of 64 threads as 89.5%.
    #[test]
    fn the_occupancy_is_that_of_intels_worked_example() {
        let shares = [128, 256, 384, 512, 640, 768, 896, 1024]
            .map(|items| occupancy("max", items / 32, 128, 0).0);
        assert_eq!(shares, [1.0, 1.0, 0.9375, 1.0, 0.9375, 0.75, 0.875, 1.0]);
    }

    #[test]
    fn each_resource_can_be_the_limit() {
        assert_eq!(occupancy("a770", 16, 128, 20), (0.5, Some(LocalMemory)));
        assert_eq!(occupancy("b580", 8, 128, 20), (0.625, Some(LocalMemory)));
        assert_eq!(occupancy("pvc", 16, 256, 0), (0.5, Some(Registers)));
        assert_eq!(occupancy("Iris Xe", 1, 128, 0), (64.0 / 112.0, Some(Barriers)));
        assert_eq!(occupancy("pvc", 24, 128, 0), (0.75, Some(WorkGroupSize)));
        assert_eq!(occupancy("ptl", 8, 96, 0), (1.0, None));
    }

    #[test]
    fn a_card_has_the_names_that_people_use() {
        for name in [
            "b580",
            "Intel(R) Arc(TM) B580 Graphics",
            "BMG-G21",
            "intel_gpu_bmg_g21",
            " Arc Pro B60",
        ] {
            assert_eq!(Card::named(name).unwrap().name, "bmg_g21");
        }
        assert_eq!(Card::named("Data Center GPU Max 1550").unwrap().name, "pvc");
        assert!(Card::named("h100").is_err() && Card::named("Intel").is_err());
    }
}
