"""torchvision's and timm's transforms, at their defaults and at other values of each argument.

A case is source text. `T` stands for v1 and for v2; a case that names one of them runs in that only.
"""

import torch
from timm import data as timm
from timm.data import auto_augment, random_erasing
from timm.data import transforms as timm_transforms
from torchvision import models, tv_tensors
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]

# For each class: the call at its defaults, then others. A `!` marks one that is allowed not to convert strictly.
AUGMENTING = {
    "RandomHorizontalFlip": ["", "1", "0.2"],
    "RandomVerticalFlip": ["", "1"],
    "Resize": ["32", "(40, 24)", "[100]", "40, max_size=44", "v2:None, max_size=50", "40, BICUBIC", "100, BICUBIC",
               "24, antialias=False", "40, EXACT", "!v2:40, NEAREST", "40, 3"],
    "RandomResize": ["v2:30, 60", "v2:30, 32, BICUBIC", "v2:20, 30, antialias=False"],
    "RandomShortestSize": ["v2:48", "v2:[32, 48, 96]", "v2:[32, 96], 60"],
    "ScaleJitter": ["v2:(60, 60)", "v2:(40, 90), (0.5, 1.5)", "v2:(90, 40), (1, 1), BICUBIC"],
    "RandomResizedCrop": ["48", "(32, 56), (0.5, 0.9)", "48, ratio=(0.3, 0.6)", "48, interpolation=BICUBIC",
                          "16, antialias=False", "48, (1, 1), (1, 1)"],
    "CenterCrop": ["32", "(33, 47)", "(71, 61)", "91"],
    "RandomCrop": ["32", "(64, 80), 6", "(64, 80), (9, 2)", "(64, 80), (9, 0, 1, 4), fill=200",
                   "(72, 60), pad_if_needed=True", "(64, 80), 6, padding_mode='reflect'",
                   "(76, 90), 2, True, padding_mode='edge'", "!(64, 80), 6, padding_mode='symmetric'"],
    "RandomIoUCrop": ["v2:", "v2:0.6, 0.8", "v2:min_aspect_ratio=1.5", "v2:sampler_options=[0.3]", "v2:trials=2"],
    "Pad": ["4", "(6, 2)", "(1, 2, 3, 4), 200", "5, padding_mode='edge'", "5, padding_mode='reflect'",
            "v2:5, {tv_tensors.Image: (10, 20, 30), tv_tensors.Mask: 255, 'others': (10, 20, 30)}", "v2:(-3, 2, -1, -5)",
            "!5, padding_mode='symmetric'"],
    "RandomZoomOut": ["v2:", "v2:120, (1.2, 1.5), 1"],
    "RandomRotation": ["30", "(20, 20)", "(10, 50), BILINEAR", "(25, 25), expand=True", "(90, 90), expand=True",
                       "(25, 25), center=(10, 50)", "(25, 25), fill=200", "(25, 25), BILINEAR"],
    "RandomAffine": ["30", "(20, 20)", "0, (0.3, 0.1)", "0, scale=(0.6, 0.9)", "0, shear=20", "0, shear=(15, 15)",
                     "(10, 10), None, (1.2, 1.2), (5, 5, 20, 20)", "(20, 20), interpolation=BILINEAR, fill=90",
                     "(20, 20), scale=(0.8, 0.8), center=(60, 12)", "0"],
    "RandomPerspective": ["", "0.2, 1", "0.6, 1, NEAREST, 200", "!0.8"],
    "ElasticTransform": ["", "120.0, 4.0", "200.0, 8.0, NEAREST, 200", "!(30.0, 120.0)"],
    "ColorJitter": ["", "0.4", "contrast=0.6", "saturation=0.8", "hue=0.2", "(1.3, 1.3)", "contrast=(0.5, 0.5)",
                    "saturation=(1.6, 1.6)", "hue=(-0.2, -0.2)", "0.4, 0.4, 0.4, 0.1"],
    "RandomPhotometricDistort": ["v2:", "v2:p=1", "v2:(0.4, 0.6), (1, 1), (0, 0.3), (0.1, 0.2), 0.8"],
    "Grayscale": ["", "3"],
    "RandomGrayscale": ["", "1"],
    "RandomChannelPermutation": ["v2:"],
    "RandomInvert": ["", "1"],
    "RandomPosterize": ["3", "2, 1", "8, 1"],
    "RandomSolarize": ["128", "77, 1", "192.5, 1"],
    "RandomAdjustSharpness": ["2", "0, 1", "3.5, 1"],
    "RandomAutocontrast": ["", "1"],
    "RandomEqualize": ["", "1"],
    "GaussianBlur": ["5", "3, 2.0", "23", "9, (1.0, 3.0)", "!(3, 9), 2.0"],
    "GaussianNoise": ["v2:", "v2:0.1, 0.03", "v2:0, 0.5", "!v2:0, 0.5, False"],
    "JPEG": ["v2:(20, 80)", "v2:10", "v2:90"],
    "RandomErasing": ["", "1, (0.2, 0.4)", "1, ratio=(2.0, 4.0)", "1, value=200", "1, value=(1, 2, 3)",
                      "1, inplace=True", "!1, value='random'"],
    "AutoAugment": ["", "CIFAR10", "SVHN, BILINEAR, 128"],
    "RandAugment": ["", "1, 20", "3, 5, 11", "interpolation=BILINEAR, fill=128"],
    "TrivialAugmentWide": ["", "interpolation=BILINEAR, fill=128", "!5"],
    "AugMix": ["", "8", "mixture_width=1", "chain_depth=3", "alpha=0.2", "6, all_ops=False, interpolation=NEAREST, fill=128"],
    "RandomApply": ["[T.RandomInvert(1), T.Grayscale(3)]", "[T.RandomInvert(0.5)], 0.9"],
    "RandomChoice": ["[T.RandomInvert(1), T.Grayscale(3)]", "[T.RandomInvert(1), T.CenterCrop(30)], [1, 4]"],
    "RandomOrder": ["[T.RandomInvert(1), T.ColorJitter((0.4, 0.4))]"],
}  # fmt: skip
# They give several pictures, or take a batch, and have tests of their own.
APART = {"FiveCrop", "TenCrop", "MixUp", "CutMix"}
# They convert, tidy or hold; whitening and the choice of a clip's frames draw nothing either.
NOT_AUGMENTING = {
    *("Transform", "Compose", "Identity", "Lambda", "Normalize", "RGB", "LinearTransformation"),
    *("ToDtype", "ConvertImageDtype", "ToImage", "ToTensor", "PILToTensor", "ToPILImage", "ToPureTensor"),
    *("ClampBoundingBoxes", "ClampKeyPoints", "ConvertBoundingBoxFormat", "SetClampingMode"),
    *("SanitizeBoundingBoxes", "SanitizeKeyPoints", "UniformTemporalSubsample"),
}

TRAINING = ["", "interpolation='random'", "scale=(0.5, 1), ratio=(1, 2), hflip=0, vflip=0.5", "no_aug=True",
            "color_jitter=(0.2, 0.2, 0.2, 0.2), color_jitter_prob=0.5", "grayscale_prob=0.5, gaussian_blur_prob=0.5",
            "re_prob=0.9", "re_prob=0.9, re_mode='pixel'", "re_prob=0.9, re_mode='rand', re_count=3",
            "use_prefetcher=True", "normalize=False", "mean=(0.5, 0.5, 0.5), std=(0.5, 0.5, 0.5)",
            "auto_augment='rand-m9-mstd0.5-inc1', interpolation='bicubic', re_prob=0.25, re_mode='pixel'",
            "auto_augment='original', interpolation='random'", "auto_augment='3a'", "auto_augment='augmix-m5-w4-d2'",
            "!train_crop_mode='rkrc'", "!train_crop_mode='rkrr'"]  # fmt: skip
EVALUATION = ["48", "48, interpolation='bicubic', crop_pct=0.95", "48, crop_mode='squash'", "48, crop_mode='border'",
              "(3, 32, 56)", "(3, 56, 32), crop_mode='border', crop_pct=1.0", "48, crop_border_pixels=5"]  # fmt: skip
POLICIES = {
    "rand_augment_transform": ["rand", "rand-m9-mstd0.5-inc1", "rand-m5-n3-p0.9", "rand-m15-mmax20-mstd101-inc1",
                               "rand-m7-tweights", "rand-m7-t3a", "rand-m7-t3aw"],
    "auto_augment_transform": ["original", "originalr", "v0-mstd0.5", "v0r", "3a"],
    "augment_and_mix_transform": ["augmix", "augmix-m8-w2-d1-a0.5", "augmix-m8-mstd0-b1"],
}  # fmt: skip
# Each takes a PIL image.
WHOLE = [
    *(f"{'!' * one.startswith('!')}timm.create_transform(48, True, {one.lstrip('!')})" for one in TRAINING),
    *(f"timm.create_transform({one})" for one in EVALUATION),
    *(f"timm.{make}('{one}', {{'translate_pct': {0.3 if 'mix' in one else 0.45}}})" for make in POLICIES for one in POLICIES[make]),
    "!timm.augment_and_mix_transform('augmix', {})",
    "!timm.rand_augment_transform('rand', {}, ['Invert', 'Rotate'])",
    "timm.CenterCropOrPad((71, 50), padding_mode='reflect')",
    "timm.RandomCropOrPad((71, 50), 90)",
    "timm.ResizeKeepRatio((30, 70), 1, 'random')",
    "timm.ToNumpy()",
    "timm.ToTensor()",
    *(f"training({one})" for one in ("v1", "v2", "v2, 'ta_wide', 0.1", "v1, 'ra'", "v2, 'augmix'", "v1, 'imagenet', 0.9")),
    "evaluation(v1)",
    "evaluation(v2)",
    "models.ResNet50_Weights.DEFAULT.transforms(crop_size=40, resize_size=48)",
    "models.EfficientNet_B0_Weights.DEFAULT.transforms(crop_size=40, resize_size=48)",
    "models.segmentation.FCN_ResNet50_Weights.DEFAULT.transforms(resize_size=48)",
    "models.detection.SSD300_VGG16_Weights.DEFAULT.transforms()",
    "v1.Compose([v1.ToTensor(), v1.RandomSolarize(0.4, 1), v1.ToPILImage(), v1.Grayscale()])",
    "v2.Compose([v2.Grayscale(), v2.ColorJitter(0.3, 0.3, 0.3, 0.1), v2.RGB(), v2.ToImage()])",
    "v2.Compose([v2.ToImage(), v2.ToDtype(torch.float16, scale=True), v2.Normalize([0.5], [0.5])])",
    "v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32), v2.Normalize([120, 110, 100], [60])])",
    "v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, True), v2.GaussianNoise(), v2.ToDtype(torch.uint8, True)])",
    "v1.Compose([v1.Resize(40, InterpolationMode.LANCZOS), v1.RandomRotation((20, 20), BICUBIC), v1.PILToTensor()])",
]  # fmt: skip


def finish(T):
    return [T.PILToTensor(), T.ConvertImageDtype(torch.float), T.Normalize(MEAN, STD)]


def training(T, policy=None, erasing=0.0):
    """As `ClassificationPresetTrain`, in torchvision's references."""
    by = {"interpolation": InterpolationMode.BILINEAR}
    policies = {
        None: list,
        "ra": lambda: [T.RandAugment(magnitude=9, **by)],
        "ta_wide": lambda: [T.TrivialAugmentWide(**by)],
        "augmix": lambda: [T.AugMix(severity=3, **by)],
        "imagenet": lambda: [T.AutoAugment(T.AutoAugmentPolicy(policy), **by)],
    }
    start = [T.RandomResizedCrop(48, antialias=True, **by), T.RandomHorizontalFlip(0.5), *policies[policy]()]
    end = [T.RandomErasing(p=erasing)] * (erasing > 0) + [v2.ToPureTensor()] * (T is v2)
    return T.Compose([*start, *finish(T), *end])


def evaluation(T):
    return T.Compose([T.Resize(56, antialias=True), T.CenterCrop(48), *finish(T)])


class Timm:
    def __getattr__(self, name):
        modules = timm_transforms, auto_augment, random_erasing, timm
        return next(getattr(module, name) for module in modules if hasattr(module, name))


SCOPE = {
    "torch": torch,
    "v1": v1,
    "v2": v2,
    "timm": Timm(),
    "models": models,
    "tv_tensors": tv_tensors,
    "InterpolationMode": InterpolationMode,
    "EXACT": InterpolationMode.NEAREST_EXACT,
    "training": training,
    "evaluation": evaluation,
    "MEAN": MEAN,
    "STD": STD,
    **InterpolationMode.__members__,
    **v2.AutoAugmentPolicy.__members__,
}


def build(source):
    return eval(source.lstrip("!"), dict(SCOPE))


def calls(name, version):
    """The source of each case of a class."""
    for arguments in AUGMENTING[name]:
        mark, arguments = "!" * arguments.startswith("!"), arguments.lstrip("!")
        if version == "v2" or not arguments.startswith("v2:"):
            yield f"{mark}T.{name}({arguments.removeprefix('v2:')})".replace("T.", f"{version}.")
