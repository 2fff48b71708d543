//! Seeded random pipelines on random shapes.

use crate::cases;
use crate::compare::{Closeness, MAGNIFYING, assert_promises};
use crate::generate::Dice;
use augspec::internal::{Request, examples, execute, scenes, trace};
use augspec::ndarray::{Array2, Array3, Axis, s};
use augspec::{Pipeline, Sample};

#[test]
fn fused_equals_plain_on_every_instruction_set_and_thread_count() {
    let run = |seed: u64| {
        let (config, samples) = Dice::new(seed).case();
        Pipeline::from_str(&config).ok()?;
        assert_promises(&config, &samples, seed, Closeness::of_random(&config)).map(|(_, is_close)| (config, is_close))
    };
    let mut ran: Vec<(String, bool)> = (0..cases(900)).filter_map(run).collect();
    assert!(ran.len() as u64 > cases(900) / 2, "only {} of the pipelines ran", ran.len());
    // By chance an operator may have been in none of them. Further seeds then give it a pipeline.
    // `volumes.rs` has the step that only volumes take.
    for (name, _) in examples().filter(|(name, _)| *name != "depth flip") {
        let has_it = |config: &str| config.contains(&format!("{{{name}: "));
        if !ran.iter().any(|(config, _)| has_it(config)) {
            let mut seeds = (cases(900)..).take(5000).filter(|&seed| has_it(&Dice::new(seed).case().0));
            ran.push(seeds.find_map(run).unwrap_or_else(|| panic!("no pipeline with `{name}` ran")));
        }
    }
    // A tie spoils a pipeline now and then. A wrong pass spoils most of those that have its step.
    for step in MAGNIFYING {
        let with_step = ran.iter().filter(|(config, _)| config.contains(step));
        let count = with_step.clone().count();
        let spoilt = with_step.filter(|(_, is_close)| !is_close).count();
        assert!(
            spoilt <= count.div_ceil(4),
            "{spoilt} of {count} pipelines with `{step}` are far from the plain result"
        );
    }
}

#[test]
fn shared_value_keys_keep_the_promises() {
    let steps = [
        "gamma: {gamma: [0.5, 2], range: sample, keep stats: true, invert: true, per channel: true}",
        "color jitter: {brightness: 0.3, contrast: 0.3, range: sample, p per channel: 0.6}",
        "brightness contrast: {by mean: true, range: sample, p per channel: 0.6}",
        "uneven light: {gain: [-0.5, 0.5], range: sample, p per channel: 0.6}",
        "gaussian blur: {per axis: true, p per channel: 0.6}",
        "downscale: {down interpolation: nearest, p per channel: 0.6}",
        "rescale: {percentiles: [[0, 9], 98], per channel: true, to: [0, 1]}",
        "rescale: {low: [0, 9], high: [20, 90], per channel: true, to: [0, 1]}",
    ];
    for seed in 0..cases(48) {
        let mut dice = Dice::new(seed);
        let channels = dice.pick(&[1, 2, 3, 5]);
        let config = format!(
            "inputs: {{image: {{kind: image, channels: {channels}, dtype: int16, nodata: 7}}}}\n\
             steps: [{{{}}}, {{{}}}, horizontal flip, {{random crop: {{size: 9}}}}]\n\
             outputs: {{image: {{dtype: float32}}}}",
            steps[seed as usize % steps.len()],
            dice.pick(&steps),
        );
        let shape = [12, dice.pick(&[15, 16, 37]), channels];
        let samples = [Sample::new(seed).with("image", dice.array(shape, |bits| (bits % 200) as i16 - 50))];
        assert!(assert_promises(&config, &samples, 0, Closeness::NearlyEverywhere).is_some());
    }
}

#[test]
fn a_sample_does_not_depend_on_its_batch() {
    let pipeline = Pipeline::from_str(
        "steps: [{random resized crop: {size: 9}}, {rotate: {angle: [0, 90]}}, {gaussian noise: {std: 5}}]",
    )
    .unwrap();
    let samples = scenes(&pipeline, 3).unwrap();
    let together = pipeline.run(&samples, 4).unwrap();
    let alone = pipeline.run(&samples[2..], 4).unwrap();
    let [among_others, by_itself] = [&together, &alone].map(|batch| batch.array::<u8>("image").unwrap());
    assert_eq!(among_others.index_axis(Axis(0), 2), by_itself.index_axis(Axis(0), 0));
    assert_ne!(pipeline.run(&samples[2..], 5).unwrap(), alone);
}

#[test]
fn adding_a_step_leaves_other_draws_alone() {
    let draws = |extra: &str| {
        let pipeline =
            Pipeline::from_str(&format!("steps: [{extra}{{random crop: {{size: 9}}}}, {{gamma: {{}}}}]")).unwrap();
        let batch =
            execute(&pipeline, &scenes(&pipeline, 1).unwrap(), Request { trace: true, ..Request::default() }).unwrap();
        trace(&batch)[0].clone()
    };
    let alone = draws("");
    let with_more = draws("{color jitter: {hue: 0.1}}, {gamma: {id: early}}, ");
    assert_eq!((alone.len(), &alone[..]), (2, &with_more[2..]));
    assert_ne!(with_more[1]["draws"], with_more[3]["draws"], "two steps of one kind share their draws");
}

/// A filled box in the first channel, and a spot in the second.
fn painted(dice: &mut Dice) -> (Array3<f32>, Array2<f32>, Array2<f32>) {
    let [left, top, x, y] = [0; 4].map(|_| 20 + dice.below(24));
    let mut image = Array3::zeros([80, 96, 2]);
    image.slice_mut(s![top..top + 14, left..left + 20, 0]).fill(1.0);
    image.slice_mut(s![y - 2..y + 2, x - 2..x + 2, 1]).fill(1.0);
    let row = |numbers: &[usize]| Array2::from_shape_fn([1, numbers.len()], |(_, k)| numbers[k] as f32);
    (image, row(&[left, top, left + 20, top + 14]), row(&[x, y]))
}

#[test]
fn boxes_and_keypoints_stay_on_what_was_painted() {
    let straight = [
        "resize: {scale: [0.8, 1.5]}",
        "resize: {size: [100, 90]}",
        "random resized crop: {size: 90, scale: [0.6, 1]}",
        "horizontal flip: {}",
        "vertical flip: {}",
        "rotate 90: {shared: true}",
        "transpose: {}",
        "pad: {size: 120, position: random}",
        "zoom out: {scale: [1, 1.5]}",
        "random crop: {size: 72, if smaller: pad}",
        "center crop: {size: 75, if smaller: pad}",
        "grid distortion: {}",
        "affine: {scale: [0.8, 1.3], translate x: [-0.1, 0.1], translate y: [-0.1, 0.1]}",
    ];
    let bent = [
        "affine: {angle: [-180, 180], shear x: [-15, 15], size: 110}",
        "rotate: {angle: [-180, 180], expand: true}",
        "perspective: {distortion: 0.3}",
        "perspective: {distortion: 0.2, zoom in: true}",
        "elastic: {alpha: 400, sigma: 14}",
        "optical distortion: {distortion: [-0.5, 0.5]}",
    ];
    let mut checked = [0, 0];
    for seed in 0..cases(150) {
        let mut dice = Dice::new(seed);
        let (image, boxes, points) = painted(&mut dice);
        // The box around a turned box is loose when it is turned again, so a chain bends once.
        let mut steps: Vec<&str> = (0..1 + dice.below(3)).map(|_| dice.pick(&straight)).collect();
        steps.insert(dice.below(steps.len() + 1), dice.pick(&bent));
        let inputs = "{image: {kind: image, channels: 2, dtype: float32}, boxes: {kind: boxes, min \
            visibility: 0.999}, points: {kind: keypoints}}";
        let config_of = |steps: &[&str]| format!("inputs: {inputs}\nsteps: [{{{}}}]", steps.join("}, {"));
        let sample =
            [Sample::new(seed).with("image", image.view()).with("boxes", boxes.view()).with("points", points.view())];
        let after = |count: usize| Some(Pipeline::from_str(&config_of(&steps[..count])).ok()?.run(&sample, 0).unwrap());
        let config = config_of(&steps);
        let Some(batch) = after(steps.len()) else { continue };
        // A spot that an edge has cut, at any step, is no longer centred on its keypoint.
        let is_clear_of_edges = |batch: augspec::Batch| {
            let [image, points] = ["image", "points"].map(|name| batch.array::<f32>(name).unwrap());
            points.iter().enumerate().all(|(axis, &at)| at > 6.0 && at < image.shape()[2 - axis] as f32 - 6.0)
        };
        let is_whole = (1..=steps.len()).filter_map(after).all(is_clear_of_edges);
        let [image, boxes, points] =
            ["image", "boxes", "points"].map(|name| batch.array::<f32>(name).unwrap().index_axis_move(Axis(0), 0));
        let lit = |channel: usize| {
            image
                .indexed_iter()
                .filter(move |(at, value)| at[2] == channel && **value > 0.3)
                .map(|(at, value)| ([at[1] as f32 + 0.5, at[0] as f32 + 0.5], *value))
        };
        for (k, &edge) in boxes.iter().enumerate() {
            let found = lit(0).map(|(at, _)| at[k % 2]).reduce(if k < 2 { f32::min } else { f32::max }).unwrap();
            assert!(
                (found - edge).abs() < 2.5,
                "edge {k} is at {edge}, and is painted at {found}, for seed {seed} of {config}"
            );
            checked[0] += 1;
        }
        for (axis, &given) in points.iter().enumerate().filter(|_| is_whole) {
            let found =
                lit(1).map(|(at, value)| at[axis] * value).sum::<f32>() / lit(1).map(|(_, value)| value).sum::<f32>();
            assert!(
                (found - given).abs() < 0.75,
                "the keypoint is at {given}, and is painted at {found}, for seed {seed} of {config}"
            );
            checked[1] += 1;
        }
    }
    assert!(checked.iter().all(|&count| count > cases(150)), "only {checked:?} coordinates were checked");
}
