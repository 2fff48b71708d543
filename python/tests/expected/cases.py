"""The inputs that the make_values*.py scripts share, and how each records and saves its cases."""

import json
from pathlib import Path

import augspec
import numpy as np
import scipy.ndimage as ndi
import torch
import yaml

rng = np.random.default_rng(0)
smooth = ndi.gaussian_filter(rng.random((22, 30, 3)), (1.5, 1.5, 0))
INPUTS = {
    "rgb": np.clip((smooth - smooth.min()) / np.ptp(smooth) * 215 + rng.random(smooth.shape) * 30, 0, 255).astype("u1"),
    "bands": rng.integers(0, 4000, (8, 8, 13), "u2"),
    "floats": rng.random((12, 12, 7), "f4"),
    "ids": rng.integers(0, 900, (22, 30), "u2"),
}
INPUTS["grey"] = np.ascontiguousarray(INPUTS["rgb"][..., :1])
RGB = INPUTS["rgb"].astype("f4")
cases, arrays = {}, dict(INPUTS)


def case(name, by, steps, expected, source="rgb", within=2e-4, mask=False, **judging):
    """`expected` takes the first step's draws and augspec's outputs, and gives the image or a dict of fields."""
    image = INPUTS[source]
    fields = {"image": source} | ({"mask": "ids"} if mask else {})
    inputs = {"image": {"kind": "image", "channels": image.shape[2], "dtype": image.dtype.name}}
    inputs["image"] |= {"range": [0, 65535]} if image.dtype == np.uint16 else {}
    inputs |= {"mask": {"kind": "mask", "dtype": "uint16", "fill": 0}} if mask else {}
    outputs = {} if "cropping" in steps else {"image": {"dtype": "float32"}}
    config = {"inputs": inputs, "steps": yaml.safe_load(f"[{steps}]"), "outputs": outputs}
    pipeline, given = augspec.load(config), {field: INPUTS[key] for field, key in fields.items()}
    index = judging.pop("index", 0)
    draws = [entry["draws"] for entry in pipeline.parameters(epoch=0, index=index, **given)]
    wanted = expected(draws[0], pipeline(epoch=0, index=index, **given)) if callable(expected) else expected
    for field, values in (wanted if isinstance(wanted, dict) else {"image": wanted}).items():
        arrays[f"{name}/{field}"] = np.asarray(values, "f4")
    cases[name] = {"by": by, "config": config, "fields": fields, "index": index, "within": within} | judging


def in_torch(change, image=RGB, unit=255):
    return (change(torch.from_numpy(image).permute(2, 0, 1) / unit) * unit).permute(1, 2, 0).numpy()


def in_levels(change):
    return change(torch.from_numpy(INPUTS["rgb"]).permute(2, 0, 1)).permute(1, 2, 0).numpy()


def more_fields(name, steps, fields, expected, others=(), inputs=None):
    """A case with boxes, or with other samples in its batch."""
    inputs = {"image": {"kind": "image"}} | (inputs or {})
    config = {"inputs": inputs, "steps": yaml.safe_load(f"[{steps}]"), "outputs": {"image": {"dtype": "float32"}}}
    pipeline, given = augspec.load(config), {field: arrays[key] for field, key in fields.items()}
    for field, values in expected(pipeline.parameters(epoch=0, index=1, **given)[0]["draws"]).items():
        arrays[f"{name}/{field}"] = np.asarray(values, "f4")
    cases[name] = {"by": "NumPy", "config": config, "fields": fields, "others": others, "index": 1, "within": 2e-4}


def save(stem):
    """The tests read every pair of files whose stem begins with `values`."""
    np.savez_compressed(Path(__file__).with_name(f"{stem}.npz"), **arrays)
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in cases.items())
    Path(__file__).with_name(f"{stem}.json").write_text(f"{{\n{lines}\n}}\n")
