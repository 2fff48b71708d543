"""The comparison of transforms finds what it is meant to, and nothing in two runs of one transform."""

import notes
import numpy as np
import pytest
from comparison import compact, differences, figures, gaps, scene
from notes import Bounds


def noisy(std=10, p=1.0, channels=3, shift=1, salt=0):
    def transform(sample, seed):
        rng = np.random.default_rng([seed, salt])
        image = sample["image"] + rng.normal(0, std, (64, 80, channels)) * (rng.random() < p)
        return {"image": image, "mask": np.roll(sample["mask"], shift, 1), "boxes": sample["boxes"] + shift}

    return compact(figures(transform, scene()))


def test_other_draws_are_no_difference():
    assert differences(noisy(p=0.5), noisy(p=0.5, salt=1)) == []


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"std": 12}, "size of the change"),
        ({"p": 0.5}, "share of samples changed"),
        ({"channels": 1}, "likeness of channels' changes"),
        ({"shift": 0}, "boxes' left"),
        ({"shift": 0}, "mask's bending"),
    ],
)
def test_a_difference_is_named(change, named):
    assert named in [phrase.split(":")[0] for phrase in differences(noisy(), noisy(**change))]


def test_a_note_explains_only_its_kind_of_measure_up_to_its_bound():
    apart = gaps(noisy(), noisy(shift=0))
    known = {"masks lag": Bounds(mask_shift=1, mask_slope=1, mask_bending=9), "boxes lag": Bounds(box_edges=0.5)}

    def left(text, more=()):
        return [phrase.split(":")[0] for phrase in notes.unexplained(apart, [*notes.stated(known, text), *more])]

    edges = [f"boxes' {edge}" for edge in ("left", "top", "right", "bottom")]
    assert len(left("the fog is smooth")) == len(apart)
    assert left("masks lag") == edges
    assert left("masks lag, and boxes lag") == edges
    assert left("masks lag, and boxes lag", [Bounds(box_edges=0.5)]) == []


def test_fixed_results_are_compared_by_pixel():
    one, other = (figures(lambda sample, _, k=k: {"image": np.roll(sample["image"], k, 1)}, scene()) for k in (9, 10))
    assert differences(compact(one), one) == [] and differences(compact(one), other)[-1].startswith("pixels")
