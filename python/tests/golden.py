"""What a config draws and computes on fixed inputs. Run as a script, it stores a release's files in `stored/`."""

import json
import os
import pickle
import re
from pathlib import Path

import augspec
import numpy as np
import yaml
from helpers import CONFIGS, cli, encoded, noise, photos, save, write_tar
from operator_examples import examples

STORED = Path(__file__).with_name("stored")
RUN_CONFIG = "seed: 5\nsteps: [random crop: {size: 6}, horizontal flip]\ndata: {shuffle: true, batch size: 2}\n"
# For a state that knows of buckets, and an index that has a tar's members and its pictures' sizes.
SHARDS_CONFIG = """seed: 5
variables: {size: {by aspect: [[4, 6], [6, 4]]}}
inputs: {image: {kind: image}, caption: {kind: text}}
steps: [random crop: {size: $size}]
data: {source: {image: png, caption: txt}, shuffle: true, batch size: 2}
"""
# An index knows a tar by its time, which git does not keep.
TAR_TIMES = (1_700_000_000, 1_700_000_000)

DISTRIBUTIONS = [
    "{name: normal, mean: 1, std: 0.2, min: 0.9}",
    "{name: uniform, min: 0.5, max: 2}",
    "{name: log uniform, min: 0.5, max: 2}",
    "{name: exponential, rate: 2, min: 0.5, max: 2}",
    "{name: beta, alpha: 2, beta: 3}",
    "{name: choice, values: [0.5, 1, 2], weights: [1, 2, 3]}",
]


def field(keys, sample, size):
    """A formula, because no library promises to keep its random numbers."""
    if keys.get("frames"):
        count = 8 if keys["frames"] == "any" else keys["frames"]
        return np.stack([field(keys | {"frames": None}, sample + frame, size) for frame in range(count)])
    if keys.get("dimensions") == 3:
        return np.stack([field(keys | {"dimensions": 2}, sample + z, (60, 70)) for z in range(12)])
    if keys["kind"] == "text":
        return f"picture {sample}"
    if keys["kind"] == "intrinsics":
        return [300, 310, 120 + sample, 130]
    if keys["kind"] == "polygons":
        return [[[20, 30], [280, 40], [270, 150], [30, 140]], [[40, 160], [250, 170], [260, 270], [20, 260]]]
    if keys["kind"] == "boxes":
        is_normalized, angle = keys.get("normalized"), [30] * (keys.get("format") == "cxcywhr")
        rows = [[0.2, 0.2, 0.3, 0.3], [0.5, 0.4, 0.6, 0.7]] if is_normalized else [[9, 9, 90, 70], [60, 80, 200, 220]]
        return [row + angle for row in rows]
    if keys["kind"] == "keypoints":
        return [[[62 + k, 40 + 50 * row + k, 2] for k in range(17)] for row in range(2)]
    if keys["kind"] == "label":
        return [sample, 7] if "of" in keys else sample
    height, width = np.broadcast_to(keys.get("size") or size, 2) * (keys.get("scale") or 1)
    y, x, channel = np.mgrid[:height, :width, : keys.get("channels") or (3 if keys["kind"] == "image" else 1)]
    if keys["kind"] == "mask" and "of" in keys:
        return np.stack([x + y < 99, abs(x - 130) + abs(y - 150) < 70]).astype(keys["dtype"])[..., 0]
    if keys["kind"] == "mask":
        return ((y // 40 + x // 50) % 5).astype(keys["dtype"])[..., 0]
    levels = (abs((2 * y + 3 * x + 70 * channel + 41 * sample) % 400 - 200) + y * x % 31).astype("u1")
    return levels.astype(keys.get("dtype") or "u1")


def numbers_of(value):
    if isinstance(value, str):
        return np.frombuffer(value.encode(), "u1")
    return np.concatenate([np.ravel(view) for view in value]) if isinstance(value, list) else value


def observe(config, size=(240, 256)):
    """The draws of one sample, and each output's type and a few of its values for a batch of three."""
    pipeline = augspec.load(config)
    resolved = yaml.safe_load(pipeline.to_yaml())
    # Groups and mixes bring a label that `inputs` does not list.
    has_label = resolved["data"].get("groups") or resolved["data"].get("mix")
    inputs = resolved["inputs"] | ({"label": {"kind": "label"}} if has_label else {})
    fields = {name: [field(keys, sample, size) for sample in range(3)] for name, keys in inputs.items()}
    first = {name: values[0] for name, values in fields.items()}
    draws, outputs = pipeline.parameters(epoch=2, index=11, **first), {}
    is_renamed = any("name" in keys for keys in resolved.get("outputs", {}).values())
    own = [name for name in pipeline(**first) if not name.endswith((" count", " size", " matrix"))]
    unstacked = {f"outputs.{name}.stack": False for name in own if not is_renamed}
    batch = augspec.load(pipeline.to_yaml(), unstacked).batch(epoch=2, index=[11, 4, 9], **fields)
    for name, values in batch.items():
        arrays = [numbers_of(one) for one in values]
        array = np.concatenate([np.ravel(one) for one in arrays])
        picked = array[np.arange(1, 17) * 104729 % array.size].astype(float)
        outputs[name] = {"type": f"{array.dtype} {arrays[0].shape}", "values": [float(f"{one:.6g}") for one in picked]}
    return {"config": config, "size": size, "fingerprint": pipeline.fingerprint, "draws": draws, "outputs": outputs}


def golden_lines():
    paths = sorted(STORED.glob("*/golden.jsonl"))
    return [
        json.loads(line) | {"release": path.parent.name} for path in paths for line in path.read_text().splitlines()
    ]


def configs():
    yield from examples().values()
    yield from (f"seed: 9\nsteps: [gamma: {{gamma: {distribution}}}]\n" for distribution in DISTRIBUTIONS)
    for sampling in ("uniform", "halton", "structured", "structured noisy"):
        yield f"dest size: 8\nsubsample: {{N: 16, sampling: {sampling}}}\n"
    for path in sorted(CONFIGS.glob("*.yaml")):
        # An array does not tell its spacing, as a file would.
        text = path.read_text().replace("dimensions: 3,", "dimensions: 3, spacing: [9, 2, 2],")
        yield augspec.load(path).to_yaml() if "inherit" in text else re.sub(r" *#.*", "", text).lstrip()


def captions_and_pixels(batches):
    return [[list(batch["caption"]), batch["image"].ravel().tolist()] for batch in batches]


def store_shards(folder):
    members = {}
    for number in range(7):
        members[f"{number}.png"] = encoded(noise(*((8, 12) if number % 2 else (12, 8)), 3, seed=number))
        members[f"{number}.txt"] = f"picture {number}".encode()
    (folder / "data").mkdir(parents=True)
    os.utime(write_tar(folder / "data/000.tar", members.items()), TAR_TIMES)
    config = save(folder / "pipeline.yaml", SHARDS_CONFIG)
    cli("index", folder / "data")
    loader = augspec.load(config).loader(folder / "data")
    batches = iter(loader)
    next(batches)
    save(folder / "loader-state.json", json.dumps(loader.state_dict()) + "\n")
    save(folder / "rest.json", json.dumps(captions_and_pixels(batches)) + "\n")


def store(folder):
    folder.mkdir(parents=True)
    os.chdir(folder)
    save(Path("golden.jsonl"), "".join(json.dumps(observe(config, (288, 304))) + "\n" for config in configs()))
    pipeline = augspec.load(save(Path("pipeline.yaml"), RUN_CONFIG))
    save(Path("pipeline.pickle"), pickle.dumps(pipeline, protocol=4))
    loader = pipeline.loader(photos(Path("photos"), 5, size=(9, 12)))
    next(iter(loader))
    save(Path("loader-state.json"), json.dumps(loader.state_dict()) + "\n")
    cli("run", "pipeline.yaml", "photos", "--output", "run", "--trace")
    cli("index", photos(Path("indexed"), 1, "jpg", (200, 264)))
    store_shards(Path("shards"))


if __name__ == "__main__":
    store(STORED.resolve() / augspec.__version__)
