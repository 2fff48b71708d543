"""Runs whose samples or labels a corrected default changes. Run as a script, it stores where a release stands in each."""

import json
import os
import pickle
import tempfile
from pathlib import Path

import augspec
import numpy as np
from helpers import LABELLED, cli, save

STORED = Path(__file__).with_name("earlier_states")
OBJECTS = "image: {kind: image}, boxes: {kind: boxes}"
BOXES = "source: {boxes: [x0, y0, x1, y1]}"

# The inputs, the steps, the keys of `data`, the input, and the loader's options.
CASES = {
    "split table": (LABELLED, "", "split: [0%, 70%]", "table.csv", {}),
    "split list": (LABELLED, "", "split: [0%, 70%]", None, {}),
    "split folder": (LABELLED, "", "split: [0%, 70%], labels: folders, classes: auto", "photos", {}),
    "numbered folders": (LABELLED, "", "labels: folders", "photos", {}),
    "buffer": (LABELLED, "", "shuffle buffer: 3", "table.csv", {}),
    "two ranks": (LABELLED, "", "limit: 21", "table.csv", {"rank": 1, "world_size": 2}),
    "integer labels": (LABELLED, "", f"classes: {sorted(map(str, range(12)))}", "table.csv", {}),
    "row for each box": (OBJECTS, "", BOXES, "boxes.csv", {}),
    "mirror": (OBJECTS, "pad: {padding: [4, 0, 0, 0], border: mirror}", BOXES + ", limit: 9", "table.csv", {}),
}


def make_data():
    """In the working folder. The files are written byte by byte, because a state knows their sizes."""
    paths = [f"photos/{i % 12}/{i}.ppm" for i in range(36)]
    for number, path in enumerate(paths):
        save(Path(path), b"P6 4 4 255\n" + bytes([number]) * 48)
    rows = [f"{path},{number % 12},0,0,2,2" for number, path in enumerate(paths)]
    save(Path("table.csv"), "\n".join(["image,label,x0,y0,x1,y1", *rows]))
    save(Path("boxes.csv"), "\n".join(["image,label,x0,y0,x1,y1", *rows[:6], *rows[:6]]))
    return {"image": paths, "label": [number % 12 for number in range(36)]}


def config(case):
    inputs, steps, data, *_ = CASES[case]
    return f"inputs: {{{inputs}}}\nsteps: [{steps}]\ndata: {{shuffle: true, batch size: 4, {data}}}\n"


def open_loader(case, pipeline):
    *_, source, options = CASES[case]
    in_memory = make_data()
    return pipeline.loader(source or in_memory, **options)


def seen(batches):
    return [
        {
            name: np.asarray(values)[:, 0, 0, 0].tolist() if name == "image" else values.tolist()
            for name, values in batch.items()
        }
        for batch in batches
    ]


def store(case):
    pipeline = augspec.load(config(case))
    loader = open_loader(case, pipeline)
    batches = iter(loader)
    next(batches)
    stored = {
        "state": loader.state_dict(),
        "rest": seen(batches),
        "pickle": pickle.dumps(pipeline, protocol=0).decode("latin-1"),
    }
    if source := CASES[case][3]:
        cli("run", save(Path("config.yaml"), config(case)), source, "--output", "run", "--overwrite")
        stored["manifest"] = json.loads(Path("run/manifest.json").read_text())
    return stored


if __name__ == "__main__":
    target = STORED.resolve() / f"{augspec.__version__}.jsonl"
    os.chdir(tempfile.mkdtemp())
    save(target, "".join(json.dumps({"case": case} | store(case)) + "\n" for case in CASES))
