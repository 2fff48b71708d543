"""Crops around a mask's classes, and windows that hold foreground, valid pixels or tissue."""

import collections
import os
import pickle
import warnings

import augspec
import numpy as np
import pytest
import remote
import tifffile
from geotiffs import counts, write
from helpers import CONFIGS, as_bytes, cli, column, cut_in_half, load, noise, python, refused, save

data, server = remote.data, remote.server
pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
MASK = "mask: {kind: mask, fill: 255}"
RARE = 9


def land_cover(size=(1100, 1300)):
    """Large enough for its census to be kept. It has three pixels of one class, in two cells."""
    ids = np.zeros(size, "u1")
    ids[100:700, 200:900] = 1
    ids[600:1090:2, 1000:1290] = 2
    ids[900:, :300] = 255
    ids[800, 511:514] = RARE
    return ids


@pytest.fixture(scope="module")
def label(tmp_path_factory):
    return write(tmp_path_factory.mktemp("labels") / "a.tif", land_cover(), compress="deflate")


def crops(source, containing, count=100, size=1, before="", inputs=MASK, data="", **options):
    """The windows, and each one's `[y, x]`."""
    steps = f"{before}random crop: {{size: {size}, containing: {containing}}}"
    rest = f"data: {{repeats: {count}, batch size: {count}, metadata: [matrix], {data}}}"
    (batch,) = load(steps, inputs, rest, **options).loader(source)
    return batch["mask"], batch["source matrix"][:, 1::-1, 2].astype(int)


def test_balanced_finds_a_class_of_three_pixels(label):
    found, corners = crops(label, "{field: mask, ids: balanced}", 300)
    shares = collections.Counter(found.flatten().tolist())
    assert set(shares) == {1, 2, RARE} and min(shares.values()) > 75
    assert {tuple(corner) for corner in corners[found.flatten() == RARE]} == {(800, 511), (800, 512), (800, 513)}


def test_each_pixel_of_the_listed_ids_is_as_likely(label):
    found, corners = crops(label, "{field: mask, ids: [2, 255]}", 400)
    ids = land_cover()
    assert set(found.flatten()) == {2, 255}
    assert (found == 2).mean() == pytest.approx((ids == 2).sum() / np.isin(ids, [2, 255]).sum(), abs=0.08)
    assert corners[found.flatten() == 2].mean(0) == pytest.approx(np.argwhere(ids == 2).mean(0), abs=30)


def test_the_other_crops_lie_where_plain_ones_do(label):
    found, corners = crops(label, f"{{field: mask, ids: {RARE}, p: 0.3}}", 200, 8)
    holds_it = (found == RARE).any((1, 2))
    plain = crops(label, "null", 200, 8)[1]
    assert 40 < holds_it.sum() < 80 and np.array_equal(corners[~holds_it], plain[~holds_it])
    assert np.array_equal(crops(label, "{field: mask, ids: 77}", 200, 8)[1], plain)


@pytest.mark.parametrize("dtype", ["uint8", "int16"])
@pytest.mark.parametrize(
    "containing", ["mask", "{field: mask}", "{field: mask, ids: balanced}", "{field: mask, p: 0.9}"]
)
def test_a_file_gives_the_draws_of_an_array(containing, dtype, tmp_path):
    """An array is searched whole for the short form."""
    ids = land_cover().astype(dtype)
    ids[ids == 2] = -2 if dtype == "int16" else 2
    inputs = f"mask: {{kind: mask, fill: 255, dtype: {dtype}}}"
    expected = crops([{"mask": ids}], containing, 12, 16, inputs=inputs)[1]
    path = write(tmp_path / "a.tif", ids, compress="deflate")
    for data, threads in (("", 1), ("cache: 1 GiB", 2)):
        assert np.array_equal(crops(path, containing, 12, 16, inputs=inputs, data=data, threads=threads)[1], expected)
    short = crops(path, "mask", 12, 16, inputs=inputs)[1]
    assert np.array_equal(short, expected) == (containing in ("mask", "{field: mask}"))


@pytest.mark.parametrize(
    "before",
    [
        "rotate 90, horizontal flip, ",
        "rotate: {angle: [-30, 30]}, ",
        "resize: {size: [1650, 1700]}, pad: {size: 2000}, ",
        "crop: {box: [400, 700, 600, 900]}, ",
    ],
)
def test_a_class_is_found_after_other_geometry(before, label):
    assert (crops(label, f"{{field: mask, ids: [{RARE}]}}", 20, before=before)[0] == RARE).all()


def test_a_class_that_is_cropped_away_is_not_drawn(label):
    found, _ = crops(label, "{field: mask, ids: balanced}", 40, before="crop: {box: [0, 0, 990, 1100]}, ")
    assert set(found.flatten()) == {1, RARE}


def test_small_masks_clips_and_finer_masks():
    ids = np.zeros((3, 20, 30), "u1")
    ids[0, :10], ids[2, 15, 25] = 1, 2
    found, _ = crops([{"mask": ids}], "{field: mask, ids: 2}", 5, inputs="mask: {kind: mask, frames: 3}")
    assert found.reshape(5, 3).tolist() == [[0, 0, 2]] * 5
    inputs = "image: {kind: image}, mask: {kind: mask, like: image, scale: 2}"
    found, _ = crops([{"image": noise(10, 15, 3), "mask": ids[2]}], "{field: mask, ids: balanced}", 5, inputs=inputs)
    assert (found[:, 1, 1] == 2).all()


@pytest.mark.parametrize(
    ("containing", "message"),
    [
        ("{field: mask, ids: [300]}", "has no id 300"),
        ("{field: boxes, ids: balanced}", "`boxes` is no mask of ids"),
        ("{field: masks}", "did you mean `mask`"),
        ("{field: mask, ids: balance}", "balanced"),
    ],
)
def test_what_containing_refuses(containing, message):
    with pytest.raises(augspec.ConfigError, match=message):
        load(f"random crop: {{size: 8, containing: {containing}}}", MASK + ", boxes: {kind: boxes}")


def test_a_label_is_gone_through_once(server):
    path = write(server.root / "own/a.tif", land_cover((1536, 1536)))
    pipeline = load("random crop: {size: 16, containing: {field: mask, ids: balanced}}", MASK)
    far, near = pipeline.loader("s3://own/a.tif"), pipeline.loader(path)
    assert as_bytes(far) == as_bytes(near) and server.sent() >= 1536**2
    server.requests.clear()
    assert as_bytes(far) == as_bytes(near) and server.sent() < 1536**2 / 8


CRAMPED = """
import augspec, sys
steps = [{"random crop": {"size": 1, "containing": {"field": "mask", "ids": 9}}}]
try:
    print(next(iter(augspec.load({"inputs": {"mask": {"kind": "mask"}}, "steps": steps}).loader(sys.argv[1])))["mask"].item())
except augspec.DataError as error:
    print(error.kind)
"""


def test_an_index_spares_the_search_and_changes_nothing(tmp_path):
    write(tmp_path / "a.tif", land_cover(), compress="deflate", overviews=[2])
    cases = [
        ("mask", MASK),
        ("{field: mask, ids: balanced}", MASK),
        ("{field: mask, ids: balanced}", "mask: {kind: mask, threshold: 2}"),
    ]

    def draws():
        return [crops(tmp_path, containing, 10, inputs=inputs)[1].tolist() for containing, inputs in cases]

    def without_room_to_search():
        return python(CRAMPED, tmp_path, env=os.environ | {"AUGSPEC_MAX_IMAGE": "300 kB"}).strip()

    before = draws()
    assert without_room_to_search() == "limit"
    cli("index", tmp_path)
    with warnings.catch_warnings(action="error"):
        assert draws() == before
    assert without_room_to_search() == str(RARE)
    write(tmp_path / "a.tif", land_cover()[::-1], compress="deflate")
    with pytest.warns(UserWarning, match="is passed over"):
        assert (crops(tmp_path, f"{{field: mask, ids: {RARE}}}", 3)[1][:, 0] == 299).all()


def test_a_label_that_is_replaced_is_counted_again(tmp_path):
    path = write(tmp_path / "a.tif", land_cover())
    pipeline = load(f"random crop: {{size: 1, containing: {{field: mask, ids: {RARE}}}}}", MASK)
    assert pipeline(mask=path)["mask"].item() == RARE
    write(path, land_cover()[::-1])
    assert pipeline(mask=path)["mask"].item() == RARE


def windows(source, inputs, where, size=(100, 150), stride=(70, 110), data=""):
    keys = f"windows: {{size: {list(size)}, stride: {list(stride)}, where: {where}}}, metadata: [window], {data}"
    return pickle.loads(pickle.dumps(load("", inputs, f"data: {{{keys}}}"))).loader(source)


def passing(marks, least, size=(100, 150), stride=(70, 110)):
    tops, lefts = (sorted({*range(0, n - side, step), n - side}) for n, side, step in zip(marks.shape, size, stride))
    every = [[x, y, x + size[1], y + size[0]] for y in tops for x in lefts]
    return [[x0, y0, x1, y1] for x0, y0, x1, y1 in every if marks[y0:y1, x0:x1].mean() >= least]


@pytest.mark.parametrize("least", [0.0001, 0.5, 1])
def test_windows_with_foreground(least, label):
    found = column(windows(label, MASK, f"{{field: mask, min: {least}}}"), "source window")
    assert found == passing(~np.isin(land_cover(), [0, 255]), least) and 5 < len(found) < 150


def test_windows_with_valid_pixels(tmp_path):
    pixels = counts(600, 700, 13)
    pixels[np.add.outer(np.arange(600), np.arange(700)) < 650, 3] = 0
    write(tmp_path / "a.tif", pixels, nodata=0), write(tmp_path / "b.tif", pixels[:200, :200], nodata=0)
    write(tmp_path / "c.tif", pixels[300:, 300:], nodata=0)
    loader = windows(
        tmp_path, "image: {kind: image, channels: 13, dtype: uint16, nodata: tag}", "{field: image, min: 0.8}"
    )
    valid = pixels.all(2)
    assert column(loader, "source window") == passing(valid, 0.8) + passing(valid[300:, 300:], 0.8)


def test_windows_by_a_finer_mask_and_a_resume(tmp_path):
    marks = (noise(12, 16) > 128).repeat(10, 0).repeat(10, 1)
    save(tmp_path / "images/a.png", noise(60, 80, 3)), save(tmp_path / "masks/a.png", marks * np.uint8(200))
    inputs = "image: {kind: image}, mask: {kind: mask, like: image, scale: 2, threshold: 128}"
    arguments = (tmp_path, inputs, "{field: mask, min: 0.5}", (10, 10), (5, 5), "source: {image: images, mask: masks}")
    loader = windows(*arguments)
    state = loader.state_dict()
    assert column(loader, "source window") == passing(marks[::2, ::2], 0.5, (10, 10), (5, 5))
    windows(*arguments).load_state_dict(state)
    save(tmp_path / "masks/a.png", marks[::-1] * np.uint8(200))
    with pytest.raises(augspec.DataError):
        windows(*arguments).load_state_dict(state)


def test_windows_of_a_bad_file_and_none_at_all(tmp_path):
    write(tmp_path / "a.tif", np.ones((100, 150), "u1"))
    cut_in_half(write(tmp_path / "b.tif", np.ones((100, 150), "u1")))
    with refused(r"b\.tif"):
        windows(tmp_path, MASK, "{field: mask, min: 0.5}")
    with pytest.warns(UserWarning, match=r"b\.tif"):
        assert column(windows(tmp_path, MASK, "{field: mask, min: 0.5}", data="on error: skip"), "index") == [0]
    with refused("no window has a share of 0.5 in `mask`"):
        windows(tmp_path / "a.tif", "mask: {kind: mask, fill: 1}", "{field: mask, min: 0.5}")
    with pytest.raises(augspec.ConfigError, match="every pixel of `image` is valid"):
        windows(tmp_path, "image: {kind: image}", "{field: image, min: 0.5}")


@pytest.mark.parametrize("has_pyramid", [False, True])
def test_the_recipe_for_slides_takes_tissue_only(has_pyramid, tmp_path):
    tissue = np.zeros((672, 896), bool)
    tissue[:400, 160:600] = True
    pixels = np.where(tissue[..., None], np.uint8([200, 120, 170]), 235 + noise(672, 896, 3) // 32)
    pixels[448:, 672:] = noise(224, 224, 3) // 32
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as file:
        file.write(pixels, tile=(224, 224), compression="zlib", subifds=2 * has_pyramid)
        for step in (8, 32) * has_pyramid:
            file.write(pixels[::step, ::step], tile=(32, 32), subfiletype=1)
    if has_pyramid:
        # Only the coarse level is read for the choice, so a damaged tile of glass goes unseen.
        with tifffile.TiffFile(path) as file, path.open("r+b") as raw:
            raw.seek(file.pages[0].dataoffsets[3])
            raw.write(bytes(64))
    found = column(augspec.load(CONFIGS / "slide-patches.yaml").loader(path), "source window")
    assert sorted(found) == sorted(passing(tissue, 0.5, (224, 224), (224, 224))) and len(found) == 4
