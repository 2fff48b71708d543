//! Aligned memory that is reused, so that a steady run takes no page faults.

use super::block::Block;
use bytemuck::Pod;
use std::cell::RefCell;
use std::sync::{Arc, Mutex, Weak};

const ALIGNMENT: usize = 64;
/// The allocator reuses smaller blocks well by itself.
const SMALLEST_POOLED: usize = 1 << 10;

/// Spare blocks, the most recently used last.
#[derive(Default)]
struct Spares {
    blocks: Vec<Block>,
    bytes: usize,
}

impl Spares {
    fn take(&mut self, capacity: usize) -> Option<Block> {
        let found = self.blocks.iter().rposition(|block| (capacity..=2 * capacity).contains(&block.len()))?;
        self.bytes -= self.blocks[found].len();
        Some(self.blocks.remove(found))
    }

    fn keep(&mut self, block: Block, most_blocks: usize, most_bytes: usize) {
        self.bytes += block.len();
        self.blocks.push(block);
        while self.blocks.len() > most_blocks || self.bytes > most_bytes {
            self.bytes -= self.blocks.remove(0).len();
        }
    }
}

thread_local! {
    static SCRATCH: RefCell<Spares> = RefCell::default();
}

/// Memory for arrays that outlive a task. It is never waited for, because a fork can leave it locked.
#[derive(Clone, Default)]
pub struct Pool(Arc<Mutex<Spares>>);

impl Pool {
    /// The contents are left over from earlier use.
    pub fn take(&self, len: usize) -> Buffer {
        Buffer::reuse(len, Home::Pool(Arc::downgrade(&self.0)), |capacity| self.0.try_lock().ok()?.take(capacity))
    }
}

enum Home {
    Nowhere,
    Thread,
    Pool(Weak<Mutex<Spares>>),
}

pub struct Buffer {
    block: Block,
    start: usize,
    len: usize,
    home: Home,
}

impl Buffer {
    pub fn zeroed(len: usize) -> Buffer {
        Buffer::within(Block::zeroed(len + ALIGNMENT), len, Home::Nowhere)
    }

    /// Working memory of this thread. The contents are left over from earlier use.
    pub fn scratch(len: usize) -> Buffer {
        Buffer::reuse(len, Home::Thread, |capacity| SCRATCH.with_borrow_mut(|spares| spares.take(capacity)))
    }

    fn reuse(len: usize, home: Home, spare: impl FnOnce(usize) -> Option<Block>) -> Buffer {
        if len < SMALLEST_POOLED {
            return Buffer::zeroed(len);
        }
        // Rounding up to a few sizes lets images of mixed sizes share blocks.
        let capacity = (len + ALIGNMENT).next_multiple_of(len.next_power_of_two() / 8);
        Buffer::within(spare(capacity).unwrap_or_else(|| Block::zeroed(capacity)), len, home)
    }

    fn within(block: Block, len: usize, home: Home) -> Buffer {
        Buffer { start: block.as_ptr().addr().wrapping_neg() % ALIGNMENT, block, len, home }
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        &self.block[self.start..][..self.len]
    }

    #[inline(always)]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.block[self.start..][..self.len]
    }

    #[inline(always)]
    pub fn elements<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(self.bytes())
    }

    #[inline(always)]
    pub fn elements_mut<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(self.bytes_mut())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let block = std::mem::take(&mut self.block);
        match &self.home {
            Home::Nowhere => {}
            Home::Thread => _ = SCRATCH.try_with(|spares| spares.borrow_mut().keep(block, 48, 256 << 20)),
            Home::Pool(pool) => {
                if let Some(pool) = pool.upgrade()
                    && let Ok(mut spares) = pool.try_lock()
                {
                    spares.keep(block, 256, 2 << 30);
                }
            }
        }
    }
}
