//! Finds the device code in a program, a library or an object that DPC++ has linked for devices.
//!
//! An *image* is the code of some kernels for one target. The section `.tgtimg` has the address and
//! the length of each.

use anyhow::{Context, Result, bail, ensure};
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, read::archive::ArchiveFile};
use std::{collections::HashMap, io::Read};

/// A file's compressed images may unpack to this much, which is far more than any library has.
const MOST_UNPACKED_BYTES: u64 = 2 << 30;
const ZSTD: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const SPIRV: [u8; 4] = [0x03, 0x02, 0x23, 0x07];

pub enum Image {
    Spirv(Vec<u8>),
    /// It was compiled ahead of time, and is an ELF file.
    Native(Vec<u8>),
}

pub fn of(file: &[u8]) -> Result<Vec<Image>> {
    let (mut images, mut room) = (Vec::new(), MOST_UNPACKED_BYTES);
    let mut is_unlinked = false;
    for member in members(file)? {
        if member.starts_with(&SPIRV) {
            images.push(Image::Spirv(member.into()));
            continue;
        }
        let elf = object::File::parse(member).context("it is no C++ file, program or library")?;
        is_unlinked |= elf
            .sections()
            .any(|it| it.name().is_ok_and(|name| name.starts_with("__CLANG_OFFLOAD_BUNDLE")));
        for mut packed in listed(&elf).context("its list of device code is damaged")? {
            let mut bytes = Vec::new();
            if packed.starts_with(&ZSTD) {
                let unpacking = ruzstd::decoding::StreamingDecoder::new(&mut packed)?;
                room -= unpacking.take(room).read_to_end(&mut bytes)? as u64;
                ensure!(room > 0, "its device code is over the limit of 2 GiB");
            } else {
                bytes = packed.into();
            }
            // Code for several cards is an archive. That for other vendors is neither of the two.
            for image in members(&bytes)? {
                if image.starts_with(&SPIRV) {
                    images.push(Image::Spirv(image.into()));
                } else if object::File::parse(image)
                    .is_ok_and(|it| it.section_by_name(".ze_info").is_some())
                {
                    images.push(Image::Native(image.into()));
                }
            }
        }
    }
    match (images.is_empty(), is_unlinked) {
        (true, true) => bail!(
            "it has no linked code for Intel GPUs. Name the program that it goes into, and build that \
             with spir64 or an intel_gpu target in -fsycl-targets"
        ),
        (true, false) => {
            bail!("it has no SYCL device code. If its kernels are in a library, name that")
        }
        _ => Ok(images),
    }
}

/// The files in an archive, or else the file itself.
fn members(file: &[u8]) -> Result<Vec<&[u8]>> {
    let Ok(archive) = ArchiveFile::parse(file) else { return Ok(vec![file]) };
    Ok(archive.members().map(|member| member?.data(file)).collect::<Result<_, _>>()?)
}

fn listed<'a>(elf: &object::File<'a>) -> Option<Vec<&'a [u8]>> {
    let moved: HashMap<_, _> = elf
        .dynamic_relocations()
        .into_iter()
        .flatten()
        .map(|(at, by)| (at, by.addend() as u64))
        .collect();
    let mut images = Vec::new();
    for list in elf.sections().filter(|section| section.name() == Ok(".tgtimg")) {
        let unlinked: HashMap<_, _> = list.relocations().collect();
        for (entry, at) in list.data().ok()?.as_chunks::<16>().0.iter().zip((0..).step_by(16)) {
            let [address, length] = bytemuck::cast::<_, [u64; 2]>(*entry);
            // Depending on the linker, the address is filled in already or only as the file loads.
            let address = moved.get(&list.address().checked_add(at)?).copied().unwrap_or(address);
            let (section, address) = match unlinked.get(&at).map(|by| (by.target(), by.addend())) {
                Some((RelocationTarget::Symbol(index), addend)) => {
                    let symbol = elf.symbol_by_index(index).ok()?;
                    (symbol.section_index()?, symbol.address().checked_add_signed(addend)?)
                }
                _ => {
                    let mut loaded = elf.sections().filter(|section| section.address() > 0);
                    (
                        loaded.find(|it| matches!(it.data_range(address, 1), Ok(Some(_))))?.index(),
                        address,
                    )
                }
            };
            let section = elf.section_by_index(section).ok()?;
            let rest =
                section.data().ok()?.get(address.checked_sub(section.address())? as usize..)?;
            // The length of a compressed image is that which it unpacks to.
            images.push(if rest.starts_with(&ZSTD) { rest } else { rest.get(..length as usize)? });
        }
    }
    Some(images)
}
