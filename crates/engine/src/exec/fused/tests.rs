//! Each rewrite is made where it should be, and changes no value beyond rounding.

use crate::Engine;
use crate::array::{DType, Tensor};
use crate::batch::{Batch, Sample};
use crate::config::language::Language;
use crate::config::load::{Layer, load};
use crate::exec::Executor;
use crate::graph::random::scramble;
use crate::kernels::simd::Isa;
use crate::plan::rewrite::switches::MADE;
use crate::plan::{Rewrite, Rewrites};
use crate::planner::Request;
use crate::threads::Threads;
use std::sync::Arc;

/// Steps that take the route.
fn steps_for(rewrite: Rewrite) -> &'static str {
    match rewrite {
        Rewrite::FusePasses => "horizontal flip: {p: 1}, gamma, random crop: {size: 9}",
        Rewrite::MergeLevels | Rewrite::LevelsFromStored => "invert, rescale: {to: [0, 1]}",
        Rewrite::KeepShared | Rewrite::ReducePlanes => "resize: {size: 20}, instance normalize",
        Rewrite::FollowDemand => "resize: {size: 60}, unsharp mask, random crop: {size: 9}",
        Rewrite::ThinResample => "gamma, resize: {size: 3, antialias: false}",
        Rewrite::ResampleInPlace | Rewrite::StoreFromRing => "cropping: {dest size: 50}",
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

fn run(steps: &str, rewrites: Rewrites) -> (Batch, Vec<Rewrite>) {
    let sample = |(index, height): (u64, usize)| {
        let levels: Vec<u8> = (0..height as u64 * 40 * 3).map(|i| scramble(i + index) as u8).collect();
        Sample::new(index).with("image", Tensor::from_slice(vec![height, 40, 3], &levels))
    };
    let is_mixed = steps.contains("ultra grid");
    let samples = [(0, 30), (1, if is_mixed { 20 } else { 30 })].map(sample);
    let layer = Layer::Text { name: String::new(), text: format!("steps: [{steps}]") };
    let isa = Isa::from_environment().unwrap();
    let engine = Engine {
        loaded: Arc::new(load(&[layer], Language::new(&[]).unwrap()).unwrap()),
        threads: Arc::new(Threads::new(Some(1))),
        pool: Default::default(),
        notices: Arc::default(),
        isa,
        executor: Executor::Fused(isa, rewrites),
    };
    MADE.take();
    let batch = engine.execute(&samples, Request::default()).unwrap();
    (batch, MADE.take())
}

#[test]
fn each_rewrite_is_made_and_can_be_switched_off() {
    for &rewrite in Rewrite::ALL {
        let (fast, made) = run(steps_for(rewrite), Rewrites::ALL);
        let (slow, others) = run(steps_for(rewrite), Rewrites::ALL.without(rewrite));
        assert!(made.contains(&rewrite) && !others.contains(&rewrite), "{rewrite:?} is not made");
        for (name, _) in fast.fields() {
            let [fast, slow] = [&fast, &slow].map(|batch| batch.tensor(name).unwrap());
            let gap = fast.values().zip(slow.values()).map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap();
            assert!(
                gap <= if fast.dtype == DType::U8 { 1.0 } else { 1e-3 },
                "without {rewrite:?}, `{name}` is off by {gap}"
            );
        }
    }
}
