"""Writes small NIfTI files into volumes/, which the fuzzers start from."""

from pathlib import Path

import nibabel as nib
import numpy as np

FOLDER = Path(__file__).with_name("volumes")
VALUES = np.arange(48).reshape(2, 3, 4, 2)
SAGITTAL = np.array([[0, 0, -3, 5], [1, 0, 0, 6], [0, -2, 0, 7], [0, 0, 0, 1]])

FOLDER.mkdir(exist_ok=True)
nib.Nifti1Image(VALUES / 7, SAGITTAL, dtype="i2").to_filename(FOLDER / "scaled.nii")
nib.Nifti1Image(VALUES.astype("u1"), np.eye(4)).to_filename(FOLDER / "bytes.nii.gz")
second = nib.Nifti2Image(VALUES.astype("f4"), None, nib.Nifti2Header(endianness=">"))
second.set_qform(SAGITTAL, "scanner")
second.to_filename(FOLDER / "big-endian-qform.nii")
