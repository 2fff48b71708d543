"""Hugging Face's image processors, against the library."""

import contextlib
import json
import pickle
import re

import augspec
import numpy as np
import pytest
import transformers
from helpers import CONFIGS, cli, load, noise, save
from PIL import Image
from transformers.image_transforms import get_size_with_aspect_ratio
from transformers.image_utils import get_image_size_for_max_height_width
from transformers.models.auto.image_processing_auto import IMAGE_PROCESSOR_MAPPING_NAMES as MODELS
from transformers.models.dpt.image_processing_dpt import get_resize_output_image_size as dpt_size
from transformers.models.qwen2_vl.image_processing_qwen2_vl import smart_resize
from transformers.models.siglip2.image_processing_siglip2 import get_image_size_for_max_num_patches

PROMISED = "ViT CLIP Siglip Siglip2 Bit DINOv3ViT ConvNext Beit Detr RTDetr Segformer Sam DPT Qwen2VL"
SHAPES = [(375, 500), (333, 211), (224, 224), (17, 23), (1, 1), (5, 160), (301, 9), (900, 1400)]


def picture(height, width):
    """Ramps and grain, with black bars on white, where filters overshoot."""
    y, x = np.mgrid[:height, :width]
    image = np.stack([x * 200 / width, y * 200 / height, 100 + 90 * np.sin(x / 9 + y / 5)], -1)
    image = (image + noise(height, width, 3) // 6).astype("u1")
    image[: height // 3] = np.where(x[: height // 3, :, None] % 11 < 4, 0, 255)
    return Image.fromarray(image)


PICTURES = [picture(*shape) for shape in SHAPES]


def processor_of(name, **keys):
    return getattr(transformers, f"{name}ImageProcessor")(**keys)


def assert_agrees(pipeline, processor, pictures):
    theirs = {name: value.numpy() for name, value in processor(pictures, return_tensors="pt").items()}
    ours = pipeline.batch(image=pictures)
    kinds = [{name: (value.shape, value.dtype) for name, value in batch.items()} for batch in (ours, theirs)]
    assert kinds[0] == kinds[1], pictures
    level = processor.rescale_factor if processor.do_rescale else 1
    level /= np.max(processor.image_std) if processor.do_normalize else 1
    difference = np.abs(ours.pop("pixel_values").astype("f4") - theirs["pixel_values"])
    assert difference.mean() < level, pictures
    assert all(np.array_equal(ours[name], theirs[name]) for name in ours), pictures


def agrees_where_it_works(pipeline, processor, pictures):
    """The count of pictures that the library took."""
    count = 0
    for one in pictures:
        try:
            assert_agrees(pipeline, processor, [one])
            count += 1
        except (RuntimeError, ValueError):
            # The library rounds a side to nothing, or cannot pad it.
            with pytest.raises((RuntimeError, ValueError)):
                processor([one])
    return count


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        *[(name, {}) for name in ["ViT", "CLIP", "Siglip", "Siglip2", "DINOv3ViT", "Beit", "Qwen2VL", "DPT"]],
        ("Bit", {"size": {"shortest_edge": 256}, "image_mean": [0.485, 0.456, 0.406]}),
        ("CLIP", {"size": 61, "crop_size": {"height": 64, "width": 90}}),
        ("CLIP", {"do_resize": False, "crop_size": 100}),
        ("ViT", {"size": [30, 50], "resample": 0, "do_rescale": False, "do_normalize": False}),
        ("ViT", {"size": 64, "do_normalize": False, "rescale_factor": 0.01}),
        ("ViT", {"size": {"max_height": 99, "max_width": 120}, "do_pad": True, "pad_size": 120}),
        ("DINOv3ViT", {"size": {"shortest_edge": 70}, "resample": 3, "do_center_crop": True, "crop_size": 64}),
        ("ConvNext", {}),
        ("ConvNext", {"size": 224, "crop_pct": 0.95}),
        ("Beit", {"size": 256, "do_center_crop": True}),
        ("Detr", {"size": 200, "max_size": 333}),
        ("Detr", {"size": {"max_height": 150, "max_width": 200}, "pad_size": {"height": 160, "width": 200}}),
        ("Detr", {"size": {"height": 50, "width": 60}, "do_pad": False}),
        ("RTDetr", {"size": {"height": 160, "width": 160}}),
        ("Segformer", {"size": 128, "do_reduce_labels": True, "do_center_crop": True, "crop_size": 64}),
        ("Sam", {"size": {"longest_edge": 250}, "pad_size": 256}),
        ("DPT", {"size": 140, "keep_aspect_ratio": True, "ensure_multiple_of": 14}),
        ("DPT", {"size": 100, "ensure_multiple_of": 32}),
        ("DPT", {"do_resize": False, "do_pad": True, "size_divisor": 14}),
        ("Siglip2", {"patch_size": 14, "max_num_patches": 100}),
        ("Qwen2VL", {"min_pixels": 64 * 32 * 32, "max_pixels": 100 * 32 * 32, "patch_size": 16}),
        ("PoolFormer", {"size": {"height": 100, "width": 120}, "crop_size": 96}),
    ],
    ids=str,
)
def test_a_processor_agrees_on_pictures_of_many_shapes(name, keys):
    processor = processor_of(name, **keys)
    assert agrees_where_it_works(augspec.convert(processor, strict=True), processor, PICTURES) >= len(PICTURES) - 2


@pytest.mark.parametrize("name", ["CLIP", "Detr", "Sam", "Siglip2", "Qwen2VL"])
def test_a_batch_of_mixed_sizes_agrees_from_a_loader_too(name, tmp_path):
    processor = processor_of(name)
    pipeline = pickle.loads(pickle.dumps(augspec.convert(processor)))
    assert_agrees(pipeline, processor, PICTURES[:3])
    for number, one in enumerate(PICTURES[:3]):
        one.save(tmp_path / f"{number}.png")
    [loaded] = pipeline.loader(tmp_path, batch_size=3)
    called = pipeline.batch(image=PICTURES[:3])
    assert list(loaded) == [*called, "index"]
    assert all(np.array_equal(loaded[name], called[name]) for name in called)
    for config in pipeline.to_yaml(), pipeline.to_yaml(defaults=False):
        assert augspec.load(config).fingerprint == pipeline.fingerprint


def test_every_class_of_the_library_agrees_by_its_defaults_or_is_refused(tmp_path):
    converted = {}
    names = {name for name in dir(transformers) if re.fullmatch(r"\w+ImageProcessor", name)}
    assert len(names) > 100
    for name in sorted(names):
        file = save(tmp_path / f"{name}.json", json.dumps({"image_processor_type": name}))
        try:
            converted[name] = augspec.convert(file)
        except augspec.ConfigError as error:
            assert f"`{name}` has no counterpart" in str(error)
            continue
        processor = getattr(transformers, name)()
        assert augspec.convert(processor).fingerprint == converted[name].fingerprint, name
        assert_agrees(converted[name], processor, [PICTURES[1]])
        # What a bare number means differs between the classes.
        with contextlib.suppress(augspec.ConfigError):
            bare = augspec.convert(save(file, json.dumps({"image_processor_type": name, "size": 96})))
            assert_agrees(bare, getattr(transformers, name)(size=96), [PICTURES[1]])
    assert {f"{name}ImageProcessor" for name in PROMISED.split()} <= set(converted)

    save(tmp_path / "preprocessor_config.json", "{}")
    for model_type, classes in MODELS.items():
        save(tmp_path / "config.json", json.dumps({"model_type": model_type}))
        with contextlib.suppress(augspec.ConfigError):
            assert augspec.convert(tmp_path).fingerprint == converted[classes["torchvision"]].fingerprint, model_type


def sam_size(size):
    return processor_of("Sam")._get_preprocess_shape(size, 1024)


def depth_size(size):
    found = dpt_size(np.empty((0, *size)), (518, 518), True, 14)
    return found.height, found.width


@pytest.mark.parametrize(
    ("name", "keys", "rule"),
    [
        ("Detr", {}, lambda size: get_size_with_aspect_ratio(size, 800, 1333)),
        (
            "Detr",
            {"size": {"max_height": 640, "max_width": 800}},
            lambda size: get_image_size_for_max_height_width(size, 640, 800),
        ),
        ("Sam", {}, sam_size),
        ("DPT", {"size": 518, "keep_aspect_ratio": True, "ensure_multiple_of": 14}, depth_size),
        ("Siglip2", {}, lambda size: get_image_size_for_max_num_patches(*size, 16, 256)),
        ("Qwen2VL", {}, lambda size: smart_resize(*size)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_sides_are_exact_for_a_thousand_sizes(name, keys, rule):
    pipeline = augspec.convert(processor_of(name, **keys))
    rng = np.random.default_rng(0)
    # Round numbers make the ties.
    sizes = [
        *rng.integers(20, 3000, (600, 2)),
        *rng.integers(1, 60, (300, 2)) * 50,
        *rng.integers(2, 200, (300, 2)) * 14,
    ]
    sizes += [(1334, side) for side in range(500, 520)] + [(2048, side) for side in range(21, 41)]
    for height, width in np.array(sizes).tolist():
        blank = np.empty((height, width, 3), "u1")
        matrix = pipeline.geometry(image=blank, epoch=0, index=0)["pixel_values"].matrix
        expected = rule((height, width))
        # The library then fails to resize.
        if 0 not in expected:
            assert (round(height / matrix[1, 1]), round(width / matrix[0, 0])) == expected, (height, width)


def test_the_naflex_recipe_is_siglip_2s_processor():
    assert_agrees(augspec.load(CONFIGS / "naflex.yaml"), processor_of("Siglip2"), PICTURES)


def transparent_pictures():
    rgba = Image.fromarray(noise(20, 30, 4))
    palette = rgba.convert("RGB").quantize(8)
    palette.info["transparency"] = 3
    keyed = Image.fromarray(noise(20, 30, 3) // 128 * 100)
    keyed.info["transparency"] = (100, 0, 100)
    return [rgba, rgba.convert("LA"), palette, keyed, rgba.convert("L")]


@pytest.mark.parametrize("one", transparent_pictures(), ids=lambda one: one.mode)
def test_transparent_pixels_show_the_background(one, tmp_path):
    processor = processor_of("CLIP", size=20, crop_size=20)
    assert_agrees(augspec.convert(processor), processor, [one])
    one.save(tmp_path / "file.png")
    expected = Image.alpha_composite(Image.new("RGBA", one.size, (255, 128, 0)), one.convert("RGBA"))
    for channels, mode in (3, "RGB"), (1, "L"):
        pipeline = load("", f"image: {{kind: image, channels: {channels}, background: [255, 128, 0]}}")
        for given in one, tmp_path / "file.png":
            assert np.array_equal(pipeline(image=given)["image"].squeeze(), expected.convert(mode))


@pytest.mark.parametrize(
    "saved",
    [
        {"feature_extractor_type": "ViTFeatureExtractor", "size": 96, "resample": 2},
        {"feature_extractor_type": "CLIPFeatureExtractor", "size": 96, "crop_size": 96, "do_center_crop": True},
        {"feature_extractor_type": "DetrFeatureExtractor", "size": 96, "max_size": 120, "format": "coco_detection"},
        {"feature_extractor_type": "DetrFeatureExtractor", "size": 96, "pad_and_return_pixel_mask": False},
        {"feature_extractor_type": "SegformerFeatureExtractor", "size": 96, "reduce_labels": True},
        {"image_processor_type": "DINOv3ViTImageProcessorFast", "data_format": "channels_first", "device": None},
        {"image_processor_type": "Qwen2VLImageProcessor", "max_pixels": 20000, "processor_class": "Qwen2VLProcessor"},
        {"image_processor_type": "CLIPImageProcessor", "do_center_crop": None},
        {"size": 96},
    ],
    ids=str,
)
def test_a_file_means_what_the_library_reads_in_it(saved, tmp_path):
    file = save(tmp_path / "preprocessor_config.json", "\ufeff" + json.dumps(saved))
    save(tmp_path / "config.json", '{"model_type": "vit"}')
    pipeline = augspec.load(cli("import", file))
    assert augspec.convert(tmp_path).fingerprint == pipeline.fingerprint
    save(file, json.dumps(saved))
    assert_agrees(pipeline, transformers.AutoImageProcessor.from_pretrained(tmp_path), [PICTURES[0]])


def test_a_whole_processor_converts_live_and_from_its_folder(tmp_path):
    whole = transformers.SamProcessor(processor_of("Sam", size={"longest_edge": 64}, pad_size=64))
    pipeline = augspec.convert(whole)
    assert_agrees(pipeline, whole.image_processor, PICTURES[:2])
    whole.save_pretrained(tmp_path)
    assert augspec.load(cli("import", tmp_path)).fingerprint == pipeline.fingerprint
    assert (
        augspec.convert(transformers.SamImageProcessorPil(size={"longest_edge": 64}, pad_size=64)).fingerprint
        == pipeline.fingerprint
    )


def test_a_whole_processors_own_keys_win_as_when_it_is_called():
    whole = transformers.Siglip2Processor(processor_of("Siglip2", max_num_patches=64), transformers.GemmaTokenizer())
    expected = whole(images=PICTURES[0], return_tensors="np")["spatial_shapes"]
    assert np.array_equal(augspec.convert(whole).batch(image=PICTURES[:1])["spatial_shapes"], expected)


def test_other_inputs_follow_the_picture_and_that_is_said():
    with pytest.warns(augspec.ConfigWarning, match="`mask` moves with the picture"):
        pipeline = augspec.convert(processor_of("Segformer", size=8), inputs={"mask": {"kind": "mask"}})
    assert pipeline(image=PICTURES[3], mask=np.ones(SHAPES[3], "u1"))["mask"].tolist() == [[1] * 8] * 8


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"do_sharpen": False}, "`do_sharpen` is not understood for ViTImageProcessor"),
        ({"crop_pct": 0.9}, "`crop_pct` is not understood"),
        ({"auto_map": {"AutoImageProcessor": "own.ViTImageProcessor"}}, "`auto_map` is not understood"),
        ({"resample": 5}, "`resample: 5` has no counterpart"),
        ({"resample": None}, "`resample: null`"),
        ({"size": {"height": 10}}, "`size: "),
        ({"size": -3}, "`size: -3`"),
        ({"size": 2**40}, "does not pass augspec's checks"),
        ({"do_resize": "yes"}, "give true or false"),
        ({"do_center_crop": True}, "`crop_size: null`"),
        ({"image_std": [1, 1]}, "`std` has 2 values"),
        ({"data_format": "channels_last"}, "`data_format: "),
        ({"image_processor_type": None}, "does not name its class"),
    ],
    ids=str,
)
def test_what_is_not_understood_is_an_error(keys, message, tmp_path):
    file = save(tmp_path / "preprocessor_config.json", json.dumps({"image_processor_type": "ViTImageProcessor"} | keys))
    with pytest.raises(augspec.ConfigError, match=f"preprocessor_config.json: (?s:.*){re.escape(message)}"):
        augspec.convert(file)


def test_other_things_are_refused(tmp_path):
    class ViTImageProcessor(transformers.ViTImageProcessor):
        pass

    with pytest.raises(augspec.ConfigError, match="has code of its own"):
        augspec.convert(ViTImageProcessor())
    with pytest.raises(augspec.ConfigError, match="AutoImageProcessor.from_pretrained"):
        augspec.convert("google/vit-base-patch16-224")
    assert "preprocessor_config.json" in cli("import", tmp_path, status=1)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("max patches: 16", "the patches have no size"),
        ("area: [900, 100]", "run backwards"),
        ("area: [224, 448], multiple: 28", "not the lengths of sides"),
        ("area: [100, 900], size: 8", "more than one size"),
        ("shorter side: 8, max size: 20, multiple: 4", "does not go with"),
    ],
)
def test_bounds_that_cannot_work_are_refused(keys, message):
    with pytest.raises(augspec.ConfigError, match=message):
        load(f"resize: {{{keys}}}")
