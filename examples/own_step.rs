//! Fourier amplitude mixing as a step of your own: `cargo run --release --example own_step -- PHOTOS`.
//! It sweeps the strength, then stops half-way through an epoch and resumes to the same bytes.

use augspec::ndarray::{Array4, Axis, Ix4};
use augspec::{Batch, KeyKind, Loader, OwnStep, Pipeline, Signature, StepCall, StepError};
use rustfft::num_complex::Complex32;
use rustfft::{FftDirection, FftPlannerScalar};

/// Down and across each picture, unscaled. The scalar planner gives the same bytes on every processor.
fn transform(pictures: &mut Array4<Complex32>, direction: FftDirection) {
    for axis in [Axis(1), Axis(2)] {
        let fft = FftPlannerScalar::new().plan_fft(pictures.len_of(axis), direction);
        for mut lane in pictures.lanes_mut(axis) {
            let mut values = lane.to_vec();
            fft.process(&mut values);
            lane.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
        }
    }
}

struct FourierMix;

impl OwnStep for FourierMix {
    fn signature(&self) -> Signature {
        Signature::new("fourier mix", "Gives each picture some of another's light and colour.")
            .key("strength", KeyKind::Float, Some(0.5.into()), "The other picture's share of the amplitudes.")
            .key("band", KeyKind::Float, Some(0.1.into()), "The highest frequency that is mixed.")
            .batch()
    }

    fn apply(&self, call: &mut StepCall) -> Result<(), StepError> {
        let (strength, band, seed): (f32, f32, _) = (call.key("strength")?, call.key("band")?, call.seed());
        let mut image = call.get_mut::<f32>("image")?.into_dimensionality::<Ix4>()?;
        let (count, height, width, _) = image.dim();
        let mut spectrum = image.mapv(Complex32::from);
        transform(&mut spectrum, FftDirection::Forward);
        let amplitudes = spectrum.mapv(Complex32::norm);
        let shift = 1 + seed as usize % (count - 1).max(1);
        let frequency = |at: usize, len: usize| at.min(len - at) as f32 / len as f32;
        for ((sample, y, x, channel), value) in spectrum.indexed_iter_mut() {
            if frequency(y, height).hypot(frequency(x, width)) <= band {
                let [own, other] = [sample, (sample + shift) % count].map(|of| amplitudes[[of, y, x, channel]]);
                *value = Complex32::from_polar(own + strength * (other - own), value.arg());
            }
        }
        transform(&mut spectrum, FftDirection::Inverse);
        image.zip_mut_with(&spectrum, |out, value| *out = (value.re / (height * width) as f32).clamp(0.0, 255.0));
        Ok(())
    }
}

fn loader(photos: &str, strength: f64, threads: usize) -> Result<Loader, augspec::Error> {
    let builder = Pipeline::builder().step(FourierMix).text(include_str!("fourier_mix.yaml")).threads(threads);
    Ok(builder.set("variables.strength", &strength.to_string()).build()?.loader(photos).open()?)
}

fn pixels(batches: impl Iterator<Item = Result<Batch, augspec::DataError>>) -> Result<Vec<u8>, StepError> {
    let mut all = Vec::new();
    for batch in batches {
        all.extend(batch?.array::<u8>("image").ok_or("the images are not stacked bytes")?);
    }
    Ok(all)
}

fn run() -> Result<(), StepError> {
    let photos = &std::env::args().nth(1).ok_or("give a folder of photos")?;
    let unmixed = pixels(loader(photos, 0.0, 1)?.batches())?;
    for strength in [0.5, 1.0] {
        let mixed = pixels(loader(photos, strength, 1)?.batches())?;
        let change: f64 = mixed.iter().zip(&unmixed).map(|(mixed, own)| f64::from(mixed.abs_diff(*own))).sum();
        println!("strength {strength} changes a level by {:.1} on average", change / mixed.len() as f64);
    }
    let whole = pixels(loader(photos, 0.5, 1)?.batches())?;
    let mut stopped = loader(photos, 0.5, 1)?;
    let half = stopped.len() / 2;
    let begun = pixels(stopped.batches().take(half))?;
    for threads in [1, 2] {
        let mut resumed = loader(photos, 0.5, threads)?;
        resumed.load_state(&stopped.state())?;
        let is_same = [begun.clone(), pixels(resumed.batches())?].concat() == whole;
        println!("resumed at batch {half}, threads {threads}: {}", if is_same { "same" } else { "differs" });
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    u8::from(run().inspect_err(|error| eprintln!("{error}")).is_err()).into()
}
