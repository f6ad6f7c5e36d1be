"""A clone finds files that a wheel may lack, so only building one shows what users get."""

import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[1]
PLACES = {"gemv_desktop": "gemv_desktop", "resources": "gemv_desktop/resources", "docs": "gemv_desktop/manual"}


def test_the_wheel_holds_every_module_resource_and_page_of_the_manual(tmp_path):
    wanted = set()
    for name, place in PLACES.items():
        copy = shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        wanted |= {f"{place}/{path.relative_to(copy).as_posix()}" for path in copy.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True)
    with ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert sorted(wanted - set(wheel.namelist())) == []
