//! The built-in store: buckets and web servers.

mod buckets;
mod transport;
mod web;

use super::process::{PerProcess, lock};
use super::service::{Listed, ObjectInfo, Store};
use crate::store::hosts::Hosts;
use crate::store::url::{Url, is_web};
use buckets::Bucket;
use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use transport::run;
use web::Web;

/// Each is made when it is first needed, from the environment as it is then.
#[derive(Default)]
struct Clients {
    web: Option<Web>,
    buckets: HashMap<String, Bucket>,
}

struct Network {
    hosts: Hosts,
    clients: PerProcess<Mutex<Clients>>,
}

pub fn open(hosts: &Hosts) -> Option<Arc<dyn Store>> {
    Some(Arc::new(Network { hosts: hosts.clone(), clients: PerProcess::new() }))
}

enum Place {
    Web(Web, String),
    Bucket(Bucket, object_store::path::Path),
}

impl Network {
    fn place(&self, text: &str) -> io::Result<Place> {
        let url = Url::parse(text).unwrap_or_default();
        let mut clients = lock(self.clients.get(|_| Mutex::default()));
        if is_web(url.scheme) {
            let web = clients.web.clone().map_or_else(|| Web::new(&self.hosts), Ok)?;
            // A file may have it in its name, and no server is ever sent a fragment.
            return Ok(Place::Web(clients.web.insert(web).clone(), text.replace('#', "%23")));
        }
        let key = buckets::key_of(&url)?;
        let name = Hosts::entry_for(&url);
        if let Some(bucket) = clients.buckets.get(&name) {
            return Ok(Place::Bucket(bucket.clone(), key));
        }
        Ok(Place::Bucket(clients.buckets.entry(name).or_insert(Bucket::new(&url)?).clone(), key))
    }
}

impl Store for Network {
    fn info(&self, url: &str) -> io::Result<ObjectInfo> {
        match self.place(url)? {
            Place::Web(web, url) => run(web.info(url)),
            Place::Bucket(bucket, key) => run(bucket.info(key)),
        }
    }

    fn read(&self, url: &str, range: Range<u64>) -> io::Result<(Vec<u8>, ObjectInfo)> {
        match self.place(url)? {
            Place::Web(web, url) => run(web.read(url, range)),
            Place::Bucket(bucket, key) => run(bucket.read(key, range)),
        }
    }

    fn list(&self, url: &str) -> io::Result<Vec<(String, Listed)>> {
        match self.place(url)? {
            Place::Web(..) => Err(web::lists_nothing()),
            Place::Bucket(bucket, key) => run(bucket.list(key)),
        }
    }
}
