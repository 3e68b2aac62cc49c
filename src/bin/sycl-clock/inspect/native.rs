//! A GPU's own code, which is an ELF file. Its section `.ze_info` says in YAML what each kernel needs.

use anyhow::{Context, Result, ensure};
use object::{
    Architecture, BinaryFormat, Endianness, Object, ObjectSection, SectionKind,
    read::elf::{ElfFile64, SectionHeader},
    write,
};
use serde::Deserialize;

/// The compiler lists this as a kernel in images that have constant data.
const PLACEHOLDER: &str = "Intel_Symbol_Table_Void_Program";
/// The section that says which card the code is for.
const NOTES: &str = ".note.intelgt.compat";
/// The type of the note that has the version of the card's design.
const PRODUCT_CONFIG: u32 = 6;
/// The first version of `.ze_info` that tells spills from private memory.
const FIRST_WITH_SPILLS: [u32; 2] = [1, 39];

#[derive(Deserialize)]
struct Info {
    version: String,
    #[serde(default)]
    kernels: Vec<Entry>,
}

#[derive(Deserialize)]
pub struct Entry {
    pub name: String,
    pub execution_env: Needs,
    #[serde(default)]
    payload_arguments: Vec<Argument>,
    #[serde(default)]
    per_thread_memory_buffers: Vec<Buffer>,
}

/// Sizes of spills and private memory are those of a hardware thread.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Needs {
    pub simd_size: u32,
    pub grf_count: u32,
    pub spill_size: u64,
    pub private_size: u64,
    pub slm_size: u64,
    pub barrier_count: u32,
    pub required_work_group_size: Vec<u64>,
}

#[derive(Deserialize)]
struct Argument {
    addrspace: Option<String>,
}

#[derive(Deserialize)]
struct Buffer {
    size: u64,
    #[serde(default)]
    is_simt_thread: bool,
}

impl Entry {
    /// Whether a launch gives it more local memory, as through a `local_accessor`.
    pub fn has_local_arguments(&self) -> bool {
        self.payload_arguments.iter().any(|argument| argument.addrspace.as_deref() == Some("local"))
    }

    /// The private memory. A kernel with a stack has that only among its buffers.
    pub fn private_bytes(&self) -> u64 {
        let Needs { simd_size, spill_size, private_size, .. } = self.execution_env;
        let bytes = |it: &Buffer| {
            it.size.saturating_mul(if it.is_simt_thread { simd_size.into() } else { 1 })
        };
        match (private_size, spill_size) {
            (0, 0) => self.per_thread_memory_buffers.iter().map(bytes).fold(0, u64::saturating_add),
            _ => private_size,
        }
    }
}

pub struct Native<'a>(ElfFile64<'a, Endianness>);

impl<'a> Native<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        Ok(Self(ElfFile64::parse(bytes).context("the GPU's code is no ELF file")?))
    }

    fn section(&self, name: &str) -> Option<&'a [u8]> {
        self.0.section_by_name(name)?.data().ok()
    }

    pub fn kernels(&self) -> Result<Vec<Entry>> {
        let text = self.section(".ze_info").context("the GPU's code has no .ze_info")?;
        let mut info: Info =
            serde_norway::from_slice(text).context("its .ze_info cannot be read")?;
        let version = info.version.split('.').map(|part| part.parse().unwrap_or(0));
        ensure!(
            version.ge(FIRST_WITH_SPILLS),
            "its code is from a version of Intel's GPU compiler that does not tell spills. Use a later one"
        );
        info.kernels.retain(|kernel| kernel.name != PLACEHOLDER);
        Ok(info.kernels)
    }

    /// The machine code of a kernel.
    pub fn code(&self, symbol: &str) -> &'a [u8] {
        self.section(&format!(".text.{symbol}")).unwrap_or_default()
    }

    /// Gives a file for the same card that has only one kernel's code, under the name `kernel`.
    pub fn alone(&self, symbol: &str) -> Result<Vec<u8>> {
        let mut file =
            write::Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
        for (name, kind, bytes) in [
            (".text.kernel", SectionKind::Text, self.code(symbol)),
            (NOTES, SectionKind::Note, self.section(NOTES).unwrap_or_default()),
        ] {
            let section = file.add_section(Vec::new(), name.into(), kind);
            file.append_section_data(section, bytes, 8);
        }
        Ok(file.write()?)
    }

    /// The SPIR-V that it was compiled from.
    pub fn spirv(&self) -> Option<&'a [u8]> {
        self.section(".spv")
    }

    /// The first two parts of the version of the card's design.
    pub fn version(&self) -> Option<[u32; 2]> {
        let (section, endian) = (self.0.section_by_name(NOTES)?, self.0.endian());
        let notes = section.elf_section_header().notes(endian, self.0.data()).ok()??;
        let note =
            notes.map_while(Result::ok).find(|note| note.n_type(endian).0 == PRODUCT_CONFIG)?;
        let version = u32::from_le_bytes(note.desc().try_into().ok()?);
        Some([version >> 22, version >> 14 & 0xff])
    }
}
