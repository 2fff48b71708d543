//! Runs a config on arrays: `cargo run --release --example batch -- [CONFIG [OVERRIDE=VALUE]...]`.
//! It prints each output's type and a checksum.

use augspec::ndarray::Array4;
use augspec::{Error, Field, Pipeline};

fn run() -> Result<(), Error> {
    let mut arguments = std::env::args().skip(1);
    let mut builder = Pipeline::builder().file(arguments.next().unwrap_or("configs/ultra-grid.yaml".to_string()));
    for change in arguments {
        let (path, value) = change.split_once('=').unwrap_or((&change, ""));
        builder = builder.set(path, value);
    }
    let pipeline = builder.build()?;
    let images = Array4::from_shape_fn([8, 218, 178, 3], |(sample, y, x, channel)| {
        (31 * sample + y + 2 * x + 85 * channel) as u8
    });
    let epoch = 0;
    let index = 0..8;
    let batch = pipeline.batch([("image", images.view().into())], epoch, index)?;
    for (name, field) in batch.fields() {
        if let Field::Stacked(tensor) = field {
            let checksum = tensor
                .bytes()
                .iter()
                .zip(1u64..)
                .fold(0u64, |sum, (&byte, place)| sum.wrapping_add(u64::from(byte) * place));
            println!("{name}: {} {:?} {checksum}", tensor.dtype(), tensor.shape());
        }
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    u8::from(run().inspect_err(|error| eprintln!("{error}")).is_err()).into()
}
