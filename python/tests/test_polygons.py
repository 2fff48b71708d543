"""Polygons, against shapely."""

import json

import augspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from helpers import cli, load, noise, refused, save
from random_geometry import AFFINE, pipelines
from shapely import Polygon, affinity, box
from studio_client import studio

INPUTS = "image: {kind: image}, polygons: {kind: polygons}, classes: {kind: label, of: polygons}"
MASKED = INPUTS + ", masks: {kind: mask, of: polygons, fill: 0}"
IMAGE = noise(60, 80, 3)
SQUARE, TRIANGLE = [[10, 10], [30, 10], [30, 30], [10, 30]], [[50, 5], [70, 5], [60, 25]]
ARCH = [[10, 10], [50, 10], [50, 50], [40, 50], [40, 20], [20, 20], [20, 50], [10, 50]]


def parts_of(row):
    is_gap = np.isnan(row[:, 0])
    parts = (part[~np.isnan(part[:, 0])] for part in np.split(row, np.flatnonzero(is_gap)))
    return [part for part in parts if len(part)]


def shape_of(row):
    return shapely.union_all([shapely.make_valid(Polygon(part)) for part in parts_of(row)])


def star(rng, corners=12, radii=(6, 22)):
    """Concave, and within the picture."""
    angles = (np.arange(corners) + rng.uniform(0, 0.8, corners)) * 2 * np.pi / corners
    rays = rng.uniform(*radii, (corners, 1)) * np.stack([np.cos(angles), np.sin(angles)], 1)
    return rays + rng.uniform([22, 22], [58, 38])


def painted(shape, size=(60, 80)):
    y, x = np.mgrid[: size[0], : size[1]] + 0.5
    return shapely.contains_xy(shape, x, y)


def objects(outlines):
    masks = np.stack([painted(Polygon(outline)) for outline in outlines]).astype("u1")
    return {"image": IMAGE, "polygons": outlines, "classes": np.arange(len(outlines)), "masks": masks}


def assert_covers(row, mask, reach, note=""):
    """A mask is resampled by whole pixels at each step, so the two may differ within `reach` of the outline."""
    shape = shape_of(row)
    assert not (mask.astype(bool) & ~painted(shape.buffer(reach), mask.shape)).any(), note
    assert not (painted(shape.buffer(-reach), mask.shape) & ~mask.astype(bool)).any(), note


def crop(left, top, right, bottom):
    return f"crop: {{box: [{left}, {top}, {right}, {bottom}]}}"


def test_clipped_areas_agree_with_shapely():
    pipeline = load("rotate: {angle: [-180, 180]}, random crop: {size: [20, 28]}", INPUTS)
    turn = load("rotate: {angle: [-180, 180]}", INPUTS)
    lost = split = 0
    for index in range(150):
        rng = np.random.default_rng(index)
        stars = [star(rng, 5 + 3 * i) for i in range(4)]
        given = {"image": IMAGE, "polygons": stars, "classes": np.arange(4), "epoch": 0, "index": index}
        forward, turned = (np.linalg.inv(one.geometry(**given)["image"].matrix) for one in (pipeline, turn))
        assert np.allclose(forward[:2, :2], turned[:2, :2])
        moved = [affinity.affine_transform(Polygon(one), [*forward[:2, :2].flat, *forward[:2, 2]]) for one in stars]
        expected = {i: left for i, one in enumerate(moved) if (left := one & box(0, 0, 28, 20)).area > 1e-6}
        result = pipeline(**given)
        assert result["classes"].tolist() == list(expected)
        for row, left in zip(result["polygons"], expected.values(), strict=True):
            parts = [Polygon(part) for part in parts_of(row)]
            assert all(part.is_valid for part in parts) and len(parts) == shapely.get_num_geometries(left)
            assert sum(part.area for part in parts) == pytest.approx(left.area, abs=1e-3)
            assert (shape_of(row) ^ left).area < 1e-3
            split += len(parts) > 1
        lost += 4 - len(expected)
    assert lost > 10 and split > 5


def test_a_polygon_covers_its_painted_mask():
    steps = [*AFFINE, "elastic", "grid distortion", "optical distortion: {distortion: [-0.2, 0.3]}"]
    steps.remove("perspective: {distortion: 0.2, zoom in: true}")
    pixels = 0
    for seed, text in pipelines(120, steps):
        rng = np.random.default_rng(seed)
        result = load(text, MASKED)(**objects([star(rng, 7, (12, 22)) for _ in range(2)]), epoch=0, index=seed)
        for row, mask in zip(result["polygons"], result["masks"], strict=True):
            assert_covers(row, mask, 2.5, text)
            pixels += int(mask.sum())
    assert pixels > 50_000


def test_bent_edges_get_corners():
    result = load("optical distortion: {distortion: [2, 2]}", MASKED)(**objects([[[2, 2], [78, 2], [78, 58], [2, 58]]]))
    assert 12 < len(result["polygons"][0]) < 80
    assert_covers(result["polygons"][0], result["masks"][0], 0.3)


def test_what_lies_beyond_a_horizon_is_cut_off():
    whole = {"image": IMAGE, "polygons": [[[0, 0], [80, 0], [80, 60], [0, 60]]], "classes": [0]}
    pipeline = load("perspective: {distortion: 0.66, zoom in: true}", INPUTS)
    for index in range(200):
        assert shape_of(pipeline(**whole, epoch=0, index=index)["polygons"][0]).area == pytest.approx(4800, abs=0.1)


def test_an_uncut_polygon_keeps_its_corners_and_a_cut_one_its_sense():
    flipped = load("horizontal flip: {p: 1}", INPUTS)(image=IMAGE, polygons=[SQUARE], classes=[7])
    assert flipped["polygons"].tolist() == [[[80 - x, y] for x, y in SQUARE]]
    for outline in ARCH, ARCH[::-1]:
        legs = parts_of(load(crop(0, 30, 80, 60), INPUTS)(image=IMAGE, polygons=[outline], classes=[7])["polygons"][0])
        assert sorted(Polygon(leg).bounds for leg in legs) == [(10, 0, 20, 20), (40, 0, 50, 20)]
        assert {Polygon(leg).exterior.is_ccw for leg in legs} == {Polygon(outline).exterior.is_ccw}


@pytest.mark.parametrize(("keys", "left"), [("", [0, 1]), ("min visibility: 0.3", [0]), ("min size: 16", [0])])
def test_what_is_too_small_goes_with_its_label(keys, left):
    inputs = INPUTS.replace("kind: polygons", f"kind: polygons, {keys}")
    assert (
        load(crop(0, 0, 55, 60), inputs)(image=IMAGE, polygons=[SQUARE, TRIANGLE], classes=[0, 1])["classes"].tolist()
        == left
    )


def test_a_polygon_stays_in_the_row_of_its_box():
    inputs = "image: {kind: image}, boxes: {kind: boxes}, polygons: {kind: polygons, of: boxes}"
    given = {"boxes": [[50, 5, 70, 25], [10, 10, 50, 50], [10, 10, 35, 45]], "polygons": [TRIANGLE, ARCH, SQUARE]}
    result = load(crop(0, 40, 45, 60), inputs)(image=IMAGE, **given)
    assert [shape_of(row).area for row in result["polygons"]] == [150, 0] and len(result["boxes"]) == 2


def flat(outline):
    return np.ravel(outline).tolist()


SPELLINGS = {
    "pairs": [[SQUARE, TRIANGLE], [ARCH]],
    "one part beside several": [[SQUARE, TRIANGLE], ARCH],
    "COCO's": [[flat(SQUARE), flat(TRIANGLE), [1, 1, 2, 2]], [flat(ARCH)]],
    "gaps": [[*SQUARE, [np.nan] * 2, *TRIANGLE], ARCH],
}


def assert_is_the_example(rows):
    assert [[part.tolist() for part in parts_of(row)] for row in rows] == [[SQUARE, TRIANGLE], [ARCH]]


@pytest.mark.parametrize("polygons", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings_in_python_and_in_tables(polygons, tmp_path):
    pipeline = load("", INPUTS)
    result = pipeline(image=IMAGE, polygons=polygons, classes=[3, 4])
    assert_is_the_example(result["polygons"])
    assert_is_the_example(pipeline(**{name: result[name] for name in ("image", "polygons", "classes")})["polygons"])
    row = {"image": str(save(tmp_path / "a.png", IMAGE)), "polygons": polygons, "classes": [3, 4]}
    tables = [[row], {name: [value] for name, value in row.items()}, save(tmp_path / "a.jsonl", json.dumps(row))]
    tables.append(save(tmp_path / "a.csv", f'image,polygons,classes\na.png,"{json.dumps(polygons)}","[3, 4]"\n'))
    if polygons is not SPELLINGS["one part beside several"]:
        pq.write_table(arrow := pa.Table.from_pylist([row]), tmp_path / "a.parquet")
        tables += [tmp_path / "a.parquet", arrow, arrow.to_pandas()]
    for table in tables:
        assert_is_the_example(next(iter(pipeline.loader(table, batch_size=1)))["polygons"][0])


def test_a_table_with_a_row_for_each_object(tmp_path):
    save(tmp_path / "a.png", IMAGE)
    lines = [f'a.png,"{flat(outline)}",{i}\n' for i, outline in enumerate([TRIANGLE, ARCH, SQUARE])]
    (batch,) = load("", INPUTS).loader(
        save(tmp_path / "a.csv", "image,polygons,classes\n" + "".join(lines)), batch_size=1
    )
    assert [parts_of(row)[0].tolist() for row in batch["polygons"][0]] == [TRIANGLE, ARCH, SQUARE]


@pytest.mark.parametrize(
    ("polygons", "message"),
    [
        ([[[1, 1], [5, 5]]], "polygon 0 of `polygons` has fewer than three corners"),
        ([SQUARE, [[1, 1], [5], [9, 1]]], "polygon 1 of `polygons` has a corner that is not two finite"),
        ([[[1, 1], [np.inf, 5], [9, 1]]], "not two finite"),
        ([[[1, 1], [95, 5], [9, 9]]], r"reaches \[95.0, 5.0\], outside the 60×80 image; set `outside: clip`"),
        (SQUARE, "give a list of objects"),
        ([[["a", "b"]]], "give numbers"),
    ],
)
def test_bad_polygons(polygons, message):
    with refused(message):
        load("", "image: {kind: image}, polygons: {kind: polygons}")(image=IMAGE, polygons=polygons)


def test_fractions_and_overhangs():
    pipeline = load(crop(40, 0, 80, 60), "image: {kind: image}, p: {kind: polygons, normalized: true, outside: clip}")
    result = pipeline(image=IMAGE, p=[[[0.75, 0.5], [9, 0.5], [9, 2], [0.75, 2]]])
    assert shape_of(result["p"][0]).equals(box(0.5, 0.5, 1, 1))


def test_batches_are_filled_up_with_nan(tmp_path):
    rows = [[SQUARE], [], [TRIANGLE, ARCH]]
    data = {"image": [IMAGE] * 3, "polygons": rows, "classes": [[1], [], [2, 3]]}
    expected = np.full((3, 2, 8, 2), np.nan, "f4")
    expected[0, 0, :4], expected[2, 0, :3], expected[2, 1] = SQUARE, TRIANGLE, ARCH
    pipeline = load("", INPUTS)
    save(tmp_path / "a.png", IMAGE)
    lines = [json.dumps({"image": "a.png", "polygons": row, "classes": [0] * len(row)}) + "\n" for row in rows]
    table = save(tmp_path / "a.jsonl", "".join(lines))
    cli("run", save(tmp_path / "a.yaml", pipeline.to_yaml()), table, "--output", tmp_path / "run")
    stored = np.load(tmp_path / "run/batch-000000.npz")
    for batch in pipeline.batch(**data), *pipeline.loader(data, batch_size=3), stored:
        np.testing.assert_array_equal(batch["polygons"], expected, strict=True)
        assert batch["polygons count"].tolist() == [1, 0, 2]
    listed = load("", INPUTS, "outputs: {polygons: {stack: false}}").batch(**data)["polygons"]
    assert [rows.shape for rows in listed] == [(1, 4, 2), (0, 0, 2), (2, 8, 2)]


def test_views_and_clips():
    steps = f"views: {{from: [image, p], into: [crops, q], each: [[{crop(0, 30, 80, 60)}], [{crop(0, 0, 80, 30)}]]}}"
    views = load(steps, "image: {kind: image}, p: {kind: polygons}")(image=IMAGE, p=[ARCH])["q"]
    assert [shape_of(view[0]).area for view in views] == [400, 600]
    clips = load(crop(0, 20, 80, 60), "image: {kind: image, frames: 2}, p: {kind: polygons, frames: 2}")
    frames = clips(image=np.stack([IMAGE] * 2), p=[[SQUARE], [ARCH]])["p"]
    assert [shape_of(frame[0]).area for frame in frames] == [200, 600]


@pytest.mark.parametrize(
    "step",
    [
        "mosaic: {size: 100}",
        "mixup",
        "copy paste: {share: 1}",
        "pad: {size: [130, 150], border: mirror}",
        "rotate: {angle: [30, 60], border: mirror}",
        "coarse dropout: {objects: shrink, mask fill: 0}",
        "mask dropout: {from: masks, objects: shrink}",
    ],
)
@pytest.mark.parametrize("owner", ["polygons", "boxes"])
def test_steps_for_objects(step, owner):
    samples = [objects([star(np.random.default_rng([i, k]), 7, (8, 22 - 6 * k)) for k in range(3)]) for i in range(6)]
    inputs = MASKED
    if owner == "boxes":
        inputs = inputs.replace("of: polygons", "of: boxes").replace("kind: polygons", "kind: polygons, of: boxes")
        inputs += ", boxes: {kind: boxes}"
        samples = [one | {"boxes": [Polygon(outline).bounds for outline in one["polygons"]]} for one in samples]
    fields = {name: [one[name] for one in samples] for name in samples[0]}
    batch = load(step, inputs).batch(**fields, epoch=0, index=range(6))
    assert batch["masks"].sum() != np.sum(fields["masks"])
    for rows, masks in zip(batch["polygons"], batch["masks"], strict=True):
        for row, mask in zip(rows, masks, strict=True):
            assert_covers(row, mask, 1.5)


def test_a_hole_cuts_a_polygon_in_two():
    inner = [[15, 15], [25, 15], [25, 25], [15, 25]]
    samples = [objects([SQUARE]), objects([inner])]
    batch = load("copy paste: {share: 1}", MASKED).batch(
        **{name: [one[name] for one in samples] for name in samples[0]}
    )
    ring = batch["polygons"][0, 0]
    assert len(parts_of(ring)) == 2 and shape_of(ring).equals(Polygon(SQUARE, [inner]))
    assert batch["polygons count"].tolist() == [2, 1]


def test_steps_that_polygons_cannot_follow():
    with pytest.raises(augspec.ConfigError, match="the polygons in `polygons` cannot follow `grid shuffle`"):
        load("grid shuffle", INPUTS)
    with pytest.raises(augspec.ConfigError, match="cannot mix `polygons`"):
        load("cutmix", INPUTS)


def test_long_outlines_count_towards_the_limit_on_objects():
    outline = star(np.random.default_rng(0), 50_000)
    with refused("the mirrors show too many objects"):
        load("pad: {size: 2000, border: mirror}", INPUTS)(image=IMAGE, polygons=[outline], classes=[0])


def test_another_librarys_transform_cannot_move_them(monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    import albumentations

    with pytest.raises(augspec.ConfigError, match="`ThinPlateSpline` has no counterpart, and may move the picture"):
        augspec.convert(albumentations.Compose([albumentations.ThinPlateSpline()]), inputs={"p": {"kind": "polygons"}})


def test_mapping_predictions_back():
    pipeline = load("resize: {size: [30, 40]}, pad: {size: 40, position: top left}")
    back = pipeline.geometry(image=IMAGE)["image"].to_input([[[5, 20], [15, 20], [10, 40]], SQUARE], kind="polygons")
    assert shape_of(back[0]).equals(Polygon([[10, 40], [30, 40], [25, 60], [15, 60]]))
    assert back[1].tolist() == (2 * np.array(SQUARE)).tolist()


def test_an_own_step_reads_and_gives_polygons():
    @augspec.step(returns={"shifted": {"kind": "polygons"}})
    def shift(polygons):
        return {"polygons": polygons + 1, "shifted": [parts_of(row + 2) for row in polygons]}

    pipeline = load("shift", INPUTS, steps=[shift])
    result = pipeline(image=IMAGE, polygons=SPELLINGS["pairs"], classes=[0, 1])
    assert_is_the_example(result["polygons"] - 1)
    assert_is_the_example(result["shifted"] - 2)
    assert "does not fit" not in pipeline.explain()


def test_coco_and_yolo(tmp_path):
    save(tmp_path / "images/a.png", IMAGE)
    block = np.zeros((60, 80), "u1")
    block[10:30, 20:50], block[15:20, 25:30] = 1, 0
    counts = np.diff([0, *np.flatnonzero(np.diff(block.T.ravel())) + 1, block.size]).tolist()
    segmentations = [*SPELLINGS["COCO's"], {"counts": counts, "size": [60, 80]}]
    annotations = [
        {"image_id": 1, "category_id": 5, "bbox": [1, 1, 2, 2], "segmentation": one} for one in segmentations
    ]
    save(tmp_path / "a.json", json.dumps({"images": [{"id": 1, "file_name": "a.png"}], "annotations": annotations}))
    overhanging = [[10, 10], [80.5, 10], [80.5, 20], [10, 20]]
    lines = [f"{i} " + " ".join(map(str, flat(np.divide(one, [80, 60])))) for i, one in enumerate([ARCH, overhanging])]
    save(tmp_path / "labels/a.txt", "\n".join(lines))

    def read(source):
        return next(iter(load("", INPUTS, f"data: {{source: {{image: images, polygons: {source}}}}}").loader(tmp_path)))

    coco = read("{path: a.json, format: coco}")
    assert_is_the_example(coco["polygons"][0, :2])
    assert shape_of(coco["polygons"][0, 2]).equals(box(20, 10, 50, 30) - box(25, 15, 30, 20))
    yolo = read("{path: labels, format: yolo}")
    assert [shape_of(row).area for row in yolo["polygons"][0]] == pytest.approx([1000, 700])
    assert coco["classes"].tolist() == [[5, 5, 5]] and yolo["classes"].tolist() == [[0, 1]]
    with pytest.raises(augspec.ConfigError, match="use `lines: polygons`"):
        read("{path: labels, format: yolo, lines: boxes}")


def test_the_studio_draws_and_names_them(tmp_path):
    save(tmp_path / "a.png", np.zeros((60, 80, 3), "u1"))
    table = save(
        tmp_path / "a.jsonl", json.dumps({"image": "a.png", "polygons": SPELLINGS["gaps"][:1], "classes": [4]})
    )
    with studio(save(tmp_path / "a.yaml", load("", INPUTS).to_yaml()), table) as client:
        answer = client.pictures(side=80, count=1)
        drawn = answer["shots"][0]["pictures"][0]["pixels"].any(-1)
        outline = shapely.union(Polygon(SQUARE), Polygon(TRIANGLE)).boundary
        assert drawn.sum() > outline.length and not (drawn & ~painted(outline.buffer(2.5))).any()
        values = client.values(answer, [60 / 80, 10 / 60])
        assert values["polygons[0]"] == str(flat(SQUARE + TRIANGLE))[1:-1] and values["classes"] == "4"


def test_holes_cut_a_polygon_and_its_mask_alike():
    inputs = "image: {kind: image}, words: {kind: polygons}, masks: {kind: mask, of: words, fill: 0}"
    pipeline = load("coarse dropout: {objects: shrink, holes: 4, height: 0.4, width: 0.4}", inputs)
    masks = np.zeros((1, 60, 80), "u1")
    masks[0, 5:40, 5:50] = 1
    words = [[[5, 5], [50, 5], [50, 40], [5, 40]]]
    result = pipeline(image=np.ones((60, 80, 3), "u1"), words=words, masks=masks, epoch=0, index=1)
    np.testing.assert_array_equal(result["masks"], masks * result["image"][..., 0])
    assert round(shape_of(result["words"][0]).area) == result["masks"].sum() < masks.sum()


def test_a_text_cannot_follow_polygons():
    with pytest.raises(augspec.ConfigError, match="kind: label, of: words"):
        load("", "image: {kind: image}, words: {kind: polygons}, texts: {kind: text, of: words}")


def test_a_box_among_yolos_polygons(tmp_path):
    save(tmp_path / "images/a.png", noise(60, 80, 3))
    save(tmp_path / "labels/a.txt", "0 0.1 0.1 0.5 0.1 0.5 0.5\n1 0.5 0.5 0.2 0.2\n")
    source = "data: {source: {image: images, words: {path: labels, format: yolo}}}"
    with refused("a.txt.*line 2: it is a box, and has no polygon"):
        list(load("", "image: {kind: image}, words: {kind: polygons}", source).loader(tmp_path))
