//! The public Rust interface, as a user writes against it.

use augspec::config::{Config, InputKind};
use augspec::ndarray::{Array4, array, s};
use augspec::ops::{RandomCrop, Rescale};
use augspec::{LoaderState, Pipeline, Row, check_gradients, mean_metrics};

#[test]
fn typed_structs_equal_their_text() {
    let mut config = Config::default();
    let mut crop = RandomCrop::default();
    crop.size = [4, 6].into();
    config.steps = vec![crop.into(), Rescale::default().into()];
    let written = Pipeline::from_str("steps: [{random crop: {size: [4, 6]}}, {rescale: {to: [0, 1]}}]").unwrap();
    assert_eq!(Pipeline::from_config(&config).unwrap().fingerprint(), written.fingerprint());
    config.steps.push(RandomCrop::default().into());
    assert!(Pipeline::from_config(&config).unwrap_err().to_string().contains("size"));
}

#[test]
fn a_pipeline_is_shared_by_threads_and_takes_strided_views() {
    let pipeline = Pipeline::from_str("steps: [{horizontal flip: {p: 1}}]").unwrap();
    let images = Array4::from_shape_fn([2, 3, 8, 3], |(n, y, x, c)| (n * 100 + y * 30 + x * 3 + c) as u8);
    let run = || pipeline.batch([("image", images.slice(s![.., .., ..;-1, ..]).into())], 0, 0..2).unwrap();
    let batch = std::thread::scope(|scope| scope.spawn(run).join().unwrap());
    assert_eq!(batch.array::<u8>("image").unwrap(), images.view().into_dyn());
    let error = pipeline.batch([("image", images.mapv(f32::from).view().into())], 0, 5..7).unwrap_err();
    assert_eq!(error.sample, Some(5));
}

#[test]
fn a_loader_resumes_from_its_stored_state() {
    let folder = tempfile::tempdir().unwrap();
    for i in 0..7 {
        std::fs::copy("python/tests/expected/files/rgb.png", folder.path().join(format!("{i}.png"))).unwrap();
    }
    let pipeline = Pipeline::from_str("steps: [{random crop: {size: 4}}]\ndata: {shuffle: true}").unwrap();
    let open = |batch_size| pipeline.loader(folder.path()).batch_size(batch_size).world_size(1).open().unwrap();
    let unbroken: Vec<_> = open(2).repeat().take(9).map(Result::unwrap).collect();
    let mut first = open(2);
    let mut second = open(2);
    assert_eq!((first.batches().count(), first.batches().take(1).count(), first.epoch()), (4, 1, 1));
    let state: LoaderState = serde_json::from_str(&serde_json::to_string(&first.state()).unwrap()).unwrap();
    second.load_state(&state).unwrap();
    assert_eq!(second.repeat().take(4).map(Result::unwrap).collect::<Vec<_>>(), unbroken[5..]);
    assert!(open(3).load_state(&state).unwrap_err().message.contains("batch size 2"));
    assert_eq!(pipeline.input_statistics(folder.path()).unwrap().samples, 7);
}

#[test]
fn the_monitors_average_and_judge() {
    assert_eq!(mean_metrics([[("loss", 1.0)], [("loss", 2.0)]]).unwrap(), [("loss".to_string(), 1.5)]);
    let gradients = [array![1.0f32, -3.0], array![5.0, 5.0]];
    let check = check_gradients(gradients.iter().map(|array| array.view().into()), 0.1, 2.0).unwrap();
    assert_eq!((check.vanished, check.exploded, check.mean), (false, true, 3.0));
}

#[test]
fn typed_structs_take_overrides_and_their_mistakes_are_told_by_path() {
    let mut config = Config::default();
    let mut rotate = augspec::ops::Rotate::default();
    rotate.angle = augspec::ops::Random::Constant(f64::NAN);
    config.steps = vec![rotate.into()];
    assert!(Pipeline::from_config(&config).unwrap_err().to_string().contains("config.steps.0.rotate.angle"));
    config.steps = vec![Rescale::default().into()];
    let built = Pipeline::builder().config(&config).set("seed", "3").threads(1).build().unwrap();
    assert_eq!(
        built.fingerprint(),
        Pipeline::from_str("seed: 3\nsteps: [rescale: {to: [0, 1]}]").unwrap().fingerprint()
    );
}

#[test]
fn paths_and_bytes_are_fields_whose_draws_and_geometry_can_be_read() {
    let path = "python/tests/expected/files/rgb.png";
    let [whole, crop] =
        ["", "random crop: {size: 4}"].map(|step| Pipeline::from_str(&format!("steps: [{step}]")).unwrap());
    for row in [Row::new().path("image", path), Row::new().encoded("image", std::fs::read(path).unwrap())] {
        let samples = [crop.sample(5, &row).unwrap()];
        let corner = &crop.parameters(&samples[0], 2).unwrap()[0]["draws"]["corner"];
        let [top, left] = [0, 1].map(|axis| corner[axis].as_u64().unwrap() as usize);
        let [all, part] = [&whole, &crop].map(|pipeline| pipeline.run(&samples, 2).unwrap());
        let all = all.array::<u8>("image").unwrap();
        let part = part.array::<u8>("image").unwrap();
        assert_eq!(all.slice(s![.., top..top + 4, left..left + 4, ..]).into_dyn(), part);
        let placed = &crop.geometry(&samples[0], 2).unwrap()[0].1[0];
        assert_eq!(placed.matrix(), Some([[1.0, 0.0, left as f64], [0.0, 1.0, top as f64], [0.0, 0.0, 1.0]]));
        let back = placed.to_input(array![[0f32, 0.0]].view(), Some(InputKind::Keypoints)).unwrap();
        assert_eq!(back.array::<f32>().unwrap(), array![[left as f32, top as f32]].into_dyn());
    }
    assert!(crop.sample(5, &Row::new().path("image", "absent.png")).is_err_and(|error| error.sample == Some(5)));
    assert!(crop.preview().input(path).draws(1).png().unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn polygons_are_rows_of_corners_that_nan_fills_up() {
    let config = "{inputs: {image: {kind: image}, outlines: {kind: polygons}}, steps: [crop: {box: [0, 0, 4, 8]}]}";
    let images = Array4::<u8>::zeros([1, 8, 8, 3]);
    let outlines = array![[[[1f32, 1.0], [3.0, 1.0], [1.0, 3.0]], [[2.0, 2.0], [6.0, 2.0], [2.0, 6.0]]]];
    let fields = [("image", images.view().into()), ("outlines", outlines.view().into())];
    let batch = Pipeline::from_str(config).unwrap().batch(fields, 0, 0..1).unwrap();
    let cut = batch.array::<f32>("outlines").unwrap();
    assert_eq!(cut.slice(s![0, 1, .., ..]), array![[2.0, 2.0], [4.0, 2.0], [4.0, 4.0], [2.0, 6.0]]);
    assert!(cut[[0, 0, 3, 0]].is_nan());
}

#[test]
fn a_loader_is_steered_from_rust() {
    let config = "{variables: {side: 4}, steps: [resize: {size: $side}], data: {mix: {a: {share: 3}, b: {}}}}";
    let pipeline = Pipeline::from_str(config).unwrap();
    let open = || pipeline.input_loader().part("a", "docs/gallery").part("b", "docs/preview.png").batch_size(4).open();
    let mut loader = open().unwrap();
    loader.set_variables([("side", 6.into())]).unwrap();
    let second = loader.batch(0, 1).unwrap().unwrap();
    assert_eq!(second.tensor("image").unwrap().shape(), [4, 6, 6, 3]);
    // The one picture of `b` comes for the second time.
    let samples = loader.samples();
    assert_eq!(second.index(), [3, 4, 5, 2 * samples as u64 - 1]);
    assert_eq!(loader.batch_of(0, &[3, 4, 5, 2 * samples - 1]).unwrap().as_ref(), Some(&second));

    loader.batches().next();
    let mut resumed = open().unwrap();
    resumed.load_state(&loader.state()).unwrap();
    assert_eq!(resumed.batches().next().unwrap().unwrap(), second);
}
