"""For PyTorch. `import augspec` alone never imports it."""

from ._dataset import Dataset, Sampler
from ._loader import Loader
from ._transform import Transform

__all__ = ["Dataset", "Loader", "Sampler", "Transform"]
