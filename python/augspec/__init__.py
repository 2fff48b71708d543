"""A declarative language for image augmentation, compiled and fused for the CPU."""

from ._convert import convert
from ._errors import ConfigError, ConfigWarning, DataError, DataWarning
from ._monitors import GradientCheck, check_gradients, mean_metrics
from ._native import VERSION as __version__
from ._pipeline import Pipeline, Preview, load
from ._pipeline.loader import Loader
from ._pipeline.placement import Placement
from ._steps import step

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
