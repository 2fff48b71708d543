"""`outputs`: names in the batch, matrices, patches and extras."""

import pickle
import re

import augspec
import augspec.torch
import numpy as np
import pytest
from helpers import as_bytes, cli, load, noise, photos, save

IMAGE = noise(40, 60, 3)
MANY = "image: {kind: image}, boxes: {kind: boxes}, caption: {kind: text}"


def test_a_name_changes_no_value_and_what_is_beside_the_field_follows_it():
    fields = {"image": [IMAGE, IMAGE[:30]], "boxes": [[[1, 2, 9, 9]], []], "caption": ["a", "b"]}
    plain = load("horizontal flip", MANY, "outputs: {image: {stack: pad}}")
    named = load(
        "horizontal flip", MANY, "outputs: {image: {stack: pad, name: boxes}, boxes: {name: y}, caption: {name: text}}"
    )
    expected = plain.batch(**fields, epoch=0, index=[0, 1])
    for pipeline in (named, pickle.loads(pickle.dumps(named)), augspec.load(named.to_yaml(defaults=False))):
        batch = pipeline.batch(**fields, epoch=0, index=[0, 1])
        assert list(batch) == ["boxes", "boxes size", "y", "y count", "text"]
        assert all(np.array_equal(a, b) for a, b in zip(batch.values(), expected.values(), strict=True))
        assert pipeline.fingerprint == named.fingerprint != plain.fingerprint


def test_each_views_matrix_leads_to_the_pixels_that_it_shows():
    steps = "views: {from: image, into: crops, count: 3, steps: [random crop: {size: 8}, horizontal flip]}"
    out = load(steps, rest="outputs: {crops: {name: x, matrix: true}}")(image=IMAGE, epoch=0, index=1)
    assert out["x matrix"].shape == (3, 3, 3)
    rows, columns = np.mgrid[:8, :8] + 0.5
    for view, matrix in zip(out["x"], out["x matrix"], strict=True):
        x, y, _ = np.tensordot(matrix, [columns, rows, np.ones((8, 8))], 1).astype(int)
        assert np.array_equal(view, IMAGE[y, x])


def test_a_finer_fields_matrix_counts_in_its_own_files_pixels():
    inputs = "image: {kind: image}, target: {kind: image, like: image, scale: 2}"
    pipeline = load("center crop: {size: 10}", inputs, "outputs: {image: {matrix: true}, target: {matrix: true}}")
    out = pipeline(image=IMAGE[:20, :30], target=IMAGE)
    assert out["image matrix"].tolist() == [[1, 0, 10], [0, 1, 5], [0, 0, 1]]
    assert out["target matrix"].tolist() == [[1, 0, 20], [0, 1, 10], [0, 0, 1]]


def test_only_the_view_that_is_bent_has_no_matrix():
    steps = "views: {from: image, into: weak, steps: [horizontal flip]}, "
    steps += "views: {from: image, into: strong, steps: [elastic]}"
    assert "weak matrix" in load(steps, rest="outputs: {weak: {matrix: true}}")(image=IMAGE)
    with pytest.raises(augspec.ConfigError, match="after `elastic` no matrix leads from `strong`"):
        load(steps, rest="outputs: {strong: {matrix: true}}")


def test_loaders_runs_and_torch_go_by_the_names(tmp_path):
    folder = photos(tmp_path / "photos", 4)
    config = save(
        tmp_path / "config.yaml",
        "steps: [random resized crop: {size: 8}]\noutputs: {image: {name: pixels, matrix: true}}\n"
        "data: {batch size: 4, shuffle: false, metadata: [matrix]}\n",
    )
    pipeline = augspec.load(config)
    [batch] = pipeline.loader(folder)
    assert list(batch) == ["pixels", "pixels matrix", "source matrix", "index"]
    assert np.array_equal(batch["pixels matrix"], batch["source matrix"])
    assert np.array_equal(
        pipeline.geometry(image=folder / "002.png", epoch=0, index=2)["pixels"].matrix, batch["pixels matrix"][2]
    )
    assert "pixels matrix: the matrix of `pixels`" in cli("explain", config)
    cli("run", config, folder, "-o", tmp_path / "npz")
    assert as_bytes([dict(np.load(tmp_path / "npz/batch-000000.npz"))]) == as_bytes([batch])
    cli("run", config, folder, "-o", tmp_path / "png", "--format", "png")
    assert len(list((tmp_path / "png").glob("*-pixels-*.png"))) == 4
    pipeline.preview(folder).save(tmp_path / "sheet.html")
    assert list(pipeline.statistics(folder, outputs=True)) == ["pixels"]
    item = augspec.torch.Dataset([(IMAGE, 7)], pipeline)[0]
    assert set(item) == {"pixels", "pixels matrix", "source matrix", "label"}


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("outputs: {image: {name: boxes}}", "`boxes` twice: the field `image` and the field `boxes`"),
        ("outputs: {image: {name: boxes count}}", "the count of `boxes`"),
        ("outputs: {image: {matrix: true}, caption: {name: image matrix}}", "the matrix of `image`"),
        ("outputs: {image: {name: index}}", "`index` twice"),
        ("outputs: {image: {name: source, matrix: true}}\ndata: {metadata: [matrix]}", "`source matrix` twice"),
        ("outputs: {image: {name: ''}}", "cannot name an array"),
        ("outputs: {image: {name: ../x}}", "cannot name an array"),
        ("outputs: {boxes: {matrix: true}}", "`boxes` is no image, mask or map"),
        ("outputs: {image: {extras: {size: caption}}}", "the size of `image`"),
        ("outputs: {image: {extras: {mask: m}}}", "no padding to mask"),
        ("outputs: {image: {extras: {grid: g}}}", "there is no grid"),
        ("outputs: {image: {size: 8}}", "`size` needs `stack: pad`"),
        ("outputs: {image: {stack: concat}}", "joins rows of patches"),
        ("outputs: {image: {stack: pad, patches: {size: 4}}}", "give `patches` its `rows`"),
        ("outputs: {image: {patches: {size: 0}}}", "at least 1"),
        ("outputs: {boxes: {patches: {size: 4}}}", "`boxes` is no image or map"),
    ],
)
def test_what_cannot_be_in_a_batch_is_refused_at_load(rest, message):
    with pytest.raises(augspec.ConfigError, match=re.escape(message)):
        load("", MANY, rest)


def patches_of(image, size, group=1, frames=1, planar=False):
    height, width, channels = image.shape
    side = size * group
    split = image.reshape(height // side, group, size, width // side, group, size, channels)
    rows = split.transpose(0, 3, 1, 4, 2, 5, 6).reshape(-1, 1, size, size, channels).repeat(frames, 1)
    return (rows.transpose(0, 4, 1, 2, 3) if planar else rows).reshape(len(rows), -1)


@pytest.mark.parametrize("layout", ["hwc", "chw"])
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32"])
@pytest.mark.parametrize(
    ("size", "group", "frames", "channels"), [(1, 1, 1, 3), (14, 2, 2, 3), (16, 1, 3, 1), (9, 3, 1, 5)]
)
def test_patches_hold_the_pictures_values(layout, dtype, size, group, frames, channels):
    image = noise(2 * size * group, 3 * size * group, channels)
    keys = f"layout: {layout}, dtype: {dtype}, patches: {{size: {size}, group: {group}, frames: {frames}}}"
    out = load("", f"image: {{kind: image, channels: {channels}}}", f"outputs: {{image: {{{keys}}}}}")(image=image)
    assert out["image"].dtype == dtype
    assert np.array_equal(out["image"], patches_of(image, size, group, frames, layout == "chw"))
    assert out["image grid"].tolist() == [1, 2 * group, 3 * group]


def test_patches_of_several_sizes_are_padded_joined_or_listed(tmp_path):
    images = [noise(8, 12, 3), noise(4, 4, 3, seed=1), noise(16, 4, 3, seed=2)]
    rows = [patches_of(image, 4) for image in images]
    for number, image in enumerate(images):
        save(tmp_path / f"photos/{number}.png", image)

    def batch(keys):
        config = save(tmp_path / "config.yaml", f"steps: []\noutputs: {{image: {{{keys}}}}}\ndata: {{batch size: 3}}")
        pipeline = augspec.load(config)
        [loaded] = pickle.loads(pickle.dumps(pipeline)).loader(tmp_path / "photos")
        called = pipeline.batch(image=images)
        assert all(np.array_equal(a, b) for name in called for a, b in zip(called[name], loaded[name], strict=True))
        assert called["image grid"].tolist() == [[2, 3], [1, 1], [4, 1]]
        return called

    padded = batch("patches: {size: 4, rows: 7}")
    assert np.array_equal(padded["image"], [np.pad(one, [(0, 7 - len(one)), (0, 0)]) for one in rows])
    assert np.array_equal(padded["image mask"], np.arange(7) < [[6], [1], [4]])
    assert [one.tolist() for one in batch("patches: {size: 4}, stack: false")["image"]] == [
        one.tolist() for one in rows
    ]
    assert np.array_equal(batch("patches: {size: 4}, stack: concat")["image"], np.concatenate(rows))

    config = tmp_path / "config.yaml"
    assert "as rows of 4×4 patches, concatenated" in cli("explain", config)
    cli("run", config, tmp_path / "photos", "-o", tmp_path / "run", "--format", "png")
    assert np.array_equal(np.load(tmp_path / "run/batch-000000.npz")["image"], np.concatenate(rows))
    pipeline = augspec.load(config)
    assert np.array_equal(pipeline(image=images[0])["image"], rows[0])
    [chosen] = pipeline.loader({"image": images}, batch_sampler=[[2, 0]])
    assert np.array_equal(chosen["image"], np.concatenate([rows[2], rows[0]]))
    items = augspec.torch.Dataset([(image, 0) for image in images], pipeline).__getitems__([0, 1, 2])
    assert [item["image"].tolist() for item in items] == [one.tolist() for one in rows]
    pipeline.preview(tmp_path / "photos").save(tmp_path / "sheet.html")
    assert "image 2×3 patches" in (tmp_path / "sheet.html").read_text()


def test_extras_take_the_place_of_the_usual_ones():
    keys = "stack: pad, size: [8, 9], extras: {mask: valid, mask dtype: bool, size: shown, source size: whole}"
    pipeline = load("resize: {scale: 0.1}", rest=f"outputs: {{image: {{{keys}}}}}")
    out = pipeline(image=IMAGE)
    assert list(out) == ["image", "valid", "whole", "shown"]
    assert (out["image"].shape, out["whole"].tolist(), out["shown"].tolist()) == ((8, 9, 3), [40, 60], [4, 6])
    assert out["valid"].dtype == bool
    assert np.array_equal(out["valid"], np.pad(np.ones((4, 6)), [(0, 4), (0, 3)]))
    with pytest.raises(augspec.DataError, match="it is 10×6, and cannot be padded to 8×9"):
        pipeline(image=noise(100, 60, 3))
    bare = load("", rest="outputs: {image: {stack: pad, extras: {}}}")
    assert list(augspec.load(bare.to_yaml(defaults=False))(image=IMAGE)) == ["image"]
    assert bare.fingerprint != load("", rest="outputs: {image: {stack: pad}}").fingerprint


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("patches: {size: 7}", "40×60 pixels do not divide into squares of 7"),
        ("patches: {size: 10, rows: 23}", "make 24 patches, and `rows` is 23"),
    ],
)
def test_a_picture_that_does_not_fit_its_patches_is_refused_as_early_as_its_size_is_known(keys, message):
    with pytest.raises(augspec.DataError, match=message):
        load("", rest=f"outputs: {{image: {{{keys}}}}}")(image=IMAGE)
    with pytest.raises(augspec.ConfigError, match=message):
        load("resize: {size: [40, 60]}", rest=f"outputs: {{image: {{{keys}}}}}")
