"""Writes values_policies.npz and .json: what torchvision, timm and PyTorch compute for the policies' draws."""

import augspec
import numpy as np
import PIL.Image
import torch
import yaml
from cases import INPUTS, RGB, arrays, case, cases, in_levels, in_torch, more_fields, save
from timm.data import auto_augment as timm
from torchvision.transforms import v2

FACTORS, SHIFTS = ("brightness", "color", "contrast", "sharpness"), ("translate_x", "translate_y")
ROUNDING = ("posterize", "solarize", "equalize")


def in_torchvision(changes, mode="bilinear"):
    def apply(image):
        for change, amount in changes:
            name, amount = change.title().replace("_", ""), amount - (change in FACTORS)
            image = v2.AugMix()._apply_image_or_video_transform(image, name, amount, mode, {torch.Tensor: None})
        return image

    return in_levels(apply) if any(change in ROUNDING for change, _ in changes) else in_torch(apply)


def in_timm(change, amount):
    name = {"blur": "GaussianBlur"}.get(change, change.title().replace("_", ""))
    value = {"solarize": round(amount * 255), "posterize": int(amount), "solarize_add": int(amount)}.get(change, amount)
    values = [] if timm.LEVEL_TO_ARG[name] is None else [-value if change in SHIFTS else value]
    picture = PIL.Image.fromarray(INPUTS["rgb"])
    return np.asarray(timm.NAME_TO_OP[name](picture, *values, fillcolor=(128,) * 3, resample=2))


def each_draw(step):
    probe = augspec.load({"steps": yaml.safe_load(f"[{step}]")})
    return ((index, probe.parameters(image=INPUTS["rgb"], epoch=0, index=index)[0]["draws"]) for index in range(300))


for policy in ("imagenet", "cifar10", "svhn"):
    step = f"auto augment: {{policy: {policy}, interpolation: bilinear}}"
    for index, changes in each_draw(step):
        if len(changes) == 1 and (name := f"auto augment, {changes[0][0]}") not in cases:
            case(name, "torchvision", step, in_torchvision(changes), index=index)

for preset in ("rand-m7-n1-p1-inc1", "rand-m7-n1-p1-t3a"):
    step = f"rand augment: {{preset: {preset}, interpolation: bilinear}}"
    for index, ((change, amount),) in each_draw(step):
        if (name := f"timm, {change}") not in cases:
            # Pillow truncates to levels. It does not blend the picture's edge with the fill, and blurs by boxes.
            moves = change in ("rotate", "shear_x", "shear_y", "blur", *SHIFTS)
            wanted = in_timm(change, amount)
            within = 1.5 / np.ptp(wanted) if moves or change in (*FACTORS, "auto_contrast") else 2e-4
            case(name, "timm", step, wanted, index=index, within=within, on_average=moves)

step = "augmix: {severity: 10, depth: 1}"
for index, draws in list(each_draw(step))[:4]:
    terms = [RGB, *map(in_torchvision, draws["chains"])]
    case(f"augmix {index}", "torchvision", step, np.tensordot(draws["shares"], terms, 1), index=index)

arrays["class"] = np.int64(2)
# The loss's gradient is the softmax less the smoothed label.
logits = torch.zeros(5, requires_grad=True)
torch.nn.functional.cross_entropy(logits, torch.tensor(2), label_smoothing=0.3).backward()
more_fields(
    "label smoothing",
    "label smoothing: {epsilon: 0.3}",
    {"image": "rgb", "label": "class"},
    lambda _: {"label": 0.2 - logits.grad.numpy()},
    inputs={"label": {"kind": "label", "classes": 5}},
)
cases["label smoothing"]["by"] = "PyTorch"
save("values_policies")
