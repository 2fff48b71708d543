//! Values that are loaded when they are first needed, and that give way to later ones.

use crate::array::Fault;
use crate::engine::interrupt;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, RwLock, Weak};
use std::time::Duration;

const LOAD_RETRY: Duration = Duration::from_micros(200);

/// No lock here is waited for without end, because a forked process may have inherited it from a thread that it lacks.
fn soon<T>(attempt: impl Fn() -> Option<T>) -> Option<T> {
    (0..64).find_map(|_| {
        attempt().or_else(|| {
            std::thread::yield_now();
            None
        })
    })
}

pub struct Slot<V> {
    value: RwLock<Option<Arc<V>>>,
    /// The process in which a thread is loading it, or 0.
    loader: AtomicU32,
}

impl<V> Default for Slot<V> {
    fn default() -> Slot<V> {
        Slot { value: RwLock::new(None), loader: 0.into() }
    }
}

/// Lets the next thread try, even after a panic.
struct Loading<'s>(&'s AtomicU32);

impl Drop for Loading<'_> {
    fn drop(&mut self) {
        self.0.store(0, SeqCst);
    }
}

impl<V> Slot<V> {
    pub fn get(&self) -> Option<Arc<V>> {
        soon(|| self.value.try_read().ok())?.clone()
    }

    pub fn set(&self, value: Option<Arc<V>>) {
        if let Some(mut held) = soon(|| self.value.try_write().ok()) {
            *held = value;
        }
    }

    /// One thread loads it, and the others wait for that one.
    pub fn get_or_load(&self, load: impl FnOnce() -> Result<V, Fault>) -> Result<Arc<V>, Fault> {
        loop {
            if let Some(value) = self.get() {
                return Ok(value);
            }
            let process = std::process::id();
            if self.loader.swap(process, SeqCst) != process {
                break;
            }
            interrupt::poll()?;
            std::thread::sleep(LOAD_RETRY);
        }
        let _loading = Loading(&self.loader);
        let value = self.get().map_or_else(|| load().map(Arc::new), Ok)?;
        self.set(Some(value.clone()));
        Ok(value)
    }
}

/// The slots that are filled, the oldest first, with their costs.
struct Filled<V> {
    slots: VecDeque<(Weak<Slot<V>>, usize)>,
    cost: usize,
}

pub struct Residents<V> {
    filled: Mutex<Filled<V>>,
    budget: usize,
    /// So many stay, whatever they cost.
    fewest: usize,
}

impl<V> Residents<V> {
    pub fn new(budget: usize, fewest: usize) -> Residents<V> {
        Residents { filled: Mutex::new(Filled { slots: VecDeque::new(), cost: 0 }), budget, fewest }
    }

    /// Empties the oldest slots to make room for this one.
    pub fn admit(&self, slot: &Arc<Slot<V>>, cost: usize) {
        let Some(mut filled) = soon(|| self.filled.try_lock().ok()) else { return };
        filled.slots.push_back((Arc::downgrade(slot), cost));
        filled.cost += cost;
        while filled.cost > self.budget && filled.slots.len() > self.fewest {
            let Some((oldest, cost)) = filled.slots.pop_front() else { break };
            filled.cost -= cost;
            oldest.upgrade().into_iter().for_each(|oldest| oldest.set(None));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::AtomicUsize;

    #[test]
    fn the_oldest_give_way_and_are_loaded_again() {
        let residents = Residents::new(25, 1);
        let slots: Vec<Arc<Slot<usize>>> = (0..4).map(|_| Arc::default()).collect();
        let mut loaded = Vec::new();
        for number in [0, 1, 0, 2, 1, 3, 2, 0] {
            let load = || {
                residents.admit(&slots[number], 10);
                loaded.push(number);
                Ok(number)
            };
            assert_eq!(*slots[number].get_or_load(load).unwrap(), number);
        }
        assert_eq!(loaded, [0, 1, 2, 3, 0]);
    }

    #[test]
    fn threads_share_one_load_and_a_failure_is_not_kept() {
        let slot = Slot::default();
        assert!(slot.get_or_load(|| Err(Fault::unreadable("down"))).is_err());
        let loads = AtomicUsize::new(0);
        let load = || {
            std::thread::sleep(Duration::from_millis(20));
            Ok(loads.fetch_add(1, SeqCst))
        };
        std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(|| slot.get_or_load(load))));
        assert_eq!(loads.into_inner(), 1);
    }
}
