"""Saves photographs as ImageNet's files are: 500 pixels long, about 110 KB, and three quarters of them 4:4:4."""

import argparse
from pathlib import Path

from PIL import Image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("output", type=Path, help="a folder that does not exist yet")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True)
    for i, path in enumerate(sorted(arguments.photos.glob("*.jpg"))):
        image = Image.open(path).convert("RGB")
        image.thumbnail((500, 500), Image.Resampling.LANCZOS)
        image.save(arguments.output / path.name, quality=95, subsampling=0 if i % 4 else 2)


if __name__ == "__main__":
    main()
