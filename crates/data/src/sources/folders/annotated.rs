//! What a column's files hold, and how a sample's objects are read from them.

use crate::array::{DataErrorKind, Fault};
use crate::config::{ClassList, LabelFormat, Lines, SourceOptions};
use crate::decode::encoded::{read_each, read_file};
use crate::engine::DataError;
use crate::settings::Settings;
use crate::sources::annotations::coco::Coco;
use crate::sources::annotations::labelme::Labelme;
use crate::sources::annotations::objects::{Needs, Objects};
use crate::sources::annotations::yolo::Yolo;
use crate::sources::annotations::{dota, voc};
use crate::sources::classes::{Classes, Naming, found};
use crate::sources::listing::Listing;
use crate::store::url::Resolve;
use std::collections::BTreeSet;
use std::path::Path;

/// This many label files, spread over a folder, tell what its lines hold.
const SURVEYED: usize = 256;
/// Labelling tools write the names of the classes here, among the labels.
pub const CLASS_NAMES: &str = "classes.txt";

pub enum Contents {
    Pictures,
    /// Files, or folders of frames.
    Clips,
    Yolo(Yolo),
    Named(Named),
    Labelme(Labelme),
    Coco(Box<Coco>),
}

type Parse = fn(&[u8], Needs, Option<&Classes>) -> Result<(Objects, bool), Fault>;

/// A format whose files name each object's class.
pub struct Named {
    parse: Parse,
    needs: Needs,
    /// `None` for a config that has no use for them.
    classes: Option<Classes>,
}

/// The ending of a format's files, where each picture has one.
pub fn extension(format: LabelFormat) -> &'static str {
    match format {
        LabelFormat::Voc => "xml",
        LabelFormat::Labelme => "json",
        _ => "txt",
    }
}

/// YOLO's files hold numbers, so `auto` can only name them.
fn yolo_classes(settings: &Settings, root: &Path, folder: &Path) -> Result<Option<Classes>, DataError> {
    let lists = [folder.join(CLASS_NAMES), root.join("data.yaml"), root.join(CLASS_NAMES)];
    lists.iter().find(|path| settings.store.exists(path)).map(|path| Classes::read(settings, path)).transpose()
}

impl Contents {
    /// Also lists the images that the file describes.
    pub fn coco(
        settings: &Settings,
        path: &Path,
        options: &SourceOptions,
        naming: &Naming,
    ) -> Result<(Contents, Listing), Fault> {
        let number = |names| found::listed(settings, names);
        let format = options.format.unwrap_or(LabelFormat::Coco);
        let needs = Needs::of(settings, &options.path);
        let (coco, files) = Coco::open(&settings.store, path, format, needs, naming, &number)?;
        if coco.crowds_seem_objects && settings.data.crowds_in(&options.path).is_none() {
            return Err(Fault::mismatch(
                "its `iscrowd` seems to mark masks, as CVAT's does, and crowds are left out; give the source `crowds: \
                 keep` to have those objects, or `crowds: drop`",
            ));
        }
        coco.classes().cloned().map(|classes| classes.counted_as_in(settings)).transpose()?;
        if coco.seems_in_fractions {
            return Err(Fault::mismatch(
                "no number of any `bbox` is above 1; COCO's are pixels, so multiply fractions by the image's sides",
            ));
        }
        Ok((Contents::Coco(Box::new(coco)), Listing { files, ..Listing::default() }))
    }

    pub fn of_folder(
        settings: &Settings,
        root: &Path,
        field: &str,
        options: &SourceOptions,
        listing: &Listing,
        naming: &Naming,
    ) -> Result<Contents, DataError> {
        let Some(format) = options.format else { return Ok(Contents::Pictures) };
        let folder = root.resolve(&options.path);
        let needs = Needs::of(settings, &options.path);
        let every =
            |step: usize| read_each(&settings.store, listing.files.iter().step_by(step).map(|name| folder.join(name)));
        if format == LabelFormat::Labelme {
            let labelme = Labelme::open(settings, &settings.inputs[field], needs, naming, every(1));
            return labelme.map(Contents::Labelme).map_err(|fault| DataError::at(&folder, fault));
        }
        if format != LabelFormat::Yolo {
            let is_voc = format == LabelFormat::Voc;
            let names_in = if is_voc { voc::names_in } else { dota::names_in };
            let found = || {
                let mut names = BTreeSet::new();
                for file in every(1) {
                    match file {
                        Ok(file) => names.extend(names_in(&file)),
                        // Without this file's names, the other classes would get other numbers.
                        Err(fault) if fault.kind == DataErrorKind::System => return Err(fault),
                        Err(_) => {}
                    }
                }
                found::gathered(settings, names.into_iter().collect())?.counted_as_in(settings)
            };
            let classes = match naming {
                Naming::Declared(classes) => Some(classes.clone()),
                Naming::Unsaid if !needs.classes => None,
                _ => Some(found().map_err(|fault| DataError::at(&folder, fault))?),
            };
            return Ok(Contents::Named(Named { parse: if is_voc { voc::parse } else { dota::parse }, needs, classes }));
        }
        let lines = settings.data.lines_in(&options.path).or(needs.rectangles.then_some(Lines::Oriented));
        let mut yolo = Yolo::new(lines, needs, every(listing.files.len().div_ceil(SURVEYED).max(1)).flatten());
        yolo.classes = match naming {
            Naming::Auto if settings.data.classes.as_ref().is_some_and(ClassList::is_auto) => {
                yolo_classes(settings, root, &folder)?
            }
            _ => naming.declared().cloned(),
        };
        Ok(Contents::Yolo(yolo))
    }

    pub fn classes(&self) -> Option<&Classes> {
        match self {
            Contents::Pictures | Contents::Clips => None,
            Contents::Yolo(yolo) => yolo.classes.as_ref(),
            Contents::Named(named) => named.classes.as_ref(),
            Contents::Labelme(labelme) => labelme.classes.as_ref(),
            Contents::Coco(coco) => coco.classes(),
        }
    }

    /// For a picture that has no file here.
    pub fn no_objects(&self) -> Objects {
        if let Contents::Labelme(labelme) = self { labelme.nothing() } else { Objects::default() }
    }

    /// Those of the `file` at `place` in the listing of `folder`, for `field`. `None` for pictures.
    pub fn objects(
        &self,
        settings: &Settings,
        field: &str,
        folder: &str,
        place: usize,
        file: &Path,
    ) -> Result<Option<Objects>, Fault> {
        Ok(Some(match self {
            Contents::Pictures | Contents::Clips => return Ok(None),
            Contents::Coco(coco) if coco.is_panoptic() => {
                coco.segments(settings, place, file, settings.inputs[field].is_mask_of_ids())?
            }
            Contents::Coco(coco) => coco.objects(place)?,
            Contents::Labelme(labelme) => labelme.parse(settings, &read_file(&settings.store, file)?)?,
            Contents::Yolo(yolo) => yolo.parse(&read_file(&settings.store, file)?)?,
            Contents::Named(Named { parse, needs, classes }) => {
                let (objects, has_lost_some) = parse(&read_file(&settings.store, file)?, *needs, classes.as_ref())?;
                if has_lost_some && settings.data.crowds_in(folder).is_none() {
                    let doubt = "objects marked as difficult are left out; give the source `crowds: keep` to have \
                                 them with a flag, or `crowds: drop`";
                    let message = || format!("{}: {doubt}", file.display());
                    settings.notices.post(&format!("difficult objects in {folder}"), message);
                }
                objects
            }
        }))
    }
}
