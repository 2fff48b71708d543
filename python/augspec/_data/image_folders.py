"""torchvision's `ImageFolder`, whose pictures are taken as the files that they are."""

import os
import sys
from collections.abc import Iterator
from typing import Any

from . import wrappers
from .columns import Columns
from .fields import LABEL, Fields
from .items import Items, common_classes


def is_plain(data: Any) -> bool:
    """One that would only decode its files."""
    folder = sys.modules.get("torchvision.datasets.folder")
    if folder is None or type(data) is not folder.ImageFolder:
        return False
    io = sys.modules["torchvision.io"]
    decodes = data.loader in (folder.default_loader, folder.pil_loader, io.decode_image, io.read_image)
    return decodes and data.transform is None and data.target_transform is None


def _is_sample(path: str) -> bool:
    """macOS puts a file of its own beside each one that it archives."""
    return not os.path.basename(path).startswith("._")


class ImageFolders(Columns):
    """One, or several under `Subset` and `ConcatDataset`."""

    def __init__(self, fields: Fields, data: Any) -> None:
        self._data = data
        leaves = wrappers.leaves(data)
        classes = [name for name in common_classes(fields, [leaf.classes for leaf in leaves]) if name != "__MACOSX"]
        numbers = {name: number for number, name in enumerate(classes)}
        named = wrappers.gather(data, lambda leaf: [(str(path), leaf.classes[label]) for path, label in leaf.samples])
        samples = [(path, name) for path, name in named or () if _is_sample(path) and name in numbers]
        labels = [name if fields.declares_classes else numbers[name] for _, name in samples]
        super().__init__(fields, {fields.pictures[0]: [path for path, _ in samples], LABEL: labels}, classes)
        self.class_folder = os.fspath(leaves[0].root)

    def probes(self) -> Iterator[bytes]:
        # Saved states know a wrapped one by its items.
        is_wrapped = wrappers.leaves(self._data)[0] is not self._data
        return Items(self.fields, self._data, warns=False).probes() if is_wrapped else super().probes()

    def label_probes(self) -> Iterator[bytes]:
        yield from super().label_probes()
        yield from super().probes()
