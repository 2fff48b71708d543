//! What a processor does to a picture, as steps and the keys of an output.

use super::classes::Family::*;
use super::processor::{Processor, Size};
use crate::arguments::tidy;
use crate::array::DType;
use crate::step::{Carried, Step, step};
use serde_json::{Value as Json, json};

/// From this size on, ConvNeXt squeezes a picture and does not crop it.
const CONVNEXT_SQUEEZES_FROM: u64 = 384;

fn written([height, width]: [u64; 2]) -> Json {
    if height == width { json!(height) } else { json!([height, width]) }
}

fn center_crop(size: [u64; 2], may_be_smaller: bool) -> Step {
    let if_smaller = may_be_smaller.then_some("pad");
    step("center crop", json!({"size": written(size), "round down": true, "if smaller": if_smaller}))
}

impl Processor {
    fn interpolation(&self) -> Carried<Option<&'static str>> {
        match self.get("resample").as_u64() {
            Some(0) => Ok(Some("nearest")),
            Some(1) => Ok(Some("lanczos")),
            Some(2) => Ok(None),
            Some(3) => Ok(Some("bicubic")),
            _ => Err(self.refusal("resample", "0, 1, 2 or 3, for nearest, Lanczos, bilinear or bicubic")),
        }
    }

    fn dpt_sides(&self, size: [u64; 2]) -> Carried<Json> {
        let multiple = self.count("ensure_multiple_of")?;
        if self.flag("keep_aspect_ratio")? {
            return Ok(json!({"size": written(size), "fit": "nearest", "multiple": multiple, "round": "transformers"}));
        }
        // There, the last digit of a product decides, picture by picture.
        if size.iter().any(|side| side % multiple == multiple - side % multiple) {
            return Err(self.refusal("size", "sides that do not lie halfway between multiples of `ensure_multiple_of`"));
        }
        Ok(json!({"size": written(size), "multiple": (multiple > 1).then_some(multiple)}))
    }

    /// The keys of `resize` that give the sides.
    fn sides(&self) -> Carried<Json> {
        match self.family {
            NaFlex => {
                return Ok(
                    json!({"multiple": self.count("patch_size")?, "max patches": self.count("max_num_patches")?}),
                );
            }
            Qwen => {
                let multiple = self.count("patch_size")?.saturating_mul(self.count("merge_size")?);
                return Ok(json!({"multiple": multiple, "area": self.area()?}));
            }
            _ => {}
        }
        let before_crop = |side: u64| self.factor("crop_pct").map(|share| (side as f64 / share) as u64);
        let has_share = !self.get("crop_pct").is_null();
        let refused = || Err(self.refusal("size", "the kind of size that this class takes"));
        Ok(match (self.family, self.size()?) {
            (ConvNext, Size::Shorter(side, _)) if side >= CONVNEXT_SQUEEZES_FROM => json!({"size": side}),
            (ConvNext, Size::Shorter(side, _)) => json!({"shorter side": before_crop(side)?}),
            (Levit, Size::Shorter(side, _)) => json!({"shorter side": (256.0 / 224.0 * side as f64) as u64}),
            (PoolFormer, Size::Exact([height, width])) if has_share && height != width => {
                json!({"size": [before_crop(height)?, before_crop(width)?]})
            }
            (PoolFormer, Size::Shorter(side, _) | Size::Exact([side, _])) if has_share => {
                json!({"shorter side": before_crop(side)?})
            }
            (Dpt, Size::Exact(size)) => self.dpt_sides(size)?,
            (Sam, Size::Longer(side) | Size::Shorter(_, Some(side))) => {
                json!({"longer side": side, "round": "transformers"})
            }
            (ConvNext | Dpt | Sam, _) | (Detr | RfDetr, Size::Shorter(_, None)) | (_, Size::Longer(_)) => {
                return refused();
            }
            (Levit | PoolFormer, Size::Inside(_)) => return refused(),
            (_, Size::Exact(size)) => json!({"size": written(size)}),
            (_, Size::Inside(size)) => json!({"size": written(size), "fit": "inside", "round": "transformers"}),
            (_, Size::Shorter(side, None)) => json!({"shorter side": side}),
            (_, Size::Shorter(side, cap)) => json!({"shorter side": side, "max size": cap, "round": "transformers"}),
        })
    }

    /// Integers saturate where a filter overshoots, and augspec's steps do not.
    fn saturation(&self, limits: Option<[f64; 2]>) -> Carried<Option<Step>> {
        let overshoots = matches!(self.interpolation()?, Some("bicubic" | "lanczos"));
        let resizes_floats = matches!(self.family, Dinov3 | RfDetr) && self.flag("do_rescale")?;
        let clip = |[low, high]: [f64; 2]| step("clip", json!({"min": tidy(low), "max": tidy(high)}));
        Ok(limits.filter(|_| overshoots && !resizes_floats).map(clip))
    }

    /// `limits` are those of the input's dtype.
    fn geometry(&self, limits: Option<[f64; 2]>) -> Carried {
        let mut steps = Vec::new();
        // No picture has a shorter side after the resize.
        let mut least = 0;
        if self.flag("do_resize")? {
            let mut keys = self.sides()?;
            let is_as_written = ["max size", "fit", "multiple"].iter().all(|key| keys[key].is_null());
            least = keys["shorter side"].as_u64().or(keys["size"].as_u64()).filter(|_| is_as_written).unwrap_or(0);
            keys["interpolation"] = json!(self.interpolation()?);
            keys["antialias"] = json!((self.family == RfDetr).then_some(false));
            steps.push(step("resize", keys));
            steps.extend(self.saturation(limits)?);
            if let (ConvNext, Ok(Size::Shorter(side @ ..CONVNEXT_SQUEEZES_FROM, _))) = (self.family, self.size()) {
                steps.push(center_crop([side; 2], least < side));
                least = side;
            }
        }
        match self.family {
            Segformer | Detr | RfDetr | NaFlex | Qwen => {}
            // Its `reshaped_input_sizes` are those before the crop.
            Sam => self.require("do_center_crop", json!(false))?,
            _ if self.flag("do_center_crop")? => {
                let size = self.rectangle("crop_size")?;
                steps.push(center_crop(size, size.iter().any(|&side| least < side)));
            }
            _ => {}
        }
        Ok(steps)
    }

    /// `image` is the input, in a config's words.
    pub fn steps(&self, image: &Json) -> Carried {
        let dtype = serde_json::from_value(image["dtype"].clone()).unwrap_or(DType::U8);
        let range = serde_json::from_value(image["range"].clone()).unwrap_or([0.0, 255.0]);
        let mut steps = self.geometry(dtype.limits())?;
        if self.flag("do_rescale")? {
            let factor = self.factor("rescale_factor")?;
            steps.push(step("rescale", json!({"to": range.map(|end| tidy(end * factor))})));
        }
        if self.flag("do_normalize")? {
            steps.push(step("normalize", json!({"mean": self.get("image_mean"), "std": self.get("image_std")})));
        }
        if self.family == Dpt && self.flag("do_pad")? {
            steps.push(step("pad", json!({"multiple": self.count("size_divisor")?})));
        }
        Ok(steps)
    }

    pub fn input(&self) -> Carried<Json> {
        if self.flag("do_convert_rgb")? {
            return Ok(json!({"kind": "image", "background": 255}));
        }
        Ok(match self.get("image_mean").as_array().map(Vec::len) {
            None | Some(3) => json!({"kind": "image"}),
            channels => json!({"kind": "image", "channels": channels, "other channels": "reject"}),
        })
    }

    pub fn output(&self) -> Carried<Json> {
        let mut keys = json!({"name": "pixel_values", "layout": "chw"});
        let pads =
            self.flag("do_pad")? && matches!(self.family, Plain | Levit | PoolFormer | Detr | RfDetr | Sam | Sam2);
        if pads {
            keys["stack"] = json!("pad");
            if !self.get("pad_size").is_null() {
                keys["size"] = written(self.rectangle("pad_size")?);
            }
        }
        keys["extras"] = match self.family {
            Detr | RfDetr if pads => json!({"mask": "pixel_mask"}),
            Sam => json!({"source size": "original_sizes", "size": "reshaped_input_sizes"}),
            Sam2 => json!({"source size": "original_sizes"}),
            NaFlex => {
                keys["layout"] = Json::Null;
                keys["patches"] = json!({"size": self.count("patch_size")?, "rows": self.count("max_num_patches")?});
                json!({"mask": "pixel_attention_mask", "mask dtype": "int32", "grid": "spatial_shapes"})
            }
            Qwen => {
                keys["stack"] = json!("concat");
                keys["patches"] = json!({
                    "size": self.count("patch_size")?,
                    "group": self.count("merge_size")?,
                    "frames": self.count("temporal_patch_size")?,
                });
                json!({"grid": "image_grid_thw"})
            }
            _ if pads => json!({}),
            _ => Json::Null,
        };
        Ok(keys)
    }
}
