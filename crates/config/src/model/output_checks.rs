//! What is wrong with the keys of an output.

use super::outputs::{Layout, Output};
use crate::array::DType;
use crate::graph::{Extent, Extra, FieldType, Graph, Kind, Nodata, Outcome, Problem, limits, listed, show_size};

/// A run folder has it in the names of files and of an archive's members.
fn check_batch_name(name: &str) -> Outcome {
    if name.trim().is_empty() || name.contains(|letter: char| letter.is_control() || "/\\".contains(letter)) {
        return Err(Problem::new(format!("{name:?} cannot name an array"), "give a name with no slash or line break"));
    }
    Ok(())
}

const COMPUTED: [DType; 5] = [DType::U8, DType::U16, DType::I16, DType::F16, DType::F32];

impl Output {
    pub(super) fn check_name(&self, _: &str, _: &FieldType) -> Outcome {
        self.name.as_deref().map_or(Ok(()), |name| check_batch_name(name).map_err(|problem| problem.at("name")))
    }

    pub(super) fn check_matrix(&self, name: &str, field: &FieldType, graph: &Graph) -> Outcome {
        let problem = match graph.obstacle_to_matrix(name) {
            _ if !self.matrix => return Ok(()),
            _ if !field.kind.is_raster() => {
                Problem::new(format!("`{name}` is no image, mask or map"), "ask for the matrix of its picture")
            }
            Some(step) => Problem::new(
                format!("after `{}` no matrix leads from `{name}` back to its file", step.label),
                "remove `matrix`, or that step",
            ),
            None => return Ok(()),
        };
        Err(problem.at("matrix"))
    }

    pub(super) fn check_dtype(&self, name: &str, field: &FieldType) -> Outcome {
        let Some(dtype) = self.dtype.filter(|&dtype| Some(dtype) != field.dtype) else { return Ok(()) };
        let is_narrow = |[black, white]: [f64; 2]| white - black <= 2.0;
        let problem = match () {
            _ if field.kind == Kind::Text => Problem::new(format!("`{name}` is text, and has no dtype"), "remove it"),
            _ if field.kind.is_computed() && !COMPUTED.contains(&dtype) => Problem::new(
                format!("`{name}` cannot be written as {dtype}"),
                format!("use one of {}", listed(COMPUTED)),
            ),
            _ if !dtype.is_float() && (field.soft || field.kind == Kind::Positions) => {
                Problem::new(format!("`{name}` holds fractions, which {dtype} would round away"), "use a float type")
            }
            _ if field.kind.holds_colours()
                && !dtype.is_float()
                && (field.normalized || field.range.is_some_and(is_narrow)) =>
            {
                let fix = "use a float type, or rescale to the integer's range";
                Problem::new(format!("`{name}` is {field}, so {dtype} keeps only a few levels"), fix)
                    .warning()
                    .inferred()
            }
            _ if field.kind.holds_colours()
                && field.range.zip(dtype.limits()).is_some_and(|(has, fits)| has[0] < fits[0] || has[1] > fits[1]) =>
            {
                Problem::new(
                    format!("`{name}` is {field}, so {dtype} saturates it"),
                    "rescale to the dtype's range first",
                )
                .warning()
                .inferred()
            }
            _ => return Ok(()),
        };
        Err(problem.at("dtype"))
    }

    pub(super) fn check_nodata(&self, name: &str, field: &FieldType) -> Outcome {
        match (field.nodata, self.dtype.or(field.dtype)) {
            (Some(Nodata::Value(nodata)), Some(dtype)) if !dtype.is_float() && !dtype.holds(nodata) => {
                let message = format!("`{name}` has missing pixels, and {dtype} does not hold their {nodata}");
                Err(Problem::new(message, "add a `replace nan` step, or use a float type").at("dtype"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_padding(&self, name: &str, field: &FieldType) -> Outcome {
        match () {
            _ if self.pad && !field.kind.is_raster() => Err(Problem::new(
                format!("`{name}` is no image, mask or map"),
                "remove `stack: pad`; rows are padded anyway",
            )
            .at("stack")),
            _ if self.multiple.is_some() && !self.pad => {
                Err(Problem::new("`multiple` needs `stack: pad`", "add it, or use a `pad` step").at("multiple"))
            }
            _ if self.size.is_some() && !self.pad => {
                Err(Problem::new("`size` needs `stack: pad`", "add it, or use a `resize` step").at("size"))
            }
            _ => Ok(()),
        }
    }

    /// Where the picture's size is known before a run.
    pub(super) fn check_fit(&self, name: &str, field: &FieldType) -> Outcome {
        let Some(picture) = field.size().filter(|_| field.kind.is_raster()) else { return Ok(()) };
        if let Some(size) = self.size.map(|size| size.0).filter(|size| picture[0] > size[0] || picture[1] > size[1]) {
            let message = format!("`{name}` is {}, and cannot be padded to {}", show_size(picture), show_size(size));
            return Err(Problem::new(message, "raise `size`, or end with a smaller picture").at("size"));
        }
        self.patches.map_or(Ok(()), |patches| patches.grid(picture).map(drop).map_err(|problem| problem.at("patches")))
    }

    pub(super) fn check_patches(&self, name: &str, field: &FieldType) -> Outcome {
        let wrong = |key, message: &str, fix: &str| Err(Problem::new(message, fix).at(key));
        match self.patches {
            None if self.concat => wrong("stack", "`stack: concat` joins rows of patches", "add `patches`"),
            Some(_) if !field.kind.is_picture() => {
                wrong("patches", &format!("`{name}` is no image or map"), "remove `patches`")
            }
            Some(_) if self.pad => wrong("stack", "`stack: pad` pads pictures", "give `patches` its `rows` instead"),
            Some(patches) if self.concat && patches.rows.is_some() => {
                wrong("stack", "`stack: concat` leaves no room for padding", "remove it, or `rows`")
            }
            Some(_) if self.concat && !field.axes.is_empty() => {
                wrong("stack", &format!("`{name}` has views or frames"), "give `patches` its `rows` instead")
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_extras(&self, name: &str, field: &FieldType) -> Outcome {
        let Some(extras) = &self.extras else { return Ok(()) };
        let has_padding = self.pad || self.patches.is_some_and(|patches| patches.rows.is_some());
        for (extra, batch_name) in extras.named() {
            let outcome = match extra {
                _ if !field.kind.is_raster() => {
                    Err(Problem::new(format!("`{name}` is no image, mask or map"), "remove `extras`"))
                }
                Extra::Mask(_) if !has_padding => {
                    Err(Problem::new("there is no padding to mask", "add `stack: pad`, or `patches` with `rows`"))
                }
                Extra::Grid if self.patches.is_none() => Err(Problem::new("there is no grid", "add `patches`")),
                _ => check_batch_name(&batch_name),
            };
            outcome.map_err(|problem| problem.at(extra.word()).at("extras"))?;
        }
        if extras.mask_dtype.is_some() && extras.mask.is_none() {
            return Err(Problem::new("there is no mask", "name one with `mask`").at("mask dtype").at("extras"));
        }
        Ok(())
    }

    pub(super) fn check_layout(&self, name: &str, field: &FieldType) -> Outcome {
        if self.layout == Layout::Chw && !self.spec(name, field).planar {
            let message = format!("`layout` has no effect on `{name}`, which is no image or map");
            return Err(Problem::new(message, "remove it").at("layout").warning());
        }
        Ok(())
    }

    pub(super) fn check_size(&self, name: &str, field: &FieldType) -> Outcome {
        let (Some(size), Some(dtype)) = (field.size().filter(|_| field.kind.is_raster()), self.dtype.or(field.dtype))
        else {
            return Ok(());
        };
        let admitted = limits::IMAGE.admit(&[size[0], size[1], field.channels, dtype.size()]);
        admitted
            .map(drop)
            .map_err(|fault| Problem::caused_by(fault, &format!("`{name}` would be {}", show_size(size))).inferred())
    }

    pub(super) fn check_stacking(&self, name: &str, field: &FieldType) -> Outcome {
        let is_evened = self.pad || self.concat || self.patches.is_some_and(|patches| patches.rows.is_some());
        let (Extent::Mixed([a, b]), true) = (field.extent, self.stack && !is_evened && field.kind.is_raster()) else {
            return Ok(());
        };
        let message = format!(
            "branches end in different types: `{name}` may be {} or {}, which cannot be stacked",
            show_size(a),
            show_size(b)
        );
        let fix = format!(
            "end with one size, draw once for the batch with `shared: true`, or set `outputs: {{{name}: \
             {{stack: false}}}}`"
        );
        Err(Problem::new(message, fix).inferred())
    }
}
