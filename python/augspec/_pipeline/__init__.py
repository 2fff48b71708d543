"""A loaded config, and all that can be done with it."""

import functools
import json
import os
import pathlib
import re
import warnings
import weakref
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .._data import Input, as_input, sources_in
from .._errors import ConfigError, ConfigWarning, DataError, DataWarning
from .._filesystems import pickle_keeps_secrets
from .._readers import OwnReader, Readers, checked_readers
from .._steps import Step, checked_steps
from .._steps.metadata import pack
from .._values import config_text, convert_input, count, optional_count, per_sample
from .loader import Loader
from .placement import nested

Path = str | os.PathLike[str]
Overrides = Mapping[str, Any] | Sequence[str]
PICKLE_VERSION = 5
ONE_LINE_OF_YAML = re.compile(r"\s*(\{.*:|[^/\\:]+:\s)")


def _check_together(epoch: object, index: object) -> None:
    if (epoch is None) != (index is None):
        raise DataError("give `epoch` and `index` together for repeatable draws, or neither for fresh ones")


def _convert(inputs: Mapping[str, Any], metadata: Container[str], name: str, value: Any) -> Any:
    return pack(name, value) if name in metadata else convert_input(inputs, name, value)


class Preview:
    """A contact sheet, which a notebook shows inline. Make one with `Pipeline.preview`."""

    __module__ = "augspec"

    def __init__(self, render: Callable[[bool], bytes], check_path: Callable[[pathlib.Path], None]) -> None:
        self._render, self._check_path = render, check_path
        self._sheet = render(False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the sheet to a .png, or to an .html a page that also shows each step."""
        file = pathlib.Path(path)
        if file.suffix.lower() not in (".png", ".html"):
            raise DataError(f"cannot save a preview as {file.name}; name a .png or an .html")
        self._check_path(file)
        file.write_bytes(self._sheet if file.suffix.lower() == ".png" else self._render(True))

    def _repr_png_(self) -> bytes:
        return self._sheet


class Pipeline:
    """A checked and compiled config. Make one with `augspec.load`. It can be pickled, and shared by threads."""

    __module__ = "augspec"

    def __init__(
        self,
        native: _native.Pipeline,
        threads: int | None,
        steps: Sequence[Step] = (),
        filesystem: Any = None,
        readers: Sequence[OwnReader] = (),
    ) -> None:
        self._filesystem = filesystem
        self._readers = readers
        self._native = native
        self._steps = steps
        self._threads = threads
        self._inputs = json.loads(native.inputs())
        self._metadata = {name for step in steps for name in step._metadata}
        self._convert = functools.partial(_convert, self._inputs, self._metadata)

    def __call__(
        self, /, *, epoch: SupportsIndex | None = None, index: SupportsIndex | None = None, **fields: Any
    ) -> dict[str, Any]:
        """Runs one sample, and returns a dict of arrays.

        A field is an array, a CPU tensor, a PIL image, a path, a file's bytes, or an object that slices as an array
        does. `epoch` and `index` fix the draws, with the config's seed. With neither, each call draws afresh.
        """
        # Checking plain integers here spares a small sample a tenth of its time.
        if type(epoch) is int and type(index) is int and 0 <= epoch | index < 1 << 63:
            return self._native.run((fields, epoch, (index,), True, self._convert))
        return self._native.run(self._one(epoch, index, fields))

    def batch(
        self, /, *, epoch: SupportsIndex | None = None, index: Iterable[SupportsIndex] | None = None, **fields: Any
    ) -> dict[str, Any]:
        """Runs a batch on all threads, and returns a dict of arrays with the samples on the first axis.

        A field is one array with the samples on its first axis, or a list with a value for each sample.
        `index` has each sample's position in the dataset.
        """
        _check_together(epoch, index)
        if index is not None and not isinstance(index, Iterable):
            raise DataError(f"`index` is {index!r}; give one for each sample, as in `range(32)`")
        indices = None if index is None else [count("index", one) for one in index]
        fields = {name: per_sample(self._inputs.get(name), values) for name, values in fields.items()}
        return self._native.run((fields, optional_count("epoch", epoch), indices, False, self._convert))

    def parameters(self, /, *, epoch: SupportsIndex, index: SupportsIndex, **fields: Any) -> list[dict[str, Any]]:
        """The steps that apply to one sample, each as `{"step", "view", "draws"}`."""
        steps: list[dict[str, Any]] = json.loads(self._native.trace(self._one(epoch, index, fields)))[0]
        return steps

    def geometry(
        self, /, *, epoch: SupportsIndex | None = None, index: SupportsIndex | None = None, **fields: Any
    ) -> dict[str, Any]:
        """For each spatial output of one sample, its `Placement`, or a list of them for views. It computes no output.

        It takes what a call takes, and makes the same draws. It raises `DataError` where there is no single way back
        to the input, as after a mosaic.
        """
        return {name: nested(views) for name, views in self._native.geometry(self._one(epoch, index, fields))}

    def loader(
        self,
        input: Input | None = None,
        *,
        batch_size: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        prefetch: int | None = None,
        fetchers: int = 1,
        restart: bool | None = None,
        batch_sampler: Iterable[Iterable[SupportsIndex]] | None = None,
        filesystem: Any = None,
    ) -> Loader:
        """Reads a folder, an image, a .npy, an .npz, a table or shards, as the config's `data` section says.

        Without `input`, it reads `data.input`. `input` may also be a mapping of fields to arrays or lists (of arrays,
        paths, bytes, PIL images or class names), or a dataset with `__len__` and `__getitem__`, whose items are dicts,
        or tuples in the order of `inputs`. Under `data.mix`, it is a mapping of parts to any of these.

        A path may be a URL, or lie in `filesystem`, which is one of fsspec's.

        `rank` and `world_size` default to those of PyTorch's process group, else to RANK and WORLD_SIZE. Up to
        `prefetch` batches are made ahead, unless the pipeline has one thread or calls another library's transform.
        Left unsaid, that is enough to keep all threads at work. A dataset's `__getitem__` is called from `fetchers`
        threads at once, which helps where it waits for a network or a disk.
        After a `break`, the next `for` begins the next epoch, or with `restart=False` goes on where that one stopped.

        A `batch_sampler` gives the positions of each batch's samples, as in torch. Sharing it among ranks is your job.
        """
        return Loader(
            self if filesystem is None else load(self, filesystem=filesystem),
            input,
            batch_size=batch_size,
            rank=rank,
            world_size=world_size,
            prefetch=prefetch,
            fetchers=fetchers,
            restart=restart,
            batch_sampler=batch_sampler,
        )

    def statistics(
        self,
        input: Input | None = None,
        *,
        outputs: bool = False,
        percentiles: Sequence[float] = (0.1, 1, 50, 99, 99.9),
    ) -> dict[str, dict[str, NDArray[np.float64]]]:
        """Each channel's statistics over a dataset, or over one epoch's `outputs`.

        Each image, map and field of sampled colours gets `mean`, `std`, `min`, `max` and `not finite`, each `[C]`,
        and `percentiles`, `[len(percentiles), C]`.
        """
        if not all(0 <= percent <= 100 for percent in percentiles):
            raise DataError(f"the percentiles are {list(percentiles)}; give numbers from 0 to 100")
        source = as_input(self._native, input)
        fields, skipped = self._native.statistics(source, outputs, list(percentiles))
        for reason in skipped:
            warnings.warn(f"left out {reason}", DataWarning, stacklevel=2)
        keys = ("mean", "std", "min", "max", "not finite")
        tables = {name: np.array(channels).T for name, channels in fields}
        return {name: dict(zip(keys, rows, strict=False), percentiles=rows[5:]) for name, rows in tables.items()}

    def preview(
        self,
        input: Input | None = None,
        *,
        samples: int = 4,
        draws: int = 4,
        bands: Sequence[int] | None = None,
        index: int | None = None,
        epoch: int = 0,
    ) -> Preview:
        """Some inputs, each beside several draws. A notebook shows it inline.

        Without `input`, it shows `data.input`, or else built-in scenes. The draws begin at `epoch`.
        `index`, as a batch has it, shows that sample alone, with the draws that a loader gives it.
        """
        counts = count("samples", samples), count("draws", draws)
        start = optional_count("index", index), count("epoch", epoch)
        channels = None if bands is None else [count("bands", band) for band in bands]
        source = json.loads(self._native.data())["input"] if input is None else as_input(self._native, input)

        def check_path(path: os.PathLike[str]) -> None:
            self._native.check_preview_path(path, source if isinstance(source, str) else None)
            for own in sources_in(source):
                own.check_destination(path)

        return Preview(functools.partial(self._native.preview, source, counts, start, channels), check_path)

    def to_yaml(self, *, defaults: bool = True) -> str:
        """One self-contained config that loads to the same pipeline.

        With `defaults=False` it is as short as a person would write it: no key is at its default.
        """
        return self._native.to_yaml() if defaults else self._native.to_yaml_without_defaults()

    def explain(self) -> str:
        """The typed graph, and what was fused."""
        return self._native.explain()

    @property
    def fingerprint(self) -> str:
        """A hash of the resolved config. Spelling, comments and layering do not change it."""
        return self._native.fingerprint()

    def __repr__(self) -> str:
        return self._native.graph()

    def __reduce__(self) -> tuple[Any, ...]:
        text = self.to_yaml() if pickle_keeps_secrets() else self._native.to_yaml_without_secrets()
        stored = text, self._threads, self._steps
        readers = {reader.suffix: reader.function for reader in self._readers}
        # Earlier releases can open one that has no file system and no readers.
        if self._filesystem is None and not readers:
            return _unpickle, (3, *stored)
        return _unpickle, (PICKLE_VERSION, *stored, self._filesystem, readers)

    def _one(self, epoch: Any, index: Any, fields: dict[str, Any]) -> Any:
        if epoch is None and index is None:
            return fields, None, None, True, self._convert
        _check_together(epoch, index)
        return fields, count("epoch", epoch), (count("index", index),), True, self._convert


Layer = Path | Mapping[str, Any] | Pipeline


def _compile(
    layers: Sequence[tuple[str, Path]],
    changes: Sequence[tuple[str, str]],
    threads: int | None,
    steps: list[Step],
    filesystem: Any,
    readers: list[OwnReader],
) -> Pipeline:
    # The garbage collector cannot see into Rust, so only the `Pipeline` owns the steps and the readers.
    weak_steps = [weakref.proxy(step) for step in steps]
    weak_readers = [weakref.proxy(reader) for reader in readers]
    native = _native.Pipeline(layers, changes, threads, weak_steps, filesystem, weak_readers)
    return Pipeline(native, threads, steps, filesystem, readers)


# Stored pickles name this function and its module.
def _unpickle(version: int, *stored: Any) -> Pipeline:
    if version > PICKLE_VERSION:
        raise ConfigError(f"this pipeline was pickled in format {version}, by a later release; upgrade augspec")
    text, threads, steps = (*stored, []) if version == 1 else stored[:3]
    filesystem, readers = stored[3:] if version > 3 else (None, None)
    layers = _native.upgrade_layers(text) if version < 3 else [text]
    return _compile([("text", layer) for layer in layers], [], threads, steps, filesystem, checked_readers(readers))


def _is_yaml(text: str) -> bool:
    """Other text is a path."""
    if "\n" in text:
        return True
    return bool(ONE_LINE_OF_YAML.match(text)) and not os.path.exists(text)


def _layer(config: Layer) -> tuple[str, Path]:
    if isinstance(config, Pipeline):
        return "text", config.to_yaml()
    if isinstance(config, Mapping):
        return "mapping", config_text(config, indent=1)
    if not isinstance(config, (str, os.PathLike)):
        raise ConfigError(f"a config cannot be {config!r}; give a path, a dict, a pipeline, or a list of those")
    if isinstance(config, str) and _is_yaml(config):
        return "text", config
    return "file", config


def _overrides(overrides: Overrides) -> list[tuple[str, str]]:
    if hasattr(overrides, "items"):
        return [(path, config_text(value)) for path, value in overrides.items()]
    changes = []
    for change in [overrides] if isinstance(overrides, str) else overrides:
        if not isinstance(change, str) or "=" not in change:
            raise ConfigError(f"an override cannot be {change!r}; write `path=value`, or give a dict of them")
        path, _, value = change.partition("=")
        changes.append((path.strip(), value))
    return changes


def load(
    config: Layer | Sequence[Layer],
    overrides: Overrides | None = None,
    threads: int | None = None,
    steps: Iterable[Step] = (),
    *,
    filesystem: Any = None,
    readers: Readers | None = None,
) -> Pipeline:
    """Checks and compiles a config: a path, a dict, YAML text, a pipeline, or a list of those, layered in order.

    `overrides` changes single values, as in `{"steps.crop.size": 192}` or `["steps.crop.size=192"]`. `threads`
    defaults to all cores, divided among the ranks on this machine. `steps` are your own, made with `augspec.step`.
    `filesystem` is one of fsspec's, in which the inputs lie. `readers` has, for a suffix such as `".h5"`, a function
    that opens a binary file as anything with `shape`, `dtype` and slicing. A pipeline brings its own steps, threads,
    file system and readers, unless you give others. Raises `ConfigError`; warnings are `ConfigWarning`s.
    """
    layers: Sequence[Any] = config if isinstance(config, (list, tuple)) else [config]
    if threads is not None and threads < 1:
        raise ConfigError(f"a pipeline cannot run on {threads} threads; give 1 or more, or None for all cores")
    changes = _overrides(overrides or {})
    steps = checked_steps(steps)
    own_readers = checked_readers(readers)
    for earlier in (layer for layer in reversed(layers) if isinstance(layer, Pipeline)):
        steps += [one for one in earlier._steps if all(one._name != other._name for other in steps)]
        own_readers += [one for one in earlier._readers if all(one.suffix != other.suffix for other in own_readers)]
        threads = threads or earlier._threads
        filesystem = earlier._filesystem if filesystem is None else filesystem
    pipeline = _compile([_layer(layer) for layer in layers], changes, threads, steps, filesystem, own_readers)
    for warning in pipeline._native.warnings():
        warnings.warn(warning, ConfigWarning, stacklevel=2)
    return pipeline
