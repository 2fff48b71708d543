"""Another library's live pipeline as one of augspec's. Python describes it, and Rust translates."""

import json
import sys
import warnings
from collections.abc import Mapping
from typing import Any

from .. import _native
from .._errors import ConfigError, ConfigWarning
from .._pipeline import Pipeline, load
from .._steps import Step
from .._values import config_text
from . import albumentations, originals, torchvision, transformers
from .originals import Library, Original, adopt

LIBRARIES: list[Library] = [albumentations, torchvision]

# Pickles of converted pipelines import these modules by names that no move of a file may change.
sys.modules.update({module.PICKLED_AS: module for module in (originals, albumentations, torchvision)})


def _declares_fields(inputs: Any) -> bool:
    return isinstance(inputs, Mapping) and all(isinstance(one, Mapping | None) for one in inputs.values())


def translate(transform: Any, inputs: Mapping[str, Any] | None = None) -> tuple[str, list[Original], list[str]]:
    """The config, its own steps, and a sentence for each difference."""
    library = next((one for one in LIBRARIES if one.owns(transform)), None)
    if library is None and not transformers.owns(transform):
        raise ConfigError(
            f"a {type(transform).__name__} cannot be converted; give a transform of torchvision, timm or "
            "Albumentations, a Compose of them, or an image processor of transformers"
        )
    if inputs is not None and not _declares_fields(inputs):
        raise ConfigError(f'`inputs` is {inputs!r}; give fields as a config has them: {{"mask": {{"kind": "mask"}}}}')
    if library is None:
        answer = json.loads(_native.translate(config_text(transformers.describe(transform) | {"inputs": inputs}), str))
        return answer["config"] + "\n", [], answer["differences"]
    live: list[Any] = []
    steps: dict[str, Original] = {}

    def number(one: Any) -> int:
        if isinstance(one, Step):
            raise ConfigError(
                f"{one} is augspec's, and would not get the arrays that it expects there; convert without it, add "
                f"`- {one._name}` to the pipeline's YAML, and load that with `steps=[…]`"
            )
        live.append(one)
        return len(live) - 1

    def make_step(request: str) -> str:
        place = json.loads(request)
        step = adopt(library, live[place["id"]], place["inputs"], place["image"], taken=steps)
        steps[step._name] = step
        return step._signature

    described = library.describe(transform, number) | {"inputs": inputs}
    answer = json.loads(_native.translate(config_text(described), make_step))
    own = [steps[name] for name in answer["own"]]
    return answer["config"] + "\n", own, answer["differences"] + [one for step in own for one in step.differences]


def convert(
    transform: Any,
    *,
    inputs: Mapping[str, Mapping[str, Any] | None] | None = None,
    threads: int | None = None,
    strict: bool = False,
) -> Pipeline:
    """Makes a pipeline of a live transform of torchvision, timm or Albumentations, or of a Hugging Face processor.

    A processor may also be given as its model's folder or its `preprocessor_config.json`. Its input is `image`.

    The pipeline has the original's inputs, distribution of results, dtype and layout. `inputs` adds or changes fields, in a
    config's words, as in `{"mask": {"kind": "mask"}}`; `None` leaves one out. A transform with no counterpart becomes
    an own step that calls the original. One `ConfigWarning` lists those and every approximation; with `strict`, it is
    a `ConfigError`.
    """
    config, steps, differences = translate(transform, inputs)
    message = "\n  ".join(["the converted pipeline differs from the original", *differences])
    if differences and strict:
        raise ConfigError(f"{message}\nchange those transforms, or convert without `strict`")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConfigWarning)
        pipeline = load(config, threads=threads, steps=steps)
    said = [message] * bool(differences) + [str(one.message) for one in caught]
    if said:
        warnings.warn("\n".join(said), ConfigWarning, stacklevel=2)
    return pipeline
