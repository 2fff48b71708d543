"""Predicts a NIfTI scan window by window, with mirrored copies, and saves the labels on the file's own grid.

python examples/stitch_volumes.py configs/volume-windows.yaml SCAN.nii.gz LABELS.nii.gz

For a model that was trained at another spacing, add it, as in `--spacing 1 1 1`.
"""

import argparse
from typing import Any

import augspec
import nibabel
import numpy as np
from nibabel.orientations import apply_orientation, axcodes2ornt, io_orientation, ornt_transform
from numpy.typing import NDArray


def model(patches: NDArray[Any]) -> NDArray[Any]:
    """From `[N, C, D, H, W]` to a score for each class. This one finds what is above the mean."""
    return np.concatenate([-patches, patches], axis=1)


def bell(size: tuple[int, ...]) -> NDArray[Any]:
    """A model sees too little near a window's faces, so those count less. The σ is nnU-Net's."""
    deep, down, across = (np.exp(-32 * ((np.arange(side) + 0.5) / side - 0.5) ** 2) for side in size)
    return np.einsum("i,j,k->ijk", deep, down, across).astype(np.float32)  # type: ignore[no-any-return]


def add(total: NDArray[Any], scores: NDArray[Any], matrix: NDArray[Any]) -> None:
    """`matrix` leads from a window's `(x, y, z)` to the scan's. Here it only shifts and mirrors."""
    signs, shifts = np.diag(matrix)[2::-1], matrix[2::-1, 3]
    if not np.array_equal(np.abs(matrix[:3, :3]), np.eye(3)):
        raise SystemExit("the config resizes or turns its windows; remove that step, and give --spacing instead")
    scores = np.flip(scores, tuple(1 + np.flatnonzero(signs < 0)))
    sides = np.array(scores.shape[1:])
    corner = np.where(signs < 0, shifts - sides, shifts).astype(int)
    # Padding lies outside the scan.
    start, end = np.maximum(corner, 0), np.minimum(corner + sides, total.shape[1:])
    (z0, y0, x0), (z1, y1, x1) = start, end
    (front, top, left), (back, bottom, right) = start - corner, end - corner
    total[:, z0:z1, y0:y1, x0:x1] += scores[:, front:back, top:bottom, left:right]


def predict(config: str, scan: Any) -> NDArray[Any]:
    """Each class's score for each voxel, as `[C, D, H, W]`. `scan` is a file, or a mapping with one array."""
    total = np.zeros(0, np.float32)
    for batch in augspec.load(config).loader(scan):
        patches = batch["image"].reshape(-1, *batch["image"].shape[-4:])
        scores = model(patches)
        # The last channel sums up the weights.
        scores = np.concatenate([scores, np.ones_like(scores[:, :1])], axis=1) * bell(patches.shape[2:])
        if not total.size:
            total = np.zeros((scores.shape[1], *batch["source size"][0]), np.float32)
        for own, matrix in zip(scores, batch["source matrix"].reshape(-1, 4, 4), strict=True):
            add(total, own, matrix)
    return np.asarray(total[:-1] / total[-1])


def predict_at(spacing: list[float], config: str, scan: str) -> NDArray[Any]:
    """Windows are cut before the steps, so the whole scan is resized first, and the scores are taken back."""
    inputs = {"image": {"kind": "image", "dimensions": 3, "channels": 1, "dtype": "float32"}}
    resize = augspec.load({"inputs": inputs, "steps": [{"resize": {"spacing": spacing}}]})
    total = predict(config, {"image": [resize(image=scan)["image"]]})
    scores: NDArray[Any] = resize.geometry(image=scan)["image"].to_input(np.moveaxis(total, 0, -1), "image")
    return np.moveaxis(scores, -1, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "config", "scan", "labels":
        parser.add_argument(name)
    parser.add_argument("--spacing", type=float, nargs=3, metavar=("Z", "Y", "X"))
    arguments = parser.parse_args()

    if arguments.spacing:
        scores = predict_at(arguments.spacing, arguments.config, arguments.scan)
    else:
        scores = predict(arguments.config, arguments.scan)

    # augspec's array is [z, y, x] in RAS, and the file may have its axes in any order.
    scan: Any = nibabel.load(arguments.scan)
    in_ras = scores.argmax(axis=0).astype(np.uint8).T
    labels = apply_orientation(in_ras, ornt_transform(axcodes2ornt("RAS"), io_orientation(scan.affine)))
    nibabel.save(nibabel.Nifti1Image(labels, scan.affine), arguments.labels)


if __name__ == "__main__":
    main()
