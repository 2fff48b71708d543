"""NIfTI files, against nibabel."""

import gzip
import itertools

import augspec
import nibabel as nib
import numpy as np
import pytest
from helpers import cut_in_half, load, refused, save, write_tar
from scipy.spatial.transform import Rotation

cases = pytest.mark.parametrize
SIDES = (7, 19, 5)
IMAGE = "image: {kind: image, dimensions: 3, channels: 1, dtype: float32}"
MASK = "mask: {kind: mask, dimensions: 3, fill: 0}"
LPS = np.diag([-1.0, -2, 3, 1])


def counting(*more, dtype="f4"):
    return np.arange(np.prod(SIDES + more)).reshape(SIDES + more).astype(dtype)


def written(path, values, affine=LPS, version=nib.Nifti1Image, order="<", form="sform", dtype=None, units="mm"):
    scan = version(values, None, version.header_class(endianness=order), dtype=dtype or values.dtype)
    scan.header.set_xyzt_units(units)
    if affine is not None:
        getattr(scan, f"set_{form}")(affine, "scanner")
    path.parent.mkdir(exist_ok=True)
    scan.to_filename(path)
    return path


def canonical(path):
    """As `[z, y, x, channel]`."""
    values = nib.as_closest_canonical(nib.load(path)).get_fdata()
    return values.reshape(*values.shape[:3], -1, order="F").transpose(2, 1, 0, 3).astype(np.float32)


def read(file, steps="", channels=1, dtype="float32"):
    inputs = f"image: {{kind: image, dimensions: 3, channels: {channels}, dtype: {dtype}}}"
    return load(steps, inputs)(image=file)["image"]


def orientations():
    for axes, signs in itertools.product(itertools.permutations(range(3)), itertools.product([1, -1], repeat=3)):
        yield nib.affines.from_matvec(np.eye(3)[:, axes] * signs * [1, 2, 3], [10, -20, 30])


@cases("order", "<>")
@cases("version", [nib.Nifti1Image, nib.Nifti2Image])
@cases(("form", "name"), [("sform", "a.nii"), ("qform", "a.nii.gz")])
def test_all_48_orientations(version, order, form, name, tmp_path):
    whole, part = load("", IMAGE), load("random crop: {size: [3, 4, 2]}", IMAGE)
    for index, affine in enumerate(orientations()):
        file = written(tmp_path / name, counting(dtype="i2"), affine, version, order, form)
        wanted = canonical(file)
        assert np.array_equal(whole(image=file)["image"], wanted)
        assert np.array_equal(*(part(image=given, epoch=0, index=index)["image"] for given in (file, wanted)))
    assert index == 47


@cases("form", ["sform", "qform"])
def test_oblique_scans_lie_where_nibabel_puts_them(form, tmp_path):
    rng, pipeline = np.random.default_rng(0), load("", f"{IMAGE}, {MASK}")
    for _ in range(60):
        shear = np.eye(3) + rng.uniform(-0.3, 0.3, (3, 3)) * (form == "sform")
        turn = Rotation.from_quat(rng.normal(size=4)).as_matrix() @ shear * rng.choice([-2, -0.7, 1, 3], 3)
        file = written(tmp_path / "a.nii", counting(), nib.affines.from_matvec(turn, rng.normal(0, 99, 3)), form=form)
        # The mask is saved in RAS, so the grids agree only if the image's affine is turned as nibabel turns it.
        upright = nib.as_closest_canonical(nib.load(file))
        mask = written(tmp_path / "b.nii", upright.get_fdata() % 7, upright.affine)
        out = pipeline(image=file, mask=mask)
        assert np.array_equal(out["image"], canonical(file)) and np.array_equal(out["mask"], out["image"][..., 0] % 7)


@cases("order", "<>")
@cases("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_dtypes_and_scaling(dtype, order, tmp_path):
    file = written(tmp_path / "a.nii", (counting() % 120).astype(dtype), order=order)
    for declared in "uint8", "int16", "float32":
        assert np.array_equal(read(file, dtype=declared), canonical(file))
    file = written(tmp_path / "b.nii", counting(dtype="f8") / 7 - 30.1, order=order, dtype=dtype)
    assert (nib.load(file).dataobj.slope == 1) == (dtype[0] == "f")
    assert np.array_equal(read(file), canonical(file))


@cases("more", [(1,), (3,), (1, 3), (2, 2)])
def test_further_axes_are_channels(more, tmp_path):
    for affine in LPS, LPS[:, [2, 0, 1, 3]]:
        file = written(tmp_path / "a.nii.gz", counting(*more), affine)
        assert np.array_equal(read(file, channels=np.prod(more)), canonical(file))
    with refused(f"declare `channels: {np.prod(more)}`"):
        read(file, channels=9)


@cases("order", "<>")
@cases("colours", ["RGB", "RGBA"])
def test_colours(colours, order, tmp_path):
    values = counting(len(colours), dtype="i4").astype("u1")
    file = written(tmp_path / "a.nii", values.view([(name, "u1") for name in colours])[..., 0], order=order)
    assert np.array_equal(read(file, channels=len(colours), dtype="uint8"), values[::-1, ::-1].transpose(2, 1, 0, 3))


@cases(("units", "millimetres"), [("mm", 1), ("unknown", 1), ("meter", 1000), ("micron", 0.001)])
def test_spacing_is_in_millimetres(units, millimetres, tmp_path):
    affine = nib.affines.from_matvec(LPS[[2, 0, 1], :3] / millimetres)
    file = written(tmp_path / "a.nii", counting(), affine, units=units)
    assert read(file, "resize: {spacing: [1, 1, 1]}").shape == (19 * 2, 7, 5 * 3, 1)


def test_the_sform_counts_unless_it_is_flat(tmp_path):
    scan = nib.Nifti1Image(counting(), LPS)
    scan.set_qform(np.eye(4), "scanner", update_affine=False)
    file = scan.to_bytes()
    assert np.array_equal(read(file)[..., 0], counting()[::-1, ::-1].T)
    assert np.array_equal(read(file[:280] + bytes(48) + file[328:])[..., 0], counting().T)


def test_extensions_are_passed_over():
    scan = nib.Nifti1Image(counting(), np.eye(4))
    scan.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"seen twice" * 9))
    assert np.array_equal(read(gzip.compress(scan.to_bytes()))[..., 0], counting().T)


@cases("name", ["a.nii", "a.nii.gz"])
def test_a_patch_of_a_large_file(name, tmp_path):
    values = np.random.default_rng(0).normal(size=(600, 130, 4)).astype("f4")
    file = written(tmp_path / name, values)
    for size in [2, 9, 8], [3, 129, 590]:
        step = f"center crop: {{size: {size}}}"
        assert np.array_equal(read(file, step), read(canonical(file), step))


def test_a_patch_of_a_file_that_is_past_the_limit(tmp_path):
    header = nib.Nifti1Image(counting(), LPS).header
    header.set_data_shape((1024, 1024, 512))
    with open(file := tmp_path / "a.nii", "wb") as sparse:
        sparse.write(header.binaryblock)
        sparse.truncate(352 + (2 << 30))
    assert read(file, "center crop: {size: 8}").shape == (8, 8, 8, 1)
    with refused("AUGSPEC_MAX_IMAGE"):
        read(file)


def test_a_mask_of_floats_must_hold_whole_numbers(tmp_path):
    for value, message in (0.5, "save a mask as whole numbers"), (np.nan, "whole numbers"), (300, "`dtype` that holds"):
        with refused(f"a.nii.*{message}"):
            next(iter(load("", MASK).loader(written(tmp_path / "a.nii", np.full(SIDES, float(value))))))


def test_bad_files_are_named(tmp_path):
    def assert_refused(file, message, inputs=IMAGE):
        with refused(f"{file.stem}.*{message}"):
            next(iter(load("", inputs).loader(file.parent)))

    assert_refused(written(tmp_path / "a/lost.nii", counting(), None), "no usable orientation")
    assert_refused(written(tmp_path / "b/waves.nii", counting(dtype="c8")), "complex")
    assert_refused(written(tmp_path / "c/pair.hdr", counting(), version=nib.Nifti1Pair), "into one .nii")
    assert_refused(written(tmp_path / "d/deep.nii.gz", counting()), "`dimensions: 3`", "image: {kind: image}")
    for name in "e/short.nii", "f/short.nii.gz":
        cut_in_half(written(tmp_path / name, counting()))
        assert_refused(tmp_path / name, "truncated")


def nnunet_folder(root, second_affine=LPS):
    for number, case in enumerate(["liver_1.5", "liver_2"]):
        written(root / f"imagesTr/{case}_0000.nii.gz", counting() + number)
        written(root / f"imagesTr/{case}_0001.nii", -counting(dtype="i2"), second_affine)
        written(root / f"labelsTr/{case}.nii.gz", counting(dtype="u1") % 3 + number)
    save(root / "labelsTr/notes.gz", gzip.compress(b"no scan"))
    return root


BANDS = "source: {image: {path: imagesTr, bands: ['0000', '0001']}, mask: labelsTr}"
TWO = f"{IMAGE.replace('channels: 1', 'channels: 2')}, {MASK}"


@cases("more", ["", ", cache: 1 MiB"])
def test_a_file_for_each_channel(more, tmp_path):
    pipeline = load("center crop: {size: [3, 5, 3]}", TWO, f"data: {{{BANDS}, batch size: 2{more}}}")
    [batch] = pipeline.loader(nnunet_folder(tmp_path))
    wanted = counting()[::-1, ::-1].T[1:4, 7:12, 2:5]
    for number in 0, 1:
        assert np.array_equal(batch["image"][number], np.stack([wanted + number, -wanted], -1))
        assert np.array_equal(batch["mask"][number], wanted % 256 % 3 + number)


def test_channels_must_lie_on_one_grid(tmp_path):
    with refused("_0000.nii.gz` and .*_0001.nii` lie on different grids"):
        list(load("", TWO, f"data: {{{BANDS}}}").loader(nnunet_folder(tmp_path, np.abs(LPS))))


def test_a_suffix_and_a_list_go_by_the_name_without_both_extensions(tmp_path):
    save(tmp_path / "fold.txt", "liver_2_0000\n")
    data = f"data: {{source: {{image: {{path: imagesTr, suffix: _0000}}, mask: labelsTr}}, only: {tmp_path}/fold.txt}}"
    for second in nnunet_folder(tmp_path).glob("imagesTr/*_0001.nii"):
        second.unlink()
    [batch] = load("", f"{IMAGE}, {MASK}", data).loader(tmp_path)
    assert batch["image"].min() == batch["mask"].min() == 1


def test_members_of_a_shard(tmp_path):
    file = written(tmp_path / "a.nii.gz", counting())
    shard = write_tar(tmp_path / "scans.tar", [("a.nii.gz", file.read_bytes())])
    [batch] = augspec.load(f"inputs: {{{IMAGE}}}\nsteps: []\ndata: {{source: {{image: nii.gz}}}}").loader(shard)
    assert np.array_equal(batch["image"][0], canonical(file))
