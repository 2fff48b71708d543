"""Times the studio's answer to a slider, beside only computing and encoding those pictures, as a Markdown table."""

import argparse
import contextlib
import http.client
import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import Browser, sync_playwright

CONFIGS = Path(__file__).parent.parent / "configs"
# Each recipe's slider: its name on the page, and its path in the config.
SLIDERS: dict[str, tuple[str, list[str | int]]] = {
    "pipeline": ("color jitter brightness", ["steps", 2, "color jitter", "brightness"]),
    "simclr": ("variables strength", ["variables", "strength"]),
    "dino": ("variables strength", ["variables", "strength"]),
}
# As the page begins.
VIEW = {"layout": "samples", "index": 0, "epoch": 0, "count": 12, "side": 192}
WARM_UP = 3
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# Gives the seconds from each move until its pictures are on their canvases.
MOVE = """async (slider, values) => {
  const gallery = document.getElementById("gallery");
  const seconds = [];
  for (const value of values) {
    const start = performance.now();
    slider.value = value;
    slider.dispatchEvent(new Event("input"));
    await new Promise((done) => {
      new MutationObserver(() => gallery.ariaBusy === "false" && done()).observe(gallery, { attributes: true });
    });
    seconds.push((performance.now() - start) / 1000);
    await new Promise((done) => setTimeout(done, 50));
  }
  return seconds;
}"""


@contextlib.contextmanager
def studio(*arguments: str) -> Iterator[str]:
    command = [sys.executable, "-m", "augspec", "studio", *arguments, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def over_http(url: str, path: list[str | int], values: list[float]) -> list[tuple[float, float]]:
    """For each move, the seconds that the studio took to compute and encode, and those until all had arrived."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    inputs = None
    times = []
    for value in values:
        body = json.dumps({"edits": [{"path": path, "value": value}], "view": VIEW, "inputs": inputs})
        start = time.perf_counter()
        connection.request("POST", urlsplit(url).path + "pictures", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        data = response.read()
        elapsed = time.perf_counter() - start
        if response.status != 200:
            raise SystemExit(data.decode())
        answer = json.loads(data[4 : 4 + int.from_bytes(data[:4], "little")])
        for problem in filter(None, (shot["problem"] for shot in answer["shots"])):
            raise SystemExit(problem)
        inputs = answer["inputFrame"]
        times.append((answer["seconds"], elapsed))
    return times


def on_the_page(browser: Browser, url: str, slider: str, values: list[float]) -> list[float]:
    with contextlib.closing(browser.new_page(viewport={"width": 1440, "height": 900})) as page:
        page.goto(url)
        page.locator("#passes p").wait_for(timeout=0)
        return list(page.get_by_role("slider", name=slider).evaluate(MOVE, values))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="?", help="a folder of photographs (default: the built-in scenes)")
    parser.add_argument("--moves", type=int, default=40)
    arguments = parser.parse_args()
    values = [round(0.11 + 0.02 * (move % 30), 2) for move in range(WARM_UP + arguments.moves)]
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")

    print("| Median ms | Computing and encoding | Until they arrive | Ratio | Until Chromium has drawn them | Ratio |")
    print("|---|--:|--:|--:|--:|--:|")
    with sync_playwright() as playwright:
        for recipe, (slider, path) in SLIDERS.items():
            with studio(str(CONFIGS / f"{recipe}.yaml"), *filter(None, [arguments.photos])) as url:
                times = over_http(url, path, values)[WARM_UP:]
                with contextlib.closing(playwright.chromium.launch(executable_path=program, args=QUIET)) as browser:
                    drawn = 1000 * statistics.median(on_the_page(browser, url, slider, values)[WARM_UP:])
            work, arrived = (1000 * statistics.median(column) for column in zip(*times, strict=True))
            print(
                f"| {recipe} | {work:.1f} | {arrived:.1f} | {arrived / work:.2f}× | {drawn:.1f} | {drawn / work:.2f}× |"
            )


if __name__ == "__main__":
    main()
