"""Volumes from files, in windows, in previews, in steps of one's own, and in training."""

import io
import subprocess
import sys

import augspec
import nibabel
import numpy as np
import pytest
import tifffile
import torch
from helpers import CONFIGS, ROOT, load, save
from PIL import Image
from scipy import ndimage

IMAGE = "image: {kind: image, dimensions: 3, channels: 1, dtype: float32}"
BOTH = IMAGE + ", mask: {kind: mask, dimensions: 3, fill: 0}"
VOXELS = np.random.default_rng(0).normal(size=(20, 64, 70)).astype(np.float32)
IDS = np.digitize(ndimage.gaussian_filter(VOXELS, 2), [0.08, 0.11]).astype(np.uint8)
# The file's axes run to the back, the top and the left, 0.8, 2 and 0.5 mm apart.
ASKEW = np.array([[0, 0, -0.5, 30], [-0.8, 0, 0, 9], [0, 2, 0, -4], [0, 0, 0, 1]])
DRAWN = {"epoch": 0, "index": 0}


def nifti(path, array, affine=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(array, np.eye(4) if affine is None else affine), path)
    return path


@pytest.mark.parametrize("name", ["a.npy", "swapped.npy", "fortran.npy", "wide.npy", "a.tif", "a.nii", "a.nii.gz"])
def test_a_patch_of_a_file_has_the_bytes_of_the_array_s(tmp_path, name):
    voxels = VOXELS.reshape(10, 4, -1) if name == "wide.npy" else VOXELS
    path = tmp_path / name
    if ".nii" in name:
        nifti(path, voxels.T)
    elif name == "a.tif":
        tifffile.imwrite(path, voxels, tile=(32, 32))
    else:
        np.save(path, {"swapped.npy": voxels.astype(">f4"), "fortran.npy": np.asfortranarray(voxels)}.get(name, voxels))
    pipeline = load("clip: {min: -1}, gaussian blur, affine: {angle x: [-9, 9]}, random crop: {size: [5, 3, 9]}", IMAGE)
    for index in range(4):
        found, wanted = (pipeline(image=given, epoch=0, index=index)["image"] for given in (path, voxels))
        assert np.array_equal(found, wanted)


class Watched:
    def __init__(self, array):
        self.array, self.shape, self.dtype, self.sizes = array, array.shape, array.dtype, []

    def __getitem__(self, key):
        self.sizes.append(self.array[key].size)
        return self.array[key]


def test_only_the_voxels_that_reach_a_patch_are_read():
    image = Watched(np.broadcast_to(np.float32(1), (3000, 3000, 3000)))
    steps = "normalize: {mean: 0, std: 2}, depth flip, uneven light: {pattern: bias}, elastic, box blur: {size: 3}, "
    steps += "affine: {angle y: [-9, 9]}, resize: {scale: 0.5}, center crop: {size: 8}"
    assert load(steps, IMAGE)(image=image, **DRAWN)["image"].all()
    assert 16**3 < sum(image.sizes) < 40**3


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "resolution": (4, 2), "metadata": {"axes": "ZYX", "spacing": 2, "unit": "um"}},
        {
            "ome": True,
            "metadata": {
                "axes": "ZYX",
                "PhysicalSizeZ": 2000,
                "PhysicalSizeZUnit": "nm",
                "PhysicalSizeY": 0.5,
                "PhysicalSizeX": 0.25,
            },
        },
    ],
)
def test_a_tiff_stack_tells_its_spacing(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", VOXELS, **options)
    assert load("resize: {spacing: [1, 1, 0.5]}", IMAGE)(image=tmp_path / "a.tif", **DRAWN)["image"].shape == (
        40,
        32,
        35,
        1,
    )


def test_tiffs_that_are_no_single_volume_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "times.tif", VOXELS.reshape(2, 10, 64, 70), imagej=True, metadata={"axes": "TZYX"})
    with pytest.raises(augspec.DataError, match="times.tif.*several volumes"):
        load("", IMAGE)(image=tmp_path / "times.tif", **DRAWN)
    for z, one in enumerate(VOXELS):
        save(tmp_path / f"scans/a/{z}.tif", one)
    with pytest.raises(augspec.DataError, match="pages: first"):
        next(iter(load("", IMAGE).loader(tmp_path / "scans")))
    [batch] = load("", IMAGE.replace("}", ", pages: first}")).loader(tmp_path / "scans")
    assert np.array_equal(batch["image"][0, ..., 0], VOXELS)


@pytest.mark.parametrize("metadata", [{}, {"axes": "TZYX"}, "scenes"])
def test_several_volumes_in_a_tiff_are_not_joined(tmp_path, metadata):
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=metadata == "scenes") as file:
        if metadata == "scenes":
            for half in VOXELS[:10], VOXELS[10:]:
                file.write(half, metadata={"axes": "ZYX"})
        else:
            file.write(VOXELS.reshape(10, 2, 64, 70), metadata=metadata)
    with pytest.raises(augspec.DataError, match="several volumes"):
        load("", IMAGE)(image=tmp_path / "a.tif")


def test_whole_numbers_load_however_they_were_stored(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", IDS.astype(np.uint16) * 999)
    assert np.array_equal(load("", IMAGE)(image=tmp_path / "a.tif")["image"][..., 0], IDS * 999.0)
    labels = nibabel.Nifti1Image(IDS.T * 3.0 + (IDS.T == 2), np.eye(4), dtype=np.int16)
    nibabel.save(labels, tmp_path / "b.nii")
    assert nibabel.load(tmp_path / "b.nii").dataobj.slope != 1
    out = load("", "mask: {kind: mask, dimensions: 3}")(mask=tmp_path / "b.nii")
    assert np.array_equal(out["mask"], IDS * 3 + (IDS == 2))


def test_grids_that_disagree_are_refused(tmp_path):
    image, moved = nifti(tmp_path / "image.nii.gz", VOXELS, ASKEW), ASKEW.copy()
    moved[0, 3] += 3
    in_ras = np.ascontiguousarray(nibabel.as_closest_canonical(nibabel.Nifti1Image(IDS, ASKEW)).dataobj.T)
    for mask, message in [
        (nifti(tmp_path / "moved.nii", IDS, moved), "different grids.*3.00 mm apart"),
        (nifti(tmp_path / "finer.nii", IDS, ASKEW * [1, 0.5, 1, 1]), "has the spacing"),
        (in_ras, "`mask` tells no orientation"),
    ]:
        with pytest.raises(augspec.DataError, match=f"image.nii.gz.*{message}"):
            load("", BOTH)(image=image, mask=mask, **DRAWN)
    assert np.array_equal(load("", BOTH[:-1] + ", like: image}")(image=image, mask=in_ras, **DRAWN)["mask"], in_ras)


def test_no_contrast_is_left_out_unasked_and_cases_are_listed_by_their_ids(tmp_path):
    for case in "ab":
        nifti(tmp_path / f"{case}_0000.nii.gz", np.full((2, 2, 2), ord(case), np.int16))
    save(tmp_path / "fold.txt", "b")
    pipeline = load("", IMAGE, "data: {source: {image: {path: ., suffix: _0000}}, only: fold.txt}")
    [batch] = pipeline.loader(tmp_path)
    assert batch["image"].ravel().tolist() == [ord("b")] * 8
    nifti(tmp_path / "b_0001.nii.gz", np.ones((2, 2, 2), np.int16))
    with pytest.raises(augspec.DataError, match="b_0001.nii.gz.*second channel.*`bands"):
        pipeline.loader(tmp_path)
    (tmp_path / "a_0000.nii.gz").unlink()
    [batch] = load("", IMAGE, "data: {source: {image: {path: ., bands: ['0000']}}, only: fold.txt}").loader(tmp_path)
    assert batch["image"].ravel().tolist() == [ord("b")] * 8


def test_windows_cover_a_volume_and_can_keep_to_its_foreground():
    def windows(keys):
        rest = f"data: {{windows: {{size: [8, 32, 30], stride: [8, 32, 25]{keys}}}, metadata: [size, window], batch size: 99}}"
        [batch] = load("", BOTH, rest).loader({"image": [VOXELS], "mask": [IDS]})
        return batch

    batch = windows("")
    assert len(batch["image"]) == 3 * 2 * 3 and (batch["source size"] == VOXELS.shape).all()
    for image, (x0, y0, z0, x1, y1, z1) in zip(batch["image"], batch["source window"], strict=True):
        assert np.array_equal(image[..., 0], VOXELS[z0:z1, y0:y1, x0:x1])
    shares = (batch["mask"] > 0).mean((1, 2, 3))
    least = np.sort(shares)[8:10].mean()
    chosen = windows(f", where: {{field: mask, min: {least}}}")["source window"]
    assert len(chosen) == 9 and np.array_equal(chosen, batch["source window"][shares > least])


def test_the_georeference_leads_to_the_scanner_s_space(tmp_path):
    ramp = np.arange(VOXELS.size, dtype=np.float32).reshape(VOXELS.shape)
    pipeline = load("affine: {angle y: [20, 20]}, center crop: {size: 5}", IMAGE, "data: {metadata: [georeference]}")
    [batch] = pipeline.loader(nifti(tmp_path / "a.nii", ramp, ASKEW))
    in_file = np.linalg.inv(ASKEW) @ batch["source transform"][0] @ [3.5, 1.5, 0.5, 1]
    np.testing.assert_allclose(
        batch["image"][0, 0, 1, 3], ndimage.map_coordinates(ramp, in_file[:3, None], order=1), rtol=1e-5
    )


def test_mirrored_windows_are_stitched_onto_the_file_s_own_grid(tmp_path):
    scan = nifti(tmp_path / "scan.nii.gz", (VOXELS[:, :20, :37] * 99).astype(np.int16) * 2 + 1, ASKEW)
    config = save(
        tmp_path / "small.yaml", f"inherit: {CONFIGS / 'volume-windows.yaml'}\nvariables: {{patch: 24, stride: 9}}"
    )
    subprocess.run(
        [sys.executable, ROOT / "examples/stitch_volumes.py", config, scan, tmp_path / "labels.nii"], check=True
    )
    labels = nibabel.load(tmp_path / "labels.nii")
    assert np.allclose(labels.affine, ASKEW) and np.array_equal(labels.dataobj, nibabel.load(scan).get_fdata() > 80)


def test_windows_are_stitched_across_a_change_of_spacing(tmp_path):
    z, y, x = np.mgrid[:40, :20, :60]
    ball = ((z - 14) * 0.8) ** 2 + ((y - 9) * 2) ** 2 + ((x - 36) * 0.5) ** 2 < 100
    scan = nifti(tmp_path / "scan.nii", ball.astype(np.int16) * 160, ASKEW)
    text = f"inherit: {CONFIGS / 'volume-windows.yaml'}\nvariables: {{patch: 24, stride: 12}}"
    command = [sys.executable, ROOT / "examples/stitch_volumes.py", tmp_path / "a.yaml", scan, tmp_path / "labels.nii"]
    save(tmp_path / "a.yaml", text)
    subprocess.run([*command, "--spacing", "1", "1", "1"], check=True)
    assert (np.asarray(nibabel.load(tmp_path / "labels.nii").dataobj) != ball).sum() < 0.03 * ball.sum()
    save(tmp_path / "a.yaml", text + "\nsteps: [resize: {spacing: [1, 1, 1]}]")
    assert "--spacing" in subprocess.run(command, capture_output=True, text=True, check=False).stderr


def test_statistics_span_the_volume(tmp_path):
    found = load("", IMAGE).statistics(nifti(tmp_path / "a.nii", VOXELS))["image"]
    np.testing.assert_allclose([found["mean"], found["std"]], [[VOXELS.mean()], [VOXELS.std()]], atol=1e-5)


def test_a_preview_shows_three_planes(tmp_path):
    page = load("center crop: {size: [10, 20, 30]}", BOTH).preview(samples=1, draws=1)
    page.save(tmp_path / "page.html")
    assert all(title in (tmp_path / "page.html").read_text() for title in ("z=5 20×30", "y=10 10×30", "x=15 10×20"))
    assert Image.open(io.BytesIO(page._repr_png_())).width > 500


def test_a_step_of_one_s_own_gets_the_whole_volume():
    @augspec.step(returns={"edges": {"kind": "map"}})
    def edges(image):
        return {"edges": ndimage.sobel(image[..., 0], 0)}

    pipeline = load("depth flip: {p: 1}, edges, center crop: {size: [4, 64, 70]}", IMAGE, steps=[edges])
    out = pipeline(image=VOXELS, **DRAWN)["edges"]
    assert np.array_equal(out[..., 0], ndimage.sobel(VOXELS[::-1], 0)[8:12])
    back = pipeline.geometry(image=VOXELS, **DRAWN)["edges"].to_input(out)
    np.testing.assert_allclose(back[8:12, ..., 0], -ndimage.sobel(VOXELS, 0)[8:12], atol=1e-4)


class UNet(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.fine, self.coarse = torch.nn.Conv3d(1, 4, 3, padding=1), torch.nn.Conv3d(4, 8, 2, stride=2)
        self.up, self.heads = torch.nn.ConvTranspose3d(8, 4, 2, stride=2), torch.nn.Conv3d(8, 3, 1)

    def forward(self, image):
        fine = self.fine(image).relu()
        coarse = self.coarse(fine).relu()
        return self.heads(torch.cat([fine, self.up(coarse)], 1)), self.heads(coarse)


def test_a_unet_trains_on_the_recipe_and_resumes(tmp_path):
    import augspec.torch

    for case in range(4):
        ids = np.roll(IDS, 9 * case, 1)
        nifti(tmp_path / f"imagesTr/liver_{case}_0000.nii.gz", (VOXELS * 9 + 99 * ids).astype(np.int16), ASKEW)
        nifti(tmp_path / f"labelsTr/liver_{case}.nii.gz", ids, ASKEW)

    def train(steps, checkpoint=None):
        torch.manual_seed(0)
        model = UNet()
        parts = model, torch.optim.Adam(model.parameters(), 0.02), augspec.torch.Loader(pipeline, tmp_path)
        for part, state in zip(parts, checkpoint or (), strict=False):
            part.load_state_dict(state)
        losses = []
        for _, batch in zip(range(steps), parts[2].repeat(), strict=False):
            scores = model(batch["image"])
            targets = [torch.stack(level) for level in zip(*batch["target"], strict=True)]
            loss = sum(map(torch.nn.functional.cross_entropy, scores, targets))
            parts[1].zero_grad()
            loss.backward()
            parts[1].step()
            losses.append(loss.item())
        return losses, [part.state_dict() for part in parts]

    pipeline = augspec.load(CONFIGS / "nnunet-3d.yaml", {"variables.patch": 16})
    whole, _ = train(9)
    first, checkpoint = train(3)
    assert first + train(6, checkpoint)[0] == whole and whole[-1] < 0.6 * whole[0]
