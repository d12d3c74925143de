"""The shape of the repository, and its manual."""

import ast
import os
import re
import subprocess
import sys
import tomllib
from collections import defaultdict
from dataclasses import fields

import pytest
from conftest import ROOT
from quadterra import core
from quadterra.core import settings
from quadterra.core.terrain import stored
from quadterra.core.terrain.storage import channels

ORDER = (
    "support settings tree materials terrain layers sources meshing tiles formats viewer api cli"
)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_each_package_of_core_imports_only_those_before_it():
    order = ORDER.split()
    for path in (ROOT / "core").rglob("*.py"):
        parts = path.relative_to(ROOT / "core").with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            names = [
                alias.name for alias in getattr(node, "names", []) if isinstance(alias, ast.alias)
            ]
            if isinstance(node, ast.ImportFrom) and node.level:
                assert node.level <= len(parts), path
                target = [*parts[: -node.level], *(node.module or names[0]).split(".")][0]
                assert parts[0] == "__init__" or order.index(target) <= order.index(parts[0]), path
            elif names:
                modules = [node.module] if isinstance(node, ast.ImportFrom) else names
                assert not {m.split(".")[0] for m in modules} & {"bpy", "mathutils", "quadterra"}, (
                    path
                )


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {file.parent for top in ("core", "addon") for file in (ROOT / top).rglob("*.py")}
    assert set(listed) == {"quadterra"} | {
        ".".join(["quadterra", *f.relative_to(ROOT).parts]) for f in folders
    }


def test_the_manual_names_every_setting():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    kinds = [getattr(settings, name) for name in settings.__all__ if name.endswith("Settings")]
    for name in {option.name for kind in kinds for option in kind.options()}:
        assert re.search(rf"`{name}\b|--(no-)?{name.replace('_', '-')}\b", manual), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_stored_form_is_specified():
    page = (ROOT / "docs/worlds.md").read_text("utf-8")
    names = {*channels.EMPTY, *core.Rule._fields, *vars(core.Material())}
    for terrain in core.HeightTerrain(), core.VoxelTerrain():
        header, _ = stored.dump(terrain)
        names |= {*header, *header["fields"]}
    for name, kind in vars(core.layers).items():
        if kind in core.layers.TerrainLayer.kinds.values():
            names |= {name, *(f.name for f in fields(kind) if not f.metadata)} - {"lineage"}
    assert [name for name in sorted(names) if f"`{name}`" not in page] == []
    assert f"## The format, version {stored.VERSION}" in page


@pytest.mark.outside
def test_the_readmes_first_command_and_a_git_url_work_without_blender(tmp_path):
    clone, elsewhere = tmp_path / "clone", tmp_path / "elsewhere"
    subprocess.run(["git", "clone", "-q", ROOT, clone], check=True)
    command = re.findall(r"```sh\n(.*)", (ROOT / "README.md").read_text("utf-8"))[0]
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120
    subprocess.run(command, shell=True, cwd=clone, check=True, env=os.environ | {"PATH": path})
    assert (clone / "out/island/tileset.json").exists()

    elsewhere.mkdir()
    programs = clone / ".venv/bin"
    pip = [programs / "pip", "-q"]
    subprocess.run([*pip, "wheel", "--no-deps", f"git+{clone.as_uri()}"], cwd=elsewhere, check=True)
    subprocess.run(
        [*pip, "install", "--force-reinstall", "--no-deps", *elsewhere.glob("*.whl")], check=True
    )
    source = clone / "out/island.tif"
    for arguments in (
        ["build", source, "--out", "tiles", "--format", "quadlod", "--workers", "2"],
        ["verify", "tiles", source],
    ):
        subprocess.run([programs / "quadterra", *arguments], cwd=elsewhere, check=True)
    assert subprocess.run([programs / "python", "-c", "import bpy"], capture_output=True).returncode
    installed = next((clone / ".venv").glob("lib/*/site-packages/quadterra"))
    tracked = subprocess.check_output(["git", "ls-files", "core", "addon"], cwd=clone, text=True)
    assert [name for name in tracked.splitlines() if not (installed / name).exists()] == []


def test_the_public_names_are_documented():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert [name for name in core.__all__ if not re.search(rf"\b{name}\b", manual)] == []


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for path in (file for top in ("core", "addon") for file in (ROOT / top).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(path.relative_to(ROOT).as_posix())
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
