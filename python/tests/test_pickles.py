"""Each kind of object that 0.2.0 could pickle still loads, and is still pickled under the same names.

Release 0.2.0 wrote the file, by `python -c "import test_pickles; test_pickles.store()"` in this folder.
"""

import io
import pickle
import zipfile
from pathlib import Path

import augspec
import augspec.torch
import numpy as np
import pytest
import torch
from albumentations_cases import A
from comparison import scene
from PIL import ImageOps
from torchvision import transforms

pytestmark = pytest.mark.filterwarnings("ignore::augspec.ConfigWarning")
PICKLES = Path(__file__).parent / "expected" / "pickles-0.2.0.zip"
IMAGE = scene()["image"][:8, :8]


def darken(image, *, by: float = 0.5):
    return image * by


def halve(image, **_):
    return image // 2


def cropping():
    return augspec.load("{seed: 3, steps: [random crop: {size: 4}]}")


def dataset():
    return augspec.torch.Dataset([IMAGE + shade for shade in range(5)], cropping())


def run(pipeline):
    return pipeline.fingerprint, pipeline(image=IMAGE, epoch=1, index=2)["image"].tolist()


def transformed(transform):
    torch.manual_seed(0)
    return transform(IMAGE).tolist()


# How to make each, and what to compare of it.
KINDS = {
    "own step": (lambda: augspec.load("steps: [darken]", steps=[augspec.step(darken)]), run),
    "Albumentations": (lambda: augspec.convert(A.Compose([A.Lambda(image=halve, p=1)])), run),
    "torchvision": (lambda: augspec.convert(transforms.Compose([ImageOps.mirror, ImageOps.invert])), run),
    "transform": (lambda: augspec.torch.Transform(cropping()), transformed),
    "dataset": (dataset, lambda made: made[1, 3]["image"].tolist()),
    "sampler": (lambda: dataset().sampler(shuffle=True, rank=1, world_size=2), list),
    "gradient check": (lambda: augspec.check_gradients([np.ones(3)], min=0.1, max=0.5), repr),
}


def store():
    with zipfile.ZipFile(PICKLES, "x", zipfile.ZIP_DEFLATED) as archive:
        for kind, (make, _) in KINDS.items():
            archive.writestr(kind, pickle.dumps(make(), protocol=4))


def stored(kind):
    with zipfile.ZipFile(PICKLES) as archive:
        return archive.read(kind)


def our_names(pickled):
    names = set()

    class Listing(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Listing(io.BytesIO(pickled)).load()
    return {name for name in names if name.startswith("augspec")}


@pytest.mark.parametrize("kind", KINDS)
def test_it_loads_and_keeps_its_names(kind):
    make, observe = KINDS[kind]
    assert observe(pickle.loads(stored(kind))) == observe(make())
    released = {name for other in KINDS for name in our_names(stored(other))}
    assert our_names(stored(kind)) <= our_names(pickle.dumps(make())) <= released
