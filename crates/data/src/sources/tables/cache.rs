//! A few values that threads share, within a budget.

use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

struct Held<V> {
    values: FxHashMap<u64, Arc<V>>,
    /// Keys and costs, the oldest first.
    ages: VecDeque<(u64, usize)>,
    cost: usize,
}

pub struct Cache<V> {
    held: Mutex<Held<V>>,
    budget: usize,
}

impl<V> Cache<V> {
    pub fn new(budget: usize) -> Cache<V> {
        Cache { held: Mutex::new(Held { values: FxHashMap::default(), ages: VecDeque::new(), cost: 0 }), budget }
    }

    /// It gives up, because a forked process may have inherited the lock from a thread that it lacks.
    fn lock(&self) -> Option<MutexGuard<'_, Held<V>>> {
        (0..64).find_map(|_| self.held.try_lock().map_err(|_| std::thread::yield_now()).ok())
    }

    pub fn get(&self, key: u64) -> Option<Arc<V>> {
        self.lock()?.values.get(&key).cloned()
    }

    /// Returns what had to go. The latest two stay whatever they cost, so that reading in order never repeats work.
    pub fn put(&self, key: u64, value: Arc<V>, cost: usize) -> Vec<Arc<V>> {
        let Some(mut held) = self.lock() else { return Vec::new() };
        let mut gone = Vec::new();
        if held.values.insert(key, value).is_none() {
            held.ages.push_back((key, cost));
            held.cost += cost;
        }
        while held.cost > self.budget && held.ages.len() > 2 {
            // Small values, such as labels, outlive the large ones that pass through.
            let mean = held.cost / held.ages.len();
            let place = held.ages.iter().position(|&(_, cost)| cost >= mean).filter(|&at| at + 2 < held.ages.len());
            let Some((key, cost)) = place.and_then(|place| held.ages.remove(place)) else { break };
            held.cost -= cost;
            gone.extend(held.values.remove(&key));
        }
        gone
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_values_pass_through_and_small_ones_stay() {
        let cache = Cache::new(100);
        cache.put(0, Arc::new(0), 1);
        let gone: Vec<u64> = (1..6).flat_map(|key| cache.put(key, Arc::new(key), 40)).map(|value| *value).collect();
        assert_eq!(gone, [1, 2, 3]);
        assert!(cache.get(0).is_some() && cache.get(3).is_none() && cache.get(5).is_some());
    }
}
