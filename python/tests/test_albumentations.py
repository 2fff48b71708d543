"""The translator against Albumentations: the installed release live, and older ones by their stored figures.

The tests take the main cases and a spread of the others. As a script, this takes all, and prints the counts:

    python python/tests/test_albumentations.py [RELEASE [PATTERN]]
"""

import functools
import json
import re
import sys
import warnings

import albumentations_cases as library
import augspec
import notes
import pytest
from albumentations_cases import A, build, runner, sample_for, units
from augspec import _convert, _native
from comparison import counts, differences, figures, gaps, is_near
from notes import Bounds

pytestmark = pytest.mark.filterwarnings("ignore")
OLDER = ["1.3.1", "1.4.24"]
RUNS, OWN_RUNS, SPREAD = 32, 3, 24
GOOD = "agree", "difference stated", "own step", "refused"
# Stated differences that are large on the scene.
FAR = {
    "OpticalDistortion": "half a pixel's shift outweighs a weak lens",
    "Cutout.*fill_value": "the file lacks the fill",
    "ElasticTransform.p=1, (alpha=2|noise_distribution)": "the whole scene lies within `sigma` of an edge",
    "GridDistortion.*limit=.0.3, 0.3": "bands that all grow alike stay as they are, once the edges stay",
    "Normalize.*normalization": "float64",
    "RandomGravel.*number_of_patches": "the scene is small",
    "Sharpen.*gaussian": "the original's bytes wrap around",
    "Spatter.*mean": "with nothing wet, 1.3.1 divides by zero",
}
# What single cases add to their notes' bounds, which would be too loose for the others if they held these.
EXTREME = {
    # The box at the edge is mirrored some thirty times.
    "PadIfNeeded.*2048": Bounds(box_count=40, box_edges=5),
    # A rare stripe covers the whole mask, and leaves no slope to measure.
    "TimeMasking.*param=80": Bounds(mask_slope=0.1),
    # Ours changes nothing.
    "GridDistortion.*limit=.0.3, 0.3": Bounds(
        levels=15,
        roughness=0.5,
        pixels=12,
        frequency=1,
        area=0.1,
        place=0.02,
        mask_shift=0.5,
        mask_bending=0.5,
        box_edges=0.5,
    ),
    # Under a strong lens, the mask drawn of a box is far from its outline.
    r"1.3.1 OpticalDistortion\(\(0.5": Bounds(box_edges=5.5),
    # The original's picture is black.
    "1.3.1 Spatter.*mean": Bounds(levels=150, roughness=10, pixels=150, frequency=1, area=1, likeness=1, place=0.03),
}
# The originals cut a crop to the picture, and write any type.
REFUSALS = "the crop needs", "cannot be written as uint32"
stored = functools.cache(library.stored)


def inputs(fields):
    return {"mask": {"kind": "mask", "dtype": "uint16"}} if fields["has_mask"] else {}


def their_figures(compose, case, fields, runs):
    return figures(runner(compose), sample_for(case, **fields), runs, **units(case))


def our_figures(config, steps, case, fields, runs):
    pipeline = augspec.load(config, steps=steps, threads=1)

    def run(sample, seed):
        objects = {"bboxes": sample["boxes"], "labels": [0, 1, 2]} if "boxes" in sample else {}
        done = pipeline(epoch=0, index=seed, **{name: sample[name] for name in sample if name != "boxes"}, **objects)
        return {name: done["bboxes" if name == "boxes" else name] for name in sample}

    return figures(run, sample_for(case, **fields), runs, **units(case))


def judge(release, case, theirs, ours, said):
    apart = gaps(theirs, ours)
    found = [gap.phrase for gap in apart]
    if not found:
        return "agree", found
    allowed = notes.stated(notes.ALBUMENTATIONS, "\n".join(said))
    if allowed:
        allowed += notes.of_case(EXTREME, f"{release} {case}")
    if unexplained := notes.unexplained(apart, allowed):
        return "difference not stated", unexplained
    is_known = any(re.search(pattern, case) for pattern in FAR)
    return "difference stated" if is_known or is_near(theirs, ours) else "stated, but far", found


def live(case, runs):
    if not (built := build(case)):
        return None
    compose, fields = built
    config, steps, said = _convert.translate(compose, inputs(fields))
    runs = OWN_RUNS if steps else runs
    theirs = their_figures(compose, case, fields, runs)
    ours = our_figures(config, steps, case, fields, runs)
    if steps and (theirs["dtype"] == ours["dtype"]):
        # It is the original, so a few runs tell enough: if it draws nothing, they must be the same.
        found = differences(theirs, ours) if theirs["pixels"] is not None and ours["pixels"] is not None else []
        return "own step differs" if found else "own step", found or said
    return judge(A.__version__, case, theirs, ours, said)


def older(release, case, runs):
    entry = stored(release)[case]
    described = {"library": "Albumentations", "version": release, "inputs": inputs(entry["fields"])}
    try:
        answer = json.loads(_native.translate(json.dumps(described | {"transform": entry["saved"]["transform"]}), None))
    except augspec.ConfigError as error:
        return "refused", str(error).splitlines()[1:]
    ours = our_figures(answer["config"], [], case, entry["fields"], runs)
    return judge(release, case, entry["figures"], ours, answer["differences"])


def verdict(release, case, runs):
    try:
        return older(release, case, runs) if release in OLDER else live(case, runs)
    except (augspec.ConfigError, augspec.DataError) as error:
        if not any(cause in str(error) for cause in REFUSALS):
            raise
        return "refused", str(error).splitlines()


def cases_of(release):
    if release not in OLDER:
        return library.cases()
    return [[case for case, entry in stored(release).items() if entry["is_main"] == main] for main in (True, False)]


@pytest.mark.parametrize("release", [*OLDER, A.__version__])
def test_each_transform_agrees_or_says_how_it_differs(release):
    main, more = cases_of(release)
    verdicts = {case: found for case in main + more[::SPREAD] if (found := verdict(release, case, RUNS))}
    assert {case: found for case, found in verdicts.items() if found[0] not in GOOD} == {}
    assert release in OLDER or not [case for case in main if verdicts.get(case, [""])[0] == "refused"]
    assert sum(kind == "agree" for kind, _ in verdicts.values()) > len(verdicts) / 3


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for release in sys.argv[1:2] or [*OLDER, A.__version__]:
        kinds = []
        for case in (case for some in cases_of(release) for case in some if re.search("".join(sys.argv[2:3]), case)):
            if found := verdict(release, case, RUNS):
                kinds.append(found[0])
                print(f"{found[0]:22} {case}  {'; '.join(found[1][:4])}", flush=True)
        print(f"{release}: {counts(kinds)}")
