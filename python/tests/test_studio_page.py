"""The studio's page, in Chromium."""

import contextlib
import socket
import socketserver
import threading

import pytest
from browser import chromium
from helpers import noise, photos, save
from playwright.sync_api import expect
from studio_client import studio

HOSTILE = "<img src=x onerror=alert(1)>"
CONFIG = """\
# Kept as it is.
steps:
  - random crop: {size: 16}
  - gaussian blur: {sigma: [0.5,   2.0], p: 1}   # soft
  - invert: {p: 1}
"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with chromium() as browser:
        yield browser


@contextlib.contextmanager
def opened(browser, url, **options):
    """Nothing may be asked of another address, and no script may fail or be blocked."""
    page, faults = browser.new_page(**options), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
    with contextlib.closing(page):
        page.goto(url)
        yield page
    assert faults == []


def pictures(page):
    expect(page.locator("#gallery")).to_have_attribute("aria-busy", "false")
    return page.locator(".output canvas").evaluate_all("all => all.map(canvas => canvas.toDataURL())")


def rewrite(path, text):
    save(path.with_name("next"), text).replace(path)


def test_tuning_and_saving(browser, tmp_path):
    config = save(tmp_path / "a.yaml", CONFIG)
    with studio(config, photos(tmp_path / "in", 20)) as client, opened(browser, client.url) as page:
        first = pictures(page)
        places = page.locator("canvas").evaluate_all(
            where := "all => all.map(c => [c.offsetParent.offsetTop, c.width])"
        )
        assert len(first) == 12
        expect(page.locator("#passes")).to_contain_text("gaussian blur")
        expect(page.get_by_role("img", name="Histogram of image")).to_be_visible()

        slider = page.get_by_role("slider", name="gaussian blur sigma to")
        slider.fill("4")
        blurred = pictures(page)
        assert blurred != first and page.locator("canvas").evaluate_all(where) == places
        page.keyboard.down("c")
        assert pictures(page) == first
        page.keyboard.up("c")

        page.get_by_role("switch", name="invert").uncheck()
        assert pictures(page) not in (first, blurred)
        page.get_by_role("switch", name="invert").check()
        assert pictures(page) == blurred

        page.get_by_role("spinbutton", name="Sample").fill("7")
        assert pictures(page)[:5] == blurred[7:]
        expect(page.locator(".heading").first).to_have_text("7007.png")

        shown = pictures(page)
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("button", name="Save")).to_be_disabled()
        assert config.read_text() == CONFIG.replace("2.0", "4.0") and pictures(page) == shown

        page.get_by_role("switch", name="invert").uncheck()
        page.keyboard.press("Control+s")
        expect(page.locator("#unsaved")).to_be_empty()
        assert config.read_text() == CONFIG.replace("2.0", "4.0").replace("{p: 1}", "{p: 1, enabled: false}")


def test_it_follows_the_files_through_a_mistake(browser, tmp_path):
    base, config = save(tmp_path / "base.yaml", CONFIG), save(tmp_path / "a.yaml", "inherit: base.yaml")
    with studio(config, photos(tmp_path / "in", 2)) as client, opened(browser, client.url) as page:
        first = pictures(page)
        page.get_by_role("slider", name="invert p").fill("0")
        page.get_by_role("slider", name="random crop size").fill("12")
        rewrite(base, CONFIG.replace("16", "8"))
        expect(page.locator(".output figcaption").first).to_have_text("image 8×8")
        # The file wins where both changed, and the other change stays.
        expect(page.locator("#notices")).to_contain_text("steps.0.random crop.size: 12")
        expect(page.locator("#unsaved")).to_have_text("1 unsaved")
        page.get_by_role("button", name="Reset", exact=True).click()

        good = pictures(page)
        rewrite(config, "inherit: base.yaml\nsteps: [invret]")
        expect(page.get_by_role("alert")).to_contain_text("a.yaml:2:9: error: unknown operator `invret`")
        assert pictures(page) == good
        rewrite(config, "inherit: base.yaml\nset: {steps.random crop.size: 16}")
        expect(page.get_by_role("alert")).to_be_hidden()
        assert pictures(page) == first

        # No sample is large enough for this, and no size can be the next.
        for size, message in [("100", "random crop"), ("-1", "-1")]:
            page.get_by_role("spinbutton", name="random crop size").fill(size)
            page.keyboard.press("Enter")
            expect(page.get_by_role("alert")).to_contain_text(message)
            assert pictures(page) == first


def test_by_keyboard_in_a_narrow_window(browser, tmp_path):
    image = noise(8, 8, 3)
    config = save(tmp_path / "a.yaml", f"steps: [invert: {{p: 1, id: '{HOSTILE}'}}, gamma: {{gamma: [1, 1]}}]")
    folder = save(tmp_path / f"in/{HOSTILE}.png", image).parent
    narrow = {"viewport": {"width": 420, "height": 700}, "color_scheme": "dark"}
    with studio(config, folder) as client, opened(browser, client.url, **narrow) as page:
        pictures(page)
        expect(page.locator(".heading")).to_contain_text(HOSTILE)
        expect(page.locator("#controls")).to_contain_text(HOSTILE)
        assert page.locator("img").count() == 0
        for part in (page.locator(".output canvas"), page.get_by_role("button", name="Save")):
            expect(part).to_be_in_viewport(ratio=1)

        page.keyboard.press("3")
        expect(page.locator(".heading b")).to_have_text(["input", "invert", "gamma"])
        page.locator(".output canvas").first.press("ArrowRight")
        expect(page.locator("#values dd")).to_have_text(["4, 4", ", ".join(map(str, 255 - image[4, 4]))])
        page.locator(".input canvas").hover(position={"x": 1, "y": 1})
        expect(page.locator("#values dd")).to_have_text(["0, 0", ", ".join(map(str, image[0, 0]))])

        page.get_by_role("slider", name="gamma gamma from").press("ArrowRight")
        assert float(page.get_by_role("spinbutton", name="gamma gamma to").input_value()) > 1
        page.get_by_role("switch", name="gamma").press("Space")
        expect(page.locator(".heading b")).to_have_text(["input", "invert"])
        page.keyboard.press("e")
        expect(page.get_by_role("spinbutton", name="Epoch")).to_have_value("1")


@contextlib.contextmanager
def tunnel(port):
    """Forwards another local port, as `ssh -L` does."""

    def copy(source, target):
        with contextlib.suppress(OSError):
            while chunk := source.recv(1 << 16):
                target.sendall(chunk)
            target.shutdown(socket.SHUT_WR)

    class Forward(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as far:
                threading.Thread(target=copy, args=(self.request, far), daemon=True).start()
                copy(far, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forward) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


def test_through_a_tunnel_to_another_port(browser, tmp_path):
    config = save(tmp_path / "a.yaml", CONFIG)
    with (
        studio(config, photos(tmp_path / "in", 2)) as client,
        tunnel(client.port) as port,
        opened(browser, f"http://127.0.0.1:{port}{client.home}") as page,
    ):
        assert len(pictures(page)) == 2
        page.get_by_role("slider", name="invert p").fill("0.25")
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#unsaved")).to_be_empty()
    assert config.read_text() == CONFIG.replace("{p: 1}", "{p: 0.25}")


BLURS = {
    "a": "gaussian blur: {sigma: 1}",
    "b": "gaussian blur: {sigma: 2}",
    "i": "invert",
    "A": "gaussian blur: {sigma: 3}",
}


@pytest.mark.parametrize(("edited", "saved"), [("iab", "iAb"), ("ba", "bA"), ("ai", "Ai"), ("b", None), ("aab", None)])
def test_an_unsaved_change_follows_its_step(edited, saved, browser, tmp_path):
    def steps(letters):
        return "steps:\n" + "".join(f"  - {BLURS[letter]}\n" for letter in letters)

    config = save(tmp_path / "a.yaml", steps("ab"))
    with studio(config) as client, opened(browser, client.url) as page:
        page.get_by_role("spinbutton", name="gaussian blur sigma").first.fill("3")
        page.keyboard.press("Enter")
        expect(page.locator("#unsaved")).to_have_text("1 unsaved")
        rewrite(config, f"variables: {{x: 1}}\n{steps(edited)}")
        expect(page.get_by_role("heading", name="variables")).to_be_visible()
        if saved:
            page.get_by_role("button", name="Save").click()
        else:
            expect(page.locator("#notices")).to_contain_text("dropped")
        expect(page.locator("#unsaved")).to_have_text("")
    assert config.read_text().endswith(steps(saved or edited))


def test_each_step_shows_its_own_draws_for_each_view(browser, tmp_path):
    inner = "[resize: {size: 8}, gamma: {gamma: 2}, rotate: {angle: [7, 7]}]"
    config = save(tmp_path / "a.yaml", f"steps: [views: {{into: v, count: 2, steps: {inner}}}]")
    with studio(config) as client, opened(browser, client.url) as page:
        pictures(page)
        page.keyboard.press("3")
        expect(page.locator(".draws")).to_have_count(4)
        pictures(page)
        assert page.locator(".draws").last.locator("dt").all_inner_texts() == ["view 0", "view 1"]
        assert all("7" in text for text in page.locator(".draws").last.locator("dd").all_inner_texts())
