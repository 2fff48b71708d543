//! Random pipelines and samples. The fuzzer uses this too.

use augspec::internal::{examples, predictions, step_schema};
use augspec::ndarray::{Array1, Array2, Array3, Array4, arr0};
use augspec::{Element, Sample, TensorView};
use serde_json::{Value as Json, json};

/// Choices come from given bytes while they last, and then from a seed.
pub struct Dice<'a> {
    pub script: &'a [u8],
    pub state: u64,
}

impl Dice<'_> {
    pub fn new(seed: u64) -> Dice<'static> {
        Dice { script: &[], state: seed.wrapping_mul(0x2545_F491_4F6C_DD1D) }
    }

    fn bits(&mut self) -> u64 {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        self.state >> 33
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.script.split_off_first().map_or_else(|| self.bits() as usize, |&byte| byte.into()) % count
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// Around the vector's width, where tails go wrong.
    fn side(&mut self) -> usize {
        self.pick(&[1, 2, 3, 5, 8, 15, 16, 17, 21, 31, 32, 33, 47, 70])
    }

    fn size(&mut self) -> String {
        format!("[{}, {}]", self.side(), self.side())
    }

    fn outside(&mut self) -> &'static str {
        self.pick(&["fill: 0", "fill: 114", "border: edge", "border: mirror"])
    }

    pub fn geometry(&mut self) -> String {
        let unsmoothed = ["bilinear, antialias: false", "bicubic, antialias: false"];
        let filters = ["nearest", "bilinear", unsmoothed[0], "bicubic", unsmoothed[1], "area", "lanczos"];
        let resampling = format!("interpolation: {}", self.pick(&filters));
        let warping = format!("interpolation: {}, {}", self.pick(&["nearest", "bilinear", "bicubic"]), self.outside());
        match self.below(17) {
            0 | 1 => format!("resize: {{size: {}, {resampling}}}", self.size()),
            2 => format!("resize: {{scale: [0.3, 1.8], {resampling}}}"),
            3 => format!("random resized crop: {{size: {}, {resampling}}}", self.size()),
            4 => format!(
                "{} crop: {{size: {}, if smaller: pad, fill: 7}}",
                self.pick(&["random", "center"]),
                self.size()
            ),
            5 | 6 => format!("{} flip: {{p: 0.7}}", self.pick(&["horizontal", "vertical"])),
            7 => self.pick(&["rotate 90: {shared: true}", "transpose: {}"]).to_string(),
            8 => format!("pad: {{size: {}, position: random, {}}}", self.size(), self.outside()),
            9 => format!("zoom out: {{scale: [1, 1.6], {}}}", self.outside()),
            10 => format!(
                "affine: {{angle: [-180, 180], scale: [0.5, 2], translate x: [-0.3, 0.3], shear y: [-20, 20], \
                 {warping}}}"
            ),
            11 => format!("rotate: {{angle: [-90, 90], expand: {}, {warping}}}", self.pick(&[true, false])),
            12 => format!("perspective: {{{warping}}}"),
            13 => format!("elastic: {{alpha: 30, sigma: [1, 8], {warping}}}"),
            14 => format!("optical distortion: {{distortion: [-0.5, 0.5], {warping}}}"),
            15 => "grid distortion: {}".to_string(),
            _ => format!("mosaic: {{size: [{}, {}], fill: 9}}", self.side() + 1, self.side() + 1),
        }
    }

    /// A value for a key of this schema, if it is of a kind that any operator can vary.
    fn value(&mut self, key: &str, schema: &Json) -> Option<Json> {
        let choices: Vec<&Json> =
            schema["enum"].as_array().into_iter().flatten().filter(|value| value.is_string()).collect();
        Some(match () {
            _ if ["enabled", "subsample"].contains(&key) => return None,
            _ if !choices.is_empty() => self.pick(&choices).clone(),
            _ if schema["type"][0] == "boolean" => self.pick(&[true, false]).into(),
            _ if schema["type"][0] == "integer" && schema["maxItems"] == 2 && key == "size" => {
                json!([self.side(), self.side()])
            }
            _ if key == "fill" => self.pick(&[0.5, 1.0, 114.0]).into(),
            _ if key == "p" => 0.7.into(),
            _ => return None,
        })
    }

    /// Any operator of the registry: its example, with some keys changed.
    fn registered(&mut self) -> String {
        let (name, example) = self.pick(&examples().collect::<Vec<_>>());
        let mut keys: Json = serde_yaml::from_str(example).unwrap();
        for (key, schema) in step_schema()["properties"][name]["properties"].as_object().unwrap() {
            let is_sized = key == "size" && keys.get("box").is_none();
            if let Some(value) = self.value(key, schema).filter(|_| is_sized || self.below(4) == 0) {
                keys[key] = value;
            }
        }
        format!("{name}: {keys}")
    }

    fn cropping(&mut self) -> String {
        let mode = self.pick(&[
            "random crop: false",
            "random crop: true",
            "random crop: true, shared crops: false, min crop size: 0.2",
            "random crop: true, shared crops: false, ultra grid: true",
        ]);
        let blur = "{name: blured, min: 0, max: 2, N: 3}";
        let points = format!(
            ", subsample: {{N: {}, sampling: {}}}, extras: [sobel, {blur}]",
            self.pick(&[1, 16, 49, 289]),
            self.pick(&["uniform", "halton", "structured noisy"])
        );
        format!("cropping: {{dest size: {}, {mode}{}}}", self.side(), self.pick(&["", &points, &points]))
    }

    fn step(&mut self, depth: usize) -> String {
        match self.below(if depth > 1 { 15 } else { 17 }) {
            0..5 => self.geometry(),
            5..14 => self.registered(),
            14 => self.cropping(),
            15 => format!(
                "{}, steps: [{{{}}}, {{{}}}]}}",
                self.pick(&["one of: {p: 0.9", "some of: {count: [0, 2], shuffle: true", "sequence: {p: 0.5"]),
                self.step(depth + 1),
                self.step(depth + 1)
            ),
            _ => format!(
                "views: {{into: image, count: 2, steps: [{{{}}}, {{resize: {{size: {}}}}}]}}",
                self.step(depth + 1),
                self.size()
            ),
        }
    }

    pub fn array<T: Element>(&mut self, shape: [usize; 3], value: impl Fn(u64) -> T) -> TensorView<'static> {
        let array = Array3::from_shape_simple_fn(shape, || value(self.bits()));
        TensorView::from(array.view()).to_tensor().into()
    }

    /// A config, which may not compile, and samples for it.
    pub fn case(&mut self) -> (String, Vec<Sample<'static>>) {
        let dtype = self.pick(&["uint8", "uint8", "uint8", "uint16", "int16", "float32"]);
        let channels = self.pick(&[1, 2, 3, 3, 3, 3, 4, 7, 17]);
        let has_mask = self.below(2) == 0;
        let is_mixed = self.below(3) == 0;
        let range = if dtype == "float32" { ", range: [0, 1]" } else { self.pick(&["", "", "", "", ", nodata: 7"]) };
        let steps: Vec<String> = (0..1 + self.below(4)).map(|_| format!("{{{}}}", self.step(0))).collect();
        let [has_instances, has_label, has_clip] =
            ["copy paste", "label smoothing", "sample frames"].map(|name| steps.iter().any(|step| step.contains(name)));
        let has_mask = has_mask || has_instances;
        let annotations: String = [
            (
                has_mask,
                ", mask: {kind: mask, dtype: uint16, fill: 999}, boxes: {kind: boxes}, ids: {kind: label, of: boxes}",
            ),
            (has_instances, ", masks: {kind: mask, of: boxes, fill: 0}"),
            (has_label, ", label: {kind: label, classes: 5}"),
            (has_clip, ", clip: {kind: image, frames: 8}"),
        ]
        .into_iter()
        .filter_map(|(is_there, inputs)| is_there.then_some(inputs))
        .collect();
        let mut config = format!(
            "inputs: {{image: {{kind: image, dtype: {dtype}, channels: \
             {channels}{range}}}{annotations}}}\nsteps: [{}]\n",
            steps.join(", ")
        );
        if let Ok(pipeline) = augspec::Pipeline::from_str(&config) {
            let formats =
                ["", ", layout: chw", ", dtype: float32", ", dtype: float32, layout: chw", ", dtype: float16"];
            let output = |(name, ..): (&str, _, _, _)| {
                let format = if matches!(name, "image" | "src") { self.pick(&formats) } else { "" };
                format!("{name}: {{stack: false{format}}}")
            };
            let outputs: Vec<String> = predictions(&pipeline).map(output).collect();
            config += &format!("outputs: {{{}}}\n", outputs.join(", "));
        }
        let common = [self.side(), self.side()];
        let samples = (0..1 + self.below(5) as u64).map(|index| {
            let [height, width] = if is_mixed { [self.side(), self.side()] } else { common };
            let shape = [height, width, channels];
            let own = |view: TensorView| view.to_tensor();
            let image = match dtype {
                "uint8" => self.array(shape, |bits| bits as u8),
                "uint16" => self.array(shape, |bits| bits as u16),
                "int16" => self.array(shape, |bits| bits as i16),
                _ => self.array(shape, |bits| (bits % 1001) as f32 / 1000.0),
            };
            let mut sample = Sample::new(index).with("image", image);
            if has_label {
                sample = sample.with("label", own(arr0(index as i64).view().into()));
            }
            if has_clip {
                let frames = Array4::from_shape_simple_fn([8, height, width, 3], || self.bits() as u8);
                sample = sample.with("clip", own(frames.view().into()));
            }
            if has_instances {
                let masks = Array3::from_shape_simple_fn([index as usize, height, width], || self.bits() as u8 % 2);
                sample = sample.with("masks", own(masks.view().into()));
            }
            if !has_mask {
                return sample;
            }
            let boxes = Array2::from_shape_fn([index as usize, 4], |(row, k)| {
                ([width, height][k % 2] * [row, 5][k / 2]) as f32 / 5.0
            });
            let ids = own(Array1::from_iter(0..index as i64).view().into());
            sample
                .with("mask", self.array([height, width, 1], |bits| (bits % 700) as u16))
                .with("boxes", own(boxes.view().into()))
                .with("ids", ids)
        });
        (config, samples.collect())
    }
}
