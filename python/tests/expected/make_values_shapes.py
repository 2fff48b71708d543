"""Writes values_shapes.npz and .json: what OpenCV, SciPy and Albumentations compute for filters, holes and crops."""

import cv2
import numpy as np
import scipy.ndimage as ndi
import scipy.special
import scipy.stats
from albumentations.augmentations.dropout import functional as dropout
from albumentations.augmentations.geometric.functional import swap_tiles_on_image
from cases import INPUTS, RGB, arrays, case, more_fields, save

IDS = INPUTS["ids"]


def filtered(kernel, amount=1):
    return (1 - amount) * RGB + amount * cv2.filter2D(RGB, -1, np.float32(kernel / np.sum(kernel)))


def grid(side):
    return np.stack(np.meshgrid(*[np.arange(side) - side // 2] * 2), -1)


def bell(draws, profile):
    turn = cv2.getRotationMatrix2D((0, 0), -draws["angle"], 1)[:, :2]
    normal = scipy.stats.multivariate_normal(cov=turn @ np.diag([draws["sigma"], draws["sigma y"]]) ** 2 @ turn.T)
    squares = 2 * (normal.logpdf([0, 0]) - normal.logpdf(grid(int(draws["size"]))))
    return filtered(profile(squares ** draws["beta"]))


for kernel, profile in ("gaussian", lambda power: np.exp(-power / 2)), ("plateau", lambda power: 1 / (1 + power)):
    step = f"convolve: {{kernel: {kernel}, size: 13, sigma: [2, 3], sigma y: 0.8, angle: [20, 40], beta: [0.6, 2]}}"
    case(f"convolve, {kernel}", "SciPy", step, lambda draws, _, profile=profile: bell(draws, profile))

distances = np.hypot(*grid(13).T)
disc = ndi.gaussian_filter(np.float64(distances <= 4), 0.6, radius=2)
case("convolve, disc", "SciPy", "convolve: {kernel: disc, radius: 4, softness: 0.6}", filtered(disc))
sinc = scipy.special.j0(1.2 * distances) + scipy.special.jv(2, 1.2 * distances)
case("convolve, sinc", "SciPy", "convolve: {kernel: sinc, size: 13, cutoff: 1.2}", filtered(sinc))
relief = filtered([[-1.5, -0.5, 0], [-0.5, 1, 0.5], [0, 0.5, 1.5]], 0.3)
case("convolve, emboss", "OpenCV", "convolve: {kernel: emboss, strength: 0.5, amount: 0.3}", relief)
for size in (1, 1), (3, 5), (7, 5):
    weights = np.random.default_rng(0).integers(-9, 10, size) / 4
    case(f"convolve, {size}", "OpenCV", f"convolve: {{weights: {weights.tolist()}}}", cv2.filter2D(RGB, -1, weights))

blurred = cv2.GaussianBlur(cv2.GaussianBlur(RGB, (7, 7), 0.9), (7, 7), 0.9)
case("glass blur", "OpenCV", "glass blur: {sigma: 0.9, distance: 0}", blurred)


def enlarged(zoom):
    middle = (np.array(RGB.shape) - 1) / 2 * [1, 1, 0]
    return ndi.affine_transform(RGB, [1 / zoom, 1 / zoom, 1], middle - middle / zoom, order=1, mode="nearest")


copies = [RGB, *map(enlarged, np.arange(1, 1.32, 0.05))]
case("zoom blur", "SciPy", "zoom blur: {factor: 1.32, step: 0.05}", np.mean(copies, 0))

for operation, shape, height, width in [
    ("dilate", "ellipse", 3, 2),
    ("erode", "ellipse", 7, 10),
    ("erode", "rectangle", 4, 3),
    ("open", "ellipse", 5, 5),
    ("close", "rectangle", 3, 5),
]:
    element = cv2.getStructuringElement(getattr(cv2, f"MORPH_{shape.upper().replace('ANGLE', '')}"), (width, height))
    code = getattr(cv2, f"MORPH_{operation.upper()}")
    wanted = {"image": cv2.morphologyEx(RGB, code, element), "mask": cv2.morphologyEx(IDS, code, element)}
    step = f"morphology: {{operation: {operation}, shape: {shape}, size: {height}, width: {width}}}"
    case(f"morphology, {operation} by {shape}", "OpenCV", step, wanted, mask=True, within=0)


def through_lens(plane, k):
    camera = np.array([[30, 0, 14.5], [0, 22, 10.5], [0, 0, 1]])
    x, y = cv2.initUndistortRectifyMap(camera, np.array([k, k, 0, 0]), None, camera, (30, 22), cv2.CV_32FC1)
    return ndi.map_coordinates(plane, [y, x], order=1, mode="nearest")


fringed = np.dstack([through_lens(RGB[..., 0], 0.2), RGB[..., 1], through_lens(RGB[..., 2], -0.1)])
case("chromatic aberration", "OpenCV", "optical distortion: {distortion: 0, red: 0.2, blue: -0.1}", fringed)

tiles = np.array([[y, x, y + 11, x + 10] for y in (0, 11) for x in (0, 10, 20)])
case(
    "grid shuffle",
    "Albumentations",
    "grid shuffle: {cells: [2, 3]}",
    lambda shown, _: {"image": swap_tiles_on_image(RGB, tiles, shown), "mask": swap_tiles_on_image(IDS, tiles, shown)},
    mask=True,
)


def corners(window):
    return [*window["corner"][::-1], *np.add(window["corner"], window["size"])[::-1]]


def cut_out(holes):
    holes = np.array(holes)
    return {"image": dropout.cutout(RGB, holes, 9, None), "mask": dropout.cutout(IDS, holes, 300, None)}


holes = dropout.generate_grid_holes((22, 30), (2, 5), 0.5, False, (1, 2), np.random.default_rng(0))
keys = "fill: 9, mask fill: 300"
step = f"coarse dropout: {{cells: [2, 5], holes: 1, height: 0.5, width: 0.5, offset: [2, 1], {keys}}}"
case("grid dropout", "Albumentations", step, cut_out(holes), mask=True)
case("erasing masks", "Albumentations", f"erasing: {{{keys}}}", lambda hole, _: cut_out([corners(hole)]), mask=True)

arrays["some boxes"] = np.float32([[4, 3, 12, 9], [10, 12, 26, 20], [16, 2, 19, 5]])
BOXES = {"image": "rgb", "boxes": "some boxes"}, {"boxes": {"kind": "boxes"}}
holes = np.array([[0, 0, 7, 10], [15, 0, 22, 10], [0, 11, 7, 21], [15, 11, 22, 21]])
step = "coarse dropout: {cells: 2, holes: 1, height: 10, width: 7, offset: [0, 0], objects: shrink}"
shrunk = dropout.filter_bboxes_by_holes(arrays["some boxes"], holes, (22, 30), 0, 0)
more_fields("holes in boxes", step, BOXES[0], lambda _: {"boxes": shrunk}, inputs=BOXES[1])


def safely_cropped(window):
    left, top, right, bottom = corners(window)
    return {"image": RGB[top:bottom, left:right], "boxes": arrays["some boxes"] - [left, top, left, top]}


more_fields("safe crop", "safe crop", BOXES[0], safely_cropped, inputs=BOXES[1])

arrays["parts"] = np.uint8(RGB[..., 0] > 130) + np.uint8(RGB[..., 0] > 170)


def without_parts(first_pixels):
    parts = dropout.label(arrays["parts"])
    gone = np.isin(parts, [parts[y, x] for y, x in first_pixels])
    return {"image": np.where(gone[..., None], 9, RGB), "mask": np.where(gone, 0, arrays["parts"])}


fields, inputs = {"image": "rgb", "mask": "parts"}, {"mask": {"kind": "mask"}}
more_fields("mask dropout", "mask dropout: {count: 4, fill: 9}", fields, without_parts, inputs=inputs)

save("values_shapes")
