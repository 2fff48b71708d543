"""An index makes JPEGs cheaper to read, and changes no byte, whatever its state."""

import shutil
import subprocess
import warnings

import augspec
import pytest
from helpers import COMMAND, as_bytes, cli, cut_in_half, load, noise, photos, save

STEPS = "random resized crop: {size: 24}, rotate: {angle: [-20, 20]}"
NAME = ".augspec-index"


def batches(folder, data=""):
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        loader = load(STEPS, rest=f"data: {{{data}}}").loader(folder)
        return as_bytes([batch for _ in range(4) for batch in loader]), [str(one.message) for one in told]


@pytest.fixture
def folder(tmp_path):
    for i in range(6):
        save(tmp_path / f"in/{i}.jpg", noise(200, 264, 3, seed=i), subsampling=i % 3, restart_marker_rows=i // 3)
    save(tmp_path / "in/progressive.jpg", noise(200, 264, 3), progressive=True)
    save(tmp_path / "in/small.jpg", noise(16, 16, 3))
    save(tmp_path / "in/other.png", noise(64, 64, 3))
    return tmp_path / "in"


def test_an_index_is_small_and_changes_nothing(folder):
    before, state = batches(folder), load(STEPS).loader(folder).state_dict()
    size = sum(path.stat().st_size for path in folder.iterdir())
    assert "9 files, 0 unchanged, 0 bad" in cli("index", folder)
    assert 0.003 * size < (folder / NAME).stat().st_size < 0.01 * size
    assert batches(folder) == before and not before[1]
    assert load(STEPS).loader(folder).state_dict() == state


def test_a_changed_picture_is_noticed_and_updated(folder):
    cli("index", folder)
    save(folder / "1.jpg", noise(200, 264, 3, seed=99), subsampling=1)
    (folder / "2.jpg").rename(folder / "2b.jpg")
    stale, (warning,) = batches(folder)
    assert "has changed" in warning and "augspec index" in warning
    assert "7 unchanged" in cli("index", folder)
    assert batches(folder) == (stale, [])
    (folder / NAME).unlink()
    assert batches(folder) == (stale, [])


def test_a_damaged_or_later_index_is_passed_over(folder):
    clean, _ = batches(folder)
    cli("index", folder)
    sound = (folder / NAME).read_bytes()
    flipped = [sound[:at] + bytes([sound[at] ^ 4]) + sound[at + 1 :] for at in (0, 40, 600, -30, -16, -10, -2)]
    for content, said in [(one, "damaged") for one in (*flipped, sound[:-1], sound[:500], b"")] + [
        (sound[:14] + b"\x09" + sound[15:], "later release")
    ]:
        save(folder / NAME, content)
        found, (warning,) = batches(folder)
        assert found == clean and said in warning
        cli("index", folder)
        assert (folder / NAME).read_bytes() == sound


def test_a_killed_command_leaves_the_old_index(folder):
    cli("index", folder)
    sound, (clean, _) = (folder / NAME).read_bytes(), batches(folder)
    more = folder / "more"
    save(more / "a-bad.jpg", b"nothing")
    save(more / "b.jpg", noise(900, 900, 3), progressive=True)
    for i in range(1500):
        (more / f"c{i}.jpg").hardlink_to(folder / "0.jpg" if i < 300 else more / "b.jpg")
    with subprocess.Popen([*COMMAND, "index", folder], stderr=subprocess.PIPE) as process:
        assert b"a-bad.jpg" in process.stderr.readline()
        assert "is writing it" in cli("index", folder, status=1)
        process.kill()
    shutil.rmtree(more)
    assert (folder / NAME).read_bytes() == sound and batches(folder) == (clean, [])
    cli("index", folder)
    assert [path.name for path in folder.glob(".*")] == [NAME]


def test_bad_files_are_listed_each_time_and_stay_bad(folder):
    cut_in_half(folder / "0.jpg")
    save(folder / "empty.png", b"")
    save(folder / "deep.png", noise(64, 64, dtype="u2"))
    for _ in range(2):
        done = subprocess.run([*COMMAND, "index", folder], capture_output=True, text=True, check=True)
        assert "2 bad" in done.stdout and "0.jpg" in done.stderr and "empty.png" in done.stderr
    with pytest.raises(augspec.DataError, match=r"0\.jpg"):
        batches(folder)


def test_another_place(folder, tmp_path):
    clean, place = batches(folder), tmp_path / "photos.index"
    assert "no such file" in batches(folder, f"index: {place}")[1][0]
    cli("index", folder, "--output", place)
    assert batches(folder, f"index: {place}") == clean and not (folder / NAME).exists()
    assert load(STEPS, rest="data: {index: x}").fingerprint == load(STEPS).fingerprint
    for taken in (folder / "0.jpg", folder / "new.jpg", save(tmp_path / "notes.txt", "mine")):
        assert "another --output" in cli("index", folder, "--output", taken, status=1)


def test_single_files_share_the_index_beside_them(tmp_path):
    first, second = sorted(photos(tmp_path, 2, "jpg", (200, 200)).iterdir())
    cli("index", first)
    assert batches(second)[1]
    cli("index", second)
    assert batches(first)[1] == batches(second)[1] == []
