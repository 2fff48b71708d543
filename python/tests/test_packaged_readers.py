"""DICOM, Zarr and Pillow's formats, against what those libraries read."""

import io
from pathlib import Path

import augspec
import fsspec
import imagecodecs
import nibabel
import numpy as np
import pydicom
import pytest
import zarr
from helpers import CONFIGS, GREY, cli, cut_in_half, encoded, load, noise, python, refused, save, write_tar
from PIL import Image, ImageOps
from pydicom import pixels, uid

# They come with pydicom. Asking it for them by name could start a download.
SAMPLES = Path(pydicom.__file__).parent / "data/test_files"
FLOATS = "image: {kind: image, channels: 1, dtype: float32}"


def dicom(stored, interpretation="MONOCHROME2", bits=12, syntax=uid.ExplicitVRLittleEndian, **attributes):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = uid.SecondaryCaptureImageStorage
    dataset.set_pixel_data(stored, interpretation, bits)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.update(attributes)
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def item(**attributes):
    dataset = pydicom.Dataset()
    dataset.update(attributes)
    return [dataset]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "name",
    [
        "CT_small",
        "MR_small",
        "MR_small_bigendian",
        "MR_small_implicit",
        "MR_small_RLE",
        "MR_small_jp2klossless",
        "693_J2KI",
        "image_dfl",
        "liver_1frame",
        "SC_rgb_jpeg_dcmtk",
        "SC_rgb_rle_2frame",
        "SC_rgb_rle_16bit",
        "SC_ybr_full_422_uncompressed",
        "examples_ybr_color",
        "examples_palette",
        "rtdose",
    ],
)
def test_dicom_agrees_with_pydicom(name):
    dataset = pydicom.dcmread(SAMPLES / f"{name}.dcm")
    has_palette = dataset.PhotometricInterpretation == "PALETTE COLOR"
    expected = (pixels.apply_color_lut if has_palette else pixels.apply_modality_lut)(dataset.pixel_array, dataset)
    is_clip = int(dataset.get("NumberOfFrames") or 1) > 1
    expected = expected if has_palette or dataset.SamplesPerPixel == 3 else expected[..., None]
    keys = f"channels: {expected.shape[-1]}, dtype: float32" + ", frames: any" * is_clip
    steps = "crop: {box: [2, 1, 9, 7]}"
    for crop, box in ("", np.s_[...]), (steps, np.s_[..., 1:7, 2:9, :]):
        got = load(crop, f"image: {{kind: image, {keys}}}")(image=SAMPLES / f"{name}.dcm")["image"]
        np.testing.assert_array_equal(got, expected[box])


def test_slope_intercept_and_monochrome1():
    stored = noise(6, 8, dtype="u2") * 16
    signed = stored.astype("i2") - 2048
    table = item(LUTDescriptor=[4096, 0, 16], LUTData=np.arange(0, 8192, 2, "<u2").tobytes(), ModalityLUTType="US")
    for file, expected in [
        (dicom(stored, RescaleSlope=0.5, RescaleIntercept=-1024), stored / 2 - 1024),
        (dicom(stored, "MONOCHROME1"), 4095 - stored),
        (dicom(signed, "MONOCHROME1"), -1 - signed),
        (dicom(stored, "MONOCHROME1", RescaleSlope=2, RescaleIntercept=5), (4095 - stored) * 2 + 5),
        (dicom(stored, ModalityLUTSequence=table), stored * 2),
    ]:
        np.testing.assert_array_equal(load("", FLOATS)(image=file)["image"][..., 0], expected)


def test_dicom_loads_into_any_dtype_that_holds_its_values():
    stored = noise(6, 8, dtype="u2") * 16
    file = dicom(stored, RescaleSlope=1, RescaleIntercept=-1024)
    got = load("", "image: {kind: image, dtype: int16}")(image=file)["image"]
    assert got.dtype == np.int16 and got.shape == (6, 8, 3) and (got == stored[..., None] - 1024.0).all()
    with refused("read as DICOM.*dtype: float32"):
        load("")(image=file)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_frames_have_their_own_slopes(syntax, tmp_path):
    stored = noise(5, 6, 8, dtype="u2")
    slopes = [item(RescaleSlope=frame + 1, RescaleIntercept=0) for frame in range(5)]
    groups = [item(PixelValueTransformationSequence=slope)[0] for slope in slopes]
    save(tmp_path / "a.dcm", dicom(stored, syntax=syntax, PerFrameFunctionalGroupsSequence=groups))
    inputs = "image: {kind: image, channels: 1, dtype: float32, frames: any, pages: frames}"
    (batch,) = load("sample frames: {count: 2, stride: 3, start: 1}", inputs).loader(tmp_path)
    assert (batch["image"][0, ..., 0] == [stored[1] * 2, stored[4] * 5]).all()
    with refused("`frames: any` and `pages: frames`"):
        list(load("", FLOATS).loader(tmp_path))


def test_dicom_is_known_without_its_suffix_or_its_preamble(tmp_path):
    stored = [noise(6, 8, seed=i, dtype="u2") for i in range(4)]
    tiff = encoded(np.zeros((1, 1), np.uint8), "TIFF")[:128].ljust(128, b"\0")
    bare = dicom(stored[3], syntax=uid.ImplicitVRLittleEndian)
    files = {
        "1.2.840.1": dicom(stored[0]),
        "1.2.840.2": dicom(stored[1]),
        "IM0003": tiff + dicom(stored[2])[128:],
        "old.DCM": bare[144 + int.from_bytes(bare[140:144], "little") :],
    }
    for i, (name, file) in enumerate(files.items()):
        save(tmp_path / "scans" / name, file)
        save(tmp_path / "masks" / f"{name.removesuffix('.DCM')}.png", np.full((6, 8), i, np.uint8))
    save(tmp_path / "scans/DICOMDIR", (SAMPLES / "dicomdirtests/DICOMDIR").read_bytes())
    pipeline = load("", FLOATS + ", mask: {kind: mask}", "data: {source: {image: scans, mask: masks}}")
    (batch,) = pipeline.loader(tmp_path, batch_size=4)
    assert (batch["image"][..., 0] == stored).all() and batch["mask"][:, 0, 0].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(("is_implicit", "is_little_endian"), [(True, True), (False, True), (False, False)])
def test_dicom_is_listed_with_neither_suffix_nor_preamble(is_implicit, is_little_endian, tmp_path):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = uid.SecondaryCaptureImageStorage
    dataset.set_pixel_data(noise(6, 8), "MONOCHROME2", 8)
    del dataset.file_meta
    dataset.save_as(tmp_path / "IM0001", implicit_vr=is_implicit, little_endian=is_little_endian)
    save(tmp_path / "LICENSE", "Free to use.")
    save(tmp_path / "counts", np.array([8, 0, 0, 0, 0, 0], "<u2").tobytes())
    (batch,) = load("", FLOATS).loader(tmp_path)
    assert np.array_equal(batch["image"][..., 0], [noise(6, 8)])


def test_an_error_of_several_lines_becomes_one():
    def reader(file):
        raise RuntimeError("no plug-in took it:\n  one: too deep")

    with refused("no plug-in took it: one: too deep"):
        load("", readers={".mine": reader})(image=b"mine")


@pytest.mark.parametrize(
    ("name", "told"),
    [("rtplan", "no picture"), ("MR_truncated", "less than expected"), ("JPEGLSNearLossless_08", "pip")]
    + [("JPEG-lossy", "`pip install`.*pylibjpeg")],
)
def test_dicom_that_cannot_be_read(name, told):
    with refused(f"read as DICOM.*{told}"):
        load("", FLOATS)(image=SAMPLES / f"{name}.dcm")


def test_a_series_is_a_volume_in_the_order_of_its_positions(tmp_path):
    voxels = noise(5, 6, 8, dtype="u2")
    plane = {"PixelSpacing": [0.5, 1], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
    for z, name in enumerate("dbeac"):
        save(tmp_path / f"ct/{name}.dcm", dicom(voxels[z], ImagePositionPatient=[9, 9, 2 * z - 3], **plane))
    inputs = "image: {kind: image, dimensions: 3, channels: 1, dtype: float32}"
    assert (next(iter(load("", inputs).loader(tmp_path)))["image"][0, ..., 0] == voxels[:, ::-1, ::-1]).all()
    even = load("resize: {spacing: [1, 1, 1]}", inputs)
    one_file = dicom(voxels, PixelSpacing=[0.5, 1], SpacingBetweenSlices=2)
    assert even(image=tmp_path / "ct")["image"].shape == even(image=one_file)["image"].shape == (10, 3, 8, 1)
    save(tmp_path / "ct/0.dcm", dicom(voxels[0]))
    with refused("0.dcm.*does not say where it lies"):
        even(image=tmp_path / "ct")
    for name in "0e":
        (tmp_path / f"ct/{name}.dcm").unlink()
    with refused("b.dcm and .*a.dcm lie 4.000 mm apart"):
        even(image=tmp_path / "ct")


@pytest.mark.parametrize("directions", [[1, 0, 0, 0, 1, 0], [0, 1, 0, 0, 0, -1], [-0.8, 0.6, 0, 0, 0, 1]])
def test_a_series_lies_on_a_nifti_mask_of_its_affine(directions, tmp_path):
    voxels = noise(5, 6, 8, dtype="u2")
    across, down = np.reshape(directions, (2, 3))
    affine = np.eye(4)
    affine[:3] = np.transpose([across, down * 0.5, np.cross(across, down) * -2, [9, 8, 7]])
    for z, rows in enumerate(voxels):
        corner = (affine @ [0, 0, z, 1])[:3].round(4).tolist()
        plane = {"PixelSpacing": [0.5, 1], "ImageOrientationPatient": directions, "ImagePositionPatient": corner}
        save(tmp_path / f"ct/{z}.dcm", dicom(rows, **plane))
        save(tmp_path / f"drawn/{z}.png", rows.astype("u1"))
    labels = nibabel.Nifti1Image(voxels.T.astype("i4"), np.diag([-1, -1, 1, 1]) @ affine)
    nibabel.save(labels, tmp_path / "labels.nii")
    inputs = "image: {kind: image, dimensions: 3, channels: 1, dtype: float32}, mask: {kind: mask, dimensions: 3, %s}"
    pipeline = load("crop: {box: [1, 1, 4, 5]}", inputs % "dtype: int32")
    out = pipeline(image=tmp_path / "ct", mask=tmp_path / "labels.nii")
    expected = nibabel.as_closest_canonical(labels).get_fdata().T[:, 1:5, 1:4]
    assert np.array_equal(out["image"][..., 0], expected) and np.array_equal(out["mask"], expected)
    with refused("slices of `mask` do not say where they lie"):
        load("", inputs % "like: image")(image=tmp_path / "ct", mask=tmp_path / "drawn")


VOLUME = "image: {kind: image, dimensions: 3, channels: 1, dtype: float32}"


@pytest.mark.parametrize(
    "tags",
    [
        lambda z: {"InstanceNumber": z + 1},
        lambda z: {"ImagePositionPatient": [9, 9, -2 * z], "InstanceNumber": 1},
        lambda z: {"ImagePositionPatient": [9, 9, 2 * z], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]},
    ],
)
def test_a_series_without_its_spacing_must_be_named_in_its_order(tags, tmp_path):
    voxels = noise(4, 6, 8, dtype="u2")
    for z, name in enumerate("acbd"):
        save(tmp_path / f"mixed/{name}.dcm", dicom(voxels[z], **tags(z)))
        save(tmp_path / f"numbered/{z + 8}.dcm", dicom(voxels[z], **tags(z)))
        save(tmp_path / f"silent/{z}.dcm", dicom(voxels[z], **tags(0)))
    pipeline = load("", VOLUME)
    with refused("lack PixelSpacing.*c.dcm does not follow .*b.dcm"):
        pipeline(image=tmp_path / "mixed")
    for folder in "numbered", "silent":
        assert np.array_equal(pipeline(image=tmp_path / folder)["image"][..., 0], voxels)


def enhanced(voxels, directions, corners):
    shared = item(
        PixelMeasuresSequence=item(PixelSpacing=[0.5, 1]),
        PlaneOrientationSequence=item(ImageOrientationPatient=directions),
    )
    own = [item(PlanePositionSequence=item(ImagePositionPatient=corner))[0] for corner in corners]
    return dicom(voxels, SharedFunctionalGroupsSequence=shared, PerFrameFunctionalGroupsSequence=own)


@pytest.mark.parametrize("directions", [[1, 0, 0, 0, 1, 0], [0, 1, 0, 0, 0, -1]])
@pytest.mark.parametrize("gap", [2, -2])
def test_a_file_of_slices_lies_on_a_nifti_mask_of_its_affine(directions, gap, tmp_path):
    voxels = noise(5, 6, 8, dtype="u2")
    across, down = np.reshape(directions, (2, 3))
    affine = np.eye(4)
    affine[:3] = np.transpose([across, down * 0.5, np.cross(across, down) * gap, [9, 8, 7]])
    corners = [(affine @ [0, 0, z, 1])[:3].tolist() for z in range(5)]
    plane = {"PixelSpacing": [0.5, 1], "ImageOrientationPatient": directions, "ImagePositionPatient": corners[0]}
    dose = dicom(voxels, GridFrameOffsetVector=[gap * z for z in range(5)], **plane)
    labels = nibabel.Nifti1Image(voxels.T.astype("i4"), np.diag([-1, -1, 1, 1]) @ affine)
    nibabel.save(labels, tmp_path / "labels.nii")
    pipeline = load("crop: {box: [1, 1, 4, 5]}", VOLUME + ", mask: {kind: mask, dimensions: 3, dtype: int32}")
    expected = nibabel.as_closest_canonical(labels).get_fdata().T[:, 1:5, 1:4]
    for file in enhanced(voxels, directions, corners), dose:
        out = pipeline(image=file, mask=tmp_path / "labels.nii")
        assert np.array_equal(out["image"][..., 0], expected) and np.array_equal(out["mask"], expected)


def test_frames_that_are_not_evenly_spaced_are_only_a_clip():
    voxels = noise(4, 6, 8, dtype="u2")
    file = enhanced(voxels, [1, 0, 0, 0, 1, 0], [[0, 0, z] for z in (0, 2, 1, 3)])
    with refused("frame 1 and frame 2 lie 1.000 mm apart.*read it as a clip"):
        load("", VOLUME)(image=file)
    clip = load("", VOLUME.replace("dimensions: 3", "frames: any"))(image=file)
    assert np.array_equal(clip["image"][..., 0], voxels)


def test_named_axes_of_zarr_are_put_in_order(tmp_path):
    voxels = noise(4, 5, 6)
    zarr.create_array(tmp_path / "a.zarr", data=voxels.T, dimension_names=list("xyz"))
    out = load("", "image: {kind: image, dimensions: 3, channels: 1, dtype: float32}")(image=tmp_path / "a.zarr")
    assert np.array_equal(out["image"][..., 0], voxels)


def test_the_recipe_for_x_rays_shows_both_polarities_alike(tmp_path):
    stored = np.linspace(500, 3500, 64 * 48).reshape(64, 48).astype("u2")
    pipeline = augspec.load(CONFIGS / "chest-xray.yaml")
    files = dicom(stored), dicom(4095 - stored, "MONOCHROME1")
    positive, negative = (pipeline(image=file, epoch=0, index=0)["image"] for file in files)
    assert (positive == negative).all() and positive[0, -60].mean() > positive[0, 60].mean()


@pytest.mark.parametrize("options", [{"zarr_format": 2}, {}, {"shards": (32, 32, 3)}], ids=str)
@pytest.mark.parametrize("is_remote", [False, True])
def test_zarr_reads_only_the_chunks_under_a_crop(options, is_remote, tmp_path):
    scene = noise(96, 96, 3)
    scene[32:48, 32:48] = 0
    zarr.create_array(tmp_path / "cat/a.zarr", data=scene, chunks=(16, 16, 3), **options)
    save(tmp_path / "cat/a.zarr" / ("0.0.0" if "zarr_format" in options else "c/0/0/0"), "torn")
    data = tmp_path
    if is_remote:
        fsspec.filesystem("memory").put(str(tmp_path), f"/{tmp_path.name}", recursive=True)
        data = f"memory://{tmp_path.name}"
    (batch,) = load("center crop: {size: 20}", rest="data: {labels: folders}").loader(data)
    assert (batch["image"] == scene[38:58, 38:58]).all() and batch["label"].tolist() == [0]
    with refused("read as Zarr"):
        list(load("").loader(f"{data}/cat/a.zarr"))


def test_ome_zarr_has_its_channels_last_and_pairs_with_a_mask(tmp_path):
    planes = noise(1, 3, 1, 20, 30)
    group = zarr.create_group(tmp_path / "images/a.ome.zarr")
    group.create_array("full", data=planes)
    axes = [{"name": name} for name in "tczyx"]
    group.attrs["ome"] = {"multiscales": [{"axes": axes, "datasets": [{"path": "full"}, {"path": "half"}]}]}
    save(tmp_path / "masks/a.png", noise(20, 30))
    inputs = "image: {kind: image}, mask: {kind: mask}"
    (batch,) = load("center crop: {size: 8}", inputs, "data: {source: {image: images, mask: masks}}").loader(tmp_path)
    assert (batch["image"][0] == planes[0, :, 0, 6:14, 11:19].transpose(1, 2, 0)).all()


def test_ome_zarr_has_levels_and_a_spacing(tmp_path):
    voxels = noise(4, 8, 8)
    group = zarr.create_group(path := tmp_path / "a.zarr", zarr_format=2)
    group.create_array("0", data=voxels)
    group.create_array("1", data=voxels[:, ::2, ::2])
    scales = [[{"type": "scale", "scale": [3000, side, side]}] for side in (500, 1000)]
    levels = [{"path": str(i), "coordinateTransformations": scale} for i, scale in enumerate(scales)]
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    group.attrs["multiscales"] = [{"axes": axes, "datasets": levels}]
    inputs = "image: {kind: image, dimensions: 3, channels: 1, level: %d}"
    assert (load("", inputs % 1)(image=path)["image"][..., 0] == voxels[:, ::2, ::2]).all()
    assert load("resize: {spacing: [1000, 1000, 1000]}", inputs % 0)(image=path)["image"].shape == (12, 4, 4, 1)
    with refused("micrometres for TIFF and OME-Zarr"):
        load("resize: {spacing: [1, 1, 1]}", inputs % 0)(image=path)
    with refused("no level 2, only 0 to 1"):
        load("", inputs % 2)(image=path)


def test_the_only_series_of_bioformats2raw_is_read(tmp_path):
    root = zarr.create_group(path := tmp_path / "a.zarr", zarr_format=2, attributes={"bioformats2raw.layout": 3})
    series = root.create_group("0", attributes={"multiscales": [{"datasets": [{"path": "0"}, {"path": "1"}]}]})
    for level in range(2):
        series.create_array(str(level), data=noise(1, 3, 1, 8 >> level, 12 >> level))
    pipeline = load("", "image: {kind: image, level: 1}")
    expected = noise(3, 4, 6).transpose(1, 2, 0)
    assert np.array_equal(pipeline(image=path)["image"], expected)
    root.create_group("1")
    with refused("series 0 to 1; name one by its path, such as `a.zarr/0`"):
        pipeline(image=path)
    assert np.array_equal(pipeline(image=path / "0")["image"], expected)


def test_an_array_has_no_levels(tmp_path):
    pipeline = load("", "image: {kind: image, level: 1}")
    stack = noise(2, 8, 8, 3)
    np.savez(tmp_path / "a.npz", image=stack)
    for array in stack[0], zarr.array(stack[0]):
        with refused("no level 1"):
            pipeline(image=array)
    for data in {"image": stack}, {"image": zarr.array(stack)}, [zarr.array(stack[0])], tmp_path / "a.npz":
        with refused("no level 1"):
            list(pipeline.loader(data))


def test_a_stored_array_is_taken_as_one_in_memory(tmp_path):
    ids = noise(8, 8) % 2
    pipeline = load("", "mask: {kind: mask, colors: [[255, 0, 0], [0, 0, 255]]}")
    for array in ids, zarr.array(ids), zarr.array(ids[..., None]):
        assert np.array_equal(pipeline(mask=array)["mask"], ids)
    zarr.create_array(tmp_path / "all.zarr", data=noise(2, 8, 8, 3))
    with refused(r'stack of samples.*`loader\({"image": array}\)`'):
        list(load("").loader(tmp_path / "all.zarr"))


@pytest.mark.parametrize("member", ["0.0.0", ".zarray"])
def test_a_run_knows_what_a_zarr_holds(member, tmp_path):
    zarr.create_array(tmp_path / "in/a.zarr", data=noise(16, 16, 3), chunks=(4, 4, 3), zarr_format=2)
    config = save(tmp_path / "a.yaml", "steps: [center crop: {size: 4}]")
    cli("run", config, tmp_path / "in", "--output", tmp_path / "out")
    with open(tmp_path / "in/a.zarr" / member, "ab") as file:
        file.write(b" ")
    assert "`a.zarr` has changed" in cli("verify", tmp_path / "out", status=1)


def test_an_index_passes_over_what_it_does_not_serve(tmp_path):
    for name in "a/0.zarr/zarr.json", "b/0.h5", "c/cat/0.mp4":
        save(tmp_path / name, "?")
        assert "gain nothing from an index" in cli("index", tmp_path / name[0])
    save(tmp_path / "d/notes.txt", "?")
    assert "no picture here" in cli("index", tmp_path / "d", status=1)
    assert not list(tmp_path.rglob(".augspec-index"))


@pytest.mark.parametrize(("format", "bits"), [("AVIF", 10), ("AVIF", 12), ("SGI", 16)])
def test_what_pillow_scales_to_8_bits_is_only_an_image_of_uint8(format, bits):
    grey = np.full((16, 16), 100, "u1")
    is_avif = format == "AVIF"
    deep = grey.astype("u2") << bits - 8
    file = imagecodecs.avif_encode(deep, bitspersample=bits) if is_avif else encoded(grey, format, bpc=2)
    assert np.abs(load("", GREY)(image=file)["image"].astype(int) - 100).max() <= 1
    for inputs in "image: {kind: image, channels: 1, dtype: uint16}", "image: {kind: map}":
        with refused(f"it has {bits} bits, which Pillow scales to 8"):
            load("", inputs)(image=file)


def test_a_truncated_avif_is_called_so():
    file = encoded(noise(20, 30, 3), "AVIF")
    with refused("read as AVIF: it is truncated"):
        load("")(image=file[: len(file) * 2 // 3])


def test_bands_may_be_files_of_jpeg_2000(tmp_path):
    bands = noise(2, 20, 30, dtype="u2") * 40
    for name, band in zip(["B04", "B08"], bands, strict=True):
        save(tmp_path / f"tile_{name}.jp2", band)
    inputs = "image: {kind: image, channels: 2, dtype: uint16}"
    (batch,) = load("center crop: {size: 8}", inputs, "data: {source: {image: {path: ., bands: [B08, B04]}}}").loader(
        tmp_path
    )
    assert (batch["image"][0] == bands[::-1, 6:14, 11:19].transpose(1, 2, 0)).all()


def test_an_array_of_a_zarr_group_is_picked_by_a_path_or_a_reader(tmp_path):
    scene = noise(20, 30, 3)
    zarr.create_group(tmp_path / "a.zarr").create_array("image", data=scene)
    with refused("group of arrays; pick one with a reader"):
        load("")(image=tmp_path / "a.zarr")
    assert (load("")(image=tmp_path / "a.zarr/image")["image"] == scene).all()
    readers = {".zarr": lambda store: zarr.open(store, mode="r")["image"]}
    assert (next(iter(load("", readers=readers).loader(tmp_path)))["image"] == scene).all()


@pytest.mark.parametrize(
    ("format", "mode"),
    [("AVIF", "RGB"), ("AVIF", "RGBA"), ("JPEG2000", "RGB"), ("JPEG2000", "L"), ("TGA", "P"), ("TGA", "LA")]
    + [("PCX", "1"), ("QOI", "RGBA"), ("SGI", "RGB")],
)
def test_what_pillow_opens_agrees_with_it(format, mode, tmp_path):
    Image.fromarray(noise(20, 30, 4)).convert("RGB" if mode == "P" else "RGBA").convert(mode).save(
        path := tmp_path / "a.jpg", format
    )
    for inputs, wanted in ("image: {kind: image}", "RGB"), (GREY, "L"):
        expected = np.atleast_3d(Image.open(path).convert(wanted))
        assert (load("center crop: {size: 8}", inputs)(image=path)["image"] == expected[6:14, 11:19]).all()
    if mode in ("P", "L", "1"):
        assert (load("", "mask: {kind: mask}")(mask=path)["mask"] == np.asarray(Image.open(path)).astype("u1")).all()


def test_pillows_files_are_listed_turned_and_judged_as_others_are(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    path = save(tmp_path / "in/a.avif", noise(20, 30, 3), exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(path)))
    shard = write_tar(tmp_path / "a.tar", [("0.avif", path.read_bytes())])
    for data, rest in (tmp_path / "in", ""), (shard, "data: {source: {image: avif}}"):
        assert upright.shape == (30, 20, 3) and (next(iter(load("", rest=rest).loader(data)))["image"] == upright).all()
    with refused("lossy"):
        load("", "mask: {kind: mask}")(mask=path)
    deep = save(tmp_path / "in/b.jp2", noise(20, 30, dtype="u2") * 200)
    got = load("", "image: {kind: image, channels: 1, dtype: uint16}")(image=deep)["image"]
    assert (got[..., 0] == noise(20, 30, dtype="u2") * 200).all()
    cut_in_half(deep)
    assert "2 files, 0 unchanged, 1 bad" in cli("index", tmp_path / "in")


def test_a_program_is_no_picture():
    with refused("it is no JPEG"):
        load("")(image=b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 8 8\n%%EndComments\nshowpage\n")


def test_a_missing_extra_says_what_to_install(tmp_path):
    code = """if True:
        import sys
        sys.modules.update(av=None, pydicom=None, zarr=None, PIL=None)
        import augspec
        for path in sys.argv[1:]:
            try: augspec.load("steps: []")(image=path)
            except augspec.DataError as error: print(error.kind, error)"""
    (tmp_path / "a.zarr").mkdir()
    files = [save(tmp_path / name, "?") for name in ("a.mp4", "a.dcm", "a.avif", "a.jpg")]
    lines = python(code, tmp_path / "a.zarr", *files).splitlines()
    for line, extra in zip(lines, ["zarr", "video", "dicom", "pillow"], strict=False):
        assert line.startswith("unsupported") and f"pip install 'augspec[{extra}]'" in line
    assert len(lines) == 5 and "pip" not in lines[4]
