"""Variables `by aspect` and `by batch`."""

import io
import math
import pickle
import struct
import zlib

import augspec
import augspec.torch
import numpy as np
import pytest
import torch
from helpers import CONFIGS, as_bytes, cli, column, cut_in_half, encoded, noise, refused, save, write_tar
from PIL import Image, ImageOps

SQUARE, WIDE, TALL = (8, 8), (4, 12), (12, 4)
STEPS = "steps: [resize: {size: $size, fit: around}, random crop: {size: $size}]\n"


def load(size="{by aspect: [[8, 8], [4, 12], [12, 4]]}", data="", rest=STEPS, **options):
    return augspec.load(f"variables: {{size: {size}}}\n{rest}data: {{metadata: [path], {data}}}", **options)


def folder_of(root, sizes, extension="png"):
    for number, size in enumerate(sizes):
        save(root / f"{number:02}.{extension}", noise(*size, 3, seed=number))
    return root


def shapes_by_path(batches):
    return {path: tuple(batch["image"].shape[1:3]) for batch in batches for path in batch["source path"]}


def without_pixels(path):
    """Its header is all that can be read."""
    file = path.read_bytes()
    start = file.index(b"IDAT" if path.suffix == ".png" else b"\xff\xda") + 40
    path.write_bytes(file[:start])


def test_the_nearest_ratio_is_on_a_log_scale():
    # 1.8 is nearer 1 than 3 on a line, and nearer 3 by its logarithm.
    pipeline = load()
    shapes = [pipeline(image=noise(100, width, 3))["image"].shape[:2] for width in (170, 180, 58, 57)]
    assert shapes == [SQUARE, WIDE, SQUARE, TALL]
    assert pipeline.batch(image=[noise(9, 30, 3), noise(30, 9, 3)])["image"].shape == (2, *WIDE, 3)


@pytest.mark.parametrize(("side", "multiple", "ratio"), [(1024, 64, 4), (100, 16, 2.5), (48, 48, 1)])
def test_a_rule_gives_the_largest_shapes(side, multiple, ratio):
    sides = range(multiple, 4 * side, multiple)
    fitting = [(h, w) for h in sides for w in sides if h * w <= side**2 and max(h, w) <= ratio * min(h, w)]
    largest = [[h, w] for h, w in fitting if sum(y >= h and x >= w for y, x in fitting) == 1]
    assert str(largest) in load(f"{{by aspect: {{side: {side}, multiple: {multiple}, max ratio: {ratio}}}}}").explain()


@pytest.mark.parametrize(
    ("size", "data", "message"),
    [
        ("{by aspect: []}", "", "there is no bucket"),
        ("{by aspect: [[8, 8], [16, 16]]}", "", "would get no sample"),
        ("{by aspect: [8, 8]}", "", "cannot take"),
        ("{by aspect: {multiple: 8}}", "", "no `side`"),
        ("{by aspect: {side: 8}}", "", "no multiple of 64"),
        ("{by aspect: {side: 60000, multiple: 1}}", "", "limit of 1024 buckets"),
        ("{by aspects: [[8, 8]]}", "", "by aspect"),
        ("{by aspect: [[8, 8]], by batch: [8]}", "", "cannot stand beside"),
        ("{by batch: [8, 0]}", "", "where `size` is 0"),
        ("{by batch: [8, 9]}", "limit: $size", "only `steps` may use it"),
        ("{by aspect: [[8, 8]]}", "labels: folders, groups: {size: 2}", "several buckets"),
        ("{by aspect: [[8, 8]]}", "windows: {size: 8}", "one shape"),
    ],
)
def test_mistakes_are_found_at_load(size, data, message):
    with pytest.raises(augspec.ConfigError, match=message):
        load(size, data)


def test_every_shape_is_checked_at_load():
    with pytest.raises(augspec.ConfigError, match=r"where `size` is \[4, 12\]"):
        load(rest="steps: [resize: {size: $size}, center crop: {size: 6}]\n")


def test_a_bucket_has_one_short_batch_and_an_empty_one_none(tmp_path):
    loader = load().loader(folder_of(tmp_path, [(20, 20)] * 7 + [(10, 40)] * 2), batch_size=3)
    batches = sorted(batch["image"].shape[:3] for batch in loader)
    assert batches == [(1, *SQUARE), (2, *WIDE), (3, *SQUARE), (3, *SQUARE)] and len(loader) == 4
    with pytest.warns(augspec.DataWarning, match="leaves out 2 samples in buckets that fill no batch of 3"):
        assert len(list(load(data="drop last: true").loader(tmp_path, batch_size=3))) == 2
    with refused("fill no batch of 8 from one bucket"):
        load(data="drop last: true").loader(tmp_path, batch_size=8)


def late_exif(png, exif):
    chunk = b"eXIf" + exif.tobytes()[6:]
    return png[:-12] + struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[-12:]


@pytest.mark.parametrize("form", ["folder", "indexed", "shards", "paths", "bytes"])
def test_sizes_are_pillows_upright_ones(tmp_path, form):
    exif = Image.Exif()
    exif[274] = 6
    pixels = noise(60, 150, 3)
    files = {
        "plain.jpg": encoded(pixels, "JPEG"),
        "turned.jpg": encoded(pixels, "JPEG", exif=exif),
        "profile.jpg": encoded(pixels, "JPEG", exif=exif, progressive=True, icc_profile=bytes(200_000)),
        "plain.png": encoded(pixels),
        "turned.png": encoded(pixels, exif=exif),
        "late.png": late_exif(encoded(pixels), exif),
        "lossy.webp": encoded(pixels, "WEBP"),
        "lossless.webp": encoded(pixels, "WEBP", lossless=True),
        "turned.webp": encoded(pixels, "WEBP", exif=exif),
        "plain.bmp": encoded(pixels, "BMP"),
        "plain.gif": encoded(pixels, "GIF"),
        "plain.tif": encoded(pixels, "TIFF"),
    }
    paths = [save(tmp_path / "files" / name, file) for name, file in files.items()]
    write_tar(tmp_path / "all.tar", [(f"{number}.image", file) for number, file in enumerate(files.values())])
    if form == "indexed":
        cli("index", tmp_path / "files")
    data = {"shards": tmp_path / "all.tar", "paths": paths, "bytes": list(files.values())}.get(form, tmp_path / "files")
    upright = [ImageOps.exif_transpose(Image.open(io.BytesIO(file))).size for file in files.values()]
    tall = sum(height > width for width, height in upright)
    shapes = sorted(batch["image"].shape[:3] for batch in load().loader(data))
    assert shapes == [(tall, *TALL), (len(files) - tall, *WIDE)] and tall == 5
    assert [batch["image"].shape[:3] for batch in load(data="exif: ignore").loader(data)] == [(len(files), *WIDE)]


@pytest.mark.parametrize("extension", ["jpg", "png"])
def test_only_headers_are_read(tmp_path, extension):
    for path in folder_of(tmp_path, [(20, 20), (10, 40), (40, 10)], extension).iterdir():
        without_pixels(path)
    assert len(load().loader(tmp_path)) == 3


def test_an_index_or_columns_spare_the_headers(tmp_path):
    sizes = [(20, 20), (10, 40), (40, 10)]
    cli("index", folder_of(tmp_path, sizes))
    for path in tmp_path.glob("*.png"):
        path.write_bytes(bytes(path.stat().st_size))
    assert len(load().loader(tmp_path)) == 3
    save(tmp_path / "01.png", b"changed")
    with refused("01.png"):
        load().loader(tmp_path)
    rows = "".join(f"gone.png,{width},{height}\n" for height, width in sizes)
    assert len(load().loader(save(tmp_path / "table.csv", "image,Width,Height\n" + rows))) == 3
    columns = {"image": ["gone.png"] * 3, "height": [20, 10, 40], "width": np.array([20, 40, 10])}
    assert len(load().loader(columns)) == 3


def test_a_listed_size_that_is_wrong_names_its_sample(tmp_path):
    folder_of(tmp_path, [(10, 40), (10, 40), (40, 10)])
    table = save(tmp_path / "table.csv", "image,width,height\n00.png,400,100\n01.png,,\n02.png,40,10\n")
    with refused("line 4.*it is 40×10 when upright.*the bucket 4×12"):
        list(load().loader(table))
    # The columns of a box are no picture's size.
    boxes = save(tmp_path / "boxes.csv", "image,x,y,width,height\n02.png,1,1,8,2\n")
    inputs = "inputs: {image: {kind: image}, boxes: {kind: boxes, format: xywh}}\n"
    pipeline = load(data="source: {boxes: [x, y, width, height]}", rest=inputs + STEPS)
    assert shapes_by_path(pipeline.loader(boxes)) == {"02.png": TALL}


@pytest.mark.filterwarnings("ignore::augspec.DataWarning")
def test_a_bad_file_is_replaced_from_its_own_bucket(tmp_path):
    folder_of(tmp_path, [(10, 40), *[(20, 20)] * 8, (10, 40), (40, 10)])
    for name in "00", "10":
        cut_in_half(tmp_path / f"{name}.png")
    save(tmp_path / "03.png", b"no picture")
    batches = {
        batch["image"].shape[1:3]: batch["source path"] for batch in load(data="on error: replace").loader(tmp_path)
    }
    assert batches[WIDE] == ["09.png"] * 2 and batches[SQUARE].count("04.png") == 2
    # Its bucket has no other.
    assert batches[TALL] == ["01.png"]
    loader = load(data="on error: skip").loader(tmp_path)
    assert len(column(loader, "index")) == 8 and len(loader.skipped) == 3


def test_a_batch_has_the_bytes_of_its_value_written_out(tmp_path):
    folder_of(tmp_path, [(20, 20), (10, 40), (40, 10)] * 6)
    for size in "{by aspect: [[8, 8], [4, 12], [12, 4]]}", "{by batch: [[8, 8], [4, 12], [12, 4]]}":
        pipeline = pickle.loads(pickle.dumps(load(size, "shuffle: true")))
        assert pipeline.fingerprint == augspec.load(pipeline.to_yaml(defaults=False)).fingerprint
        shapes = set()
        for batch in pipeline.loader(tmp_path, batch_size=2):
            call = {"image": [tmp_path / path for path in batch["source path"]], "epoch": 0, "index": batch["index"]}
            shapes.add(shape := batch["image"].shape[1:3])
            assert np.array_equal(load(list(shape)).batch(**call)["image"], batch["image"])
            assert np.array_equal(pipeline.batch(**call)["image"], batch["image"])
        assert len(shapes) == 3
    sizes = ["{by aspect: [[8, 8], [4, 12]]}", "{by batch: [[8, 8], [4, 12]]}", "[8, 8]"]
    assert len({load(size).fingerprint for size in sizes}) == 3


def test_values_by_batch_are_drawn_evenly_and_apart_beside_a_schedule():
    variables = "{a: {by batch: [1, 2]}, b: {by batch: [1, 2, 3]}, c: {by epoch: {0: 0, 1: 10}}}"
    pipeline = augspec.load(f"variables: {variables}\nsteps: [resize: {{size: [$(a + c), $b]}}]")
    loader = pipeline.loader(noise(600, 2, 2, 3), batch_size=1)
    for offset in 0, 10:
        shapes = [batch["image"].shape[1:3] for batch in loader]
        counts = [shapes.count((a + offset, b)) for a in (1, 2) for b in (1, 2, 3)]
        assert sum(counts) == 600 and all(abs(count - 100) < 4 * math.sqrt(100) for count in counts)


@pytest.mark.parametrize("size", ["{by aspect: [[8, 8], [4, 12], [12, 4]]}", "{by batch: [4, 6, 8]}"])
def test_a_dataloader_gets_the_loaders_batches(size):
    items = [{"image": noise(*shape, 3, seed=i)} for i, shape in enumerate([(20, 20), (10, 40), (40, 10)] * 7)]
    pipeline = augspec.load(f"variables: {{size: {size}}}\n{STEPS}data: {{shuffle: true}}")
    dataset = augspec.torch.Dataset(items, pipeline)
    for rank in 0, 1:
        theirs = torch.utils.data.DataLoader(dataset, 2, sampler=dataset.sampler(None, rank, 2), num_workers=rank)
        ours = pipeline.loader(items, batch_size=2, rank=rank, world_size=2)
        assert as_bytes(theirs) == as_bytes({"image": batch["image"]} for batch in ours)


def test_the_commands_follow_the_buckets(tmp_path):
    folder = folder_of(tmp_path / "photos", [(20, 20), (10, 40), (40, 10)] * 2)
    config = save(tmp_path / "buckets.yaml", load().to_yaml())
    cli("run", config, folder, "--output", tmp_path / "out")
    cli("verify", tmp_path / "out")
    assert {np.load(path)["image"].shape[1:3] for path in tmp_path.glob("out/*.npz")} == {SQUARE, WIDE, TALL}
    cli("preview", config, folder, "--samples", 6, "--output", tmp_path / "page.html")
    cli("preview", config, folder, "--index", 1, "--output", tmp_path / "one.html")
    page, one = ((tmp_path / name).read_text() for name in ("page.html", "one.html"))
    assert "4×12" in page and "12×4" in page and "4×12" in one and "12×4" not in one


def test_the_sdxl_recipe_tells_each_crop(tmp_path):
    y, x = np.mgrid[:200, :250]
    save(tmp_path / "a.png", np.dstack([y, x, x]).astype("u1"))
    save(tmp_path / "a.txt", "a ramp\n")
    buckets = {"variables.size.by aspect": [[100, 100]], "steps.resize.interpolation": "bilinear"}
    loader = augspec.load(CONFIGS / "sdxl.yaml", buckets).loader(tmp_path)
    lefts = set()
    for _ in range(5):
        (batch,) = loader
        assert batch["caption"] == ["a ramp"] and batch["source size"].tolist() == [[200, 250]]
        (matrix,) = batch["pixel_values matrix"]
        lefts.add(left := round(matrix[0, 2] / matrix[0, 0]))
        assert abs((batch["pixel_values"][0, 1, 50, 50] + 1) * 127.5 - (2 * (left + 50) + 0.5)) < 0.51
    assert len(lefts) > 1


def test_a_sampler_of_ones_own_keeps_to_the_buckets_and_draws_alike_on_all_ranks(tmp_path):
    folder_of(tmp_path, [(10, 40), (11, 40), (40, 10)])
    assert [batch["image"].shape[1:3] for batch in load().loader(tmp_path, batch_sampler=[[0, 1], [2]])] == [WIDE, TALL]
    with refused("02.png.*its batch has the bucket 4×12"):
        list(load().loader(tmp_path, batch_sampler=[[0, 2]]))
    loaders = [load("{by batch: [4, 6, 8]}").loader(tmp_path, batch_sampler=[[rank]] * 20) for rank in (0, 1)]
    first, second = ([batch["image"].shape for batch in loader] for loader in loaders)
    assert first == second and len(set(first)) == 3


def test_batches_come_in_one_order_on_any_ranks(tmp_path):
    folder_of(tmp_path, [(20, 20), (10, 40), (40, 10)] * 9)
    for seed in range(8):
        pipeline = augspec.load(load(data="shuffle: true"), {"seed": seed})
        one, four = (pipeline.loader(tmp_path, batch_size=8 // ranks, rank=0, world_size=ranks) for ranks in (1, 4))
        assert [batch["image"].shape[1:] for batch in one] == [batch["image"].shape[1:] for batch in four]
