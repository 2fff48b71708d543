//! The config's bytes: read with their encoding, and written back in it.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;

pub struct ConfigFile<'a> {
    path: &'a Path,
    bytes: Vec<u8>,
    encoding: &'static Encoding,
    /// The length of the byte-order mark.
    mark: usize,
    /// With its own line ends.
    pub text: String,
}

pub fn changed_meanwhile(path: &Path) -> String {
    format!("{} has changed meanwhile, so nothing was saved; look at the new pictures, and save again", path.display())
}

fn cannot_save(path: &Path, reason: impl std::fmt::Display) -> String {
    format!("cannot save {}: {reason}; check the file's permissions and its disk", path.display())
}

fn overwrite(file: &mut File, bytes: &[u8]) -> std::io::Result<()> {
    file.rewind()?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}

impl ConfigFile<'_> {
    pub fn read(path: &Path) -> Result<ConfigFile<'_>, String> {
        let bytes = std::fs::read(path).map_err(|error| cannot_save(path, error))?;
        let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
        let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
        let text = text.ok_or_else(|| format!("{} has bytes that are no text; save it as UTF-8", path.display()))?;
        Ok(ConfigFile { path, text: text.into_owned(), bytes, encoding, mark })
    }

    fn encoded(&self, text: &str) -> Vec<u8> {
        let mut bytes = self.bytes[..self.mark].to_vec();
        // encoding_rs reads UTF-16 and does not write it.
        if self.encoding == UTF_16LE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if self.encoding == UTF_16BE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            bytes.extend(text.as_bytes());
        }
        bytes
    }

    /// Writes into the file itself. A new one in its place would lose its links, owner and permissions.
    pub fn write(&self, text: &str) -> Result<(), String> {
        let failed = |error| cannot_save(self.path, error);
        let mut file = File::options().read(true).write(true).open(self.path).map_err(failed)?;
        // The system lets an administrator write it all the same.
        if file.metadata().map_err(failed)?.permissions().readonly() {
            return Err(cannot_save(self.path, "it is read-only"));
        }
        let mut now = Vec::new();
        file.read_to_end(&mut now).map_err(failed)?;
        if now != self.bytes {
            return Err(changed_meanwhile(self.path));
        }
        overwrite(&mut file, &self.encoded(text)).map_err(|error| {
            // The old bytes still have their room, even on a full disk.
            _ = overwrite(&mut file, &self.bytes);
            failed(error)
        })
    }
}
