"""Each workload, in augspec and in each peer that can express it."""

import random
from collections.abc import Callable
from typing import Any

import albumentations as A
import by_hand
import cv2
import numpy as np
import torch
import yaml
from inputs import CONFIGS, Array, Inputs, pick
from peers import MEAN, STD, Field, collated, dali_normalize, dali_pipeline, in_planes, is_installed, ours, tensors
from timing import BATCH, Contender
from torchvision.transforms import v2

CROPS = {"dest size": 64, "random crop": True, "shared crops": False, "min crop size": 32}
IMAGENET = A.Compose([A.RandomResizedCrop((224, 224)), A.HorizontalFlip(), A.Normalize(MEAN, STD)])


def channels_first(transform: Any, image: Array) -> list[Array]:
    return [transform(image=image)["image"].transpose(2, 0, 1)]


def ultra_grid(inputs: Inputs) -> Field:
    images = inputs.sized(218, 178)
    config = CROPS | {"ultra grid": True, "subsample": {"N": 1024}, "extras": ["sobel"]}
    return {"augspec": ours(config, image=images), "OpenCV": by_hand.ultra_grid(images)}


def ultra_grid_with_blur(inputs: Inputs) -> Field:
    images = inputs.sized(218, 178)
    return {"augspec": ours(CONFIGS / "ultra-grid.yaml", image=images), "OpenCV": by_hand.ultra_grid(images, blur=True)}


def per_image(inputs: Inputs) -> Field:
    images = inputs.sized(218, 178)
    return {"augspec": ours(CROPS, image=images), "OpenCV": by_hand.per_image(images)}


def _torchvision_imagenet() -> Any:
    steps = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.ToDtype(torch.float32)]
    return v2.Compose([*steps, v2.Normalize([255 * m for m in MEAN], [255 * s for s in STD], inplace=True)])


def imagenet(inputs: Inputs) -> Field:
    photos, transform = inputs.photos, _torchvision_imagenet()

    def opencv(image: Array) -> list[Array]:
        return [by_hand.maybe_flipped(by_hand.random_resized_crop(image, 224))]

    return {
        "OpenCV": in_planes(opencv, photos, MEAN, STD),
        "augspec": ours(CONFIGS / "imagenet.yaml", image=photos),
        "Albumentations": collated(lambda image: channels_first(IMAGENET, image), photos),
        "torchvision": collated(lambda image: [transform(image)], tensors(photos)),
        **dali_pipeline(lambda fn, _, images: [dali_normalize(fn, fn.random_resized_crop(images, size=224))], photos),
    }


def style_transfer(inputs: Inputs) -> Field:
    jitter = A.ColorJitter(0.15, 0.2, 0.2, 0, p=1)
    theirs = A.Compose([A.SmallestMaxSize(512), A.RandomCrop(256, 256), A.HorizontalFlip(), jitter, A.ToFloat()])
    steps = [v2.Resize(512), v2.RandomCrop(256), v2.RandomHorizontalFlip(), v2.ColorJitter(0.15, 0.2, 0.2)]
    transform = v2.Compose([*steps, v2.ToDtype(torch.float32, scale=True)])

    def opencv(image: Array) -> list[Array]:
        """It resizes only what the crop keeps."""
        height, width = image.shape[:2]
        side = min(height, width) // 2
        box = by_hand.Box(random.randint(0, width - side), random.randint(0, height - side), side, side)
        return [jitter(image=by_hand.maybe_flipped(by_hand.resized(image, box, 256)))["image"]]

    def graph(fn: Any, _: Any, images: Any) -> list[Any]:
        def around(centre: float, spread: float) -> Any:
            return fn.random.uniform(range=[centre - spread, centre + spread])

        place = {"crop_pos_x": around(0.5, 0.5), "crop_pos_y": around(0.5, 0.5), "mirror": fn.random.coin_flip()}
        images = fn.resize_crop_mirror(images, resize_shorter=512, crop=[256, 256], **place)
        images = fn.color_twist(images, brightness=around(1, 0.15), contrast=around(1, 0.2), saturation=around(1, 0.2))
        return [fn.crop_mirror_normalize(images, std=255.0, output_layout="CHW")]

    return {
        "augspec": ours(CONFIGS / "style-transfer-train.yaml", image=inputs.photos),
        "OpenCV": in_planes(opencv, inputs.photos),
        "Albumentations": collated(lambda image: channels_first(theirs, image), inputs.photos),
        "torchvision": collated(lambda image: [transform(image)], tensors(inputs.photos)),
        **dali_pipeline(graph, inputs.photos),
    }


def segmentation(inputs: Inputs) -> Field:
    photos, masks = inputs.photos, (inputs.photos[..., 0] // 32).astype(np.uint16)
    theirs = A.Compose([A.Resize(512, 512)])
    images_out, masks_out = np.empty((BATCH, 512, 512, 3), np.float32), np.empty((BATCH, 512, 512), np.uint16)

    def albumentations(number: int) -> None:
        for i, (image, mask) in enumerate(zip(pick(photos, number), pick(masks, number), strict=True)):
            sample = theirs(image=image, mask=mask)
            images_out[i], masks_out[i] = sample["image"], sample["mask"]

    def graph(fn: Any, types: Any, images: Any, ids: Any) -> list[Any]:
        resized = fn.resize(images, size=[512, 512], dtype=types.FLOAT)
        return [resized, fn.resize(ids, size=[512, 512], interp_type=types.INTERP_NN, antialias=False)]

    field = {"augspec": ours(CONFIGS / "segmentation.yaml", image=photos, mask=masks), "Albumentations": albumentations}
    if is_installed("jax"):
        import jax

        def resize(images: Any, ids: Any) -> Any:
            resized = jax.image.resize(images.astype("float32"), images_out.shape, "bilinear")
            return resized, jax.image.resize(ids, masks_out.shape, "nearest")

        compiled = jax.jit(resize)
        field["JAX"] = lambda n: jax.block_until_ready(compiled(pick(photos, n), pick(masks, n)))
    return field | dali_pipeline(graph, photos, masks[..., None])


def eurosat(inputs: Inputs) -> Field:
    tiles, path = inputs.bands(64, 13).astype(np.uint16) * np.uint16(20), CONFIGS / "eurosat-train.yaml"
    clip, normalize = (next(iter(step.values())) for step in yaml.safe_load(path.read_text())["steps"][3:5])
    # Whole tiles of constants spare NumPy its slow broadcast over a last axis of 13.
    top, mean, std = (np.tile(np.float32(row), (64, 64, 1)) for row in (clip["max"], *normalize.values()))
    gain = 1 / std
    out = np.empty((BATCH, *top.shape), np.float32)
    library = A.Compose([A.RandomRotate90(p=1), A.HorizontalFlip()])

    def with_numpy(turn: Callable[[Array], Array]) -> Contender:
        def run(number: int) -> None:
            for tile, slot in zip(pick(tiles, number), out, strict=True):
                np.minimum(np.ascontiguousarray(turn(tile)), top, out=slot)
                slot -= mean
                slot *= gain

        return run

    field = {
        "augspec": ours(path, image=tiles),
        "NumPy": with_numpy(lambda tile: np.rot90(tile, random.randrange(4))[:, :: random.choice([1, -1])]),
        "Albumentations": with_numpy(lambda tile: library(image=tile)["image"]),
    }
    if is_installed("tensorflow"):
        import tensorflow as tf

        def one(tile: Any) -> Any:
            turned = tf.image.rot90(tile, tf.random.uniform([], 0, 4, tf.int32))
            return (tf.minimum(tf.cast(tf.image.random_flip_left_right(turned), tf.float32), top) - mean) * gain

        whole = tf.function(lambda batch: tf.map_fn(one, batch, fn_output_signature=tf.float32))
        field["TensorFlow"] = lambda n: whole(pick(tiles, n).view(np.int16))
    return field


def simmim(inputs: Inputs) -> Field:
    tiles, rng = inputs.bands(192, 7).astype(np.float32) / np.float32(255), np.random.default_rng(0)
    theirs = A.Compose([A.RandomResizedCrop((192, 192), interpolation=cv2.INTER_CUBIC)])
    transform = v2.RandomResizedCrop(192, interpolation=v2.InterpolationMode.BICUBIC, antialias=False)

    def mask() -> Array:
        return (rng.permutation(36) < 22).astype(np.int64).reshape(6, 6).repeat(8, 0).repeat(8, 1)

    return {
        "augspec": ours(CONFIGS / "simmim.yaml", image=tiles),
        "OpenCV": collated(lambda tile: [by_hand.random_resized_crop(tile, 192, cv2.INTER_CUBIC), mask()], tiles),
        "Albumentations": collated(lambda tile: [theirs(image=tile)["image"], mask()], tiles),
        "torchvision": collated(lambda tile: [transform(tile).permute(1, 2, 0), mask()], tensors(tiles)),
    }


WORKLOADS: dict[str, Callable[[Inputs], Field]] = {
    "ultra grid": ultra_grid,
    "ultra grid, with blur": ultra_grid_with_blur,
    "per-image crops": per_image,
    "imagenet": imagenet,
    "style transfer": style_transfer,
    "segmentation": segmentation,
    "eurosat": eurosat,
    "simmim": simmim,
}
