"""128³ patches with a mask, beside batchgeneratorsv2, on one core.

    python benches/volumes.py

Every contender starts from a normalised volume in memory, as nnU-Net's loader does. The whole recipe applies its steps
by chance, so its figure is a mean over many patches.
"""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import augspec
import nibabel
import numpy as np
import yaml
from numpy.typing import NDArray

RECIPE = Path(__file__).parents[1] / "configs/nnunet-3d.yaml"
PATCH, MARGIN = 128, 40
INPUTS = yaml.safe_load(RECIPE.read_text())["inputs"]
Patches = Callable[[], object]
Scan = tuple[NDArray[Any], NDArray[Any]]


def scan(side: int) -> Scan:
    """Noise, with four overlapping organs."""
    rng = np.random.default_rng(0)
    z, y, x = np.ogrid[:side, :side, :side]
    mask = np.zeros((side,) * 3, np.uint8)
    for organ, radius in enumerate([0.3, 0.2, 0.12, 0.05], 1):
        middle = rng.uniform(0.35, 0.65, 3) * side
        mask[(z - middle[0]) ** 2 + (y - middle[1]) ** 2 + (x - middle[2]) ** 2 < (radius * side) ** 2] = organ
    return rng.standard_normal(mask.shape, np.float32) + mask, mask


def ours(config: dict[str, Any], volumes: Scan, folder: Path) -> Patches:
    for name, array in zip(INPUTS, volumes, strict=True):
        (folder / name).mkdir(parents=True)
        np.save(folder / name / "scan.npy", array)
    data = {"source": {name: name for name in INPUTS}, "batch size": 1, "cache": "1 GiB"}
    batches = augspec.load({"inputs": INPUTS} | config | {"data": data}, threads=1).loader(folder).repeat()
    return lambda: next(batches)


def our_recipe() -> dict[str, Any]:
    """Less what nnU-Net does beforehand."""
    config = yaml.safe_load(RECIPE.read_text())
    config["steps"] = [step for step in config["steps"] if next(iter(step)) not in ("resize", "clip", "normalize")]
    config["variables"] = {"patch": PATCH, "mean": 0}
    # As narrow as nnU-Net's own.
    config["outputs"]["target"]["dtype"] = "int16"
    return dict(config)


def spatial(turn: float, zoom: float) -> Any:
    from batchgeneratorsv2.transforms.spatial.spatial import SpatialTransform

    keys = {"p_rotation": turn, "rotation": (-np.pi / 6, np.pi / 6), "p_scaling": zoom, "scaling": (0.7, 1.4)}
    return SpatialTransform((PATCH,) * 3, 0, False, p_synchronize_scaling_across_axes=1, **keys)


def their_recipe() -> Any:
    from batchgeneratorsv2.transforms.intensity.brightness import MultiplicativeBrightnessTransform
    from batchgeneratorsv2.transforms.intensity.contrast import BGContrast, ContrastTransform
    from batchgeneratorsv2.transforms.intensity.gamma import GammaTransform
    from batchgeneratorsv2.transforms.intensity.gaussian_noise import GaussianNoiseTransform
    from batchgeneratorsv2.transforms.noise.gaussian_blur import GaussianBlurTransform
    from batchgeneratorsv2.transforms.spatial.low_resolution import SimulateLowResolutionTransform
    from batchgeneratorsv2.transforms.spatial.mirroring import MirrorTransform
    from batchgeneratorsv2.transforms.utils.compose import ComposeTransforms
    from batchgeneratorsv2.transforms.utils.deep_supervision_downsampling import DownsampleSegForDSTransform
    from batchgeneratorsv2.transforms.utils.random import RandomTransform

    by_chance = [
        (0.1, GaussianNoiseTransform((0, 0.1), p_per_channel=1, synchronize_channels=True)),
        (0.2, GaussianBlurTransform((0.5, 1.0), False, False, p_per_channel=0.5, benchmark=True)),
        (0.15, MultiplicativeBrightnessTransform(BGContrast((0.75, 1.25)), synchronize_channels=False)),
        (0.15, ContrastTransform(BGContrast((0.75, 1.25)), preserve_range=True, synchronize_channels=False)),
        (0.25, SimulateLowResolutionTransform((0.5, 1), False, True, ignore_axes=None, p_per_channel=0.5)),
        (0.1, GammaTransform(BGContrast((0.7, 1.5)), 1, False, p_per_channel=1, p_retain_stats=1)),
        (0.3, GammaTransform(BGContrast((0.7, 1.5)), 0, False, p_per_channel=1, p_retain_stats=1)),
    ]
    last = [MirrorTransform((0, 1, 2)), DownsampleSegForDSTransform([1, 0.5, 0.25, 0.125])]
    return ComposeTransforms([spatial(0.2, 0.2), *(RandomTransform(step, p) for p, step in by_chance), *last])


def batchgenerators(transform: Any, volumes: Scan) -> Patches:
    """It gets a view of the patch with its margin, so its loader's crop and its search for foreground cost nothing."""
    import torch

    image, mask = torch.from_numpy(volumes[0]), torch.from_numpy(volumes[1].astype(np.int16))
    side = PATCH + 2 * MARGIN

    def patch() -> object:
        window = (None, *(slice(at, at + side) for at in np.random.randint(0, len(image) - side + 1, 3)))
        return transform(image=image[window], segmentation=mask[window])

    return patch


def milliseconds(contenders: list[Patches], patches: int, rounds: int) -> list[float]:
    """The mean for a patch. The contenders take turns."""
    times: list[list[float]] = [[] for _ in contenders]
    for call in contenders:
        call()
    for _, (call, own) in itertools.product(range(rounds), zip(contenders, times, strict=True)):
        start = time.perf_counter()
        for _ in range(patches):
            call()
        own.append((time.perf_counter() - start) / patches * 1000)
    return [statistics.mean(own) for own in times]


def speeds(folder: Path, patches: int) -> None:
    import torch

    torch.set_num_threads(1)
    np.random.seed(0)
    torch.manual_seed(0)
    large = scan(256)
    angles = {key: [-30, 30] for key in ["angle", "angle x", "angle y"]}
    turn = [{"random crop": {"size": PATCH + 2 * MARGIN}}, {"affine": angles | {"size": PATCH}}]
    rows = [
        ("nnU-Net's recipe", our_recipe(), large, "batchgeneratorsv2", batchgenerators(their_recipe(), large), patches),
        (
            "Its turn, with smooth labels",
            {"steps": turn},
            large,
            "batchgeneratorsv2",
            batchgenerators(spatial(1, 0), large),
            3,
        ),
    ]
    print("| Job | augspec, ms | Peer | Peer, ms | Lead |\n|---|--:|---|--:|--:|")
    for number, (job, config, volumes, peer, theirs, count) in enumerate(rows):
        own, other = milliseconds([ours(config, volumes, folder / str(number)), theirs], count, rounds=5)
        print(f"| {job} | {own:.1f} | {peer} | {other:.0f} | {other / own:.1f}× |", flush=True)


def peak_of_one_run(folder: Path) -> None:
    batches = augspec.load(RECIPE, {"data.cache": None, "data.batch size": 1}, threads=1).loader(folder).repeat()
    # By then the mask's ids have been counted.
    for _ in range(20):
        next(batches)
    start = time.perf_counter()
    for _ in range(40):
        next(batches)
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    print(f"{int(peak.split()[1]) / 1024:.0f} | {(time.perf_counter() - start) / 40 * 1000:.0f} |")


def memory(folder: Path) -> None:
    print("\n| Uncompressed scan | Peak memory, MiB | ms for a patch |\n|---|--:|--:|")
    for side in 300, 648:
        for name, array in zip(["imagesTr/a_0000.nii", "labelsTr/a.nii"], scan(side), strict=True):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            nibabel.save(nibabel.Nifti1Image(array.T, np.eye(4)), folder / name)
        print(f"| {side}³ | ", end="", flush=True)
        subprocess.run([sys.executable, __file__, "--peak-of", folder], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patches", type=int, default=40, help="of the whole recipe, in each of five rounds")
    parser.add_argument("--peak-of", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    if arguments.peak_of:
        return peak_of_one_run(arguments.peak_of)
    with tempfile.TemporaryDirectory() as folder:
        speeds(Path(folder), arguments.patches)
        memory(Path(folder) / "scans")


if __name__ == "__main__":
    main()
