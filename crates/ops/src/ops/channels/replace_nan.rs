use crate::ops::prelude::*;
use crate::plan::Raster;

/// Gives the missing pixels of images and maps a value: those that are NaN, or were `nodata`.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ReplaceNan {
    /// In the field's current units.
    pub value: f64,
    /// The name of a new mask, which is 1 where no channel of any of the fields was missing.
    #[schemars(length(min = 1))]
    pub into: Option<String>,
}

/// The mask of values that have the same views, or `None` if their sizes differ.
fn valid_pixels(values: &[&Value]) -> Option<Value> {
    if let Value::Views(first) = values[0] {
        let view = |i: usize| {
            let views = values.iter().map(|value| if let Value::Views(views) = value { views.get(i) } else { None });
            views.collect::<Option<Vec<_>>>()
        };
        return (0..first.len()).map(|i| valid_pixels(&view(i)?)).collect::<Option<_>>().map(Value::Views);
    }
    let Value::Raster(first) = values[0] else { return None };
    let image = |value: &&Value| {
        let Value::Raster(other) = value else { return None };
        (other.image.size() == first.image.size()).then(|| other.image.clone())
    };
    let valid = Image::where_valid(&first.image, &values[1..].iter().map(image).collect::<Option<Vec<_>>>()?);
    let mask = Raster::mask(valid, DType::U8, 0.0);
    Some(Value::Raster(Raster { scale: first.scale, history: first.history.clone(), ..mask }))
}

fn unlike() -> Problem {
    Problem::new("one mask cannot serve fields of different sizes, views or frames", "name one of them in `fields`")
        .at("into")
}

impl Operator for ReplaceNan {
    const NAME: &str = "replace nan";
    const EXAMPLE: &str = "{value: 0, into: valid}";
    const TOUCHES: Touches = Touches::Pictures;
    const KNOWN_AS: &[&str] = &["nan to num", "fill nan"];
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        step.update(|field| field.nodata = None);
        let Some(into) = &self.into else { return Ok(()) };
        let FieldType { extent, scale, axes, is_clip, .. } = step.types[&step.touched[0]].clone();
        if step.fields().any(|(_, field)| (field.extent, field.scale, &field.axes) != (extent, scale, &axes)) {
            return Err(unlike());
        }
        let mask =
            FieldType { extent, scale, axes, is_clip, fill: Some(0.0), ..FieldType::new(Kind::Mask, DType::U8, 1) };
        step.add(into, mask).map_err(|problem| problem.at("into"))
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &(), sample: &mut Lower) -> Outcome {
        if let Some(into) = &self.into {
            let values: Vec<&Value> = sample.touched.keys().filter_map(|name| sample.fields.get(name)).collect();
            let valid = valid_pixels(&values).ok_or_else(unlike)?;
            sample.fields.set(into, valid);
        }
        sample.each(|value, _| {
            if let Value::Raster(raster) = value {
                raster.image = raster.image.with_nan_as(self.value as f32);
                raster.nodata = None;
            }
            Ok(())
        })
    }
}
