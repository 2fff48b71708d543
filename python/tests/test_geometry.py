"""The way back from an output to its input, and the fields that must agree with the pixels."""

import random

import augspec
import numpy as np
import pytest
import torch
from helpers import load, noise, photos, refused
from PIL import Image, ImageDraw
from torchvision import tv_tensors
from torchvision.ops import box_convert
from torchvision.transforms.v2 import functional as F

SIZE = 60, 80
UPRIGHT = [
    "horizontal flip",
    "vertical flip",
    "rotate 90",
    "transpose: {p: 0.7, shared: true}",
    "resize: {scale: [0.7, 1.5]}",
    "resize: {size: [70, 64]}",
    "resize: {shorter side: [50, 90]}",
    "random crop: {height: [50, 90], width: [50, 90], if smaller: pad}",
    "random resized crop: {size: [64, 72], scale: [0.6, 1]}",
    "pad: {padding: [3, 1, 4, 6]}",
    "zoom out: {scale: [1, 1.3]}",
    "crop: {size: 56, anchor: bottom right, if smaller: pad}",
    "one of: {steps: [horizontal flip, {resize: {scale: 1.2}}]}",
]
TURNING = [
    "rotate: {angle: [-180, 180], expand: true}",
    "affine: {angle: [-40, 40], scale: [0.8, 1.3], shear x: [-15, 15], translate y: [-0.1, 0.1]}",
    "perspective: {distortion: 0.25}",
]
BENDING = ["elastic: {alpha: 60, sigma: 8}", "optical distortion: {distortion: [-0.2, 0.2]}", "grid distortion"]


def random_steps(number):
    """With the families of steps that it was drawn from."""
    rng, families = random.Random(number), [UPRIGHT, TURNING, BENDING][: 1 + number % 3]
    chosen = [rng.choice(family) for family in families] + rng.choices(UPRIGHT, k=rng.randrange(3))
    rng.shuffle(chosen)
    return ", ".join(step if ":" not in step else f"{{{step}}}" for step in chosen), families


def grid(height, width):
    """The centres of the pixels, as `(x, y)`."""
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1).astype("f4") + 0.5


def read_at(picture, places):
    scaled = torch.from_numpy(places / picture.shape[1::-1] * 2 - 1).float()
    read = torch.nn.functional.grid_sample(
        torch.from_numpy(picture).permute(2, 0, 1)[None], scaled[None], align_corners=False
    )
    return read[0].permute(1, 2, 0).numpy()


CASES = pytest.mark.parametrize("number", range(45))


@CASES
def test_to_output_equals_the_pipeline_and_to_input_undoes_it(number):
    steps, families = random_steps(number)
    inputs = """image: {kind: image}, mask: {kind: mask, fill: 255}, depth: {kind: map, interpolation: bilinear},
        boxes: {kind: boxes}, points: {kind: keypoints, flip pairs: [[0, 1]]}"""
    rng = np.random.default_rng(number)
    centres = rng.uniform((32, 24), (48, 36), (4, 2))
    sample = {
        "image": noise(*SIZE, 3),
        "mask": noise(*SIZE) % 5,
        "depth": noise(*SIZE, 1, dtype="f4"),
        "boxes": np.hstack([centres - 3, centres + 2]),
        "points": np.hstack([centres, np.full((4, 1), 2)]),
    }
    pipeline = load(steps, inputs)
    out, placed = pipeline(epoch=0, index=number, **sample), pipeline.geometry(epoch=0, index=number, **sample)
    assert list(placed) == list(sample) and len(out["boxes"]) == 4
    for name, kind in zip(sample, ["image", "mask", "map", "boxes", "keypoints"], strict=True):
        for moved in placed["image"].to_output(sample[name], kind), placed[name].to_output(sample[name]):
            assert moved.dtype == out[name].dtype
            np.testing.assert_allclose(moved, out[name], atol=1e-3 if name in ("boxes", "points") else 0)

    np.testing.assert_allclose(placed["image"].to_input(out["points"], "keypoints"), sample["points"], atol=1e-2)
    boxes = placed["image"].to_input(out["boxes"], "boxes")
    if families == [UPRIGHT]:
        np.testing.assert_allclose(boxes, sample["boxes"], atol=1e-3)
    else:
        # A turned box was replaced by the one around it.
        assert ((boxes - sample["boxes"]) * [-1, -1, 1, 1] > -0.1).all()

    matrix = placed["image"].matrix
    assert (matrix is None) == (BENDING in families)
    if matrix is not None:
        back = np.hstack([out["points"][2:, :2], np.ones((2, 1))]) @ matrix.T
        np.testing.assert_allclose(back[:, :2] / back[:, 2:], centres[2:], atol=1e-3)


@CASES
def test_a_map_goes_back_to_where_it_came_from(number):
    pipeline = load(random_steps(number)[0], "image: {kind: image, channels: 2, dtype: float32}")
    places = grid(*SIZE)
    placed = pipeline.geometry(epoch=0, index=number, image=places)["image"]
    back = placed.to_input(pipeline(epoch=0, index=number, image=places)["image"], "map")
    shown = ~np.isnan(back[..., 0])
    assert back.shape == places.shape and shown.mean() > 0.2
    assert np.quantile(np.abs(back - places)[shown], 0.8) < 0.1
    points = placed.to_output(np.dstack([places, np.ones(SIZE)]).reshape(-1, 3), "keypoints")
    assert (shown.ravel() == (points[:, 2] > 0)).mean() > 0.95


def test_a_letterbox_is_undone_as_by_hand():
    pipeline, image = load("resize: {longer side: 40}, pad: {size: 40}"), noise(*SIZE, 3)
    logits = np.random.default_rng(0).normal(size=(40, 40, 5))
    by_hand = torch.nn.functional.interpolate(
        torch.from_numpy(logits[5:35]).permute(2, 0, 1)[None], SIZE, mode="bilinear"
    )
    placed = pipeline.geometry(image=image)["image"]
    np.testing.assert_allclose(placed.to_input(logits, kind="map"), by_hand[0].permute(1, 2, 0), atol=1e-5)
    assert placed.matrix.tolist() == [[2, 0, 0], [0, 2, -10], [0, 0, 1]]
    classes = logits.argmax(-1)
    assert np.array_equal(placed.to_input(classes, kind="mask"), classes[5:35].repeat(2, 0).repeat(2, 1))
    assert placed.to_input(np.stack([classes > 1] * 7), kind="mask").shape == (7, *SIZE)
    assert placed.to_input(np.zeros((0, 4)), kind="boxes").shape == (0, 4)
    with refused(r"\[5, 40, 41\].*40×40"):
        placed.to_input(np.zeros((5, 40, 41)), kind="map")
    with refused("`logits` is no kind"):
        placed.to_input(logits, kind="logits")


def test_what_a_crop_left_out_is_nan_though_padding_lies_there():
    placed = load("crop: {box: [10, 20, 30, 50]}, pad: {padding: [10, 20, 0, 0]}").geometry(image=noise(*SIZE, 3))
    expected = np.full(SIZE, np.nan, "f4")
    expected[20:50, 10:30] = 1
    np.testing.assert_array_equal(placed["image"].to_input(np.ones((50, 30)), kind="map"), expected)


def test_views_have_a_placement_each_and_windows_count_in_the_whole_picture(tmp_path):
    steps = "views: {into: crops, count: 3, steps: [{random crop: {size: 8}}, {horizontal flip: {p: 1}}]}"
    pipeline = load(steps, rest="data: {windows: {size: 16}, metadata: [matrix]}")
    image = np.array(Image.open(photos(tmp_path, 1) / "000.png"))
    placed, out = pipeline.geometry(epoch=1, index=2, image=image), pipeline(epoch=1, index=2, image=image)
    assert np.array_equal([view.to_output(image) for view in placed["crops"]], out["crops"])
    (batch,) = pipeline.loader(tmp_path)
    assert batch["source matrix"].shape == (4, 3, 3, 3)
    for crop, matrix in zip(batch["crops"].reshape(-1, 8, 8, 3), batch["source matrix"].reshape(-1, 3, 3), strict=True):
        x, y = (grid(8, 8) @ matrix[:2, :2].T + matrix[:2, 2]).astype(int).transpose(2, 0, 1)
        assert np.array_equal(crop, image[y, x])


@pytest.mark.parametrize("step", ["mosaic: {size: 64}", "mixup", "cutmix"])
def test_a_mix_has_no_way_back(step):
    name = step.partition(":")[0]
    with refused(f"no single way back to the input after `{name}`"):
        load(step).geometry(image=noise(*SIZE, 3))
    with pytest.raises(augspec.ConfigError, match=f"after `{name}` no matrix"):
        load(step, rest="data: {metadata: [matrix]}")


def test_a_step_of_your_own_keeps_the_way_back_unless_it_moves_things():
    @augspec.step
    def darken(image):
        return image / 2

    @augspec.step
    def roll(image, mask):
        return {"image": np.roll(image, 1, 0), "mask": np.roll(mask, 1, 0)}

    sample, inputs = {"image": noise(*SIZE, 3), "mask": noise(*SIZE)}, "image: {kind: image}, mask: {kind: mask}"
    placed = load("resize: {scale: 0.5}, darken", inputs, steps=[darken]).geometry(**sample)
    assert placed["image"].matrix[0, 0] == 2
    with refused("after `roll`"):
        load("roll", inputs, steps=[roll]).geometry(**sample)


def warping_error(steps, number):
    """Each frame holds the coordinates of the scene's point that it shows."""
    places = grid(*SIZE)
    flow = np.dstack([2 + np.sin(places[..., 1] / 15), -1.5 + places[..., 0] / 80])
    frame = "{kind: image, channels: 3, dtype: float32}"
    pipeline = load(
        steps, f"first: {frame}, second: {frame}, flow: {{kind: map, holds: flow, interpolation: bilinear}}"
    )
    first, second = (np.dstack([scene, np.ones(SIZE, "f4")]) for scene in (places + flow, places))
    out = pipeline(epoch=0, index=number, first=first, second=second, flow=flow)
    warped = read_at(out["second"], grid(*out["flow"].shape[:2]) + out["flow"])
    inside = (warped[..., 2] > 0.9999) & (out["first"][..., 2] > 0.9999)
    assert inside.mean() > 0.1
    return np.abs(warped - out["first"])[inside].max(-1)


@CASES
def test_warping_one_frame_by_the_flow_gives_the_other(number):
    assert np.quantile(warping_error(random_steps(number)[0], number), 0.95) < 0.2


@pytest.mark.parametrize(
    "step", ["pad: {size: 200, border: mirror}", "affine: {angle: [9, 9], scale: 0.4, border: mirror}"]
)
def test_a_mirrored_border_mirrors_the_flow(step):
    assert np.quantile(warping_error(step, 0), 0.9) < 0.1


def test_disparity_flips_and_scales_but_cannot_turn():
    inputs, disparity = "disparity: {kind: map, holds: disparity}", noise(4, 6, 1, dtype="f4")
    out = load("horizontal flip: {p: 1}, resize: {size: [4, 12]}", inputs)(disparity=disparity)
    assert np.array_equal(out["disparity"], -2 * disparity[:, ::-1].repeat(2, 1))
    for step in "rotate: {angle: 5}", "rotate 90", "transpose", "perspective", "elastic", "affine: {angle: [-5, 5]}":
        with pytest.raises(augspec.ConfigError, match="turns the rows"):
            load(step, inputs)


def corners_of(boxes):
    return box_convert(torch.as_tensor(boxes), "cxcywhr", "xyxyxyxy").numpy()


@CASES
def test_an_oriented_box_covers_its_drawn_rectangle(number):
    rng, steps = np.random.default_rng(number), random_steps(number)[0]
    box = np.array([[*rng.uniform((25, 20), (55, 40)), *rng.uniform(8, 36, 2), rng.uniform(-180, 180)]])
    drawn = Image.new("L", (SIZE[1] * 8, SIZE[0] * 8))
    ImageDraw.Draw(drawn).polygon((corners_of(box)[0] * 8).tolist(), 255)
    pipeline = load(steps, "image: {kind: image, channels: 1}, boxes: {kind: boxes, format: cxcywhr}")
    out = pipeline(epoch=0, index=number, image=np.array(drawn.reduce(8)), boxes=box)
    (*centre, width, height), turn = out["boxes"][0, :4], np.radians(out["boxes"][0, 4])
    pixels = grid(*out["image"].shape[:2])[out["image"][..., 0] > 200] - centre
    along = np.abs(pixels @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    assert (along.max(0) < [width / 2 + 0.3, height / 2 + 0.3]).all()
    assert len(pixels) > 0.3 * width * height


BY_TORCHVISION = {
    "horizontal flip: {p: 1}": F.horizontal_flip,
    "vertical flip: {p: 1}": F.vertical_flip,
    "rotate 90: {turns: 1}": lambda boxes: F.rotate(boxes, 90, expand=True),
    "rotate 90: {turns: 2}": lambda boxes: F.rotate(boxes, 180, expand=True),
    "resize: {size: [300, 400]}": lambda boxes: F.resize(boxes, [300, 400]),
    "resize: {size: [100, 420]}": lambda boxes: F.resize(boxes, [100, 420]),
    "rotate: {angle: [33, 33]}": lambda boxes: F.rotate(boxes, 33),
    "affine: {angle: [-20, -20], scale: 0.8}": lambda boxes: F.affine(boxes, -20, [0, 0], 0.8, [0, 0]),
    "pad: {padding: [3, 5, 7, 9]}": lambda boxes: F.pad(boxes, [3, 5, 7, 9]),
}


@pytest.mark.parametrize("step", BY_TORCHVISION)
@pytest.mark.parametrize("form", ["cxcywhr", "xyxyxyxy"])
def test_oriented_boxes_agree_with_torchvision(step, form):
    boxes = np.random.default_rng(0).uniform([80, 60, 5, 5, -180], [120, 90, 50, 50, 180], (40, 5)).astype("f4")
    boxes = boxes if form == "cxcywhr" else corners_of(boxes)
    got = load(step, f"image: {{kind: image}}, boxes: {{kind: boxes, format: {form}}}")(
        image=noise(150, 200, 3), boxes=boxes
    )
    wanted = BY_TORCHVISION[step](
        tv_tensors.BoundingBoxes(boxes, format=form, canvas_size=(150, 200), clamping_mode=None)
    )
    as_corners = corners_of if form == "cxcywhr" else np.asarray
    np.testing.assert_allclose(as_corners(got["boxes"]), as_corners(wanted.as_subclass(torch.Tensor)), atol=2e-3)


def test_a_cut_oriented_box_keeps_its_angle_and_loses_visibility():
    def cut(rules):
        inputs = f"image: {{kind: image}}, boxes: {{kind: boxes, format: cxcywhr, {rules}}}"
        return load("crop: {box: [0, 0, 40, 60]}", inputs)(image=noise(*SIZE, 3), boxes=[[40, 30, 40, 10, 45]])["boxes"]

    # The edge halves it, and meets its long sides 5 before and after the centre.
    np.testing.assert_allclose(
        cut("min visibility: 0.49"), [[40 - 7.5 / 2**0.5, 30 + 7.5 / 2**0.5, 25, 10, 45]], atol=1e-4
    )
    assert cut("min visibility: 0.51").shape == (0, 5)
