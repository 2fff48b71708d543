"""Writes values_colour.npz and .json: what OpenCV, Albumentations, Matplotlib and NumPy compute for colours and weather.

No other library can know augspec's noise. So it is read from a flat image, or from the result, and the rest is computed
here. test_colour.py holds the noise itself to its distribution.
"""

import albumentations as A
import albumentations.augmentations.pixel.functional as F
import augspec
import cv2
import numpy as np
from albumentations.augmentations.mixing.domain_adaptation_functional import match_histograms
from cases import INPUTS, RGB, arrays, case, cases, more_fields, save
from matplotlib.path import Path

BYTES, UNIT = INPUTS["rgb"], RGB / 255
HEIGHT, WIDTH, _ = RGB.shape
Y, X = np.mgrid[:HEIGHT, :WIDTH] + 0.5
# For a library that gives whole levels.
LEVEL = 1.01 / float(np.ptp(RGB))


def in_albumentations(name, steps, expected, within=2e-4, **judging):
    case(name, "Albumentations", steps, expected, within=within, **judging)


def clipped(values):
    return np.clip(values, 0, 255)


in_albumentations("sepia", "color matrix: {matrix: sepia}", 255 * A.ToSepia(p=1)(image=UNIT)["image"])
ROWS = np.random.default_rng(1).normal(0, 0.3, (2, 13)).round(2)
steps = f"color matrix: {{matrix: {ROWS.tolist()}, offset: [5, 900]}}"
case("band matrix", "NumPy", steps, np.maximum(INPUTS["bands"] @ ROWS.T + [5, 900], 0), "bands")
steps = "color matrix: {matrix: [[0, 1, 0], [0, 0, 1], [1, 0, 0]], offset: 8, amount: 0.25}"
case("part of a matrix", "NumPy", steps, 0.75 * RGB + 0.25 * (np.roll(RGB, -1, 2) + 8))
for ours, theirs in (("black body", "blackbody"), ("daylight", "cied")):
    for kelvin in (4200, 7000, 13800):
        steps = f"color matrix: {{temperature: {kelvin}, illuminant: {ours}}}"
        in_albumentations(f"{ours} at {kelvin}", steps, 255 * F.planckian_jitter(UNIT, kelvin, theirs), 1e-3)

# OpenCV's float forms, with each channel's gain and shift to 0..255.
for space, code, gain, shift in [
    ("hsv", "HSV", [255 / 360, 255, 255], 0),
    ("hls", "HLS", [255 / 360, 255, 255], 0),
    ("lab", "Lab", [2.55, 1, 1], [0, 128, 128]),
    ("yuv", "YUV", 255, [0, 0.5, 0.5]),
    ("ycbcr", "YCrCb", 255, [0, 0.5, 0.5]),
]:
    wanted = cv2.cvtColor(UNIT, getattr(cv2, f"COLOR_RGB2{code}")) * gain + shift
    # OpenCV interpolates Lab in a table.
    within = 4e-3 if space == "lab" else 5e-4
    wanted = wanted[..., [0, 2, 1]] if space == "ycbcr" else wanted
    case(f"to {space}", "OpenCV", f"color space: {{to: {space}}}", wanted, within=within)
    case(f"to {space} and back", "NumPy", f"color space: {{to: {space}}}, color space: {{from: {space}}}", RGB)

for ours, theirs in (("mean", "average"), ("max", "max"), ("desaturate", "desaturation"), ("lab", "from_lab")):
    wanted = F.to_gray(BYTES, 3, theirs)
    in_albumentations(f"grey by {ours}", f"grayscale: {{method: {ours}}}", wanted, 1.01 / float(np.ptp(wanted)))
# OpenCV's lightness is a level off here and there, which would change the histograms.
lab, linear = (
    cv2.cvtColor(UNIT, cv2.COLOR_RGB2Lab),
    np.where(UNIT < 0.04045, UNIT / 12.92, ((UNIT + 0.055) / 1.055) ** 2.4),
)
lightness = 2.55 * (116 * np.cbrt(linear @ [0.212671, 0.71516, 0.072169]) - 16)
lab[..., 0] = cv2.createCLAHE(2, (2, 2)).apply(lightness.round().astype("u1")) / 2.55
steps = "clahe: {clip limit: 2, tiles: 2, lab: true}"
case("clahe in lab", "OpenCV", steps, 255 * cv2.cvtColor(lab, cv2.COLOR_Lab2RGB), within=0.3 * LEVEL, on_average=True)

in_albumentations("tone curve", "tone curve", lambda draws, _: F.move_tone_curve(BYTES, *draws[0]), LEVEL)
steps = "tone curve: {per channel: true}"
in_albumentations("tone curves", steps, lambda draws, _: F.move_tone_curve(BYTES, *np.transpose(draws)), LEVEL)
steps = "brightness contrast: {brightness: [0.3, 0.3], contrast: [-0.2, -0.2], by mean: true}"
case("brightness by the mean", "NumPy", steps, clipped(0.8 * RGB + 0.3 * RGB.mean()))
steps = "channel shift: {limits: [[0.1, 0.1], 0, [-0.2, -0.2]]}"
case("shifts with limits", "NumPy", steps, clipped(RGB + [25.5, 0, -51]))

BANDS = INPUTS["bands"].astype(float)
steps = "instance normalize: {method: min max, per channel: false}"
case("min max", "OpenCV", steps, cv2.normalize(RGB, None, 0, 1, cv2.NORM_MINMAX))
wanted = (BANDS - BANDS.min((0, 1))) / np.ptp(BANDS, (0, 1))
case("min max of each band", "NumPy", "instance normalize: {method: min max}", wanted, "bands")
wanted = (BANDS - BANDS.mean()) / BANDS.std(ddof=1)
case("bands normalised together", "NumPy", "instance normalize: {per channel: false}", wanted, "bands")


def lighting(draws, _):
    variances, directions = (found[..., ::-1] for found in np.linalg.eigh(np.cov(UNIT.reshape(-1, 3).T)))
    directions = directions * np.sign(directions[0])
    along = (UNIT - UNIT.mean((0, 1))) @ directions
    return clipped(RGB + 255 * ((draws["shift"] + along * draws["stretch"]) * variances) @ directions.T)


case("pca lighting", "NumPy", "pca lighting: {shift: [-3, 3], stretch: [-20, 20]}", lighting)
# As the ResNet training scripts have them, in columns. The first is turned to have a positive red.
AXES = np.array([[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.814], [-0.5836, -0.6948, 0.4203]]) * [-1, 1, 1]
case(
    "imagenet lighting",
    "NumPy",
    "pca lighting: {shift: [-1, 1], components: imagenet}",
    lambda draws, _: clipped(RGB + 255 * AXES @ (np.array([0.2175, 0.0188, 0.0045]) * draws["shift"])),
)

STAINS = F.STAIN_MATRICES["standard"]
in_albumentations(
    "stain jitter",
    "stain jitter: {residual: false, background: 0.6}",
    lambda draws, _: np.where(
        F.get_tissue_mask(UNIT, 0.6).reshape(HEIGHT, WIDTH, 1),
        255 * F.apply_he_stain_augmentation(UNIT, STAINS, *np.transpose(draws), True),
        255 * F.apply_he_stain_augmentation(UNIT, STAINS, np.ones(2), np.zeros(2), True),
    ),
)


def restained(draws, _):
    (scale, shift), density = np.transpose(draws), -np.log(np.maximum(UNIT, 1e-6))
    return clipped(255 * np.exp(-density - (density @ np.linalg.pinv(STAINS) * (scale - 1) + shift) @ STAINS))


case("stains with the residual", "NumPy", "stain jitter", restained)

arrays["darker"] = (255 * UNIT[::-1, :, ::-1] ** 2).astype("u1")
wanted = {"image": 0.25 * RGB + 0.75 * match_histograms(BYTES, arrays["darker"])}
more_fields(
    "match histogram", "match histogram: {amount: 0.75}", {"image": "rgb"}, lambda _: wanted, [{"image": "darker"}]
)
cases["match histogram"] |= {"by": "Albumentations", "within": LEVEL}


def on_flat(steps, level):
    config = f"steps: [{steps}]\noutputs: {{image: {{dtype: float32}}}}"
    return augspec.load(config)(image=np.full_like(BYTES, level), epoch=0, index=0)["image"]


steps = "impulse noise: {amount: 0.3, fill: [1, 2, 3]}"
picked = on_flat(steps, 100)
case("impulse noise", "NumPy", steps, np.where(picked == 255, 255, np.where(picked == 100, RGB, [1, 2, 3])))


def grain(_, out):
    hls, after = (cv2.cvtColor(one, cv2.COLOR_RGB2HLS) for one in (UNIT, out["image"] / 255))
    lightness = hls[..., 1]
    counts = np.round(255 * (after[..., 1] - lightness) / (1 - lightness))
    assert abs(counts.mean() / (255 * 0.5 * lightness.std()) - 1) < 0.05
    hls[..., 1] += counts / 255 * (1 - lightness)
    return 255 * cv2.cvtColor(hls, cv2.COLOR_HLS2RGB)


case("iso noise", "OpenCV", "iso noise: {intensity: 0.5, hue: 0}", grain)


def covered(opacity, colour=1.0):
    opacity = np.atleast_3d(opacity)
    return RGB * (1 - opacity) + 255 * np.asarray(colour) * opacity


steps = "fog: {density: 0.7, variation: 0, color: [0.9, 0.8, 0.7]}"
case("haze", "NumPy", steps, covered(1 - np.exp(-0.7), [0.9, 0.8, 0.7]))
steps = "fog: {color: 1}"
case("fog", "NumPy", steps, covered(on_flat(steps, 0) / 255))
steps = "spatter: {amount: 0.3, size: 1.5, color: 0.5, blend: add, region: [0.2, 0, 1, 0.5]}"
case("spatter", "NumPy", steps, clipped(RGB + on_flat(steps, 0) * (X > 6)[..., None] * (Y < 11)[..., None]))


def bleached(draws, _):
    hls = cv2.cvtColor(UNIT, cv2.COLOR_RGB2HLS)
    hls[..., 1] = np.where(hls[..., 1] < draws["threshold"], np.minimum(hls[..., 1] * 2.5, 1), hls[..., 1])
    return 255 * cv2.cvtColor(hls, cv2.COLOR_HLS2RGB)


case("snow", "OpenCV", "snow", bleached)


def inside(corners):
    return Path(corners).contains_points(np.stack([X.ravel(), Y.ravel()], 1)).reshape(HEIGHT, WIDTH)


def shaded(draws, _):
    kept = [1 - one["darkness"] * inside(np.multiply(one["corners"], [WIDTH, HEIGHT])) for one in draws["shadows"]]
    return RGB * np.prod(kept, 0)[..., None]


case("shadow", "Matplotlib", "shadow: {count: 3}", shaded)


def rained(draws, _):
    length, slant = draws["length"], draws["slant"]
    reach = (1 + abs(slant) / length) / 2
    streak = np.array([[-reach, 0], [reach, 0], [slant + reach, length], [slant - reach, length]])
    streaks = np.any([inside(streak + np.multiply(top, [WIDTH, HEIGHT])) for top in draws["tops"]], 0)
    return covered(cv2.blur(streaks.astype("f4"), (3, 3)), 0.8)


case("rain", "Matplotlib and OpenCV", "rain: {drops: 12, length: 8, slant: [2, 5]}", rained)


def flared(draws, _):
    def distance(disc):
        return np.hypot(X - disc["center"][0] * WIDTH, Y - disc["center"][1] * HEIGHT) / (disc["radius"] * WIDTH)

    glow = np.exp(-draws["sun"]["strength"] * np.maximum(1 - distance(draws["sun"]), 0) ** 4)
    return covered(1 - glow * np.prod([1 - disc["strength"] * (distance(disc) < 1) for disc in draws["circles"]], 0))


case("sun flare", "NumPy", "sun flare: {circle radius: [2, 5]}", flared)

# It counts places from the first pixel's centre, and not from its corner.
keys = f"gain: 0.4, x: {0.3 + 0.5 / WIDTH}, y: {0.6 + 0.5 / HEIGHT}"
wanted = 255 * F.apply_gaussian_illumination(UNIT, 0.4, (0.3, 0.6), 0.2)
in_albumentations("spot", f"uneven light: {{pattern: spot, sigma: 0.2, {keys}}}", wanted)
keys = f"gain: -0.6, x: {0.5 / WIDTH}, y: {0.5 / HEIGHT}"
in_albumentations(
    "radial", f"uneven light: {{pattern: radial, {keys}}}", 255 * F.apply_corner_illumination(UNIT, 0.6, 0)
)
ramp = (X / WIDTH - 0.5) * np.cos(np.pi / 6) - (Y / HEIGHT - 0.5) * np.sin(np.pi / 6) - 0.1
case(
    "linear", "NumPy", "uneven light: {gain: 0.5, angle: 30, neutral: 0.1}", clipped(RGB * (1 + 0.5 * ramp[..., None]))
)
clouds = on_flat("uneven light: {pattern: plasma, gain: 0, brightness: 1}", 0)[..., 0] / 255
lit = clipped(RGB - 25.5 * clouds[..., None])
steps = "uneven light: {pattern: plasma, gain: 0, brightness: -0.1, contrast: 0.5}"
case("plasma", "NumPy", steps, clipped(lit + (lit - lit.mean()) * 0.5 * clouds[..., None]))

save("values_colour")
