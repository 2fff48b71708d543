"""Renews docs/studio.png, from the built-in scenes."""

import io
import tempfile
from pathlib import Path

from browser import chromium
from helpers import ROOT, save
from PIL import Image
from studio_client import studio

CONFIG = """\
inputs:
  image: {kind: image}
  boxes: {kind: boxes}
steps:
  - affine: {angle: [-15, 15], fill: 114}
  - random resized crop: {size: 224, scale: [0.5, 1.0]}
  - horizontal flip
  - color jitter: {brightness: 0.3, hue: 0.05}
  - gaussian blur: {enabled: false}
"""

with (
    tempfile.TemporaryDirectory() as folder,
    studio(save(Path(folder, "train.yaml"), CONFIG)) as client,
    chromium() as browser,
):
    page = browser.new_page(viewport={"width": 1340, "height": 590})
    page.goto(client.url + "#count=6&zoom=176")
    page.get_by_role("slider", name="color jitter hue").fill("0.08")
    page.locator("#gallery[aria-busy=false]").wait_for()
    page.locator(".output canvas").nth(3).hover()
    page.locator("#values").wait_for()
    picture = Image.open(io.BytesIO(page.screenshot()))
picture.convert("RGB").save(ROOT / "docs/studio.png", optimize=True)
