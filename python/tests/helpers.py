import io
import subprocess
import sys
import tarfile
from pathlib import Path

import augspec
import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]
CONFIGS, EXPECTED = ROOT / "configs", Path(__file__).with_name("expected")
COMMAND = [sys.executable, "-m", "augspec"]
GREY = "image: {kind: image, channels: 1}"
NUMBERED = "image: {kind: image}"
LABELLED = "image: {kind: image}, label: {kind: label}"


def load(steps, /, inputs="image: {kind: image}", rest="", **options):
    return augspec.load(f"inputs: {{{inputs}}}\nsteps: [{steps}]\n{rest}\n", **options)


def cli(*arguments, status=0, **options):
    """Returns standard output, or both streams if it is meant to fail."""
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "panicked" not in done.stderr
    return done.stdout + done.stderr if status else done.stdout


def python(code, *arguments, **options):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def noise(*shape, seed=0, dtype="u1"):
    return np.random.default_rng(seed).integers(0, 256, shape).astype(dtype)


def save(path, content, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, (str, bytes)):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    else:
        Image.fromarray(content).save(path, **options)
    return path


def photos(folder, count, extension="png", size=(24, 32)):
    for i in range(count):
        save(folder / f"{i:03}.{extension}", noise(*size, 3, seed=i))
    return folder


def cut_in_half(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def as_bytes(batches):
    return [
        {name: (np.asarray(array).shape, np.asarray(array).tobytes()) for name, array in batch.items()}
        for batch in batches
    ]


def files_of(folder):
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


def refused(match):
    return pytest.raises(augspec.DataError, match=match)


def numbered(number):
    """A picture that shows a number below 256."""
    return np.full((2, 2, 3), number, np.uint8)


def numbers_of(batches):
    return [int(image.flatten()[0]) for batch in batches for image in batch["image"]]


def column(batches, name):
    return [value if isinstance(value, str) else value.tolist() for batch in batches for value in batch[name]]


def encoded(pixels, format="PNG", **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def write_tar(path, members):
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as archive:
        for name, content in members:
            about = tarfile.TarInfo(name)
            about.size = len(content)
            archive.addfile(about, io.BytesIO(content))
    return path
