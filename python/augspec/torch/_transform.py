"""A pipeline as a torchvision transform."""

from typing import Any

import torch

from .._data.fields import Fields
from .._errors import ConfigError
from .._pipeline import Pipeline
from ._common import Unkeyed, next_seed, tensors

# A transform sees neither the dataset nor the labels.
OF_THE_DATASET = ("only", "where", "split", "limit", "windows", "classes", "weights", "repeats", "shuffle buffer")


class Transform(Unkeyed):
    """One picture in, one tensor out, wherever a torchvision transform may stand.

    The picture is a PIL image, an array `[H, W, C]`, a tensor `[C, H, W]`, a path or a file's bytes. The tensor has the
    config's layout: say `outputs: {image: {layout: chw}}` for a model. Each call takes a seed from torch's generator.
    """

    # Stored pickles name it so.
    __module__ = "augspec.torch"

    def __init__(self, pipeline: Pipeline) -> None:
        super().__init__(pipeline)
        fields = Fields(pipeline._native)
        if len(fields.needed) != 1:
            raise ConfigError(
                f"a transform takes one picture, and the inputs are {fields.needed}; use augspec.torch.Dataset"
            )
        if pipeline._native.reads_batch():
            raise ConfigError(
                "a transform sees one picture at a time, and a step mixes samples; use augspec.torch.Dataset or Loader"
            )
        if key := next((key for key in OF_THE_DATASET if fields.data[key] is not None), None):
            raise ConfigError(
                f"a transform sees only pictures, and cannot follow `data.{key}`; use augspec.torch.Dataset or Loader, "
                f'or load the config with `{{"data.{key}": None}}`'
            )
        self._field = fields.needed[0]

    def __call__(self, picture: Any) -> torch.Tensor:
        channels = self.pipeline._inputs[self._field].get("channels", 1)
        is_planar = isinstance(picture, torch.Tensor) and picture.ndim == 3 and picture.shape[0] == channels
        if is_planar:
            picture = picture.permute(1, 2, 0)
        call = {self._field: picture}, self._told_epoch(), None, True, self.pipeline._convert
        outputs: dict[str, torch.Tensor] = tensors(self.pipeline._native.run_from_seed(call, next_seed()))
        if len(outputs) != 1:
            raise ConfigError(
                f"a transform gives one tensor, and the outputs are {list(outputs)}; name one in `keep`, or use "
                "augspec.torch.Dataset"
            )
        return outputs.popitem()[1]

    def __repr__(self) -> str:
        return f"augspec.torch.Transform({self.pipeline.fingerprint})"
