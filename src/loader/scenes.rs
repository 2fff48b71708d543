//! Generated samples that fit a config's inputs: discs over a landscape, with their masks, boxes and labels.

use super::phantom::{self, phantom};
use crate::array::{DType, Decoded, Deferred, Fault, Region, Tensor, TensorView};
use crate::decode::field::text_array;
use crate::engine::{DataError, Planner, Request, Sample};
use crate::graph::{ANY_LENGTH, FieldType, Form, Holds, Nodata, RandomKey, Spacing, Types, VolumeType, limits};
use crate::pipeline::Pipeline;
use crate::plan::field::annotations::Disc;
use crate::sources::SampleSource;
use std::path::PathBuf;
use std::sync::Arc;

const DISCS: usize = 3;
/// Where each disc moves, as `(dx, dy)`.
const HEADINGS: [[f64; 2]; DISCS] = [[1.0, 0.0], [-0.6, 0.8], [0.0, -1.0]];
/// For `frames: any`, tried in turn.
const FRAMES: [usize; 3] = [8, 72, 320];
/// Tried in turn when the config leaves the size open.
const SIZES: [[usize; 2]; 4] = [[240, 320], [600, 800], [1200, 1600], [2400, 3200]];

/// In fractions of the shorter side.
struct Scene {
    discs: [Disc; DISCS],
    sky: [f64; 3],
    horizon: f64,
}

impl Scene {
    fn new(index: u64, [height, width]: [usize; 2]) -> Scene {
        let mut rng = RandomKey { seed: 0, epoch: 0, index, step: 0, view: 0 }.generator();
        let extent = [width, height].map(|side| side as f64 / height.min(width) as f64);
        let discs = [0; DISCS].map(|_| {
            let radius = rng.between(0.1, 0.22);
            let centre = extent.map(|side| rng.between(radius, side - radius));
            Disc { centre, radius, colour: [0; 3].map(|_| rng.between(0.1, 1.0)) }
        });
        let sky = [rng.between(0.3, 0.7), rng.between(0.5, 0.8), rng.between(0.8, 1.0)];
        Scene { discs, sky, horizon: rng.between(0.45, 0.7) * extent[1] }
    }

    /// Some frames later.
    fn after(&self, frames: usize) -> Scene {
        let moved = |disc: usize| {
            let Disc { centre, radius, colour } = self.discs[disc];
            let swing = libm::sin(frames as f64 / 8.0) * radius;
            let centre = [0, 1].map(|axis| centre[axis] + swing * HEADINGS[disc][axis] / 2.0);
            Disc { centre, radius: radius - swing.abs() / 2.0, colour }
        };
        Scene { discs: std::array::from_fn(moved), ..*self }
    }

    fn distance(&self, disc: usize, [x, y]: [f64; 2]) -> f64 {
        let Disc { centre, radius, .. } = self.discs[disc];
        ((x - centre[0]).powi(2) + (y - centre[1]).powi(2)).sqrt() / radius
    }

    fn disc_at(&self, at: [f64; 2]) -> Option<usize> {
        (0..DISCS).rev().find(|&disc| self.distance(disc, at) < 1.0)
    }

    /// The first two parts of the normal, with the discs as balls.
    fn slope_at(&self, at: [f64; 2]) -> [f64; 2] {
        let of_ball = |Disc { centre, radius, .. }| [0, 1].map(|axis| (at[axis] - centre[axis]) / radius);
        self.disc_at(at).map_or([0.0; 2], |disc| of_ball(self.discs[disc]))
    }

    /// In 0..1.
    fn colour(&self, at: [f64; 2], channel: usize) -> f64 {
        let band = channel % 3;
        let [x, y] = at;
        let value = match self.disc_at(at) {
            Some(disc) => {
                self.discs[disc].colour[band]
                    * (1.0 - 0.45 * self.distance(disc, [x + 0.04, y + 0.05]).min(1.4).powi(2))
            }
            None if y < self.horizon + 0.12 * x - 0.08 => self.sky[band] * (0.7 + 0.3 * y / self.horizon),
            None => [0.35, 0.55, 0.25][band] * if ((x * 10.0) as i64 + (y * 14.0) as i64) % 2 == 0 { 1.0 } else { 0.7 },
        };
        (value / (1.0 + 0.1 * (channel / 3) as f64)).clamp(0.0, 1.0)
    }
}

/// A frame that is painted only if it is used.
struct Unpainted(Arc<(Scenes, FieldType)>, Scene);

impl Deferred for Unpainted {
    fn decode(&self, _: Region) -> Result<Decoded, Fault> {
        let pixels = self.0.0.array(&self.1, 0, &self.0.1, true)?;
        Ok(Decoded { region: Region::whole([pixels.shape[0], pixels.shape[1]]), pixels })
    }
}

#[derive(Clone)]
pub struct Scenes {
    inputs: Types,
    /// The canvas.
    size: [usize; 2],
    /// Of a clip, or the slices of a volume.
    frames: usize,
}

impl Scenes {
    pub const COUNT: usize = 8;

    /// Of the declared size, else of the smallest one that the pipeline's crops accept.
    pub fn fitting(pipeline: &Pipeline) -> Scenes {
        let inputs = &pipeline.graph().inputs;
        let at = |size, frames| Scenes { inputs: inputs.clone(), size, frames };
        let fits = |scenes: &Scenes| {
            let request = Request { explain: true, ..Request::default() };
            let plan = |sample| Planner { engine: pipeline.engine(), samples: &[sample], request }.plan();
            scenes.blank(0).and_then(plan).is_ok()
        };
        if let Some(volume) = inputs.values().find_map(|field| field.volume.as_ref()) {
            let of_size = |[depth, height, width]: [usize; 3]| at([height, width], depth);
            let fitting = || phantom::SIZES.map(of_size).into_iter().find(fits);
            return volume.size.map(of_size).or_else(fitting).unwrap_or_else(|| of_size(phantom::SIZES[0]));
        }
        let known = inputs.values().find_map(|field| field.extent.known());
        let has_open_length = inputs.values().any(|field| field.frames() == Some(ANY_LENGTH));
        let lengths = if has_open_length { &FRAMES[..] } else { &FRAMES[..1] };
        let sizes = known.as_ref().map_or(&SIZES[..], std::slice::from_ref);
        let mut all = sizes.iter().flat_map(|&size| lengths.iter().map(move |&frames| at(size, frames)));
        all.find(|scenes| sizes.len() * lengths.len() == 1 || fits(scenes)).unwrap_or_else(|| at(sizes[0], FRAMES[0]))
    }

    pub fn sample(&self, index: u64) -> Result<Sample<'static>, DataError> {
        self.make(index, true)
    }

    /// Without its pixels painted, for planning.
    pub fn blank(&self, index: u64) -> Result<Sample<'static>, DataError> {
        self.make(index, false)
    }

    fn make(&self, index: u64, paint: bool) -> Result<Sample<'static>, DataError> {
        let scene = Scene::new(index, self.size);
        let mut sample = Sample { source: Some(format!("scene {index}")), ..Sample::new(index) };
        for (name, field) in &self.inputs {
            let names_it = |volume: &VolumeType| volume.spacing == Some(Spacing::Field(name.clone()));
            let array = match field.frames() {
                _ if field.volume.is_some() => Ok(phantom(index, field, [self.frames, self.size[0], self.size[1]])),
                _ if self.inputs.values().flat_map(|other| &other.volume).any(names_it) => {
                    Ok(Tensor::from_slice(vec![3], &[1f32; 3]).into())
                }
                Some(ANY_LENGTH) => self.clip(&scene, index, field, self.frames),
                Some(frames) => self.clip(&scene, index, field, frames),
                None => self.array(&scene, index, field, paint).map(TensorView::from),
            };
            sample = sample.clone().with(name, array.map_err(|problem| sample.error(None, problem))?);
        }
        Ok(sample)
    }

    fn clip(&self, scene: &Scene, index: u64, field: &FieldType, frames: usize) -> Result<TensorView<'static>, Fault> {
        let first = self.array(scene, index, field, false)?;
        if field.kind.is_raster() && field.of.is_none() {
            let shared = Arc::new((self.clone(), field.clone()));
            let frame = |frame| Arc::new(Unpainted(shared.clone(), scene.after(frame))) as Arc<dyn Deferred>;
            return Ok(TensorView::deferred_slices(first.dtype, &first.shape, (0..frames).map(frame).collect()));
        }
        limits::IMAGE.admit(&[frames, first.bytes().len()])?;
        let mut bytes = Vec::new();
        for frame in 0..frames {
            bytes.extend(self.array(&scene.after(frame), index, field, true)?.bytes());
        }
        Ok(Tensor::from_bytes(first.dtype, [&[frames], &first.shape[..]].concat(), &bytes).into())
    }

    fn array(&self, scene: &Scene, index: u64, field: &FieldType, paint: bool) -> Result<Tensor, Fault> {
        let [height, width] = self.size.map(|side| side * field.scale);
        let dtype = field.dtype.unwrap_or(DType::I64);
        let channels = field.channels;
        let unit = height.min(width) as f64;
        let owner = field.of.as_ref().map(|owner| &self.inputs[owner]);
        let example =
            owner.and_then(|of| Some(of.kind.coordinates()?.example(&scene.discs, unit, self.size, &of.rules)));
        let rows = example.map_or(0, |(shape, _)| shape[0]);
        let at = |pixel: usize| [pixel % width, pixel / width % height].map(|at| (at as f64 + 0.5) / unit);
        let fill = |shape: Vec<usize>, value: &dyn Fn(usize) -> f64| {
            let len = limits::IMAGE.admit(&[&shape[..], &[dtype.size()]].concat())? / dtype.size();
            let mut tensor = Tensor::zeros(dtype, shape);
            let is_needed = paint
                || !field.kind.is_raster()
                || field.range.is_some_and(|[black, white]| black > 0.0 || white < 0.0);
            (0..if is_needed { len } else { 0 }).for_each(|i| dtype.write(tensor.buffer.bytes_mut(), i, value(i)));
            Ok(tensor)
        };
        let [black, white] = field.range.unwrap_or([0.0, if dtype == DType::F32 { 1.0 } else { 10_000.0 }]);
        // Sensors seldom use all 16 bits.
        let white = if white == 65_535.0 && channels > 4 { 4000.0 } else { white };
        let missing = |i: usize| match (field.nodata, at(i / channels)) {
            (Some(Nodata::Value(nodata)), [x, y]) if x + y < 0.3 => Some(nodata),
            _ => None,
        };
        match field.kind.form() {
            Form::Image => fill(vec![height, width, channels], &|i| {
                missing(i).unwrap_or(black + (white - black) * scene.colour(at(i / channels), i % channels))
            }),
            Form::Map if field.normals().is_some() => fill(vec![height, width, channels], &|i| {
                let [x, y] = scene.slope_at(at(i / channels));
                let y = if field.holds == Some(Holds::NormalsYUp) { -y } else { y };
                let part = [x, y, (1.0 - x * x - y * y).max(0.0).sqrt()][i % channels];
                black + (white - black) * (part + 1.0) / 2.0
            }),
            Form::Map if field.holds.is_some() => fill(vec![height, width, channels], &|i| {
                scene.disc_at(at(i / channels)).map_or(0.005, |disc| 0.04 * HEADINGS[disc][i % channels]) * unit
            }),
            Form::Map => fill(vec![height, width, channels], &|i| {
                let depth = scene
                    .disc_at(at(i / channels))
                    .map_or(1.0 - 0.4 * (i / channels / width) as f64 / height as f64, |disc| 0.5 - 0.15 * disc as f64);
                missing(i).unwrap_or(black + (white - black) * depth)
            }),
            Form::Mask if field.of.is_some() => {
                fill(vec![rows, height, width], &|i| f64::from(scene.disc_at(at(i)) == Some(i / (height * width))))
            }
            Form::Mask => fill(vec![height, width], &|i| scene.disc_at(at(i)).map_or(0.0, |disc| disc as f64 + 1.0)),
            Form::Coordinates(kind) => {
                let (shape, number) = kind.example(&scene.discs, unit, self.size, &field.rules);
                fill(shape, &number)
            }
            Form::Label => {
                let shape = if field.of.is_some() { vec![rows] } else { Vec::new() };
                fill(shape, &|i| ((index as usize + i) % field.classes.unwrap_or(DISCS)) as f64)
            }
            Form::Text => Ok(text_array(&format!("scene {index}"))),
            Form::Made(_) => fill(Vec::new(), &|_| 0.0),
        }
    }
}

impl SampleSource for Scenes {
    fn len(&self) -> usize {
        Scenes::COUNT
    }

    fn read(&self, number: usize, index: u64) -> Result<Sample<'_>, DataError> {
        Ok(Sample { index, ..self.sample(number as u64)? })
    }

    fn files(&self, _: &[usize]) -> Vec<PathBuf> {
        Vec::new()
    }
}
