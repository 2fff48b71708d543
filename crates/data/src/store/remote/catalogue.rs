//! What is known of folders and objects. An object must stay as it was first seen.

use super::answer::{Answer, Cause};
use super::requests::{Named, Names};
use crate::store::interface::Stamp;
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Default)]
pub struct Catalogue {
    pub listings: HashMap<Box<str>, Arc<Answer<Names>>>,
    /// Those that no listing tells of.
    pub objects: HashMap<Box<str>, Arc<Answer<Stamp>>>,
}

/// Its folder, and its name there.
pub fn split(url: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = url.split_once("://")?;
    let folder_len = rest.rfind('/').unwrap_or(0);
    let (folder, name) = url.split_at(scheme.len() + "://".len() + folder_len);
    (!rest.is_empty()).then(|| (folder, name.trim_start_matches('/')))
}

pub fn find(names: &Names, name: &str) -> Option<Named> {
    names.binary_search_by(|(other, _)| (**other).cmp(name)).ok().map(|place| names[place].1)
}

impl Catalogue {
    /// For a forked process, where no answer will come any more.
    pub fn inherited(&self) -> Catalogue {
        fn answered<T>(all: &HashMap<Box<str>, Arc<Answer<T>>>) -> HashMap<Box<str>, Arc<Answer<T>>> {
            let answered = all.iter().filter(|(_, answer)| answer.now().is_some());
            answered.map(|(url, answer)| (url.clone(), answer.clone())).collect()
        }
        Catalogue { listings: answered(&self.listings), objects: answered(&self.objects) }
    }

    /// One that is there or on its way.
    pub fn listing(&self, folder: &str) -> Option<Arc<Answer<Names>>> {
        self.listings.get(folder).filter(|names| names.failure() != Some(Cause::Outage)).cloned()
    }

    /// One that is there or on its way.
    pub fn object(&self, url: &str) -> Option<Arc<Answer<Stamp>>> {
        self.objects.get(url).filter(|stamp| matches!(stamp.failure(), None | Some(Cause::Missing))).cloned()
    }

    pub fn stamp(&self, url: &str) -> Option<Stamp> {
        let asked = || self.objects.get(url)?.now()?.as_ref().ok().copied();
        let listed = || {
            let (folder, name) = split(url)?;
            let named = find(self.listings.get(folder)?.now()?.as_ref().ok()?, name)?;
            if let Named::Object(stamp) = named { stamp } else { None }
        };
        asked().or_else(listed)
    }

    /// Returns the stamp that the object must have, which is `seen` unless it was seen before.
    pub fn pin(&mut self, url: &str, seen: Stamp) -> Stamp {
        self.stamp(url).unwrap_or_else(|| {
            let answer = Arc::new(Answer::default());
            answer.give(Ok(seen));
            self.objects.insert(url.into(), answer);
            seen
        })
    }
}
