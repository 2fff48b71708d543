"""Own steps that give their own size, or that see all of a clip's frames."""

import pickle

import augspec
import numpy as np
import pytest
from helpers import GREY, load, noise, refused

CLIP = "image: {kind: image, frames: 4}"
ANY = {"size": "any"}


@augspec.step(returns={"image": ANY})
def trim(image):
    return image[2:, : int(image[0, 0, 0])]


@augspec.step(returns={"image": ANY})
def trim_all(image, mask, boxes):
    return {"image": image[2:, 3:], "mask": mask[2:, 3:], "boxes": boxes - [3, 2, 3, 2]}


@augspec.step(returns={"image": ANY})
def thin(image):
    return image[:, 5:]


@augspec.step(returns={"thumbnail": {"kind": "map", "size": "any"}})
def thumbnail(image):
    return {"thumbnail": image[::2, ::3, 0]}


@augspec.step(clip=True)
def backwards(image):
    return image[::-1]


def test_each_sample_has_the_size_that_the_step_gave_it():
    pictures = [np.full((10, 12), width, np.uint8) + np.arange(12, dtype="u1") for width in (5, 9)]
    pipeline = load("trim, horizontal flip: {p: 1}", GREY, "outputs: {image: {stack: false}}", steps=[trim])
    for got, picture in zip(pipeline.batch(image=pictures)["image"], pictures, strict=True):
        assert np.array_equal(got[..., 0], picture[2:, : picture[0, 0]][:, ::-1])
    sized = load("trim", "image: {kind: image, size: 10}", steps=[trim])
    assert "10×10" not in sized.explain().split("trim")[1].splitlines()[0]
    with refused("trim"):
        pipeline.geometry(image=pictures[0])


def test_what_is_read_with_the_picture_follows_its_size():
    inputs = "image: {kind: image}, mask: {kind: mask}, boxes: {kind: boxes}"
    fields = {"image": noise(10, 12, 3), "mask": noise(10, 12), "boxes": np.float32([[4, 4, 8, 8]])}
    sample = load("trim all, horizontal flip: {p: 1}", inputs, steps=[trim_all])(**fields)
    assert np.array_equal(sample["mask"], fields["mask"][2:, :2:-1]) and sample["boxes"].tolist() == [[4, 2, 8, 6]]

    @augspec.step(returns={"image": ANY})
    def forgets(image, mask):
        return {"image": image[2:], "mask": mask}

    with refused(r"gave `mask` as uint8 \[10, 12\], and not uint8 \[8, 12\]"):
        load("forgets", "image: {kind: image}, mask: {kind: mask}", steps=[forgets])(
            image=fields["image"], mask=fields["mask"]
        )


@pytest.mark.parametrize("kind", ["mask", "map", "boxes", "polygons", "keypoints", "intrinsics"])
def test_nothing_is_left_behind(kind):
    inputs = f"image: {{kind: image}}, other: {{kind: {kind}}}"
    # A container's `fields` give the step a call for each picture.
    contained = [] if kind == "map" else ["sequence: {fields: [image, other], steps: [thin]}"]
    for steps in "trim, resize: {size: 8}", *contained:
        with pytest.raises(augspec.ConfigError, match="changes the size of `image`, and leaves `other` behind"):
            load(steps, inputs, steps=[trim, thin])


def test_what_is_read_must_come_back_unless_it_is_set_apart():
    @augspec.step(returns={"image": ANY})
    def looks(image, boxes):
        return image[2:]

    inputs = "image: {kind: image}, boxes: {kind: boxes}"
    fields = {"image": noise(10, 12, 3), "boxes": [[4, 4, 8, 8]]}
    with refused("changed the size, and did not give `boxes`"):
        load("looks", inputs, steps=[looks])(**fields)
    for steps in "thin: {fields: [image]}", "sequence: {fields: [image], steps: [thin]}":
        sample = load(steps, inputs, steps=[thin])(**fields)
        assert sample["image"].shape == (10, 7, 3) and sample["boxes"].tolist() == fields["boxes"]
    views = load("views: {from: image, into: views, count: 2, steps: [thin]}", inputs, steps=[thin])
    assert views(**fields)["views"].shape == (2, 10, 7, 3)
    with refused("without a pixel"):
        load("thin", steps=[thin])(image=noise(10, 5, 3))


def test_a_new_field_has_a_size_of_its_own():
    image = noise(10, 12, 3)
    sample = load("thumbnail", steps=[thumbnail])(image=image)
    assert np.array_equal(sample["thumbnail"][..., 0], image[::2, ::3, 0]) and np.array_equal(sample["image"], image)


def test_a_step_sees_all_frames_of_each_view():
    clips = noise(3, 4, 6, 8, 3)
    pipeline = pickle.loads(pickle.dumps(load("backwards, horizontal flip: {p: 1}", CLIP, steps=[backwards])))
    assert np.array_equal(pipeline.batch(image=clips)["image"], clips[:, ::-1, :, ::-1])
    views = load(
        "views: {into: clips, count: 2, steps: [random crop: {size: 4}]}, backwards: {fields: [clips]}",
        CLIP,
        steps=[backwards],
    )
    plain = load("views: {into: clips, count: 2, steps: [random crop: {size: 4}]}", CLIP)
    got, expected = (one.batch(image=clips, epoch=0, index=range(3))["clips"] for one in (views, plain))
    assert np.array_equal(got, expected[:, :, ::-1])


def test_a_clips_boxes_are_padded_and_its_size_may_change():
    @augspec.step(clip=True, returns={"image": ANY})
    def shift(image, boxes):
        assert boxes.shape == (4, 2, 4) and np.isnan(boxes[0, 1]).all()
        return {"image": image[:, 1:], "boxes": boxes - [0, 1, 0, 1]}

    boxes = np.tile(np.float32([[1, 2, 3, 4], [2, 2, 4, 5]]), (4, 1, 1))
    boxes[0, 1] = [7, 2, 8, 5]
    inputs = CLIP + ", boxes: {kind: boxes, frames: 4}"
    sample = load("crop: {box: [0, 0, 6, 6]}, shift", inputs, steps=[shift])(image=noise(4, 6, 8, 3), boxes=boxes)
    assert sample["image"].shape == (4, 5, 6, 3) and sample["boxes count"].tolist() == [1, 2, 2, 2]
    assert sample["boxes"][1].tolist() == [[1, 1, 3, 3], [2, 1, 4, 4]]


def test_what_a_step_for_clips_cannot_do():
    with pytest.raises(augspec.ConfigError, match="reads clips, and `image` is none"):
        load("backwards", steps=[backwards])
    with pytest.raises(augspec.ConfigError, match="both a batch and a clip"):
        load("", steps=[augspec.step(name="both", batch=True, clip=True)(lambda image: image)])
    with refused("for a clip of 4 frames"):
        load("fewer", CLIP, steps=[augspec.step(name="fewer", clip=True)(lambda image: image[1:])])(
            image=noise(4, 6, 8, 3)
        )


def test_a_frame_without_objects_does_not_set_the_dtype_of_a_clip_s_labels():
    @augspec.step
    def right_half(boxes, classes):
        return {"boxes": boxes[boxes[:, 0] > 3], "classes": np.array(classes[boxes[:, 0] > 3].tolist())}

    @augspec.step(clip=True)
    def look(image, classes):
        seen.append(classes.tolist())
        return image

    seen = []
    inputs = CLIP + ", boxes: {kind: boxes, frames: 4}, classes: {kind: label, of: boxes}"
    boxes = np.float32([[[1, 1, 3, 3]]] + [[[4, 1, 7, 3]]] * 3)
    pipeline = load("right_half, look", inputs, steps=[right_half, look])
    pipeline(image=noise(4, 6, 8, 3), boxes=boxes, classes=np.arange(5, 9).reshape(4, 1))
    assert seen == [[[0], [6], [7], [8]]]


def test_objects_go_with_their_frames_when_a_step_reorders_them():
    @augspec.step(clip=True)
    def reverse(image, boxes, classes, outlines):
        return {"image": image[::-1], "boxes": boxes[::-1], "classes": classes[::-1], "outlines": outlines[::-1]}

    @augspec.step(clip=True)
    def forgets(boxes):
        return boxes[::-1]

    inputs = CLIP + ", boxes: {kind: boxes, frames: 4}, classes: {kind: label, of: boxes}"
    inputs += ", outlines: {kind: polygons, frames: 4}"
    triangle = [[1, 1], [5, 1], [5, 5]]
    square = [[10, 10], [20, 10], [20, 20], [10, 20]]
    fields = {
        "image": noise(4, 30, 40, 3),
        "boxes": [[[10 * i, 5, 10 * i + 8, 15], [1, 20, 9, 30]] for i in range(4)],
        "classes": np.arange(8).reshape(4, 2),
        "outlines": [[triangle, triangle], [square], [square, triangle], [triangle]],
    }
    crop = "crop: {box: [0, 0, 19, 30]}"
    expected = load(crop, inputs)(**fields)
    assert expected["boxes count"].tolist() == [2, 2, 1, 1]
    got = load(f"{crop}, reverse", inputs, steps=[reverse])(**fields)
    for name, array in expected.items():
        np.testing.assert_array_equal(got[name], array[::-1], name)
    with refused("gave `boxes` without `classes`"):
        load("forgets", inputs, steps=[forgets])(**fields)


def test_frames_with_unequal_counts_of_boxes_are_given_padded():
    pipeline = load("", "image: {kind: image, frames: 2}, boxes: {kind: boxes, frames: 2}")
    box = [1, 1, 4, 4]
    with refused("differ in shape.*up with zeros"):
        pipeline(image=noise(2, 6, 8, 3), boxes=[[box], [box, box]])
    assert pipeline(image=noise(2, 6, 8, 3), boxes=[[box, [0] * 4], [box, box]])["boxes count"].tolist() == [1, 2]


def test_a_label_for_the_whole_clip_or_for_each_frame():
    @augspec.step(clip=True, returns={"peak": {"kind": "label"}, "peaks": {"kind": "label", "frames": 4}})
    def measure(image):
        return {"peak": image.sum(), "peaks": image.sum((1, 2, 3))}

    clips = noise(3, 4, 6, 8, 3)
    batch = load("measure", CLIP, steps=[measure]).batch(image=clips)
    assert batch["peaks"].tolist() == clips.sum((2, 3, 4)).tolist()
    assert batch["peak"].tolist() == clips.sum((1, 2, 3, 4)).tolist()
