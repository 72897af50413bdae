"""Runs the manual's examples. docs/contributing.md says how they are written."""

import ast
import shutil
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from kinetrace import Recognizer
from kinetrace.cli.app import app
from kinetrace.synthetic import render_clip
from kinetrace.video import write_video
from support.clips import write_clip
from support.long_scene import render_timeline
from support.manual import PAGES, blocks
from support.tiny_encoder import make_tiny_encoder

SIZE = (72, 96)
ACTIONS = ["walk", "wave"]


def has_examples(page):
    return any(block.language == "python" or block.commands() for block in blocks(page))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """What the examples name, and beside it a cache that they share."""
    folder = tmp_path_factory.mktemp("manual") / "files"
    for figure, person in enumerate(["ann", "bob", "cy"]):
        for action in ACTIONS:
            frames = render_clip(action, figure, size=SIZE, frames=16)
            write_video(folder / "clips" / action / f"{person}_{action}.mp4", frames, fps=25)
    new = render_clip("walk", 3, size=SIZE, frames=16)
    write_video(folder / "new.mp4", new, fps=25)
    write_clip(folder / "phone.mov", new, codec="libx265")
    day = render_timeline([(action, 1) for action in ACTIONS * 2], pause=1, size=SIZE)
    write_video(folder / "day.mp4", list(day.frames), fps=25)

    videos = sorted(folder.glob("clips/*/*.mp4"))
    model = Recognizer(jobs=1, cache=folder.parent / "cache")
    model.fit(videos, [video.parent.name for video in videos]).save(folder / "model.ktm")
    return folder


@pytest.fixture
def folder(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "files"))
    monkeypatch.setenv("KINETRACE_CACHE", str(files.parent / "cache"))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # workers take longer to start than these clips
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def run_python(page, block):
    tree = ast.parse("\n" * block.line + block.text, page)  # so that errors name the page's line
    compile(tree, page, "exec")
    if "not run" in block.marks:
        tree.body = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    exec(compile(tree, page, "exec"), {"__name__": "__main__"})


def run_command(page, block, arguments):
    if "not run" in block.marks:
        get_command(app).commands[arguments[0]].make_context(arguments[0], arguments[1:])
        return
    if "xclip" in arguments:
        make_tiny_encoder(Path("xclip"))
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, f"{page}:{block.line}: {arguments}\n{result.output}"
    assert result.stdout
    if arguments[0] == "scan":
        assert " 0 events" not in result.stderr


def run_page(page):
    for block in blocks(page):
        assert block.language in ("python", "sh", "csv", ""), f"{page}:{block.line}"
        if "file" in block.marks:
            Path(block.marks["file"]).write_text(block.text, "utf-8")
        elif block.language == "python" or block.commands():
            assert "://" not in block.text or "not run" in block.marks, "it names another machine"
            if block.language == "python":
                run_python(page, block)
            for arguments in block.commands():
                run_command(page, block, arguments)


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.stem)
def test_examples_run(page):
    run_page(page)


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("```python\nimport kinetrace\nkinetrace.read_frames('gone.mp4')\n```", "gone.mp4"),
        ("```sh\nkinetrace predict model.ktm \\\n  gone.mp4  # a note\n```", "gone.mp4"),
        ("<!-- not run: why -->\n```sh\nkinetrace scan day.mp4 --colour\n```", "--colour"),
        ("<!-- not run: why -->\n```python\nfrom kinetrace import gone\n```", "gone"),
        ("<!-- not run: why -->\n```python\nprint(\n```", "never closed"),
        ("```bash\nkinetrace info\n```", "page.md:1"),
    ],
    ids=["python", "command", "option", "import", "syntax", "language"],
)
def test_a_wrong_example_fails(text, error, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(text)
    with pytest.raises(Exception, match=error):
        run_page(page)
