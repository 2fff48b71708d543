//! A source's numbers of the selected samples, rising.

use std::borrow::Cow;

pub enum Numbers {
    /// So many, from 0. They take no memory.
    First(usize),
    Listed(Vec<usize>),
}

impl Numbers {
    pub fn len(&self) -> usize {
        match self {
            Numbers::First(count) => *count,
            Numbers::Listed(numbers) => numbers.len(),
        }
    }

    pub fn get(&self, place: usize) -> usize {
        match self {
            Numbers::First(_) => place,
            Numbers::Listed(numbers) => numbers[place],
        }
    }

    /// How many are lower than `number`.
    pub fn below(&self, number: usize) -> usize {
        match self {
            Numbers::First(count) => number.min(*count),
            Numbers::Listed(numbers) => numbers.partition_point(|&other| other < number),
        }
    }

    pub fn truncate(&mut self, len: usize) {
        match self {
            Numbers::First(count) => *count = len.min(*count),
            Numbers::Listed(numbers) => numbers.truncate(len),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).map(|place| self.get(place))
    }

    pub fn listed(&self) -> Cow<'_, [usize]> {
        match self {
            Numbers::First(_) => self.iter().collect(),
            Numbers::Listed(numbers) => numbers.into(),
        }
    }
}

impl PartialEq for Numbers {
    fn eq(&self, other: &Numbers) -> bool {
        self.len() == other.len() && self.iter().eq(other.iter())
    }
}
