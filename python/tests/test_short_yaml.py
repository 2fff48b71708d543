"""`to_yaml(defaults=False)`."""

import re

import augspec
import pytest
import yaml
from helpers import CONFIGS, ROOT, cli
from operator_examples import examples

SHORT = """\
seed: 3
inputs:
  image: {kind: image, channels: 4}
  boxes: {kind: boxes}
variables:
  chance: 0.5
  size: {by epoch: {"0": 16, "3": 24}}
  batch: 32
steps:
  - random resized crop: {size: "$size", id: crop}
  - horizontal flip
  - vertical flip: {p: "$chance"}
  - one of: {steps: [invert, {gamma: {gamma: [1, 2]}}]}
  - rescale: {to: [0, 1]}
outputs:
  image: {layout: chw}
data:
  shuffle: true
  batch size: "$batch"
"""


def short(config, **options):
    """It must load to the same pipeline, and be the same from any way of writing that."""
    pipeline = augspec.load(config, **options)
    text = pipeline.to_yaml(defaults=False)
    again = augspec.load(text, **options)
    assert again.fingerprint == pipeline.fingerprint, text
    assert again.to_yaml() == pipeline.to_yaml(), text
    assert augspec.load(pipeline.to_yaml(), **options).to_yaml(defaults=False) == text
    return text


def keys_in(value):
    if isinstance(value, dict):
        return len(value) + keys_in(list(value.values()))
    return sum(map(keys_in, value)) if isinstance(value, list) else 0


def test_a_short_config_comes_back_as_it_was_written():
    assert short(SHORT) == SHORT


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*.yaml")), ids=lambda path: path.name)
def test_recipes_get_no_longer(path):
    written = yaml.safe_load(path.read_text())
    found = yaml.safe_load(short(path))
    assert "inherit" in written or keys_in(found) <= keys_in(written)


def test_examples_get_no_longer():
    for config in examples().values():
        assert keys_in(yaml.safe_load(short(config))) <= keys_in(yaml.safe_load(config)), config


def test_defaults_that_were_written_out_go():
    spelt_out = """
    version: 1
    inputs: {image: {kind: image, channels: 3, dtype: uint8}}
    steps: [{horizontal flip: {p: 0.5, enabled: true}}, {rescale: {to: [0.0, 1.0]}}]
    outputs: {image: {dtype: float32, layout: hwc}}
    data: {batch size: 32}
    """
    assert short(spelt_out) == "steps:\n  - horizontal flip\n  - rescale: {to: [0, 1]}\n"


@pytest.mark.parametrize(
    "config",
    [
        "steps: []\n",
        "dest size: 8\n",
        "steps:\n  - rotate: {angle: 0}\n",
        "steps:\n  - horizontal flip: {p: 1}\n",
        "steps: []\noutputs:\n  image: {dtype: float32}\n",
        "steps: []\ndata:\n  uneven ranks: pad\n",
        'variables:\n  step: invert\nsteps:\n  - "$step"\n',
    ],
)
def test_what_is_needed_stays(config):
    assert short(config) == config


def test_own_steps():
    @augspec.step
    def haze(image, *, density: float = 1, colour: float = 255):
        return image

    config = "steps: [{one of: {steps: [{haze: {density: 1.0}}, {haze: {colour: 128.0}}]}}]"
    assert short(config, steps=[haze]) == "steps:\n  - one of: {steps: [haze, {haze: {colour: 128}}]}\n"


@pytest.mark.filterwarnings("ignore::augspec.ConfigWarning")
def test_stored_configs():
    paths = sorted((ROOT / "python/tests/stored").glob("*/*.yaml"))
    assert paths and all(len(short(path)) < len(augspec.load(path).to_yaml()) for path in paths)


def test_the_configs_in_the_docs():
    pages = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    blocks = re.findall(r"^```yaml( part| \S+\.yaml|)\n((?s:.*?))^```", pages, re.MULTILINE)
    configs = [block + "steps: []" * (how == " part") for how, block in blocks if "inherit" not in block]
    assert len([short(config) for config in configs]) > 10


def test_the_command():
    path = CONFIGS / "imagenet.yaml"
    assert cli("resolve", path, "--no-defaults") == short(path) != cli("resolve", path)


def test_words_that_pyyaml_takes_for_truths_keep_their_quotes():
    pipeline = augspec.load({"steps": [], "data": {"labels": "folders", "classes": ["no", "yes"]}})
    for defaults in False, True:
        assert yaml.safe_load(pipeline.to_yaml(defaults=defaults))["data"]["classes"] == ["no", "yes"]
