//! Seeded random pipelines on volumes.

use crate::cases;
use crate::compare::MAGNIFYING;
use crate::generate::Dice;
use augspec::config::InputKind;
use augspec::internal::{Executor, Isa, Rewrites, examples, scenes, values, with_executor};
use augspec::ndarray::{Array3, Array4, Axis};
use augspec::{Batch, Pipeline, Sample};

const SIDES: [usize; 8] = [1, 2, 5, 8, 11, 16, 17, 23];
const BORDERS: [&str; 4] = ["constant", "constant, fill: 7", "edge", "mirror"];

fn sides(dice: &mut Dice, from: &[usize]) -> [usize; 3] {
    [0; 3].map(|_| dice.pick(from))
}

/// A step that takes each voxel from one other.
fn exact_step(dice: &mut Dice, from: &[usize]) -> String {
    let size = sides(dice, from);
    match dice.below(8) {
        0 => format!("{{random crop: {{size: {size:?}, if smaller: pad}}}}"),
        1 => format!("{{center crop: {{size: {size:?}, if smaller: pad, fill: 7}}}}"),
        2 => format!("{{pad: {{size: {size:?}, position: random, border: {}}}}}", dice.pick(&BORDERS)),
        3 => format!("{{rotate 90: {{about: {}}}}}", dice.pick(&["x", "y", "z"])),
        4 => format!("{{random crop: {{size: {size:?}, margin: [1, 0, 3], containing: mask, if smaller: pad}}}}"),
        _ => dice.pick(&["depth flip", "vertical flip", "horizontal flip", "transpose"]).to_string(),
    }
}

fn moving_step(dice: &mut Dice, from: &[usize]) -> String {
    let border = dice.pick(&BORDERS);
    match dice.below(9) {
        0 | 1 => format!(
            "{{affine: {{angle: [-40, 40], angle x: [-40, 40], angle y: [-40, 40], scale: [0.8, 1.3], border: {border}}}}}"
        ),
        2 => format!("{{affine: {{translate z: [-0.2, 0.2], shear x: [-9, 9], size: {:?}}}}}", sides(dice, from)),
        3 => format!("{{elastic: {{alpha: 40, sigma: [4, 6], border: {border}}}}}"),
        4 => format!("{{resize: {{size: {:?}}}}}", sides(dice, from)),
        _ => exact_step(dice, from),
    }
}

fn any_step(dice: &mut Dice) -> String {
    let others = [
        "{gaussian blur: {sigma: [0.4, 1.2], per axis: true}}",
        "{box blur: {size: 3}}",
        "{downscale: {scale: [0.4, 0.9], p per channel: 0.7}}",
        "{gaussian noise: {std: [2, 2]}}",
        "{uneven light: {pattern: bias, gain: 0.2}}",
        "{clip: {min: 20, max: 80}}",
        "{gamma: {gamma: [0.8, 1.3], range: sample, keep stats: true}}",
        "{motion blur: {size: 3}}",
        "{remap: {from: [1], to: [2]}}",
        "{resize: {scale: 0.6, interpolation: nearest}}",
        "{resize: {spacing: [1.5, 1, 0.8]}}",
        "{rotate: {angle: [-90, 90], interpolation: nearest, fill: 0.5}}",
    ];
    if dice.below(5) < 2 { dice.pick(&others).to_string() } else { moving_step(dice, &SIDES) }
}

fn noisy_sample(dice: &mut Dice, dtype: &str, channels: usize, ids: &str) -> Sample<'static> {
    let [depth, height, width] = sides(dice, &SIDES);
    let image = Array4::from_shape_simple_fn((depth, height, width, channels), || dice.below(100) as u8);
    let mask = Array3::from_shape_simple_fn((depth, height, width), || dice.below(4) as u8);
    let owned = |array: augspec::TensorView| array.to_tensor();
    let image = match dtype {
        "uint8" => owned(image.view().into()),
        "int16" => owned(image.mapv(i16::from).view().into()),
        _ => owned(image.mapv(f32::from).view().into()),
    };
    let mask = match ids {
        "uint8" => owned(mask.view().into()),
        "int16" => owned(mask.mapv(|id| i16::from(id) * 257 - 257).view().into()),
        _ => owned(mask.mapv(|id| i64::from(id) << 33).view().into()),
    };
    Sample::new(0).with("image", image).with("mask", mask)
}

/// A place that lies within rounding of a tie may go the other way, so a few voxels may differ.
fn assert_close(fused: &Batch, plain: &Batch, config: &str) {
    for (name, _) in fused.fields() {
        let [got, wanted] = [fused, plain].map(|batch| batch.tensor(name).unwrap());
        assert_eq!(got.shape(), wanted.shape(), "{config}");
        let allowed = if name == "mask" {
            0.0
        } else if got.dtype() == augspec::DType::F32 {
            0.02
        } else {
            1.0
        };
        let [got, wanted] = [got, wanted].map(values);
        let is_near =
            |(got, wanted): (&f64, &f64)| (got - wanted).abs() <= allowed || (got.is_nan() && wanted.is_nan());
        let far = got.iter().zip(&wanted).filter(|&pair| !is_near(pair)).count();
        assert!(far <= got.len() / 200, "{far} of the {} values of `{name}` differ, in\n{config}", got.len());
    }
}

fn assert_promises(config: &str, samples: &[Sample], epoch: u64) {
    let pipeline = Pipeline::builder().text(config).threads(1).build().unwrap_or_else(|error| panic!("{error}"));
    let run = |executor| {
        with_executor(&pipeline, executor).run(samples, epoch).unwrap_or_else(|error| panic!("{error}, in\n{config}"))
    };
    let batches: Vec<Batch> =
        Isa::available().into_iter().map(|isa| run(Executor::Fused(isa, Rewrites::ALL))).collect();
    assert!(batches.iter().all(|batch| *batch == batches[0]), "the instruction sets give other bytes for\n{config}");
    assert_close(&batches[0], &run(Executor::Plain), config);
}

#[test]
fn fused_equals_plain_on_every_instruction_set() {
    for seed in 0..cases(300) {
        let dice = &mut Dice::new(seed);
        let dtype = dice.pick(&["uint8", "int16", "float32"]);
        let channels = dice.pick(&[1, 1, 2, 3]);
        let ids = dice.pick(&["uint8", "int16", "int64"]);
        let interpolation = dice.pick(&["nearest", "smooth"]);
        let steps: Vec<String> = (0..=dice.below(5)).map(|_| any_step(dice)).collect();
        let config = format!(
            "inputs:\n  image: {{kind: image, dimensions: 3, dtype: {dtype}, channels: {channels}, spacing: [2, 1, 1]}}\n  \
             mask: {{kind: mask, dimensions: 3, dtype: {ids}, fill: 9, interpolation: {interpolation}}}\nsteps: [{}]\n\
             outputs: {{image: {{dtype: float32, layout: {}}}}}",
            steps.join(", "),
            dice.pick(&["hwc", "chw"])
        );
        assert_promises(&config, &[noisy_sample(dice, dtype, channels, ids)], seed);
    }
}

/// A built-in scene is painted only where it is read, as a file is.
#[test]
fn a_volume_that_is_read_in_part_gives_the_bytes_of_one_in_memory() {
    let inputs = "inputs: {image: {kind: image, dimensions: 3, channels: 1, size: [14, 19, 26], spacing: [1, 1, 1]}, \
                  mask: {kind: mask, dimensions: 3, fill: 0, interpolation: smooth}}";
    for seed in 0..cases(150) {
        let dice = &mut Dice::new(seed);
        let steps: Vec<String> = (0..=dice.below(5)).map(|_| any_step(dice)).collect();
        let config = format!("{inputs}\nsteps: [{}]", steps.join(", "));
        let pipeline = Pipeline::from_str(&config).unwrap();
        let lazy = scenes(&pipeline, 1).unwrap();
        let whole = Pipeline::from_str(&format!("{inputs}\nsteps: []")).unwrap().run(&lazy, 0).unwrap();
        let first = |name| whole.tensor(name).unwrap().view().split().next().unwrap();
        let in_memory = [Sample::new(0).with("image", first("image")).with("mask", first("mask"))];
        assert!(pipeline.run(&lazy, seed).unwrap() == pipeline.run(&in_memory, seed).unwrap(), "{config}");
    }
}

#[test]
fn each_example_that_takes_volumes_equals_the_plain_executor() {
    let inputs =
        "inputs: {image: {kind: image, dimensions: 3, size: [5, 26, 30]}, mask: {kind: mask, dimensions: 3, fill: 0}}";
    let mut ran = 0;
    for (name, example) in examples() {
        let config = format!("{inputs}\nsteps: [{{{name}: {example}}}]").replace("size: 400", "size: 33");
        let Ok(pipeline) = Pipeline::from_str(&config) else { continue };
        let samples = scenes(&pipeline, 2).unwrap();
        if MAGNIFYING.contains(&name) {
            assert!(pipeline.run(&samples, 0).is_ok(), "{config}");
        } else {
            assert_promises(&config, &samples, 0);
        }
        ran += 1;
    }
    assert!(ran > 60, "only {ran} take volumes");
}

/// The image holds each voxel's own place, and the mask its number.
#[test]
fn the_mask_follows_the_image_and_to_input_undoes_the_geometry() {
    const LARGE: [usize; 4] = [14, 16, 19, 22];
    let inputs = "inputs: {image: {kind: image, dimensions: 3, dtype: float32, nodata: -1, spacing: [1.3, 1, 1]}, \
                  mask: {kind: mask, dimensions: 3, dtype: int32, fill: -1}}";
    let mut compared = [0, 0];
    for seed in 0..cases(150) {
        let dice = &mut Dice::new(seed);
        let [depth, height, width] = sides(dice, &LARGE);
        let steps: Vec<String> =
            (0..=dice.below(4)).map(|_| moving_step(dice, &LARGE).replace(", fill: 7", "")).collect();
        let config = format!("{inputs}\nsteps: [{}]", steps.join(", "));
        let pipeline = Pipeline::from_str(&config).unwrap();
        let places = Array4::from_shape_fn((depth, height, width, 3), |(z, y, x, axis)| [z, y, x][axis] as f32);
        let numbers = Array3::from_shape_fn((depth, height, width), |(z, y, x)| ((z * height + y) * width + x) as i32);
        let sample = Sample::new(0).with("image", places.view()).with("mask", numbers.view());
        let batch = pipeline.run(std::slice::from_ref(&sample), seed).unwrap();
        let image = batch.array::<f32>("image").unwrap();
        let shown = |image: &[f32]| image.as_chunks::<3>().0.to_vec();
        for (place, &number) in shown(image.as_slice().unwrap()).iter().zip(&batch.array::<i32>("mask").unwrap()) {
            if !place[0].is_nan() {
                let number =
                    usize::try_from(number).unwrap_or_else(|_| panic!("only the mask shows a fill, in\n{config}"));
                let voxel = [number / width / height, number / width % height, number % width];
                assert!(
                    (0..3).all(|axis| (place[axis] - voxel[axis] as f32).abs() < 0.505),
                    "{place:?} {voxel:?}\n{config}"
                );
                compared[0] += 1;
            }
        }
        let placements = pipeline.geometry(&sample, seed).unwrap();
        let back = placements[0].1[0].to_input(image.index_axis(Axis(0), 0), Some(InputKind::Map)).unwrap();
        assert_eq!(back.shape(), places.shape(), "{config}");
        let back = shown(back.array::<f32>().unwrap().as_slice().unwrap());
        let known = back.iter().zip(shown(places.as_slice().unwrap())).filter(|(got, _)| !got[0].is_nan());
        let mut errors: Vec<f32> =
            known.map(|(got, own)| (0..3).map(|axis| (got[axis] - own[axis]).abs()).fold(0.0, f32::max)).collect();
        errors.sort_by(f32::total_cmp);
        // Near an edge, the way back meets voxels that were clamped.
        assert!(errors[errors.len() / 2] < 0.1 && errors[errors.len() - 1] < 1.6, "{:?}\n{config}", errors.last());
        compared[1] += errors.len();
    }
    assert!(compared.iter().all(|&count| count as u64 > 1000 * cases(150)), "{compared:?}");
}
