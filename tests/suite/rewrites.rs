//! Each rewrite changes the passes where it should, and no value beyond rounding.

use crate::generate::Dice;
use augspec::internal::{Executor, Isa, Rewrite, Rewrites, passes, values, with_executor};
use augspec::{Batch, DType, Field, Pipeline, Sample};

/// Steps that take the route.
fn steps_for(rewrite: Rewrite) -> &'static str {
    match rewrite {
        Rewrite::FusePasses => "horizontal flip: {p: 1}, gamma, random crop: {size: 9}",
        Rewrite::MergeLevels | Rewrite::LevelsFromStored => "invert, rescale: {to: [0, 1]}",
        Rewrite::KeepShared | Rewrite::ReducePlanes => "resize: {size: 20}, instance normalize",
        Rewrite::FollowDemand => "resize: {size: 60}, unsharp mask, random crop: {size: 9}",
        Rewrite::ThinResample => "gamma, resize: {size: 3, antialias: false}",
        Rewrite::ResampleInPlace | Rewrite::StoreFromRing => "cropping: {dest size: 50}",
        Rewrite::ResizeLinearly => "cropping: {dest size: 17}",
        Rewrite::CopyBytes => "rotate 90: {turns: 1}",
        Rewrite::MapBytes => "posterize",
        Rewrite::ComputeInOutput => "median blur: {size: 3}",
        Rewrite::NoiseInRows => "gaussian noise: {std: 9}",
        Rewrite::GatherInPlace | Rewrite::GatherResampled => {
            "cropping: {dest size: 4, random crop: true, shared crops: false, ultra grid: true, min crop size: 1.0, subsample: {N: 50}}"
        }
        Rewrite::ConvolveByColumns => "convolve: {kernel: disc, radius: 4}",
        Rewrite::WarpInRows => "gamma, zoom blur: {factor: 1.3}, random crop: {size: 19}",
        Rewrite::NearestWarp => "rotate: {angle: [20, 40], interpolation: nearest, fill: 7}",
        Rewrite::SeparableWarp => "affine: {scale: [0.6, 0.8], fill: [1, 2, 3]}",
        Rewrite::MirroredWarp => {
            "resize: {size: 250}, elastic: {alpha: 20}, horizontal flip: {p: 1}, affine: {scale: [0.9, 0.95]}, horizontal flip: {p: 1}"
        }
        Rewrite::WarpInTiles => "resize: {size: 240}, affine: {scale: [0.9, 0.95]}",
    }
}

fn run(steps: &str, rewrites: Rewrites) -> (Batch, Vec<String>) {
    let other_height = if steps.contains("ultra grid") { 20 } else { 30 };
    let samples = [(0, 30), (1, other_height)].map(|(index, height)| {
        Sample::new(index).with("image", Dice::new(index).array([height, 40, 3], |bits| bits as u8))
    });
    let pipeline = Pipeline::from_str(&format!("steps: [{steps}]")).unwrap();
    let pipeline = with_executor(&pipeline, Executor::Fused(Isa::from_environment().unwrap(), rewrites));
    (pipeline.run(&samples, 0).unwrap(), passes(&pipeline, &samples).unwrap())
}

#[test]
fn each_rewrite_is_made_and_can_be_switched_off() {
    for &rewrite in Rewrite::ALL {
        let (fast, fast_passes) = run(steps_for(rewrite), Rewrites::ALL);
        let (slow, slow_passes) = run(steps_for(rewrite), Rewrites::ALL.without(rewrite));
        assert_ne!(fast_passes, slow_passes, "{rewrite:?} is not made");
        for ((name, fast), (_, slow)) in fast.fields().zip(slow.fields()) {
            let (Field::Stacked(fast), Field::Stacked(slow)) = (fast, slow) else { panic!("`{name}` is not stacked") };
            let gaps = values(fast).into_iter().zip(values(slow)).map(|(a, b)| (a - b).abs());
            let gap = gaps.max_by(f64::total_cmp).unwrap();
            let allowed = if fast.dtype() == DType::U8 { 1.0 } else { 1e-3 };
            assert!(gap <= allowed, "without {rewrite:?}, `{name}` is off by {gap}");
        }
    }
}
