"""A declarative language for image augmentation, compiled and fused for the CPU."""

from ._errors import ConfigError, ConfigWarning, DataError, DataWarning
from ._loader import Loader
from ._monitors import GradientCheck, check_gradients, mean_metrics
from ._native import VERSION as __version__
from ._pipeline import Pipeline, load
from ._placement import Placement
from ._preview import Preview
from ._steps import step
from ._translate import convert

__all__ = [
    "ConfigError",
    "ConfigWarning",
    "DataError",
    "DataWarning",
    "GradientCheck",
    "Loader",
    "Pipeline",
    "Placement",
    "Preview",
    "__version__",
    "check_gradients",
    "convert",
    "load",
    "mean_metrics",
    "step",
]
