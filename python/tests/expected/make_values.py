"""Writes values.npz and values.json: what TensorFlow, JAX, PyTorch, SciPy, OpenCV and Pillow compute for some configs.

Run it with the `peers` dependency group installed. augspec supplies only its random draws, which are parameters here.
"""

import io

import augspec
import cv2
import jax
import numpy as np
import PIL.Image
import scipy.ndimage as ndi
import tensorflow as tf
import torch
import torchvision.transforms.v2.functional as F
import yaml
from cases import INPUTS, RGB, arrays, case, cases, in_levels, in_torch, more_fields, save
from torchvision.transforms import v2

BILINEAR = v2.InterpolationMode.BILINEAR


def at_points(image, positions):
    where = (positions.astype(float) * len(image) - 0.5)[:, ::-1].T
    planes = np.moveaxis(np.asarray(image, float), 2, 0)
    return np.stack([ndi.map_coordinates(plane, where, order=1, mode="grid-constant") for plane in planes], 1)


def cropping(draws, out):
    (top, left), side = draws["corner"], draws["side"]
    crop = RGB[top : top + side, left : left + side]
    src = tf.image.resize(crop, (12, 12)).numpy()
    if "dest" in out:
        return {"src": src, "dest": tf.image.resize(crop, (draws["target"],) * 2)}
    sobel = tf.image.sobel_edges(tf.constant(src[None])).numpy().reshape(12, 12, 6)
    sigmas, points = 0.5 + out["blur R"][:, 0], out["positions"]
    blurs = [ndi.gaussian_filter(src, s, mode="mirror", radius=int(np.ceil(3 * s)), axes=(0, 1)) for s in sigmas]
    blured = [at_points(blur, point[None])[0] for blur, point in zip(blurs, points, strict=True)]
    return {"src": src, "sampled": at_points(crop, points), "sobel": at_points(sobel, points), "blured": blured}


EXTRAS = "extras: [sobel, {name: blured, min: 0.5, max: 1.5, N: 4}]"
for name, keys in {
    "centre": "crop size: 0.8",
    "shared": "random crop: true, crop size: 15",
    "per image": "random crop: true, shared crops: false, min crop size: 0.3",
    "halton": f"random crop: true, crop size: 19, subsample: {{N: 40, sampling: halton}}, {EXTRAS}",
    "ultra grid": f"random crop: true, shared crops: false, ultra grid: true, min crop size: 9, subsample: {{N: 40}}, {EXTRAS}",
}.items():
    case(f"cropping, {name}", "TensorFlow and SciPy", f"cropping: {{dest size: 12, {keys}}}", cropping)

for method, ours in (("bilinear", "bilinear"), ("cubic", "bicubic"), ("lanczos3", "lanczos")):
    for size in ([9, 13], [27, 35]):
        wanted = jax.image.resize(RGB, (*size, 3), method)
        case(f"{ours} to {size}", "JAX", f"resize: {{size: {size}, interpolation: {ours}}}", wanted)
wanted = {
    "image": jax.image.resize(RGB, (16, 16, 3), "bilinear"),
    "mask": jax.image.resize(INPUTS["ids"], (16, 16), "nearest"),
}
case("segmentation", "JAX", "resize: {size: 16}", wanted, mask=True)
case(
    "area",
    "OpenCV",
    "resize: {size: [9, 13], interpolation: area}",
    cv2.resize(RGB, (13, 9), interpolation=cv2.INTER_AREA),
)

turned = tf.image.flip_left_right(tf.image.rot90(INPUTS["bands"].astype("f4"), 3)).numpy()
wanted = (np.clip(jax.image.resize(turned, (4, 4, 13), "bilinear"), 0, 2500) - 1300) / 240 * (np.arange(13) % 2)
steps = "rotate 90: {turns: 3}, horizontal flip: {p: 1}, resize: {size: 4}, clip: {min: 0, max: 2500}"
steps += f", normalize: {{mean: 1300, std: 240}}, channel mask: {{mask: {[i % 2 for i in range(13)]}}}"
case("eurosat", "TensorFlow and JAX", steps, wanted, "bands")


def simmim(draws, _):
    (top, left), (height, width) = draws["corner"], draws["size"]
    crop = np.ascontiguousarray(INPUTS["floats"][top : top + height, left : left + width])
    return in_torch(lambda x: torch.nn.functional.interpolate(x[None], (12, 12), mode="bicubic")[0], crop, 1)


case(
    "simmim",
    "PyTorch",
    "random resized crop: {ratio sampling: linear swap, interpolation: bicubic, antialias: false}",
    simmim,
    "floats",
)


def jitter(draws, _):
    return in_torch(
        v2.Compose([lambda x, k=key, a=amount: getattr(F, f"adjust_{k}")(x, a) for key, amount in draws.items()])
    )


case("color jitter", "torchvision", "color jitter: {brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.2}", jitter)
for name, steps, change in [
    (
        "style transfer",
        "resize: {shorter side: 15}, center crop: {size: 15}",
        lambda x: F.center_crop(F.resize(x, [15]), [15]),
    ),
    (
        "affine",
        "affine: {angle: 20, translate x: 0.1, scale: 1.2, shear x: 10, shear y: -5}",
        lambda x: F.affine(x, 20, [3, 0], 1.2, [10, -5], BILINEAR),
    ),
    ("center crop", "center crop: {size: [7, 10]}", lambda x: F.center_crop(x, [7, 10])),
    ("rotate", "rotate: {angle: 33, expand: true}", lambda x: F.rotate(x, 33, BILINEAR, expand=True)),
    ("pad", "pad: {padding: [1, 2, 3, 4], border: mirror}", lambda x: F.pad(x, [1, 2, 3, 4], padding_mode="reflect")),
    ("gamma", "gamma: {gamma: 0.7}", lambda x: F.adjust_gamma(x, 0.7)),
    ("grayscale", "grayscale: {channels: 1}", F.rgb_to_grayscale),
    ("auto contrast", "auto contrast", F.autocontrast),
    ("invert", "invert", F.invert),
    ("sharpen", "sharpen: {factor: 2.5}", lambda x: F.adjust_sharpness(x, 2.5)),
    ("gaussian blur", "gaussian blur: {sigma: 1.5, size: 7}", lambda x: F.gaussian_blur(x, [7, 7], [1.5, 1.5])),
]:
    case(name, "torchvision", steps, in_torch(change))
wanted = in_torch(lambda x: (x - x.mean((1, 2), True)) / (x.var((1, 2), keepdim=True) + 1e-5).sqrt(), unit=1)
case("instance normalize", "PyTorch", "instance normalize", wanted)
CORNERS = [[0, 0], [30, 0], [30, 22], [0, 22]]
case("perspective", "torchvision", "perspective", lambda draws, _: in_torch(lambda x: F.perspective(x, CORNERS, draws)))
case("posterize", "torchvision", "posterize: {bits: 3}", in_levels(lambda x: F.posterize(x, 3)), within=0)
case("solarize", "torchvision", "solarize: {threshold: 0.5}", in_levels(lambda x: F.solarize(x, 128)), within=0)
case("equalize", "torchvision", "equalize", in_levels(F.equalize), within=0)


def policy(draws, _):
    change, amount = draws
    name = change.title().replace("_", "")
    amount = {"Solarize": amount, "Posterize": int(amount)}.get(
        name, amount - (name in ("Brightness", "Color", "Contrast", "Sharpness"))
    )

    def apply(image):
        return v2.TrivialAugmentWide()._apply_image_or_video_transform(
            image, name, amount, BILINEAR, {torch.Tensor: None}
        )

    return in_levels(apply) if name in ("Posterize", "Solarize", "Equalize") else in_torch(apply)


seen, trivial = set(), "trivial augment: {interpolation: bilinear}"
for index in range(200):
    probe = augspec.load({"steps": yaml.safe_load(f"[{trivial}]")})
    change, amount = probe.parameters(image=INPUTS["rgb"], epoch=0, index=index)[0]["draws"]
    if change not in seen and not (change.startswith("translate") and abs(amount) > 12):
        seen.add(change)
        case(f"policy, {change}", "torchvision", trivial, policy, index=index)

hsv = cv2.cvtColor(RGB / 255, cv2.COLOR_RGB2HSV)
hsv = np.dstack([(hsv[..., 0] + 72) % 360, np.clip(hsv[..., 1] + 0.1, 0, 1), np.clip(hsv[..., 2] - 0.1, 0, 1)])
case(
    "hsv",
    "OpenCV",
    "hue saturation value: {hue: 0.2, saturation: 0.1, value: -0.1}",
    cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB) * 255,
)
case("box blur", "OpenCV", "box blur: {size: 5}", cv2.blur(RGB, (5, 5)))
case("median blur", "OpenCV", "median blur: {size: 7}", cv2.medianBlur(INPUTS["rgb"], 7), within=0)
case(
    "median of floats",
    "SciPy",
    "median blur: {size: 3}",
    ndi.median_filter(INPUTS["floats"], (3, 3, 1), mode="nearest"),
    "floats",
    0,
)
case("motion blur", "OpenCV", "motion blur: {size: 5, angle: 45}", cv2.filter2D(RGB, -1, np.eye(5)[::-1] / 5))
case(
    "unsharp mask",
    "OpenCV",
    "unsharp mask: {sigma: 1, amount: 0.5}",
    1.5 * RGB - 0.5 * cv2.GaussianBlur(RGB, (7, 7), 1),
)
case("sobel", "TensorFlow", "sobel", tf.image.sobel_edges(tf.constant(RGB[None])).numpy().reshape(22, 30, 6))
case(
    "clahe",
    "OpenCV",
    "clahe: {clip limit: 30, tiles: [2, 4]}",
    cv2.createCLAHE(30, (4, 2)).apply(INPUTS["grey"])[..., None],
    "grey",
    0.005,
)
camera = np.array([[30, 0, 14.5], [0, 22, 10.5], [0, 0, 1]])
across, down = cv2.initUndistortRectifyMap(camera, np.array([0.4, 0.4, 0, 0, 0]), None, camera, (30, 22), cv2.CV_32FC1)
wanted = np.dstack([ndi.map_coordinates(RGB[..., c], [down, across], order=1, mode="mirror") for c in range(3)])
case("optical distortion", "OpenCV and SciPy", "optical distortion: {distortion: 0.4, border: mirror}", wanted)
INPUTS["smooth"] = arrays["smooth"] = np.dstack([*np.mgrid[20:240:7, 30:250:7], np.full((32, 32), 60)]).astype("u1")
for source, within in (("grey", 0.002), ("rgb", 0.015), ("smooth", 0.004)):
    PIL.Image.fromarray(INPUTS[source].squeeze()).save(file := io.BytesIO(), "JPEG", quality=40)
    wanted = np.atleast_3d(PIL.Image.open(file))
    # One level of difference before quantising can move a coefficient by a whole step, so the mean is judged.
    case(
        f"jpeg, {source}",
        "Pillow",
        "jpeg compression: {quality: 40}",
        wanted,
        source,
        within,
        on_average=True,
    )

# Steps that no library has in just this form are written out in NumPy.


def covered(holes, fill):
    image = RGB.copy()
    for hole in holes:
        (top, left), (height, width) = hole["corner"], hole["size"]
        image[top : top + height, left : left + width] = fill
    return image


def window_of(draws, fill=0, image=RGB):
    (top, left), (height, width) = np.add(draws["corner"], 99), draws["size"]
    return np.pad(image, ((99, 99), (99, 99), (0, 0)), constant_values=fill)[top : top + height, left : left + width]


def grid_mask(draws, _):
    assert len(draws["blanked"]) == 3
    return covered([{"corner": [cell // 2 * 11, cell % 2 * 15], "size": [11, 15]} for cell in draws["blanked"]], 9)


def grid_distortion(draws, _):
    places = []
    for bands, side in zip(draws, (22, 30), strict=True):
        edges = np.cumsum([0, *np.add(bands, 1)])
        places.append(
            np.interp(np.arange(side) + 0.5, np.linspace(0, side, len(edges)), edges / edges[-1] * side) - 0.5
        )
    grid = np.meshgrid(*places, indexing="ij")
    return np.dstack([ndi.map_coordinates(RGB[..., c], grid, order=1, mode="nearest") for c in range(3)])


def patch_mask(draws, _):
    assert len(draws) == 3
    return {"hidden": np.isin(np.arange(9), draws).reshape(3, 3).repeat(2, 0).repeat(2, 1)}


def sized(size, holes):
    assert [hole["size"] for hole in holes] == [size] * len(holes)
    return holes


SMALL = jax.image.resize(RGB, (11, 15, 3), "bilinear")
STATISTICS = {"mean": RGB.mean((0, 1)), "std": np.sqrt(RGB.astype(float).var((0, 1), ddof=1) + 9)}
for steps, wanted in {
    "brightness contrast: {brightness: [0.1, 0.1], contrast: -0.3}": np.clip(RGB * 0.7 + 25.5, 0, 255),
    "channel shift: {shift: -0.2, weights: [1, 0, -0.5]}": np.clip(RGB + [-51, 0, 25.5], 0, 255),
    "channel shuffle": lambda order, _: RGB[..., order],
    "channel stats: {epsilon: 9}": STATISTICS,
    "select channels: {channels: [2, 0]}": RGB[..., [2, 0]],
    "rescale: {to: [-1, 3]}": RGB / 255 * 4 - 1,
    "crop: {box: [-2, 3, 11, 9], if smaller: pad, fill: 7}": window_of({"corner": [3, -2], "size": [6, 13]}, 7),
    "random crop: {size: [5, 8]}": lambda draws, _: window_of(*sized([5, 8], [draws])),
    "zoom out: {scale: 1.5, fill: 7}": lambda draws, _: window_of(*sized([33, 45], [draws]), 7),
    "vertical flip: {p: 1}": RGB[::-1],
    "transpose": RGB.transpose(1, 0, 2),
    "downscale: {scale: 0.5}": jax.image.resize(SMALL, RGB.shape, "bilinear"),
    "coarse dropout: {holes: 3, height: 4, width: 0.2, fill: 9}": lambda holes, _: covered(sized([4, 6], holes), 9),
    "erasing: {scale: 0.11, ratio: 2, fill: 9}": lambda hole, _: covered(sized([12, 6], [hole]), 9),
    "grid mask: {cells: 2, count: 3, fill: 9}": grid_mask,
    "grid distortion: {cells: 3}": grid_distortion,
    "patch mask: {into: hidden, input size: 12, mask patch size: 4, model patch size: 2, mask ratio: 0.3}": patch_mask,
    "sequence: {steps: [invert, transpose]}": 255 - RGB.transpose(1, 0, 2),
    "one of: {steps: [gamma, invert], weights: [0, 1]}": 255 - RGB,
    "some of: {steps: [invert, vertical flip: {p: 1}], count: 2}": 255 - RGB[::-1],
    "views: {into: image, count: 2, steps: [invert]}": np.stack([255 - RGB] * 2),
}.items():
    case(steps.split(":")[0], "NumPy", steps, wanted)
IDS = INPUTS["ids"]
case(
    "remap",
    "NumPy",
    "remap: {from: [5], to: [1], shift: 2}",
    {"mask": np.where(IDS == 5, 1, IDS + 2 * (IDS > 0))},
    mask=True,
)

for index in range(60):
    strong = "rand augment: {count: 1, magnitude: 20, interpolation: bilinear}"
    probe = augspec.load({"steps": yaml.safe_load(f"[{strong}]")})
    ((change, amount),) = probe.parameters(image=INPUTS["rgb"], epoch=0, index=index)[0]["draws"]
    magnitudes, is_signed = v2.RandAugment._AUGMENTATION_SPACE[change.title().replace("_", "")]
    if f"rand augment, {change}" not in cases and is_signed:
        # The strength is torchvision's own; only its sign is taken from the draw.
        around = change in ("brightness", "color", "contrast", "sharpness")
        theirs = around + np.sign(amount - around) * float(magnitudes(31, 22, 30)[20])
        case(f"rand augment, {change}", "torchvision", strong, policy((change, theirs), None), index=index)

arrays["boxes"], arrays["negative"] = np.float32([[4, 3, 20, 17]]), 255 - INPUTS["rgb"][::-1]
NEGATIVE = arrays["negative"].astype("f4")


def iou_crop(draws):
    start, size = np.tile(draws["corner"][::-1], 2), np.tile(draws["size"][::-1], 2)
    return {"image": window_of(draws), "boxes": np.clip(arrays["boxes"] - start, 0, size)}


def cutmix(hole):
    return {"image": np.where(covered([hole], -1) < 0, NEGATIVE, RGB)}


def mosaic(draws):
    y, x = draws["center"]
    around = np.vstack([np.hstack([RGB, RGB])] * 2)
    return {"image": window_of({"corner": [22 - y, 30 - x], "size": [50, 50]}, 7, around)}


ONE, OTHER = {"image": "rgb"}, [{"image": "negative"}]
more_fields(
    "iou crop", "iou crop: {overlaps: [0.5]}", ONE | {"boxes": "boxes"}, iou_crop, inputs={"boxes": {"kind": "boxes"}}
)
more_fields("mixup", "mixup", ONE, lambda share: {"image": share * RGB + (1 - share) * NEGATIVE}, OTHER)
more_fields("cutmix", "cutmix", ONE, cutmix, OTHER)
more_fields("mosaic", "mosaic: {size: 50, fill: 7}", ONE, mosaic)

save("values")
