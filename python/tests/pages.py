"""The manual's generated pages. Run as a script, it renews them and the schema."""

import io
import re
import shutil

import augspec
import yaml
from helpers import ROOT, cli
from operator_examples import examples
from PIL import Image

DOCS, NOTE = ROOT / "docs", "`python python/tests/pages.py` writes this page"


# Where the example is too small or too faint for a picture of this size.
STRONGER = {
    "box blur": {"size": [9, 21]},
    "box crop": {"size": [160, 120]},
    "center crop": {"size": 160},
    "convolve": {"size": 21, "sigma": [1, 8], "sigma y": [1, 8]},
    "crop": {"box": [60, 20, 260, 200]},
    "downscale": {"scale": [0.08, 0.25]},
    "elastic": {"alpha": 300},
    "gaussian blur": {"sigma": [2, 6]},
    "gaussian noise": {"std": [20, 60]},
    "jpeg compression": {"quality": [3, 15]},
    "median blur": {"size": [9, 21]},
    "morphology": {"size": [5, 13]},
    "motion blur": {"size": [15, 31]},
    "multiplicative noise": {"factor": [0.4, 1.6]},
    "random crop": {"size": 160},
    "random resized crop": {"size": 160},
    "sensor noise": {"shot": [0.02, 0.1]},
    "sharpen": {"factor": [4, 12]},
    "unsharp mask": {"sigma": 4, "amount": [1, 3]},
}


def shown(name):
    config = yaml.safe_load(examples()[name])
    config["steps"][0][name] |= STRONGER.get(name, {"p": 1} if "flip" in name else {})
    return config


def commands():
    names = [name for name in re.findall(r"^  ([a-z]+) ", cli("-h"), re.MULTILINE) if name != "help"]
    sections = [f"## augspec {name}\n\n```text\n{cli(name, '-h')}```\n" for name in names]
    status = "The exit status is 0, 1 for a bad config or bad data, or 2 for a bad command line."
    return "\n".join([f"# Commands\n\n{NOTE} from `augspec -h`. {status}\n\n```text\n{cli('-h')}```\n", *sections])


def picture_path(name):
    return f"gallery/{name.replace(' ', '-')}.webp"


def picture(name):
    """The first built-in scene, beside three draws."""
    preview = augspec.load(shown(name)).preview(samples=1, draws=3)
    sheet = Image.open(io.BytesIO(preview._repr_png_())).convert("RGB")
    sheet.thumbnail((640, 320), Image.Resampling.LANCZOS)
    return sheet


def gallery():
    def row(name):
        keys = yaml.safe_dump(shown(name)["steps"][0][name], default_flow_style=True, width=999, sort_keys=False)
        link = f"[{name}](operators.md#{name.replace(' ', '-')})"
        return f"| {link}<br>`{keys.strip()}` | ![{name}]({picture_path(name)}) |\n"

    heading = f"# Gallery\n\nEach operator on a built-in scene, as `augspec preview` shows it. {NOTE}.\n\n"
    return heading + "| Step | Input, and three draws |\n|---|---|\n" + "".join(map(row, examples()))


GENERATED = {
    "docs/commands.md": commands,
    "docs/gallery.md": gallery,
    "docs/operators.md": lambda: cli("ops", "--markdown"),
    "schemas/pipeline.schema.json": lambda: cli("schema"),
}

if __name__ == "__main__":
    for path, make in GENERATED.items():
        (ROOT / path).write_text(make())
    shutil.rmtree(DOCS / "gallery", ignore_errors=True)
    (DOCS / "gallery").mkdir()
    for name in examples():
        picture(name).save(DOCS / picture_path(name), quality=80)
