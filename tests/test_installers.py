"""The installers' logic, in a home folder of its own and with a stand-in for the slow work of pip."""

import configparser
import importlib
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these launchers are shell scripts")


@pytest.fixture
def installer(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "installers")
    monkeypatch.setenv("HOME", str(tmp_path / "Ada's $HOME"))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    module = importlib.import_module("install")

    def build(environment, *_):
        environment.python.parent.mkdir()
        environment.python.write_text(f'#!/bin/sh\nprintf "%s\\n" {environment.folder.name} "$@"\n')
        environment.python.chmod(0o755)
        return []

    monkeypatch.setattr(module, "build", build)
    return module


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


def version_in_use():
    return output_of(Path.home() / ".local/bin/gemv")[0]


def versions(desktop):
    return {path.name for path in desktop.home.glob("version-*")}


@pytest.mark.parametrize(
    ("cards", "build"),
    [
        ("", "cpu"),
        ("No devices were found", "cpu"),
        ("580.65.06, 9.0\n", "cu130"),
        ("550.54.15, 8.6\n", "cu126"),
        ("580.65.06, 8.9\n580.65.06, 6.1\n", "cu126"),
        ("570.86, 12.0", "cpu"),
        ("470.256.02, 7.5", "cpu"),
    ],
)
def test_the_torch_build_suits_the_driver_and_every_card(installer, cards, build):
    assert importlib.import_module("environment").torch_build(cards) == build


def test_an_upgrade_switches_over_only_when_it_has_worked(installer, monkeypatch):
    desktop, used = installer.LinuxDesktop(), []
    for _ in range(3):
        installer.install(desktop, "auto", True)
        used.append(version_in_use())
    assert len(set(used)) == 3 and versions(desktop) == set(used[1:])

    def interrupted(environment, *_):
        (environment.folder / "half").touch()
        with pytest.raises(installer.SetupError, match="Another installer"):
            installer.uninstall(desktop)
        raise KeyboardInterrupt

    monkeypatch.setattr(installer, "build", interrupted)
    with pytest.raises(KeyboardInterrupt):
        installer.install(desktop, "auto", True)
    assert version_in_use() == used[-1] and versions(desktop) == set(used[1:])


def test_uninstalling_leaves_every_project_and_what_is_not_ours(installer):
    desktop, home = installer.LinuxDesktop(), Path.home()
    installer.install(desktop, "auto", True)
    inside = desktop.home / version_in_use()
    kept = [desktop.home.parent / "demos/demo1.gemv", inside / "bin/Study.GEMV", home / "linked/scan.nii"]
    kept.append(home / ".local/bin/gemv")
    for path in kept:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    (inside / "link").symlink_to(home / "linked")
    installer.uninstall(desktop)
    assert [path.read_text() for path in kept] == ["mine"] * 4
    assert not list(home.rglob("python")) + list(home.rglob("gemv-desktop*.*"))


def test_the_linux_launcher_is_valid_and_takes_project_files(installer):
    installer.install(installer.LinuxDesktop(), "auto", True)
    path, entry = Path.home() / ".local/share/applications/gemv-desktop.desktop", configparser.RawConfigParser()
    entry.read(path)
    command = entry["Desktop Entry"]["Exec"]
    assert r"Ada's \\$HOME" in command and command.endswith('python" -I -m gemv_desktop open --no-terminal %f')
    if shutil.which("desktop-file-validate"):
        assert not output_of("desktop-file-validate", path)


def test_the_mac_bundle_starts_the_window_and_claims_project_files(installer, monkeypatch):
    def draw(_environment, code, *paths):
        return subprocess.call([sys.executable, "-c", code, *paths]) == 0

    monkeypatch.setattr(installer.Environment, "runs", draw)
    desktop, contents = installer.MacDesktop(), Path.home() / "Applications/GEM-V Desktop.app/Contents"
    installer.install(desktop, "auto", True)
    described = plistlib.loads((contents / "Info.plist").read_bytes())
    assert output_of(contents / "MacOS" / described["CFBundleExecutable"])[-2:] == ["open", "--no-terminal"]
    assert (contents / "Resources" / described["CFBundleIconFile"]).read_bytes().startswith(b"icns")
    (declared,) = described["UTExportedTypeDeclarations"]
    assert described["CFBundleDocumentTypes"][0]["LSItemContentTypes"] == [declared["UTTypeIdentifier"]]
    installer.uninstall(desktop)
    assert not [path for path in Path.home().rglob("*") if path.is_file()]


def test_an_extra_that_cannot_be_installed_is_only_reported(installer, tmp_path, monkeypatch):
    monkeypatch.setattr(installer.Environment, "_install", lambda _, *names, **__: "pycortex" not in names[0])
    assert installer.Environment(tmp_path).try_extras() == ["surfaces"]
