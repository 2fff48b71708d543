"""`outputs`: names in the batch, and matrices."""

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
    ],
)
def test_what_cannot_be_in_a_batch_is_refused_at_load(rest, message):
    with pytest.raises(augspec.ConfigError, match=re.escape(message)):
        load("", MANY, rest)
