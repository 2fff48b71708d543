"""Each kind of object that a release could pickle still loads, and is still pickled under the same names.

Each release wrote its file, by `python -c "import test_pickles; test_pickles.store()"` in this folder.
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
FOLDER = Path(__file__).parent / "expected"
IMAGE = scene()["image"][:8, :8]


def darken(image, *, by: float = 0.5):
    return image * by


def halve(image, **_):
    return image // 2


def read_levels(file):
    return np.frombuffer(file.read(), "u1").reshape(2, 2, 3)


def read_with(pipeline):
    return pipeline(image=bytes(range(12)))["image"].tolist()


def loading():
    loader = cropping().loader([IMAGE + shade for shade in range(5)], batch_size=2)
    next(iter(loader))
    return loader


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
    "own reader": (lambda: augspec.load("steps: []", readers={".levels": read_levels}), read_with),
    "loader": (loading, lambda made: made.state_dict()),
    "gradient check": (lambda: augspec.check_gradients([np.ones(3)], min=0.1, max=0.5), repr),
}


def store():
    with zipfile.ZipFile(FOLDER / f"pickles-{augspec.__version__}.zip", "x", zipfile.ZIP_DEFLATED) as archive:
        for kind, (make, _) in KINDS.items():
            archive.writestr(kind, pickle.dumps(make(), protocol=4))


def stored():
    pickles = {}
    for path in sorted(FOLDER.glob("pickles-*.zip")):
        with zipfile.ZipFile(path) as archive:
            pickles |= {(path.stem, kind): archive.read(kind) for kind in archive.namelist()}
    return pickles


def our_names(pickled):
    names = set()

    class Listing(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Listing(io.BytesIO(pickled)).load()
    return {name for name in names if name.startswith("augspec")}


@pytest.mark.parametrize(("release", "kind"), stored())
def test_it_loads_and_keeps_its_names(release, kind):
    make, observe = KINDS[kind]
    pickled = stored()[release, kind]
    assert observe(pickle.loads(pickled)) == observe(make())
    released = {name for other in stored().values() for name in our_names(other)}
    assert our_names(pickled) <= our_names(pickle.dumps(make())) <= released
