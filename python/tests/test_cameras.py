"""Intrinsics and normals, against a scene that is computed anew."""

import augspec
import numpy as np
import pytest
from helpers import CONFIGS, load, noise, refused, save
from random_geometry import AFFINE, pipelines

CAMERA = np.array([[70, 0.5, 37.5], [0, 64, 31.25], [0, 0, 1]])
INPUTS = "image: {kind: image}, camera: {kind: intrinsics}"
IMAGE = noise(60, 80, 3)


def centres(height, width):
    y, x = np.mgrid[:height, :width] + 0.5
    return np.stack([x, y, np.ones_like(x)], -1)


def test_a_point_lands_on_its_own_pixel():
    """Each pixel holds the point in space that it shows. All lie on one plane, so they interpolate exactly."""
    points = (centres(60, 80) @ np.linalg.inv(CAMERA).T * 3).astype("f4")
    inputs = "points: {kind: map, channels: 3, interpolation: bilinear, fill: 0}, camera: {kind: intrinsics}"
    checked = mirrored = 0
    for seed, text in pipelines(200, AFFINE):
        result = load(text, inputs)(points=points, camera=CAMERA, epoch=0, index=seed)
        is_shown = np.abs(result["points"][..., 2] - 3) < 1e-5
        projected = result["points"][is_shown] @ result["camera"].T
        misses = np.abs(projected / projected[:, 2:] - centres(*is_shown.shape)[is_shown]).max(1)
        # Interpolation repeats the pixels at an edge.
        assert np.median(misses) < 0.07 and misses.max() < 1 and projected[:, 2].min() > 0, text
        checked += len(misses)
        mirrored += np.linalg.det(result["camera"]) < 0
    assert checked > 300_000 and mirrored > 20


def test_a_resize_a_crop_and_a_flip():
    steps = "resize: {size: [120, 40]}, crop: {box: [5, 20, 35, 70]}, horizontal flip: {p: 1}"
    expected = [[-35, 0, 30 - (20 - 5)], [0, 128, 60 - 20], [0, 0, 1]]
    for camera in [70, 64, 40, 30], [70, 0, 40, 0, 64, 30, 0, 0, 1]:
        assert load(steps, INPUTS)(image=IMAGE, camera=camera)["camera"].tolist() == expected
    fractions = load(steps, INPUTS.replace("intrinsics", "intrinsics, normalized: true"))
    result = fractions(image=IMAGE, camera=[70 / 80, 64 / 60, 0.5, 0.5])["camera"]
    np.testing.assert_allclose(result * [[30], [50], [1]], expected, atol=1e-4)
    back = load(steps).geometry(image=IMAGE)["image"].to_input(expected, kind="intrinsics")
    assert back.tolist() == [[70, 0, 40], [0, 64, 30], [0, 0, 1]]


def test_files_tables_clips_and_own_steps(tmp_path):
    for i in range(2):
        save(tmp_path / f"in/images/{i}.png", IMAGE)
        (tmp_path / "in/cameras").mkdir(exist_ok=True)
        np.save(tmp_path / f"in/cameras/{i}.npy", [[70, 0, 40], [0, 64 + i, 30], [0, 0, 1]])
    table = save(tmp_path / "a.csv", "image,fx,fy,cx,cy\nin/images/0.png,70,64,40,30\nin/images/1.png,70,65,40,30\n")
    expected = [[[35, 0, 20], [0, fy, 15], [0, 0, 1]] for fy in (32, 32.5)]
    halve = "resize: {size: [30, 40]}"
    for data, source in (tmp_path / "in", "image: images, camera: cameras"), (table, "camera: [fx, fy, cx, cy]"):
        (batch,) = load(halve, INPUTS, f"data: {{source: {{{source}}}}}").loader(data, batch_size=2)
        assert batch["camera"].tolist() == expected and "camera count" not in batch
    clips = load(halve, "image: {kind: image, frames: 2}, camera: {kind: intrinsics, frames: 2}")
    assert (
        clips(image=np.stack([IMAGE] * 2), camera=np.multiply(expected, [[2], [2], [1]]))["camera"].tolist() == expected
    )

    @augspec.step(returns={"camera": {"kind": "intrinsics"}})
    def guess(image):
        return {"camera": np.array([70.0, 64, 40, 30])}

    pipeline = load(f"guess, {halve}", steps=[guess])
    assert pipeline(image=IMAGE)["camera"].tolist() == expected[0] and "does not fit" not in pipeline.explain()


@pytest.mark.parametrize(
    ("camera", "message"),
    [([[70, 0, 0], [0, 64, 0], [40, 30, 1]], "transpose it"), ([0, 64, 40, 30], "no camera's"), (np.eye(4), "3×3")],
)
def test_bad_cameras(camera, message):
    with refused(message):
        load("", INPUTS)(image=IMAGE, camera=camera)


BENDS = ["elastic", "grid distortion", "optical distortion"]


@pytest.mark.parametrize("step", [*BENDS, "grid shuffle", "mixup", "mosaic: {size: 64}"])
def test_steps_that_a_camera_cannot_follow(step):
    with pytest.raises(augspec.ConfigError, match=f"the intrinsics in `camera` cannot follow `{step.split(':')[0]}`"):
        load(step, INPUTS)


@pytest.mark.parametrize("step", [*BENDS, "perspective"])
def test_steps_that_normals_cannot_follow(step):
    with pytest.raises(augspec.ConfigError, match=f"the normals in `normals` cannot follow `{step}`"):
        load(step, "normals: {kind: map, holds: normals}")


def normals_of(heights, is_y_up=False):
    down, across = np.gradient(heights)
    normals = np.stack([-across, down if is_y_up else -down, np.ones_like(heights)], -1)
    return (normals / np.linalg.norm(normals, axis=-1, keepdims=True)).astype("f4")


X, Y, _ = np.moveaxis(centres(60, 80), -1, 0)
HEIGHTS = (6 * np.sin(X / 11) * np.cos(Y / 14) + 0.5 * X - 0.3 * Y).astype("f4")
RIGID = [
    "horizontal flip",
    "vertical flip",
    "transpose: {shared: true}",
    "rotate 90: {shared: true}",
    "rotate: {angle: [-180, 180]}",
]


@pytest.mark.parametrize("holds", ["normals", "normals y up"])
def test_normals_are_those_of_the_moved_heights(holds):
    steps = [*RIGID, "random crop: {size: 50}", "pad: {size: 110, border: mirror}"]
    steps += ["rotate: {angle: [-180, 180], border: mirror}"]
    inputs = f"heights: {{kind: map, interpolation: bilinear}}, normals: {{kind: map, holds: {holds}, interpolation: bilinear}}"
    given = {"heights": HEIGHTS, "normals": normals_of(HEIGHTS, holds != "normals")}
    for seed, text in pipelines(60, steps):
        result = load(text, inputs)(**given, epoch=0, index=seed)
        misses = np.linalg.norm(result["normals"] - normals_of(result["heights"][..., 0], holds != "normals"), axis=-1)
        is_shown = np.linalg.norm(result["normals"], axis=-1) > 0.99
        # Slopes mean nothing along an edge or a mirror's seam.
        assert np.percentile(misses[is_shown], 60) < 0.02, text


UPRIGHT = "camera: {kind: intrinsics, upright: true}"


def test_normals_are_those_of_the_depth_under_an_upright_camera():
    """The scene is a tilted plane. It is fitted anew to the points that the depth and the matrix give."""
    normal = np.array([0.36, 0.48, -0.8])
    depth = (-3 / (centres(60, 80) @ np.linalg.inv(CAMERA).T @ normal)).astype("f4")
    given = {"depth": depth, "normals": np.tile(normal.astype("f4"), (60, 80, 1)), "camera": CAMERA}
    inputs = f"depth: {{kind: map}}, normals: {{kind: map, holds: normals}}, {UPRIGHT}"
    turned = 0
    for seed, text in pipelines(80, [step for step in AFFINE if "perspective" not in step]):
        result = load(text, inputs)(**given, epoch=0, index=seed)
        is_shown = result["depth"][..., 0] > 0
        points = (centres(*is_shown.shape) @ np.linalg.inv(result["camera"]).T * result["depth"])[is_shown]
        fitted = -np.linalg.lstsq(points, np.ones(len(points)), rcond=None)[0]
        assert np.abs(result["normals"][is_shown] - fitted / np.linalg.norm(fitted)).max() < 0.02, text
        assert np.linalg.det(result["camera"]) > 0, text
        turned += np.abs(result["normals"][is_shown][0] - normal).max() > 0.2
    assert turned > 20


def test_an_upright_camera_stays_plain_and_maps_back():
    pipeline = load("rotate 90: {turns: 1}, horizontal flip: {p: 1}", f"image: {{kind: image}}, {UPRIGHT}")
    given = {"image": IMAGE, "camera": [70, 64, 30, 20]}
    camera = pipeline(**given)["camera"]
    assert camera.tolist() == [[64, 0, 60 - 20], [0, 70, 80 - 30], [0, 0, 1]]
    back = pipeline.geometry(**given)["image"].to_input(camera, kind="intrinsics")
    assert back.tolist() == [[70, 0, 30], [0, 64, 20], [0, 0, 1]]


def test_a_camera_beside_normals_says_whether_it_turns():
    @augspec.step(returns={"normals": {"kind": "map", "holds": "normals"}})
    def estimate(image):
        return {"normals": image * 0}

    for steps, more in ("", ", normals: {kind: map, holds: normals}"), ("estimate", ""):
        with pytest.raises(augspec.ConfigError, match="normals in `normals` turn and flip"):
            load(steps, INPUTS + more, steps=[estimate])
        load(steps, INPUTS.replace("intrinsics", "intrinsics, upright: false") + more, steps=[estimate])


@pytest.mark.parametrize("step", ["pad: {size: 99, border: mirror}", "rotate: {angle: [-9, 9], border: edge}"])
def test_a_camera_describes_no_repeated_pixels(step):
    with pytest.raises(augspec.ConfigError, match="border: constant"):
        load(step, INPUTS)


@pytest.mark.parametrize(
    ("keys", "camera", "message"),
    [
        ("", [0.9, 1.1, 0.5, 0.5], "declare `normalized: true`"),
        ("", [560, 512, 320, 240], "x 320, y 240 of the 60×80 image; scale it"),
        ("normalized: true", [70, 64, 40, 30], "remove `normalized`"),
    ],
)
def test_a_camera_in_other_units(keys, camera, message):
    with refused(message):
        load("", f"image: {{kind: image}}, camera: {{kind: intrinsics, {keys}}}")(image=IMAGE, camera=camera)
    cropped = load("", f"image: {{kind: image}}, camera: {{kind: intrinsics, cropped: true, {keys}}}")
    np.testing.assert_allclose(cropped(image=IMAGE, camera=camera)["camera"][:2, 2], camera[2:])


def test_a_cell_that_names_a_text_file(tmp_path):
    save(tmp_path / "a.png", IMAGE)
    with refused(r"`K.txt` is no number.*the path of a \.npy"):
        list(load("", INPUTS).loader(save(tmp_path / "a.csv", "image,camera\na.png,K.txt\n")))


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear"])
def test_the_recipe_blends_no_hole_into_depth(interpolation):
    depth = np.where(noise(60, 80) < 230, 5, 0).astype("f4")
    pipeline = augspec.load(CONFIGS / "depth-intrinsics.yaml", {"inputs.depth.interpolation": interpolation})
    result = pipeline(image=IMAGE, depth=depth, camera=CAMERA, epoch=0, index=0)
    assert np.unique(result["depth"].round(3)).tolist() == [0, 5]


def test_the_advice_on_normals_of_8_bits_keeps_them_normals(tmp_path):
    save(tmp_path / "images/a.png", IMAGE), save(tmp_path / "normals/a.png", IMAGE)
    inputs = "image: {kind: image}, n: {kind: map, holds: normals y up}"
    pipeline = load("", inputs, "data: {source: {image: images, n: normals}}")
    advice = "`inputs: {n: {kind: image, holds: normals y up}}`"
    with refused(advice):
        pipeline(image=IMAGE, n=IMAGE)
    with refused(f"normals/a.png.*{advice}"):
        list(pipeline.loader(tmp_path))
    with refused("keep `holds: flow`"):
        load("", "flow: {kind: map, holds: flow}")(flow=noise(6, 8, 2))


def test_an_image_of_normals(tmp_path):
    coded = np.rint(normals_of(HEIGHTS) * 127.5 + 127.5).astype("u1")
    inputs = "image: {kind: image}, normals: {kind: image, holds: normals}"
    given = {"image": IMAGE, "normals": save(tmp_path / "a.png", coded)}
    result = load("invert: {p: 1}, horizontal flip: {p: 1}", inputs)(**given)["normals"]
    np.testing.assert_array_equal(result, np.abs([255, 0, 0] - coded[:, ::-1].astype(int)).astype("u1"), strict=True)
    pipeline = load("rescale: {to: [-1, 1], fields: normals}, rotate 90: {turns: 1}", inputs)
    for one in pipeline, augspec.load(pipeline.to_yaml(defaults=False)):
        np.testing.assert_allclose(one(**given)["normals"], normals_of(np.rot90(HEIGHTS)), atol=0.005)
    padded = load("rescale: {to: [-1, 1], fields: normals}, pad: {size: 90}", inputs)(**given)["normals"]
    assert not padded[0].any()
    with pytest.raises(augspec.ConfigError, match="holds normals, which this step would bend"):
        load("normalize: {mean: 100, std: 50, fields: normals}", inputs)
    with refused("outside its range -1..1"):
        load("", "normals: {kind: map, holds: normals}")(normals=given["normals"])
    with pytest.raises(augspec.ConfigError, match="normals of uint16 need a `range`"):
        load("", "normals: {kind: image, holds: normals, dtype: uint16}")
