//! Which pictures a source of annotations speaks of.

use super::annotated::{CLASS_NAMES, Contents};
use super::pairing::FieldFiles;
use crate::array::Fault;
use crate::config::Missing;
use crate::decode::format::is_picture;
use crate::engine::DataError;
use crate::settings::Settings;
use crate::sources::listing::Listing;
use crate::store::Stores;
use crate::store::url::{Resolve, absolute};
use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

pub fn keys(column: &FieldFiles) -> HashSet<Vec<u8>> {
    column.listing.files.iter().map(|name| column.key(name)).collect()
}

/// Each way to cut a path into leading folders and a rest, the longest rest first.
fn cuts(name: &Path) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let is_named = |part: &Component| matches!(part, Component::Normal(_));
    (1..name.components().count())
        .map(move |cut| (name.components().take(cut).filter(is_named).collect(), name.components().skip(cut).collect()))
}

/// COCO's names may start above the pictures' folder, as `images/a.png` and addresses do. Those are shortened.
pub fn locate_pictures(store: &Stores, root: &Path, pictures: &FieldFiles, annotations: &mut FieldFiles) {
    if !matches!(annotations.contents, Contents::Coco(_)) {
        return;
    }
    let all = keys(pictures);
    let named = keys(annotations);
    let unnamed: HashSet<_> = all.difference(&named).collect();
    let folder = root.resolve(&pictures.options.path);
    let spellings = [absolute(&folder), store.of(&folder).canonical(&folder)].map(Result::unwrap_or_default);
    let shortened = |may_drop: &dyn Fn(&Path, &Path) -> bool| -> Vec<(usize, PathBuf)> {
        let names = annotations.listing.files.iter().enumerate();
        let shorten = |(place, name): (usize, &PathBuf)| {
            let fits =
                |(start, rest): &(PathBuf, PathBuf)| may_drop(name, start) && unnamed.contains(&annotations.key(rest));
            cuts(name).find(fits).map(|(_, rest)| (place, rest))
        };
        names.filter(|(_, name)| !all.contains(&annotations.key(name))).filter_map(shorten).collect()
    };
    // `val/a.png` is not the `a.png` in `train`: only the folder's own names are dropped.
    let mut found = shortened(&|_, start| spellings.iter().any(|folder| folder.ends_with(start)));
    if found.is_empty() && unnamed.len() == all.len() {
        // An address, or a path on another machine or out of the export, says nothing of the folders here.
        found = shortened(&|name, _| name.has_root() || name.starts_with(".."));
    }
    for (place, name) in found {
        annotations.listing.files[place] = name;
    }
}

/// A file in a folder of labels that is not read as one.
fn stray_file(
    store: &Stores,
    folder: &Path,
    pictures: &FieldFiles,
    annotations: &FieldFiles,
) -> Result<Option<PathBuf>, DataError> {
    let is_shared = pictures.options.path == annotations.options.path;
    let wanted =
        |folder: &Path, name: &Path| name != Path::new(CLASS_NAMES) && !(is_shared && is_picture(store, folder, name));
    Ok(match annotations.contents {
        Contents::Yolo(_) | Contents::Named(_) | Contents::Labelme(_) => {
            Listing::of(store, folder, &wanted)?.files.into_iter().next()
        }
        Contents::Pictures | Contents::Clips | Contents::Coco(_) => None,
    })
}

/// `missing: empty` is for some pictures. If it meets all of them, the source is most likely the wrong one.
pub fn check_paired(
    settings: &Settings,
    root: &Path,
    pictures: &FieldFiles,
    annotations: &FieldFiles,
) -> Result<(), DataError> {
    let field = &annotations.field;
    let path = root.resolve(&annotations.options.path);
    let Some(picture) = pictures.listing.files.first() else { return Ok(()) };
    if annotations.options.missing != Missing::Empty || !keys(pictures).is_disjoint(&keys(annotations)) {
        return Ok(());
    }
    let (example, fix) = match annotations.listing.files.first() {
        Some(name) => (Some(name.clone()), "give both the same name and depth of folders, or set `suffix`"),
        None => (
            stray_file(&settings.store, &path, pictures, annotations)?,
            "`format: yolo` reads a .txt named after each picture, `voc` an .xml and `labelme` a .json, so convert the \
             labels, or correct `format`, `path` or `suffix`",
        ),
    };
    let Some(example) = example else {
        settings.notices.post(&format!("no labels in {}", annotations.options.path), || {
            format!("{} holds no labels, so no sample has any `{field}`; check `data.source.{field}`", path.display())
        });
        return Ok(());
    };
    let message = format!(
        "nothing here was paired with a picture: there is `{}` for `{field}`, and `{}` for `{}`; {fix}",
        example.display(),
        picture.display(),
        pictures.field
    );
    Err(DataError::at(&path, Fault::mismatch(message)))
}
