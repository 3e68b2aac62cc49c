//! A *channel* carries one process's records. It is a file that holds a ring of them, which the
//! process and the reader have both mapped. cpp/observer/channel.cpp writes it.

use super::record::{Answer, Header, Record};
use memmap2::MmapRaw;
use rustix::fs::{FlockOperation, flock, statvfs};
use std::{
    env,
    fs::{self, File, Permissions},
    io,
    mem::offset_of,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    slice,
    sync::atomic::{AtomicU64, Ordering},
};
use tempfile::TempDir;

/// Memory is the first choice for channels, if there is room for those of 256 processes. A
/// container often has far less.
const ROOM_BYTES: u64 = 1 << 30;

/// The folder in which processes open their channels. No other user can enter it.
pub struct Inbox(TempDir);

impl Inbox {
    pub fn new() -> io::Result<Self> {
        let memory = PathBuf::from("/dev/shm");
        let is_roomy = statvfs(&memory).is_ok_and(|it| it.f_bavail * it.f_frsize >= ROOM_BYTES);
        let mut builder = tempfile::Builder::new();
        builder.prefix("sycl-clock-").permissions(Permissions::from_mode(0o700));
        let [first, second] =
            if is_roomy { [memory, env::temp_dir()] } else { [env::temp_dir(), memory] };
        builder.tempdir_in(first).or_else(|_| builder.tempdir_in(second)).map(Self)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Takes the channels that were opened since the last call.
    pub fn take_new(&self) -> Vec<io::Result<Channel>> {
        let take = |path: PathBuf| {
            let channel = Channel::open(&path);
            // The file's space is now given back as soon as both sides have let go of it.
            fs::remove_file(path).and(channel)
        };
        let paths = fs::read_dir(self.path()).into_iter().flatten().flatten().map(|it| it.path());
        paths.filter(|path| path.extension() == Some("channel".as_ref())).map(take).collect()
    }
}

pub struct Channel {
    file: File,
    memory: MmapRaw,
    /// The records that were last taken out of the ring.
    taken: Vec<u8>,
}

impl Channel {
    fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        let memory = MmapRaw::map_raw(&file)?;
        if memory.len() <= size_of::<Header>() {
            return Err(io::Error::other("a channel has no room for records"));
        }
        Ok(Self { file, memory, taken: Vec::new() })
    }

    /// The member of the header that lies at this offset.
    fn counter(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the mapping begins with a header, whose members are aligned, and which both sides
        // use only atomically.
        unsafe { AtomicU64::from_ptr(self.memory.as_mut_ptr().add(offset).cast()) }
    }

    /// Whether the process can still write. Its mapping holds a lock, which goes however it ends.
    pub fn is_alive(&self) -> bool {
        flock(&self.file, FlockOperation::NonBlockingLockShared).is_err()
    }

    /// The number of records that found no room.
    pub fn lost(&self) -> u64 {
        self.counter(offset_of!(Header, lost)).load(Ordering::Relaxed)
    }

    pub fn answer(&self, serial: u64, answer: Answer) {
        let both = serial << u8::BITS | u64::from(answer.repr);
        self.counter(offset_of!(Header, answer)).store(both, Ordering::Relaxed);
    }

    /// Hands over the records that were written since the last call. It tells whether all were
    /// whole, which fails only if the program has written over the observer's memory.
    pub fn drain(&mut self, mut take: impl FnMut(Record)) -> bool {
        let ring_bytes = self.memory.len() - size_of::<Header>();
        let written = self.counter(offset_of!(Header, written)).load(Ordering::Acquire);
        let read = self.counter(offset_of!(Header, read)).load(Ordering::Relaxed);
        let (at, count) = (read as usize % ring_bytes, written.wrapping_sub(read) as usize);
        self.taken.clear();
        if count <= ring_bytes {
            let before_the_end = count.min(ring_bytes - at);
            for (at, count) in [(at, before_the_end), (0, count - before_the_end)] {
                // SAFETY: the bytes are within the ring, and the process leaves them alone until
                // the count of those that were read has passed them.
                self.taken.extend_from_slice(unsafe {
                    slice::from_raw_parts(self.memory.as_ptr().add(size_of::<Header>() + at), count)
                });
            }
        }
        self.counter(offset_of!(Header, read)).store(written, Ordering::Release);
        let mut rest = &self.taken[..];
        while let Some((record, later)) = Record::first(rest) {
            take(record);
            rest = later;
        }
        rest.is_empty() && count <= ring_bytes
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.counter(offset_of!(Header, is_abandoned)).store(1, Ordering::Relaxed);
    }
}
