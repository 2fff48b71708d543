"""Each operator that a peer also has, always applied, on 500×375 uint8 photographs, into a collated batch.

An operator has a row only if the peer makes the same kind of picture by the same means. Fog, sun flare, spatter, plasma,
sensor noise and unsharp mask do not.
"""

import functools
import random
from collections.abc import Callable
from typing import Any

import albumentations as A
import cv2
import numpy as np
import torch
import yaml
from inputs import Array, Inputs, pick
from peers import collated, ours, tensors
from PIL import Image
from timing import Contender
from timm.data.auto_augment import augment_and_mix_transform, auto_augment_transform, rand_augment_transform
from torchvision.transforms import v2

BILINEAR, MEAN, STD = v2.InterpolationMode.BILINEAR, [124.0, 116.0, 104.0], [58.0, 57.0, 57.0]
AS_FLOAT = v2.ToDtype(torch.float32)

# A step, and the same in Albumentations and in torchvision.
STEPS: list[tuple[str, Any, Any]] = [
    (
        "affine: {angle: [-15, 15], scale: [0.8, 1.2]}",
        A.Affine((0.8, 1.2), rotate=(-15, 15)),
        v2.RandomAffine(15, None, (0.8, 1.2), None, BILINEAR),
    ),
    ("augmix", None, v2.AugMix()),
    ("auto augment", None, v2.AutoAugment()),
    ("auto contrast", A.AutoContrast(method="pil"), v2.RandomAutocontrast(1)),
    ("box blur", A.Blur((3, 7)), None),
    ("brightness contrast", A.RandomBrightnessContrast(), None),
    ("center crop: {size: 224}", A.CenterCrop(224, 224), v2.CenterCrop(224)),
    ("channel mask: {mask: [1, 0, 1]}", A.ChannelDropout(), None),
    ("channel shift", A.RGBShift(), None),
    ("channel shuffle", A.ChannelShuffle(), v2.RandomChannelPermutation()),
    ("coarse dropout", A.CoarseDropout(), None),
    (
        "color jitter: {brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.1}",
        A.ColorJitter(0.4, 0.4, 0.4, 0.1),
        v2.ColorJitter(0.4, 0.4, 0.4, 0.1),
    ),
    ("crop: {box: [50, 40, 350, 300]}", A.Crop(50, 40, 350, 300), None),
    (
        "downscale: {antialias: false}",
        A.Downscale((0.25, 0.75), {"upscale": cv2.INTER_LINEAR, "downscale": cv2.INTER_LINEAR}),
        None,
    ),
    ("elastic", A.ElasticTransform(50, 5, approximate=True), v2.ElasticTransform()),
    ("equalize", A.Equalize(), v2.RandomEqualize(1)),
    ("erasing", A.Erasing(), v2.RandomErasing(1)),
    ("gamma", A.RandomGamma(), None),
    ("gaussian blur: {sigma: [0.1, 2], size: 7}", A.GaussianBlur((7, 7), (0.1, 2)), v2.GaussianBlur(7)),
    ("gaussian noise: {std: [3, 12]}", A.GaussNoise((0.012, 0.047)), None),
    ("grayscale", A.ToGray(), v2.Grayscale(3)),
    ("grid distortion", A.GridDistortion(), None),
    ("horizontal flip: {p: 1}", A.HorizontalFlip(), v2.RandomHorizontalFlip(1)),
    (
        "hue saturation value: {hue: [-0.1, 0.1], saturation: [-0.1, 0.1], value: [-0.1, 0.1]}",
        A.HueSaturationValue(),
        None,
    ),
    ("instance normalize", A.Normalize(normalization="image_per_channel"), None),
    ("invert", A.InvertImg(), v2.RandomInvert(1)),
    ("jpeg compression", A.ImageCompression(quality_range=(50, 100)), v2.JPEG((50, 100))),
    ("median blur", A.MedianBlur((3, 7)), None),
    ("motion blur", A.MotionBlur((3, 7)), None),
    ("multiplicative noise", A.MultiplicativeNoise(per_channel=True, elementwise=True), None),
    (f"normalize: {{mean: {MEAN}, std: {STD}}}", A.Normalize(), v2.Compose([AS_FLOAT, v2.Normalize(MEAN, STD, True)])),
    ("optical distortion", A.OpticalDistortion(), None),
    ("pad: {size: 512}", A.PadIfNeeded(512, 512), v2.Pad([6, 68, 6, 69])),
    ("perspective", A.Perspective(), v2.RandomPerspective(p=1)),
    ("posterize", A.Posterize(4), v2.RandomPosterize(4, 1)),
    ("rand augment", None, v2.RandAugment()),
    ("random crop: {size: 224}", A.RandomCrop(224, 224), v2.RandomCrop(224)),
    (
        "random resized crop: {size: 224, antialias: false}",
        A.RandomResizedCrop((224, 224)),
        v2.RandomResizedCrop(224, antialias=False),
    ),
    ("rescale: {to: [0, 1]}", A.ToFloat(), v2.ToDtype(torch.float32, scale=True)),
    ("resize: {size: 256, antialias: false}", A.Resize(256, 256), v2.Resize((256, 256), antialias=False)),
    ("rotate: {angle: [-30, 30]}", A.Rotate(30), v2.RandomRotation(30, BILINEAR)),
    ("sharpen", A.Sharpen(), v2.RandomAdjustSharpness(2, 1)),
    ("solarize", A.Solarize(), v2.RandomSolarize(128, 1)),
    ("trivial augment", None, v2.TrivialAugmentWide()),
    ("vertical flip: {p: 1}", A.VerticalFlip(), v2.RandomVerticalFlip(1)),
    ("zoom out: {scale: 1.5}", None, v2.RandomZoomOut(side_range=(1.5, 1.5), p=1)),
    ("color matrix: {matrix: sepia}", A.ToSepia(), None),
    ("color space: {to: lab}", A.Lambda(lambda image, **_: cv2.cvtColor(image, cv2.COLOR_RGB2Lab)), None),
    ("impulse noise", A.SaltAndPepper(), None),
    ("iso noise: {specks: true}", A.ISONoise(), None),
    ("pca lighting: {shift: 0, stretch: [-0.1, 0.1]}", A.FancyPCA(), None),
    (
        "rain: {drops: 0.333, per: row, length: 0.125, blur: 7, blend: add}",
        A.RandomRain(brightness_coefficient=1),
        None,
    ),
    ("shadow: {region: [0, 0.5, 1, 1]}", A.RandomShadow(), None),
    ("snow", A.RandomSnow(), None),
    ("stain jitter: {background: 0.85, residual: false}", A.HEStain(), None),
    ("tone curve", A.RandomToneCurve(), None),
    ("uneven light", A.Illumination(), None),
]


def single(step: str, albumentations: Any, torchvision: Any, inputs: Inputs) -> dict[str, Contender]:
    field = {"augspec": ours({"steps": yaml.safe_load(f"[{step}]")}, image=inputs.photos)}
    if albumentations:
        albumentations.p = 1
        field["Albumentations"] = collated(lambda image: [albumentations(image=image)["image"]], inputs.photos)
    if torchvision:
        planes = tensors(inputs.photos)
        # It gets whichever memory layout suits the operator, and collates in that layout.
        field["torchvision"] = collated(lambda image: [torchvision(image).permute(1, 2, 0)], planes)
        field["torchvision (planar)"] = collated(lambda image: [torchvision(image)], planes.contiguous())
    if torchvision and not albumentations:
        pictures = [Image.fromarray(photo) for photo in inputs.photos]
        field["torchvision (Pillow)"] = collated(lambda picture: [np.asarray(torchvision(picture))], pictures)
    return field


# Rows that share an operator with another, or that need the photographs' objects: a step, and Albumentations'.
SHAPES: dict[str, tuple[str, Any]] = {
    "advanced blur": (
        "convolve: {size: [3, 7], sigma: [0.2, 1], sigma y: [0.2, 1], beta: [0.5, 8], noise: [0.9, 1.1]}",
        A.AdvancedBlur(beta_limit=(0.5, 8)),
    ),
    "defocus": ("convolve: {kernel: disc, softness: [0.1, 0.5]}", A.Defocus()),
    "ringing": ("convolve: {kernel: sinc, size: [7, 15]}, clip: {min: 0, max: 255}", A.RingingOvershoot()),
    "emboss": ("convolve: {kernel: emboss, amount: [0.2, 0.5]}, clip: {min: 0, max: 255}", A.Emboss()),
    "zoom blur": ("zoom blur", A.ZoomBlur()),
    "glass blur": ("glass blur", A.GlassBlur()),
    "morphology": ("morphology: {size: 3, width: 2}", A.Morphological()),
    "chromatic aberration": (
        "optical distortion: {distortion: 0, red: [-0.03, 0.03], blue: [-0.03, 0.03]}",
        A.ChromaticAberration(),
    ),
    "bicubic warp": ("rotate: {angle: [-30, 30], interpolation: bicubic}", A.Rotate(30, cv2.INTER_CUBIC)),
    "grid dropout": ("coarse dropout: {cells: 10, holes: 1, height: 0.5, width: 0.5}", A.GridDropout()),
    "grid shuffle": ("grid shuffle", A.RandomGridShuffle()),
}
WITH_OBJECTS: dict[str, tuple[str, Any]] = {
    "dropout of objects": ("coarse dropout: {mask fill: 0, objects: shrink}", A.CoarseDropout(fill_mask=0)),
    "mask dropout": ("mask dropout", A.MaskDropout()),
    "safe crop": ("safe crop, resize: {size: 224, antialias: false}", A.RandomSizedBBoxSafeCrop(224, 224)),
}


def with_objects(step: str, theirs: Any, inputs: Inputs) -> dict[str, Contender]:
    """Each photograph has three boxes, and a mask with an ellipse in each."""
    corners = np.array([[40, 30, 200, 180], [220, 90, 460, 330], [60, 220, 170, 340]], np.float32)
    mask = np.zeros(inputs.photos.shape[1:3], np.uint8)
    for number, (left, top, right, bottom) in enumerate(corners.tolist(), 1):
        cv2.ellipse(mask, (((left + right) / 2, (top + bottom) / 2), (right - left, bottom - top), 0), [number], -1)
    masks, boxes = (np.stack([one] * len(inputs.photos)) for one in (mask, corners))
    kinds = {"image": {"kind": "image"}, "mask": {"kind": "mask"}, "boxes": {"kind": "boxes"}}
    config = {"inputs": kinds, "steps": yaml.safe_load(f"[{step}]")}
    theirs.p = 1
    compose = A.Compose([theirs], A.BboxParams("pascal_voc"))

    def transform(image: Any, mask: Any, boxes: Any) -> list[Any]:
        done = compose(image=image, mask=mask, bboxes=boxes)
        return [done["image"], done["mask"]]

    return {
        "augspec": ours(config, image=inputs.photos, mask=masks, boxes=boxes),
        "Albumentations": collated(transform, inputs.photos, masks, boxes),
    }


def mixing(step: str, theirs: Any, inputs: Inputs) -> dict[str, Contender]:
    labels, planes = np.arange(len(inputs.photos)), tensors(inputs.photos)
    config = {"inputs": {"image": {"kind": "image"}, "label": {"kind": "label", "classes": 1000}}, "steps": [step]}
    # torchvision's mixup needs floats.
    prepare = AS_FLOAT if step == "mixup" else v2.Identity()
    return {
        "augspec": ours(
            config,
            {"outputs.image.dtype": "float32" if step == "mixup" else "uint8"},
            image=inputs.photos,
            label=labels,
        ),
        "torchvision": lambda n: theirs(prepare(pick(planes, n)), torch.from_numpy(pick(labels, n))),
    }


def timms(name: str, preset: str, make: Callable[..., Any], inputs: Inputs) -> dict[str, Contender]:
    theirs, pictures = make(preset, {}), [Image.fromarray(photo) for photo in inputs.photos]
    return {
        "augspec": ours({"steps": [{name: {"preset": preset}}]}, image=inputs.photos),
        "timm": collated(lambda picture: [np.asarray(theirs(picture))], pictures),
    }


def matching(inputs: Inputs) -> dict[str, Contender]:
    theirs = A.HistogramMatching(p=1)
    before = np.roll(inputs.photos, 1, 0)
    return {
        "augspec": ours({"steps": ["match histogram"]}, image=inputs.photos),
        "Albumentations": collated(
            lambda image, other: [theirs(image=image, hm_metadata=[other])["image"]], inputs.photos, before
        ),
    }


def beside_opencv(step: str, theirs: Callable[[Array], Array], inputs: Inputs) -> dict[str, Contender]:
    """Where Albumentations gives a view, its row would only time NumPy's slow copy of it."""
    return single(step, None, None, inputs) | {"OpenCV": collated(lambda image: [theirs(image)], inputs.photos)}


def quarter_turns(image: Array) -> Array:
    square = image[:, 62:437]
    turn = random.choice([None, cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_COUNTERCLOCKWISE])
    return square if turn is None else np.asarray(cv2.rotate(square, turn))


def _name(step: str) -> str:
    (name,) = last if isinstance(last := yaml.safe_load(f"[{step}]")[-1], dict) else [last]
    return str(name)


OPERATORS: dict[str, Callable[[Inputs], dict[str, Contender]]] = {
    **{_name(row[0]): functools.partial(single, *row) for row in STEPS},
    "timm's rand augment": functools.partial(timms, "rand augment", "rand-m9-mstd0.5-inc1", rand_augment_transform),
    "timm's auto augment": functools.partial(timms, "auto augment", "v0", auto_augment_transform),
    "timm's augmix": functools.partial(timms, "augmix", "augmix-m3", augment_and_mix_transform),
    **{name: functools.partial(single, *row, None) for name, row in SHAPES.items()},
    **{name: functools.partial(with_objects, *row) for name, row in WITH_OBJECTS.items()},
    "mixup": functools.partial(mixing, "mixup", v2.MixUp(num_classes=1000)),
    "cutmix": functools.partial(mixing, "cutmix", v2.CutMix(num_classes=1000)),
    "match histogram": matching,
    "transpose": functools.partial(beside_opencv, "transpose", cv2.transpose),
    "rotate 90": functools.partial(beside_opencv, "center crop: {size: 375}, rotate 90", quarter_turns),
    "white balance": functools.partial(single, "color matrix: {temperature: [3000, 15000]}", A.PlanckianJitter(), None),
    "clahe in Lab": functools.partial(single, "clahe: {lab: true}", A.CLAHE(), None),
}
