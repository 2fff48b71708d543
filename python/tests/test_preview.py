import io
import subprocess

import augspec
import numpy as np
import pytest
from browser import chromium
from helpers import COMMAND, cli, load, noise, photos, save
from PIL import Image

HOSTILE = "<img src=x onerror=alert(1)>"


def colours(preview):
    pixels = np.asarray(Image.open(io.BytesIO(preview._repr_png_()))).reshape(-1, 3)
    return dict(
        zip(
            *(
                map(tuple, found) if found.ndim > 1 else found
                for found in np.unique(pixels, axis=0, return_counts=True)
            ),
            strict=True,
        )
    )


def test_normalised_images_are_mapped_back(tmp_path):
    path = save(tmp_path / "a.png", np.full((8, 8, 3), [200, 30, 90], "u1"))
    pipeline = load(
        "rescale: {to: [0, 1]}, normalize: {mean: [0.4, 0.5, 0.6], std: 0.2}", rest="outputs: {image: {layout: chw}}"
    )
    assert colours(pipeline.preview(path, draws=2))[200, 30, 90] == 3 * 168 * 168


def test_bands_are_chosen(tmp_path):
    np.save(tmp_path / "a.npy", np.full((1, 8, 8, 5), [10, 20, 30, 40, 50], "u1"))
    assert (50, 10, 30) in colours(
        load("", "image: {kind: image, channels: 5}").preview(tmp_path / "a.npy", bands=[4, 0, 2])
    )


def test_masks_boxes_and_keypoints_are_drawn():
    def seen(more):
        return set(colours(load("", f"image: {{kind: image}}{more}").preview(samples=1, draws=1)))

    assert all(seen(f", a: {{kind: {kind}}}") - seen("") for kind in ("mask", "boxes", "keypoints"))


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("step", ["invert", "gaussian blur: {shared: true}", "mixup: {alpha: 4}"])
def test_one_sample_with_the_draws_that_it_had(tmp_path, monkeypatch, step, ranks):
    monkeypatch.setenv("WORLD_SIZE", str(ranks)), monkeypatch.setenv("RANK", str(ranks - 1))
    text = f"steps: [random crop: {{size: 168}}, {step}]\ndata: {{shuffle: true, batch size: 3, repeats: 2}}"
    config, folder = save(tmp_path / "a.yaml", text), photos(tmp_path / "in", 6, size=(180, 180))
    pipeline = augspec.load(config)
    loader = pipeline.loader(folder)
    loader.set_epoch(3)
    batch = list(loader)[1]
    index = int(batch["index"][2])

    monkeypatch.setenv("RANK", "0")
    cli("preview", config, folder, "--index", index, "--epoch", 2, "--draws", 2, "--output", tmp_path / "a.png")
    # The input, epoch 2 and epoch 3 stand side by side.
    assert np.array_equal(np.asarray(Image.open(tmp_path / "a.png"))[27:, 384:][:168, :168], batch["image"][2])
    assert pipeline.preview(folder, index=index, epoch=2, draws=2)._repr_png_() == (tmp_path / "a.png").read_bytes()


def test_an_index_that_no_batch_has(tmp_path):
    pipeline = load("invert", rest="data: {batch size: 2, drop last: true}")
    with pytest.warns(UserWarning, match="delivers no index 2"):
        assert pipeline.preview(photos(tmp_path, 3), index=2)._repr_png_()


def test_the_page_in_a_browser(tmp_path):
    config = save(tmp_path / "a.yaml", f"steps:\n  - random crop: {{size: 8, id: '</li>{HOSTILE}'}}\n  - invert")
    cli(
        "preview",
        config,
        save(tmp_path / f"in/{HOSTILE}.png", noise(16, 16, 3)).parent,
        "--output",
        tmp_path / "a.html",
    )
    with chromium() as browser:
        page, requests = browser.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "a.html").as_uri())
        assert page.locator("h3").all_inner_texts() == [
            "input",
            *(f"epoch {i}" for i in range(4)),
            "after random crop",
            "after invert",
        ]
        assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [168] * 7
        assert all(HOSTILE in page.locator(where).first.inner_text() for where in ("h2", "li", "#graph"))
        assert (
            "corner" in page.locator("li").first.inner_text() and "image 8×8×3" in page.locator("#graph").inner_text()
        )
        assert [url for url in requests if not url.startswith("data:")] == [page.url]


def test_watching_outlives_an_error(tmp_path):
    def write(text):
        save(tmp_path / "next", text).replace(tmp_path / "base.yaml")

    write("steps: []")
    config, sheet = save(tmp_path / "a.yaml", "inherit: base.yaml"), tmp_path / "a.png"
    with subprocess.Popen(
        [*COMMAND, "preview", config, "--output", sheet, "--watch"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            assert "wrote" in process.stdout.readline()
            write("steps: [invret]")
            assert "unknown operator" in process.stdout.readline()
            write("steps: [invert]")
            assert any("wrote" in line for line in process.stdout)
            assert sheet.read_bytes() == augspec.load(config).preview()._repr_png_()
        finally:
            process.kill()
