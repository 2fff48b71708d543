//! One sample's outputs, taken apart into views and frames, and which of them are shown together.

use super::planes::Plane;
use crate::array::{Tensor, TensorView};
use crate::config::Output;
use crate::engine::{Batch, Field, MOST_FRAMES};
use crate::graph::{FieldType, Kind, Patches, show_size};
use crate::pipeline::Pipeline;
use indexmap::IndexMap;

const MOST_VIEWS: usize = 12;

/// One view of one output.
pub struct OutputView<'a> {
    pub name: &'a str,
    batch_name: &'a str,
    pub field: &'a FieldType,
    /// The views that it lies in, by their numbers.
    pub view: Vec<usize>,
    pub array: TensorView<'a>,
    /// What a batch has of it, where `array` has the picture.
    pub patches: Option<Patches>,
    /// For a volume: the one that `array` has.
    pub plane: Option<Plane>,
}

impl OutputView<'_> {
    pub fn at(&self, i: usize) -> f64 {
        self.array.dtype.read(self.array.bytes(), i)
    }

    /// The height and width of a picture, a mask or a grid.
    pub fn size(&self) -> [usize; 2] {
        let skip = usize::from(self.field.of.is_some());
        [self.array.shape[skip], self.array.shape[skip + 1]]
    }

    /// The size that coordinates on this picture count in.
    pub fn canvas(&self) -> [usize; 2] {
        self.size().map(|side| side / self.field.scale)
    }

    pub fn rows(&self) -> usize {
        self.array.shape.first().copied().unwrap_or(0)
    }

    /// `224×288`, or `14×18 patches`.
    pub fn shown_size(&self) -> String {
        match self.patches.and_then(|patches| patches.grid(self.size()).ok()) {
            Some(grid) => format!("{} patches", show_size(grid)),
            None => show_size(self.size()),
        }
    }

    /// `crops[1]`
    pub fn title(&self) -> String {
        let view: String = self.view.iter().map(|number| format!("[{number}]")).collect();
        let plane = self.plane.map_or(String::new(), |plane| format!(" {plane}"));
        format!("{}{view}{plane}", self.batch_name)
    }
}

/// What one panel shows.
pub enum Subject<'o> {
    /// With all the fields that belong to it, itself included.
    Picture(&'o OutputView<'o>, Vec<&'o OutputView<'o>>),
    /// Values, and their positions.
    Points(&'o OutputView<'o>, &'o OutputView<'o>),
}

pub struct Outputs<'a> {
    pub views: Vec<OutputView<'a>>,
}

impl<'a> Outputs<'a> {
    /// `batch` is unstacked, with channels last.
    pub fn of(pipeline: &'a Pipeline, batch: &'a Batch, place: usize) -> Outputs<'a> {
        let mut outputs = Outputs { views: Vec::new() };
        for (batch_name, arrays) in batch.fields() {
            let Some(spec) = pipeline.graph().output_named(batch_name) else { continue };
            let name = &spec.name;
            let mut thinned = batch.frame_steps.get(place).into_iter().flatten();
            let frame_step = thinned.find(|(other, _)| other == name).map_or(1, |(_, step)| *step);
            let mut add = |view, array| {
                outputs.add(
                    frame_step,
                    OutputView { name, batch_name, field: &spec.field, view, array, patches: None, plane: None },
                )
            };
            match arrays {
                Field::Views(samples) => {
                    (0..MOST_VIEWS).zip(&samples[place]).for_each(|(view, array)| add(vec![view], array.view()))
                }
                _ => add(Vec::new(), arrays.sample(place)),
            }
        }
        outputs
    }

    /// `asked` are the config's own `outputs`, before it was unstacked.
    pub fn with_patches(mut self, asked: &IndexMap<String, Output>) -> Outputs<'a> {
        self.views.iter_mut().for_each(|view| view.patches = asked.get(view.name).and_then(|output| output.patches));
        self
    }

    /// The frames in its array lie `frame_step` apart in the clip.
    fn add(&mut self, frame_step: usize, output: OutputView<'a>) {
        let depth = output.view.len();
        // A clip's frames are taken apart as views are.
        if depth >= output.field.views().len() {
            return if output.field.volume.is_some() { self.add_planes(output) } else { self.views.push(output) };
        }
        // A long clip is shown by frames from all over it.
        let is_frames = output.field.is_clip && depth + 1 == output.field.axes.len();
        let step = if is_frames { output.array.shape[0].div_ceil(MOST_FRAMES) } else { 1 };
        for (i, array) in output.array.split().enumerate().step_by(step).take(MOST_VIEWS) {
            let number = if is_frames { i * frame_step } else { i };
            self.add(frame_step, OutputView { array, view: [&output.view[..], &[number]].concat(), ..output });
        }
    }

    fn add_planes(&mut self, volume: OutputView<'a>) {
        for plane in Plane::through_middle(&volume.array) {
            let shown = |picture: Tensor| OutputView {
                array: picture.into(),
                view: volume.view.clone(),
                plane: Some(plane),
                ..volume
            };
            self.views.extend(plane.of(&volume.array).map(shown));
        }
    }

    /// A field belongs with the nearest image before it, which is how `inputs` and `views` order them.
    fn owner(&self, place: usize) -> Option<usize> {
        let views = &self.views;
        let may_own = |&other: &usize| {
            let (own, its) = (&views[place], &views[other]);
            // A volume's mask may have views that its image has not, as for deep supervision.
            let is_first_view =
                own.plane.is_some() && own.view == [0] && its.view.is_empty() && own.size() == its.size();
            let is_there = (its.view.starts_with(&own.view) || is_first_view) && its.plane == own.plane;
            views[other].field.kind == Kind::Image && is_there
        };
        (0..place).rev().chain(place..views.len()).find(may_own)
    }

    fn subject(&self, place: usize) -> Option<Subject<'_>> {
        let output = &self.views[place];
        let is_lone_mask = output.field.kind == Kind::Mask && self.owner(place).is_none();
        if output.field.kind.is_picture() || is_lone_mask {
            let owned = (0..self.views.len()).filter(|&other| self.owner(other).unwrap_or(other) == place);
            return Some(Subject::Picture(output, owned.map(|other| &self.views[other]).collect()));
        }
        let origin = output.field.points.as_ref()?;
        let fits = |other: &&OutputView| {
            other.name == origin.positions && other.view == output.view && other.rows() == output.rows()
        };
        Some(Subject::Points(output, self.views.iter().find(fits)?))
    }

    /// One for each panel.
    pub fn subjects(&self) -> impl Iterator<Item = Subject<'_>> {
        (0..self.views.len()).filter_map(|place| self.subject(place))
    }
}
