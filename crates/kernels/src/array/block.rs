//! Memory from the system. Running out of it is an error, and never an abort.
//!
//! Rows and images are taken deep inside passes that cannot otherwise fail. So a refusal unwinds, without a panic's
//! message, to the nearest [`within_memory`], which every way into the crate has.

use super::fault::{DataErrorKind, Fault, show_bytes};
use memmap2::MmapMut;
use std::any::Any;
use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// From this size on, 2 MiB pages spare the TLB.
const SMALLEST_MAPPED: usize = 4 << 20;

pub enum Block {
    Heap(Vec<u8>),
    Pages(MmapMut),
}

struct Refused(usize);

impl Block {
    pub fn zeroed(len: usize) -> Block {
        let block = match len {
            ..SMALLEST_MAPPED => bytemuck::allocation::try_zeroed_vec(len).ok().map(Block::Heap),
            _ => MmapMut::map_anon(len).ok().map(Block::Pages),
        };
        #[cfg(target_os = "linux")]
        if let Some(Block::Pages(pages)) = &block {
            _ = pages.advise(memmap2::Advice::HugePage);
        }
        block.unwrap_or_else(|| resume_unwind(Box::new(Refused(len))))
    }
}

impl Default for Block {
    fn default() -> Block {
        Block::Heap(Vec::new())
    }
}

impl Deref for Block {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        match self {
            Block::Heap(bytes) => bytes,
            Block::Pages(pages) => pages,
        }
    }
}

impl DerefMut for Block {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Block::Heap(bytes) => bytes,
            Block::Pages(pages) => pages,
        }
    }
}

/// The fault, if this is what unwound.
pub fn shortage(payload: &(dyn Any + Send)) -> Option<Fault> {
    let Refused(len) = payload.downcast_ref()?;
    let fix = "use a smaller batch, smaller pictures or fewer threads, or give the process more memory";
    Some(Fault {
        kind: DataErrorKind::Memory,
        message: format!("out of memory: {} more were refused; {fix}", show_bytes(*len)),
    })
}

/// Runs `work`, and turns a refusal of memory in it into an error.
pub fn within_memory<T, E: From<Fault>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| match shortage(payload.as_ref()) {
        Some(fault) => Err(fault.into()),
        None => resume_unwind(payload),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_than_any_machine_has_is_an_error() {
        let fault = within_memory::<_, Fault>(|| Ok(Block::zeroed(1 << 60).len())).unwrap_err();
        assert_eq!(fault.kind, DataErrorKind::Memory);
        assert_eq!(within_memory::<_, Fault>(|| Ok(Block::zeroed(5 << 20).iter().max().copied())), Ok(Some(0)));
    }
}
