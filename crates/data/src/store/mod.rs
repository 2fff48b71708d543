//! Where data lies. Nothing else lists or opens it.

pub mod file;
pub mod hosts;
pub mod interface;
mod local;
pub mod memo;
pub mod pattern;
mod remote;
pub mod url;

use crate::array::Fault;
use crate::array::secrets::HIDDEN;
use file::{OpenFile, unreadable};
use hosts::Hosts;
use interface::{Extent, FileSystem, Stamp, Stat};
use local::Local;
use memo::Memo;
pub use remote::Lease;
use remote::Remote;
use remote::client::Client;
pub use remote::client::{Options, OwnStores};
pub use remote::service::{Listed, ObjectInfo, Store};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use url::{Resolve, Url, is_url, text_of};

/// Takes each path or URL to its store. Clones are cheap, and share what they know.
#[derive(Clone)]
pub struct Stores {
    local: Local,
    remote: Remote,
    memo: Arc<Memo>,
}

impl Default for Stores {
    fn default() -> Stores {
        Stores::new(Options::default())
    }
}

impl Stores {
    pub fn new(options: Options) -> Stores {
        let remote = Remote::new(Arc::new(Client::new(options)), String::new());
        Stores { local: Local::default(), remote, memo: Arc::default() }
    }

    pub fn options(&self) -> &Options {
        &self.remote.client().options
    }

    /// A caller's path, which lies in the caller's file system if there is one.
    pub fn locate(&self, path: PathBuf) -> PathBuf {
        let implied = self.options().own.implied_scheme.as_ref().filter(|_| !is_url(&path) && path != Path::new(""));
        implied.map(|scheme| format!("{scheme}://{}", text_of(&path)).into()).unwrap_or(path)
    }

    /// Stores that know nothing yet, and the input as they call it. They alone keep its password and its query.
    pub fn for_input(&self, input: &Path) -> Result<(Stores, PathBuf), Fault> {
        let input = &self.locate(input.into());
        let text = text_of(input);
        let url = Url::parse(&text);
        if url.is_some_and(|url| url.query == Some(HIDDEN) || url.user == Some(HIDDEN)) {
            return Err(Fault::usage("its password or query was left out when it was saved; give the whole URL again"));
        }
        let input = url.map_or(input.into(), |url| url.bare().to_string().into());
        let remote = Remote::new(self.remote.client().clone(), text.into_owned());
        Ok((Stores { local: self.local.clone(), remote, memo: Arc::default() }, input))
    }

    pub fn is_remote(&self, path: &Path) -> bool {
        self.remote.url(path).is_some()
    }

    pub fn of(&self, path: &Path) -> &dyn FileSystem {
        if self.is_remote(path) { &self.remote } else { &self.local }
    }

    /// Readers take what they cannot read for missing or damaged. Under this, a remote store's failure takes the
    /// place of whatever they made of it.
    pub fn guard<T, E: From<Fault>>(&self, work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        self.remote.guard(work)
    }

    /// The file that a cell names, unless a table in this folder may not name it.
    pub fn named_in_cell(&self, folder: &Path, name: &str) -> Result<PathBuf, Fault> {
        let own = self.remote.url(folder);
        let own = own.as_deref().and_then(Url::parse);
        let is_path_on_the_web = own.is_some_and(|own| url::is_web(own.scheme)) && !is_url(name.as_ref());
        let file = if is_path_on_the_web { folder.join(url::escaped(name)) } else { folder.resolve(name) };
        let target = self.remote.url(&file);
        let target = target.as_deref().and_then(Url::parse);
        let is_relative = !is_url(name.as_ref()) && file.starts_with(folder);
        match (own, target) {
            (None, None) => Ok(file),
            (Some(_), Some(_)) if is_relative => Ok(file),
            (Some(own), Some(target)) if target.has_origin_of(&own) => Ok(file),
            (_, Some(target)) if self.options().hosts.admit(&target) && !target.host.is_empty() => Ok(file),
            (_, Some(target)) if !target.host.is_empty() => Err(Fault::mismatch(format!(
                "it lies at `{}`, which `data.hosts` does not list; add it there if you trust the table",
                Hosts::entry_for(&target)
            ))),
            (None, _) => Err(Fault::mismatch("it is a URL without a host; give a path")),
            (Some(_), _) => Err(Fault::mismatch(
                "a remote table may not name a local file; give its path from the table's folder, or its URL",
            )),
        }
    }

    /// Fetches what is remote of these, all at once, and waits for it.
    pub fn fetch(&self, extents: impl IntoIterator<Item = Extent>) -> Result<Lease, Fault> {
        let lease = self.remote.fetch(vec![extents.into_iter().collect()], true).remove(0);
        lease.wait().map(|()| lease)
    }

    /// Begins to fetch what is remote of each group, after all that is needed sooner.
    pub fn fetch_ahead(&self, groups: Vec<Vec<Extent>>) -> Vec<Lease> {
        self.remote.fetch(groups, false)
    }

    /// About how many bytes fetching it takes.
    pub fn weigh(&self, extent: &Extent) -> u64 {
        self.remote.weigh(extent)
    }

    /// A hint that these will soon be asked about.
    pub fn stat_ahead(&self, paths: impl Iterator<Item = PathBuf>) {
        self.remote.stat_ahead(paths);
    }

    /// A hint that it will soon be listed.
    pub fn list_ahead(&self, folder: &Path) {
        self.remote.list_ahead(folder);
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.of(path).stat(path).is_ok()
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        matches!(self.of(path).stat(path), Ok(Stat::Folder(_)))
    }

    pub fn is_file(&self, path: &Path) -> bool {
        matches!(self.of(path).stat(path), Ok(Stat::File(_)))
    }

    /// For a dataset's identity: 0 for what is missing.
    pub fn len(&self, path: &Path) -> u64 {
        match self.of(path).stat(path) {
            Ok(Stat::File(Stamp { len, .. }) | Stat::Folder(len)) => len,
            _ => 0,
        }
    }

    /// Refuses what is no regular file.
    pub fn stamp(&self, path: &Path) -> Result<Stamp, Fault> {
        match self.of(path).stat(path).map_err(unreadable)? {
            Stat::File(stamp) => Ok(stamp),
            _ => Err(Fault::unreadable("it is no regular file; give the path of one")),
        }
    }

    /// Sorted, and without hidden names.
    pub fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, bool)>> {
        let mut entries = self.of(folder).list(folder)?;
        entries.retain(|(name, _)| !name.as_encoded_bytes().starts_with(b"."));
        entries.sort_unstable();
        Ok(entries)
    }

    /// Up to `len` bytes, and none of what is no regular file.
    pub fn start(&self, path: &Path, len: usize) -> io::Result<Vec<u8>> {
        let Stat::File(stamp) = self.of(path).stat(path)? else { return Ok(Vec::new()) };
        let mut start = vec![0; stamp.len.min(len as u64) as usize];
        self.of(path).open(path)?.read_ranges(&mut [(0, &mut start)])?;
        Ok(start)
    }

    pub fn starts_with(&self, path: &Path, magic: &[u8]) -> bool {
        self.start(path, magic.len()).is_ok_and(|start| start == magic)
    }

    /// For a file that is kept open, and whose every change must be noticed.
    pub fn open(&self, path: &Path) -> Result<OpenFile, Fault> {
        let stamp = self.stamp(path)?;
        self.of(path).settle(stamp);
        self.open_as(path, stamp)
    }

    /// For a file that is known to have had this stamp.
    pub fn open_as(&self, path: &Path, stamp: Stamp) -> Result<OpenFile, Fault> {
        let remote = self.is_remote(path).then(|| (self.remote.clone(), path.into()));
        Ok(OpenFile { handle: self.of(path).open(path).map_err(unreadable)?, stamp, remote })
    }

    pub fn memo(&self) -> &Memo {
        &self.memo
    }

    /// What `make` works out from a file that has this stamp, with its bytes in memory. It is kept if there is room.
    pub fn remembered<T: Send + Sync + 'static>(
        &self,
        path: &Path,
        stamp: Stamp,
        subject: &[u8],
        make: impl FnOnce() -> Result<(T, usize), Fault>,
    ) -> Result<Arc<T>, Fault> {
        let key =
            [subject, path.as_os_str().as_encoded_bytes(), &stamp.len.to_le_bytes(), &stamp.version.to_le_bytes()];
        self.memo.get(&key, || {
            self.of(path).settle(stamp);
            make()
        })
    }

    /// A hint that the local files of a batch will soon be read. It does not wait for them.
    pub fn prefetch(&self, files: &mut dyn Iterator<Item = PathBuf>) {
        if let Some(first) = files.next() {
            self.of(&first).prefetch(&mut [first].into_iter().chain(files));
        }
    }
}
