"""Each operator's example, as a whole config."""

import functools
import re

import augspec
from helpers import cli

# What a step may need beside its image. It gets the first that will do.
INPUTS = [
    "image: {kind: image}",
    "image: {kind: image}, mask: {kind: mask, fill: 0}",
    "image: {kind: image}, label: {kind: label, classes: 10}",
    "image: {kind: image}, boxes: {kind: boxes}",
    "image: {kind: image}, boxes: {kind: boxes}, masks: {kind: mask, of: boxes, fill: 0}",
    "image: {kind: image, frames: 8}",
    "image: {kind: image, dimensions: 3}",
]


def with_inputs(steps):
    errors = []
    for inputs in INPUTS:
        try:
            augspec.load(config := f"inputs: {{{inputs}}}\nsteps:\n{steps}\n")
            return config
        except augspec.ConfigError as error:
            errors.append(error)
    raise errors[0]


@functools.cache
def examples():
    """By the operator's name."""
    found = re.finditer(r"^- ([^:]*):.*", cli("ops", "--markdown"), re.MULTILINE)
    return {match[1]: with_inputs(match[0]) for match in found}
