//! `labels: folders`: a sample's class is the folder that it lies in.

use crate::array::Fault;
use crate::engine::DataError;
use crate::settings::Settings;
use crate::sources::classes::{Classes, Naming, found};
use crate::sources::listing::Listing;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

pub struct ClassFolders {
    pub classes: Classes,
    numbers: HashMap<OsString, i64>,
}

impl ClassFolders {
    /// `listing` is that of `folder`.
    pub fn of(settings: &Settings, folder: &Path, listing: &Listing, naming: &Naming) -> Result<Self, DataError> {
        let classes = match naming {
            Naming::Declared(classes) => Ok(classes.clone()),
            _ => found::of_folders(
                settings,
                folder,
                listing.folders.iter().map(|name| name.to_string_lossy().into()).collect(),
            ),
        };
        let classes =
            if naming.is_said() { classes.and_then(|classes| classes.counted_as_in(settings)) } else { classes };
        let classes = classes.map_err(|fault| DataError::at(folder, fault))?;
        let mut numbers = HashMap::new();
        for name in &listing.folders {
            match classes.number(&name.to_string_lossy()) {
                Ok(number) => _ = numbers.insert(name.clone(), number),
                // A folder without pictures labels nothing.
                Err(_) if !listing.files.iter().any(|file| file.starts_with(name)) => {}
                Err(fault) => return Err(DataError::at(&folder.join(name), fault)),
            }
        }
        Ok(ClassFolders { classes, numbers })
    }

    /// `name` is relative to the listed folder.
    pub fn class(&self, name: &Path) -> Result<i64, Fault> {
        let class = name.iter().next().and_then(|folder| self.numbers.get(folder).copied());
        class
            .ok_or_else(|| Fault::mismatch("it lies in no class folder; move it into one, or remove `labels: folders`"))
    }
}
