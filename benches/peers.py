"""Runs a transform of each library as a contender that gives the collated batch."""

import importlib.util
from collections.abc import Callable, Sequence
from typing import Any

import augspec
import cv2
import numpy as np
import torch
from inputs import Array, pick
from timing import BATCH, Contender

Field = dict[str, Contender]
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def ours(config: Any, overrides: Any = None, threads: int = 1, **fields: Any) -> Contender:
    pipeline = augspec.load(config, overrides, threads)
    return lambda n: pipeline.batch(
        epoch=n, index=range(BATCH), **{key: pick(value, n) for key, value in fields.items()}
    )


def collated(transform: Callable[..., Sequence[Any]], *fields: Any) -> Contender:
    """Copies each sample's outputs into reused batches, so a peer pays for no allocation."""
    outputs = [np.empty((BATCH, *part.shape), np.asarray(part).dtype) for part in transform(*(f[0] for f in fields))]

    def run(number: int) -> object:
        for i, sample in enumerate(zip(*(pick(field, number) for field in fields), strict=True)):
            for output, part in zip(outputs, transform(*sample), strict=True):
                output[i] = part
        return outputs

    return run


def write_planes(
    planes: Sequence[Array], out: Array, mean: Sequence[float] = (0, 0, 0), std: Sequence[float] = (1, 1, 1)
) -> None:
    """Rescales and normalises uint8 planes straight into a sample's place in the batch."""
    for plane, slot, centre, spread in zip(planes, out, mean, std, strict=True):
        cv2.addWeighted(plane, 1 / (255 * spread), plane, 0, -centre / spread, slot, cv2.CV_32F)


def in_planes(views: Callable[[Any], Sequence[Array]], items: Any, *mean_and_std: Sequence[float]) -> Contender:
    """Like `collated`, for uint8 pictures that end as floats with their channels first. It saves the peer a copy."""
    outputs = [np.empty((BATCH, 3, *view.shape[:2]), np.float32) for view in views(items[0])]

    def run(number: int) -> object:
        for i, item in enumerate(pick(items, number)):
            for output, view in zip(outputs, views(item), strict=True):
                write_planes(cv2.split(view), output[i], *mean_and_std)
        return outputs

    return run


def tensors(images: Array) -> Any:
    """Channels last in memory, which torchvision resizes fastest."""
    return torch.from_numpy(images).permute(0, 3, 1, 2)


def dali_pipeline(graph: Callable[..., Any], *fields: Any) -> Field:
    """`graph` takes DALI's `fn`, its `types`, and a node for each field. Empty if DALI is not installed."""
    if not is_installed("nvidia") or not is_installed("nvidia.dali"):
        return {}
    from nvidia.dali import Pipeline, fn, types

    pipeline = Pipeline(BATCH, 1, None, prefetch_queue_depth=1, exec_async=False, exec_pipelined=False)
    with pipeline:
        layouts = [{1: None, 3: "HWC"}[field[0].ndim] for field in fields]
        sources = [fn.external_source(name=str(i), no_copy=True, layout=layout) for i, layout in enumerate(layouts)]
        pipeline.set_outputs(*graph(fn, types, *sources))
    pipeline.build()

    def run(number: int) -> object:
        for i, field in enumerate(fields):
            pipeline.feed_input(str(i), list(pick(field, number)))
        return pipeline.run()

    return {"DALI": run}


def dali_normalize(fn: Any, images: Any, flip: bool = True) -> Any:
    mean, std = [255 * m for m in MEAN], [255 * s for s in STD]
    mirror = fn.random.coin_flip() if flip else 0
    return fn.crop_mirror_normalize(images, mean=mean, std=std, mirror=mirror, output_layout="CHW")


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def only_writing(contender: Contender) -> Contender:
    """Fills arrays like the contender's outputs, and does nothing else."""
    outputs: Any = contender(0)
    arrays = [
        np.empty_like(array) for field in outputs.values() for array in (field if isinstance(field, list) else [field])
    ]
    return lambda _: [array.fill(1) for array in arrays]
