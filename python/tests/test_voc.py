"""Pascal VOC's XML, as its own files and as labelling tools write it."""

import warnings

import augspec
import pytest
from helpers import load, photos, refused, save

BOXES = "image: {kind: image}, boxes: {kind: boxes}, ids: {kind: label, of: boxes}"
SIZE = "<size><width>32</width><height>24</height><depth>3</depth></size>"


def box(*edges):
    tags = zip(("xmin", "ymin", "xmax", "ymax"), edges, strict=False)
    return "<bndbox>" + "".join(f"<{tag}>{edge}</{tag}>" for tag, edge in tags) + "</bndbox>"


def thing(name="dog", edges=(3, 2, 10, 12), more=""):
    return f"<object>{more}<name>{name}</name>{box(*edges)}</object>"


def file(*things, size=SIZE):
    return f"<annotation><owner><name>someone</name></owner>{size}{''.join(things)}</annotation>"


def read(folder, *files, keys="", data="", inputs=BOXES, labels="labels"):
    photos(folder / "images", len(files))
    for i, text in enumerate(files):
        save(folder / f"{labels}/{i:03}.xml", text)
    source = f"source: {{image: images, boxes: {{path: {labels}, format: voc, {keys}}}}}"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        loader = load("", inputs, f"data: {{{source}, {data}}}", threads=1).loader(folder)
        (batch,) = loader
    lists = {name: array.tolist() for name, array in batch.items() if name != "image"}
    return lists | {"classes": loader.classes, "said": [str(each.message) for each in caught]}


@pytest.mark.parametrize(
    "text",
    [
        file(thing()),
        file(thing(more=f"<part><name>head</name>{box(4, 4, 5, 5)}</part>")),
        file(
            thing(
                edges=("3.0", "2.00", " 10\n", "1.2e1"),
                more="<attributes><attribute><name>a</name></attribute></attributes>",
            )
        ),
        file(thing("<![CDATA[dog]]>", more="<difficult/><!-- <object> -->")),
        file(thing("d&#111;g"), size="<size><width>0</width><height>0</height></size>"),
        file(thing(), size="<path>C:\\cats & dogs\\a.png</path>"),
        "\ufeff<?xml version='1.0'?>\r\n<!DOCTYPE annotation>\r\n" + file(thing()),
        file(thing()).encode("utf-16"),
        ("<?xml version='1.0' encoding='GBK'?>" + file(thing(), size="<folder>图片</folder>")).encode("gbk"),
    ],
    ids=range(9),
)
def test_spellings_of_one_object(text, tmp_path):
    got = read(tmp_path, text)
    assert (got["boxes"], got["classes"], got["said"]) == ([[[2, 1, 10, 12]]], ["dog"], [])


@pytest.mark.parametrize("edges", [(1, 1, 32, 24), (0, 0, 32, 24), (1, 1, 33, 25)])
def test_the_whole_picture_as_each_tool_counts_it(edges, tmp_path):
    assert read(tmp_path, file(thing(edges=edges)), labels="images")["boxes"] == [[[0, 0, 32, 24]]]


def test_classes(tmp_path):
    files = [file(thing("dog"), thing("R&amp;D")), file(), file(thing("cat"))]
    got = read(tmp_path, *files)
    assert (got["classes"], got["ids"][0], got["boxes count"]) == (["R&D", "cat", "dog"], [2, 0], [2, 0, 1])
    assert read(tmp_path, *files, data="classes: [dog, bird, cat, R&D]")["ids"][0] == [0, 3]
    with refused("002.xml.*object 0.*lacks the class `cat`"):
        read(tmp_path, *files, data="classes: [dog, R&D]")


def test_difficult_objects_are_crowds(tmp_path):
    text = file(thing("cat", more="<difficult>1</difficult>"), thing(more="<difficult>0</difficult>"))
    got = read(tmp_path, text)
    assert got["ids"] == [[1]] and "marked as difficult are left out" in got["said"][0]
    assert read(tmp_path, text, keys="crowds: drop") == got | {"said": []}
    got = read(tmp_path, text, keys="crowds: keep")
    assert (got["ids"], got["boxes crowd"], got["said"]) == ([[0, 1]], [[1, 0]], [])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('<!DOCTYPE annotation [<!ENTITY pet "dog">]>\n' + file(thing("&pet;")), "line 2: `&pet;`.*never expanded"),
        (file(thing())[:-13], "cut short inside <annotation>"),
        (file("\n<object></name>"), "line 2"),
        ("<annotations><image/></annotations>", "not one <annotation>"),
        ("", "not one <annotation>"),
        (file(thing(), thing(edges=(3, 2, 10))), "object 1: it has no <ymax>"),
        (file(thing(edges=("3,5", 2, 10, 12))), "<xmin> is `3,5`"),
        (file(thing(edges=(11, 2, 10, 12))), "smaller numbers"),
        (file(thing(edges=(3, 2, 40, 12))), "outside: clip"),
        (file(thing("")), "no <name>"),
        (file(thing(more="<difficult>very</difficult>")), "give 0 or 1"),
        (file(thing(), size="<size><width>24</width><height>32</height></size>"), "exif: ignore"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_named(text, reason, tmp_path):
    with refused(reason):
        read(tmp_path, text)


def test_what_the_files_cannot_fill(tmp_path):
    with pytest.raises(augspec.ConfigError, match="cannot fill `masks`"):
        read(tmp_path, file(), inputs=f"{BOXES}, masks: {{kind: mask, of: boxes}}")
