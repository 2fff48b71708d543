//! The fields that `cropping` makes.

use super::window::{self, CropWindow, Mode};
use super::{Blured, Cropping, Extra};
use crate::graph::KeyPath;
use crate::graph::types::PointOrigin;
use crate::ops::prelude::*;
use crate::plan::{Raster, Reading};

#[derive(Serialize)]
pub struct Draws {
    #[serde(flatten)]
    window: CropWindow,
    // These two are outputs already.
    #[serde(skip)]
    positions: Option<Arc<Tensor>>,
    #[serde(skip)]
    blur_levels: Arc<[u32]>,
}

impl Cropping {
    fn blur(&self) -> Option<&Blured> {
        self.extras.iter().find_map(|extra| if let Extra::Blured(blur) = extra { Some(blur) } else { None })
    }

    fn check_extras(&self, step: &mut Check) {
        if self.subsample.is_none() && !self.extras.is_empty() {
            let problem = Problem::new("`extras` are read at points, but there are none", "add `subsample: {N: 1024}`");
            step.report("extras", Err(problem));
        }
        for (i, extra) in self.extras.iter().enumerate() {
            let repeated =
                self.extras[..i].iter().any(|other| std::mem::discriminant(other) == std::mem::discriminant(extra));
            let outcome = match extra {
                _ if repeated => Err(Problem::new("this extra is listed twice", "remove one")),
                Extra::Blured(blur) => blur.check(),
                Extra::Sobel => Ok(()),
            };
            step.report("extras", outcome.map_err(|problem| problem.under(&KeyPath::default().index(i))));
        }
    }

    fn warn_about_other_fields(&self, step: &mut Check) {
        for (name, field) in step.types.iter() {
            let problem = match field.kind {
                Kind::Label if self.mode() == Mode::UltraGrid => Problem::new(
                    format!("ultra grid crops mix samples, so `{name}` no longer describes them"),
                    "drop the label, or turn the ultra grid off",
                )
                .at("ultra grid"),
                _ if field.kind.is_spatial() && field.kind != Kind::Image => Problem::new(
                    format!("`cropping` does not crop `{name}`, which no longer lines up with the image"),
                    "use `random crop` or `random resized crop`, which move every field",
                ),
                _ => continue,
            };
            step.problems.push(problem.warning());
        }
    }
}

impl Operator for Cropping {
    const NAME: &str = "cropping";
    const EXAMPLE: &str = "{dest size: 16, random crop: true, shared crops: false, min crop size: 0.5, \
        subsample: {N: 64}, extras: [sobel]}";
    const TOUCHES: Touches = Touches::Images;
    const ON_VOLUMES: OnVolumes = OnVolumes::Refused;

    type Draws = Draws;

    fn reads_batch(&self) -> bool {
        self.mode() == Mode::UltraGrid
    }

    fn check(&self, step: &mut Check) -> Outcome {
        let (name, input) = step.only_field()?;
        if input.holds.is_some() {
            return Err(Problem::new(
                format!("`{name}` holds vectors, which this step does not scale"),
                "use `random resized crop`",
            ));
        }
        let target = self.check_window(step, input.size());
        self.check_extras(step);
        step.types.shift_remove(&name);
        self.warn_about_other_fields(step);

        let colours = FieldType {
            range: input.range,
            normalized: input.normalized,
            before_normalising: input.before_normalising.clone(),
            ..FieldType::new(Kind::Image, DType::F32, input.channels)
        };
        let square = |side: Option<usize>| FieldType {
            extent: side.map_or(Extent::Open, |side| Extent::Known([side; 2])),
            nodata: input.nodata,
            ..colours.clone()
        };
        step.add("src", square(Some(self.dest_size)))?;
        let Some(subsample) = &self.subsample else {
            return step.add("dest", FieldType { size_advice: Some("set `crop size` in pixels"), ..square(target) });
        };
        step.report("subsample", subsample.check());
        let origin = Some(PointOrigin { positions: "positions".to_string(), image: "src".to_string() });
        let coloured = |kind, channels| FieldType {
            kind,
            channels,
            points: origin.clone(),
            axes: vec![subsample.count],
            ..colours.clone()
        };
        let plain =
            |kind, channels| FieldType { axes: vec![subsample.count], ..FieldType::new(kind, DType::F32, channels) };
        step.add("sampled", coloured(Kind::Sampled, input.channels))?;
        step.add("positions", plain(Kind::Positions, 2))?;
        if self.extras.contains(&Extra::Sobel) {
            step.add("sobel", coloured(Kind::Gradients, 2 * input.channels))?;
        }
        if self.blur().is_some() {
            step.add("blured", coloured(Kind::Sampled, input.channels))?;
            step.add("blur R", plain(Kind::PointValues, 1))?;
        }
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Draws> {
        // Each purpose has its own generator, so adding an extra moves no crop and no point.
        let [mut for_points, mut for_blur] = [1, 2].map(|purpose| sample.keys.own.part(purpose).generator());
        let positions = self.subsample.as_ref().map(|subsample| Arc::new(subsample.draw(&mut for_points)));
        let blur_levels =
            self.blur().zip(self.subsample.as_ref()).map(|(blur, points)| blur.draw(&mut for_blur, points.count));
        Ok(Draws { window: self.draw_window(sample)?, positions, blur_levels: blur_levels.unwrap_or_default() })
    }

    fn lower(&self, draws: &Draws, sample: &mut Lower) -> Outcome {
        let (name, image) = sample.only_image()?;
        let canvas = if self.mode() == Mode::UltraGrid { window::ultra_grid(sample.peers, name) } else { &image };
        let crop = canvas.window(draws.window.corner, [draws.window.side; 2]);
        let mut whole = Raster::new(canvas.clone());
        if let Some(Value::Raster(source)) = sample.fields.get(name) {
            whole.nodata = source.nodata;
            whole.history = source.history.clone();
            if source.scale > 1 || self.mode() == Mode::UltraGrid {
                whole.history.end(Self::NAME);
            }
        }
        whole.history.add(canvas.size(), &Geometry::crop(draws.window.corner, crop.size()));
        let resized = |side| {
            let size = [side; 2];
            let interpolation = Interpolation::Bilinear;
            let mut raster = Raster { image: crop.resize(size, interpolation, false), ..whole.clone() };
            raster.history.add(crop.size(), &Geometry::Resize { size, interpolation, antialias: false });
            raster
        };
        let raster = resized(self.dest_size);
        let fields = &mut *sample.fields;
        let src = raster.image.clone();
        fields.remove(name);
        fields.set("src", Value::Raster(raster));
        let Some(positions) = &draws.positions else {
            fields.set("dest", Value::Raster(resized(draws.window.target)));
            return Ok(());
        };
        fields.set("sampled", Value::Values(crop.gather(positions, Reading::Value)));
        fields.set("positions", Value::Positions(positions.clone()));
        if self.extras.contains(&Extra::Sobel) {
            fields.set("sobel", Value::Gradients(src.gather(positions, Reading::Sobel)));
        }
        if let Some(blur) = self.blur() {
            let reading = Reading::Blur { kernels: blur.kernels(), levels: draws.blur_levels.clone() };
            fields.set("blured", Value::Values(src.gather(positions, reading)));
            fields.set("blur R", Value::Array(Arc::new(blur.radii(&draws.blur_levels))));
        }
        Ok(())
    }
}
