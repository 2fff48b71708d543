//! Aligned memory that is reused, so that a steady run takes no page faults.

use super::block::Block;
use bytemuck::Pod;
use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

const ALIGNMENT: usize = 64;
/// The allocator reuses smaller blocks well by itself.
const SMALLEST_POOLED: usize = 1 << 10;
/// Threads that are further apart in number than this share a shelf of a pool.
const SHELVES: usize = 64;

/// Spare blocks, the most recently used last.
#[derive(Default)]
struct Spares(Vec<Block>);

impl Spares {
    fn take(&mut self, capacity: usize) -> Option<Block> {
        let found = self.0.iter().rposition(|block| (capacity..=2 * capacity).contains(&block.len()))?;
        Some(self.0.remove(found))
    }

    /// `bytes` counts what these spares hold, with any others under the same bound.
    fn keep(&mut self, block: Block, most_blocks: usize, bytes: &AtomicUsize, most_bytes: usize) {
        bytes.fetch_add(block.len(), Relaxed);
        self.0.push(block);
        while self.0.len() > most_blocks || (bytes.load(Relaxed) > most_bytes && !self.0.is_empty()) {
            bytes.fetch_sub(self.0.remove(0).len(), Relaxed);
        }
    }
}

static THREADS_SEEN: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static SCRATCH: (RefCell<Spares>, AtomicUsize) = Default::default();
    static OWN_SHELF: usize = THREADS_SEEN.fetch_add(1, Relaxed) % SHELVES;
}

/// Aligned, so that no two lie in one cache line.
#[derive(Default)]
#[repr(align(128))]
struct Shelf(Mutex<Spares>);

struct Shelves {
    all: [Shelf; SHELVES],
    bytes: AtomicUsize,
}

/// Memory for arrays that outlive a task. Each thread has a shelf of its own, and looks at the others only when that
/// has nothing that fits. No shelf is waited for, because a fork can leave it locked.
#[derive(Clone)]
pub struct Pool(Arc<Shelves>);

impl Default for Pool {
    fn default() -> Pool {
        Pool(Arc::new(Shelves { all: std::array::from_fn(|_| Shelf::default()), bytes: 0.into() }))
    }
}

impl Pool {
    /// The contents are left over from earlier use.
    pub fn take(&self, len: usize) -> Buffer {
        let own = OWN_SHELF.with(|own| *own);
        let Shelves { all, bytes } = &*self.0;
        Buffer::reuse(len, Home::Shelf(Arc::downgrade(&self.0), own), |capacity| {
            let mut shelves = all[own..].iter().chain(&all[..own]);
            let block = shelves.find_map(|shelf| shelf.0.try_lock().ok()?.take(capacity));
            block.inspect(|block| _ = bytes.fetch_sub(block.len(), Relaxed))
        })
    }
}

enum Home {
    Nowhere,
    Thread,
    Shelf(Weak<Shelves>, usize),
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
        Buffer::reuse(len, Home::Thread, |capacity| {
            SCRATCH.with(|(spares, bytes)| {
                spares.borrow_mut().take(capacity).inspect(|block| _ = bytes.fetch_sub(block.len(), Relaxed))
            })
        })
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

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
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
            Home::Thread => {
                _ = SCRATCH.try_with(|(spares, bytes)| spares.borrow_mut().keep(block, 48, bytes, 256 << 20))
            }
            Home::Shelf(pool, shelf) => {
                if let Some(pool) = pool.upgrade()
                    && let Ok(mut spares) = pool.all[*shelf].0.try_lock()
                {
                    spares.keep(block, 256, &pool.bytes, 2 << 30);
                }
            }
        }
    }
}
