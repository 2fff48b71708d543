"""Fourier amplitude mixing as a step of your own.

See what its strength does:

    python -m augspec preview examples/fourier_mix.yaml --steps examples/fourier_mix.py \\
        --vary variables.strength=0,0.5,1 --output sweep.png

Stop half-way through an epoch, and resume to the same bytes:

    python examples/fourier_mix.py PHOTOS
"""

import sys
from itertools import islice
from pathlib import Path

import augspec
import numpy as np
from numpy.typing import NDArray


@augspec.step(batch=True)
def fourier_mix(
    image: NDArray[np.float32], *, strength: float = 0.5, band: float = 0.1, rng: np.random.Generator
) -> NDArray[np.float32]:
    """Gives each picture some of another's light and colour, and keeps its own shapes.

    Args:
        strength: The other picture's share of the amplitudes.
        band: The highest frequency that is mixed, in cycles for each pixel.
    """
    height, width = image.shape[1:3]
    spectrum = np.fft.rfft2(image, axes=(1, 2))
    amplitude = np.abs(spectrum)
    is_low = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width)) <= band
    mixed = amplitude + strength * is_low[..., None] * (rng.permutation(amplitude) - amplitude)
    return np.clip(np.fft.irfft2(mixed * np.exp(1j * np.angle(spectrum)), (height, width), axes=(1, 2)), 0, 255)


def main(photos: str) -> None:
    def loader(threads: int) -> augspec.Loader:
        return augspec.load(Path(__file__).with_suffix(".yaml"), threads=threads, steps=[fourier_mix]).loader(photos)

    whole, stopped = [batch["image"].tobytes() for batch in loader(1)], loader(1)
    begun = [batch["image"].tobytes() for batch in islice(stopped, len(whole) // 2)]
    for threads in (1, 2):
        resumed = loader(threads)
        resumed.load_state_dict(stopped.state_dict())
        is_same = begun + [batch["image"].tobytes() for batch in resumed] == whole
        print(f"resumed at batch {len(begun)} of {len(whole)}, threads {threads}: {'same' if is_same else 'differs'}")


if __name__ == "__main__":
    main(sys.argv[1])
