//! A picture that has a file for each channel.

mod enlarge;
mod interleave;
mod volume;

use super::encoded::Encoded;
use super::field::decode_lazily;
use crate::array::tensor::Stored;
use crate::array::{Alignment, DType, Decoded, Deferred, Fault, Georeference, Region, Tensor, TensorView};
use crate::graph::{Nodata, limits, show_size};
use crate::plan::Interpolation;
use crate::settings::Settings;
use crate::store::interface::Extent;
use crate::store::url::{bare, text_of};
use enlarge::{Enlargement, Line, Plane};
use interleave::{Held, interleave};
use std::sync::Arc;

/// Two bands cover the same ground if their corners are nearer than this many pixels of the coarser one.
const GRID_SLACK: f64 = 0.51;

/// Opens the files of one input that has `bands`.
pub struct BandReader {
    /// In these the input has one channel.
    settings: Settings,
    field: String,
    names: Vec<String>,
}

struct Band {
    name: String,
    array: TensorView<'static>,
    /// `None` if it has the finest grid.
    enlargement: Option<Enlargement>,
    /// The number that stands for a missing pixel.
    nodata: Option<f32>,
}

struct Bands {
    settings: Settings,
    dtype: DType,
    bands: Vec<Band>,
}

fn size_of_band(array: &TensorView) -> [usize; 2] {
    [array.shape[0], array.shape[1]]
}

fn georeference_of(array: &TensorView) -> Option<Georeference> {
    Some(array.alignment.as_ref()?.georeference?.at_size(size_of_band(array)))
}

fn is_masked(array: &TensorView) -> bool {
    array.alignment.as_ref().is_some_and(|told| told.is_masked)
}

/// Where the finest band's rows and columns lie in another band.
fn lines_in(band: &TensorView, finest: &TensorView, finest_name: &str) -> Result<[Line; 2], Fault> {
    let size = size_of_band(band);
    let fine = size_of_band(finest);
    let Some((own, finest)) = georeference_of(band).zip(georeference_of(finest)) else {
        // Each side may have been rounded by a pixel.
        if (size[0] * fine[1]).abs_diff(size[1] * fine[0]) >= fine[0] + fine[1] {
            let sizes = format!("it is {}, and `{finest_name}` is {}", show_size(size), show_size(fine));
            return Err(Fault::mismatch(format!("{sizes}, which is another shape; give bands of one scene")));
        }
        return Ok([0, 1].map(|axis| Line {
            start: 0.0,
            step: size[axis] as f64 / fine[axis] as f64,
            len: size[axis],
        }));
    };
    let fix = "warp them to one grid, as `gdalwarp` does";
    if let Some((code, other)) = own.epsg.zip(finest.epsg).filter(|(code, other)| code != other) {
        return Err(Fault::mismatch(format!("it lies in EPSG:{code}, and `{finest_name}` in EPSG:{other}; {fix}")));
    }
    let corners = |[height, width]: [usize; 2]| [[0, 0], [width, 0], [0, height]].map(|at| at.map(|at| at as f64));
    let found = corners(fine).map(|corner| own.pixel(finest.place(corner)));
    let mut pairs = found.as_flattened().iter().zip(corners(size).into_iter().flatten());
    if !pairs.all(|(found, expected)| (found - expected).abs() <= GRID_SLACK) {
        let spans = format!("it spans {:?} on the map, and `{finest_name}` {:?}", own.corners(), finest.corners());
        return Err(Fault::mismatch(format!("{spans}; {fix}")));
    }
    let [[left, top], [right, _], [_, bottom]] = found;
    let line =
        |axis: usize, start: f64, end: f64| Line { start, step: (end - start) / fine[axis] as f64, len: size[axis] };
    Ok([line(0, top, bottom), line(1, left, right)])
}

impl BandReader {
    /// `None` unless the source of the input `field` has `bands`.
    pub fn of(settings: &Settings, field: &str) -> Option<BandReader> {
        let names = settings.data.source.get(field)?.options().bands?;
        let mut settings = settings.clone();
        Arc::make_mut(&mut settings.inputs).get_mut(field)?.channels = 1;
        Some(BandReader { settings, field: field.to_string(), names })
    }

    fn is_volume(&self) -> bool {
        self.settings.inputs[&self.field].volume.is_some()
    }

    fn open_band(&self, file: Encoded<'static>) -> Result<TensorView<'static>, Fault> {
        let array = decode_lazily(&self.settings, &self.field, file, None)?;
        let dtype = self.settings.inputs[&self.field].dtype.unwrap_or(DType::F32);
        let axes = if self.is_volume() { 3 } else { 2 };
        if !matches!(array.shape.get(axes..), Some([] | [1])) || array.shape.contains(&0) {
            return Err(Fault::mismatch(format!("it has the shape {:?}; give a file with one band", array.shape)));
        }
        if array.dtype != dtype && !is_masked(&array) {
            return Err(Fault::mismatch(format!(
                "it is {}, and not {dtype}; correct `dtype` in `inputs.{}`, which all its bands must have",
                array.dtype, self.field
            )));
        }
        Ok(array)
    }

    /// `files` has one for each band, or the reason why there is none.
    pub fn open(
        &self,
        files: impl Iterator<Item = Result<Encoded<'static>, Fault>>,
    ) -> Result<TensorView<'static>, Fault> {
        let mut arrays = Vec::new();
        for (file, band) in files.zip(&self.names) {
            let name = match &file {
                Ok(Encoded::Path(path)) => bare(&text_of(path)).rsplit(['/', '\\']).next().unwrap_or(band).to_string(),
                _ => band.clone(),
            };
            let array = file.and_then(|file| self.open_band(file)).map_err(|fault| fault.in_field(&name))?;
            arrays.push((name, array));
        }
        if self.is_volume() && !arrays.is_empty() {
            return volume::joined(arrays);
        }
        let area = |array: &TensorView| Region::whole(size_of_band(array)).area();
        let finest = arrays.iter().min_by_key(|(_, array)| std::cmp::Reverse(area(array)));
        let (finest_name, finest) = finest.ok_or_else(|| Fault::mismatch("it has no bands; list some"))?.clone();
        let field = &self.settings.inputs[&self.field];
        let is_nearest = field.interpolation == Some(Interpolation::Nearest);
        let band = |(name, array): (String, TensorView<'static>)| {
            let lines = lines_in(&array, &finest, &finest_name).map_err(|fault| fault.in_field(&name))?;
            let nodata = match field.nodata {
                Some(Nodata::Value(value)) => Some(value as f32),
                Some(_) if array.nodata.map(f32::to_bits) != finest.nodata.map(f32::to_bits) => {
                    return Err(Fault::mismatch(format!(
                        "`{name}` and `{finest_name}` name different values for missing pixels; give one number as \
                         `nodata` in `inputs.{}`",
                        self.field
                    )));
                }
                Some(_) => array.nodata,
                None => None,
            };
            let is_coarser = size_of_band(&array) != size_of_band(&finest);
            Ok(Band { name, array, nodata, enlargement: is_coarser.then_some(Enlargement { lines, is_nearest }) })
        };
        let bands = arrays.into_iter().map(band).collect::<Result<Vec<_>, _>>()?;
        let is_masked = bands.iter().any(|band| is_masked(&band.array));
        let dtype = if is_masked { DType::F32 } else { finest.dtype };
        let alignment = Alignment { is_masked, ..finest.alignment.as_deref().cloned().unwrap_or_default() };
        let shape = [&size_of_band(&finest)[..], &[bands.len()]].concat();
        let picture =
            TensorView::deferred(dtype, shape, Arc::new(Bands { settings: self.settings.clone(), dtype, bands }));
        Ok(picture.with_nodata(finest.nodata).aligned(alignment))
    }
}

impl Band {
    /// What it reads of its own pixels for a region of the finest grid.
    fn reach(&self, wanted: Region) -> Region {
        self.enlargement.as_ref().map_or(wanted, |enlargement| enlargement.reach(wanted))
    }

    /// At least `wanted`, on the finest grid and in `dtype`.
    fn read(&self, wanted: Region, dtype: DType) -> Result<Held<'static>, Fault> {
        let reach = self.reach(wanted);
        let size = size_of_band(&self.array);
        let held = match self.array.deferred_at(0).map(|file| file.decode(reach)).transpose()? {
            Some(Decoded { region, pixels }) => Held { pixels: pixels.into(), region },
            None => Held { pixels: self.array.clone(), region: Region::whole(size) },
        };
        if self.enlargement.is_none() && self.array.dtype == dtype {
            return Ok(held);
        }
        let plane = Plane::of(held.rows(reach), self.array.dtype, reach, self.nodata);
        let pixels = self.enlargement.as_ref().unwrap_or(&Enlargement::none(size)).draw(&plane, wanted, dtype);
        Ok(Held { pixels: pixels.into(), region: wanted })
    }
}

impl Deferred for Bands {
    fn decode(&self, wanted: Region) -> Result<Decoded, Fault> {
        let shape = vec![wanted.size[0], wanted.size[1], self.bands.len()];
        let len = limits::IMAGE.admit(&[wanted.area(), self.bands.len(), self.dtype.size()])?;
        let mut pixels = Tensor { dtype: self.dtype, shape, buffer: self.settings.pool.take(len) };
        // From afar, all the bands are asked for at once.
        let store = &self.settings.store;
        let remote = self.stored(wanted).into_iter().filter(|(file, _)| store.is_remote(file));
        let _fetched =
            store.fetch(remote.flat_map(|(file, ranges)| ranges.into_iter().map(|one| Extent::range(file, one))))?;
        let read = |band: &Band| band.read(wanted, self.dtype).map_err(|fault| fault.in_field(&band.name));
        interleave(&self.bands, read, wanted, &mut pixels)?;
        Ok(Decoded { region: wanted, pixels })
    }

    fn stored(&self, wanted: Region) -> Vec<Stored<'_>> {
        let files = self.bands.iter().filter_map(|band| Some((band.array.deferred_at(0)?, band.reach(wanted))));
        files.flat_map(|(file, reach)| file.stored(reach)).collect()
    }
}
