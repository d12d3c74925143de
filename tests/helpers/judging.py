"""The outside programs that read exports: validators, Chromium and Godot."""

import atexit
import base64
import http.client
import io
import json
import os
import shutil
import signal
import subprocess
import threading
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from conftest import ROOT, SHARED, require
from PIL import Image
from quadterra.core.viewer import Viewer

JUDGES = ROOT / "tests" / "judges"
MODULES = Path(os.environ.get("QUADTERRA_JS", JUDGES)).resolve() / "node_modules"
PATIENCE = 600
"""Seconds to wait for a program. Only a hang takes so long, however busy the machine."""


def node(script, *arguments):
    require(shutil.which("node") and MODULES.is_dir(), f"Node.js with {MODULES}")
    command = ["node", JUDGES / script, *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env={**os.environ, "NODE_PATH": str(MODULES)}, **pipes)


def validate(files):
    """The validators' errors and warnings, by file."""
    output, _ = node("validate.cjs", *files).communicate(timeout=PATIENCE)
    found = json.loads(output.splitlines()[-1])
    assert len(found) == len(files)
    return {file: complaints for file, complaints in found.items() if complaints}


@contextmanager
def served(folder, libraries=MODULES):
    with Viewer(folder, libraries=libraries) as viewer:
        threading.Thread(target=viewer.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield viewer
        finally:
            viewer.shutdown()


def get(url, path="/", **headers):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read()


@contextmanager
def interruptible(command, **options):
    """A process that gets Ctrl-C at the end."""
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        # A shell's background jobs inherit it as ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **options,
    ) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=PATIENCE)


class Chromium:
    """One page. Its methods are the commands of judges/chromium.cjs."""

    def __init__(self):
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        require(program, "Chromium")
        self.process = node("chromium.cjs", program)

    def __getattr__(self, name):
        def command(*arguments):
            print(json.dumps([name, *arguments]), file=self.process.stdin, flush=True)
            answer = json.loads(self.process.stdout.readline())
            assert "error" not in answer, answer["error"]
            return answer["result"]

        return command

    def close(self):
        self.process.communicate(timeout=PATIENCE)

    @contextmanager
    def opening(self, folder, size=(320, 240), libraries=MODULES, hurry=False):
        """The viewer's page, whether it works or not."""
        with served(folder, libraries) as viewer:
            try:
                self.open(viewer.url + "#hurry" * hurry, *size)
                yield viewer
            finally:
                self.leave()

    @contextmanager
    def viewing(self, folder, size=(320, 240)):
        """The viewer's page, which must log no error and ask no other host."""
        with self.opening(folder, size) as viewer:
            self.started()
            yield viewer
            assert self.problems() == []
            assert self.evaluate("problem.textContent") == ""
            assert all(url.startswith((viewer.url, "blob:", "data:")) for url in self.requests())

    def started(self):
        """The first tiles. A busy machine may be slow enough for a notice."""
        self.wait(
            "window.viewer?.shown().length || /^(?!Still waiting)./.test(problem.textContent)"
        )
        assert self.evaluate("window.viewer?.shown().length"), self.evaluate("problem.textContent")
        return self.settle()

    def settle(self):
        """The tiles on show, once they have stopped changing."""
        keys = self.evaluate("""(async () => {
            for (let calm = 0, last; calm < 4; ) {
                await new Promise(requestAnimationFrame);
                const now = String(viewer.shown());
                calm = now === last && !viewer.isBusy() ? calm + 1 : 0;
                last = now;
            }
            return viewer.shown();
        })()""")
        return {tuple(key) for key in keys}

    def look(self, eye, target):
        self.evaluate(f"viewer.look({[*map(float, eye)]}, {[*map(float, target)]})")
        return self.settle()

    def picture(self, panel=False):
        """(rows, columns, 3) uint8"""
        self.evaluate(f"document.forms[0]?.toggleAttribute('hidden', {json.dumps(not panel)})")
        data = base64.b64decode(self.screenshot())
        self.evaluate("document.forms[0]?.removeAttribute('hidden')")
        return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


@cache
def shared_chromium():
    browser = Chromium()
    atexit.register(browser.close)
    return browser


def godot(project, scenes, background="#ff00ff", size="480x360"):
    """Import the exports in a project's subfolders, and run judges/fly.gd on them."""
    (project / "plan.json").write_text(json.dumps({"background": background, "scenes": scenes}))
    return run_godot(project, "fly.gd", size)


def run_godot(project, script, size, *options):
    """Import a project, and run one of the judges in it. Returns what that wrote."""
    program = SHARED / "tools" / "godot4"
    require(program.exists() and shutil.which("xvfb-run"), "Godot 4 with xvfb-run")
    (project / "project.godot").write_text("config_version=5\n")
    shutil.copy(JUDGES / script, project)
    drawing = ["--rendering-driver", "opengl3", "--audio-driver", "Dummy", "--resolution", size]
    for command in (
        [program, "--headless", "--path", project, "--import"],
        ["xvfb-run", "-a", program, "--path", project, *drawing, *options, "-s", script],
    ):
        run = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=True)
        # It exits with 0 whatever went wrong.
        assert "ERROR" not in run.stdout + run.stderr, run.stderr
    return json.loads((project / "result.json").read_text("utf-8"))
