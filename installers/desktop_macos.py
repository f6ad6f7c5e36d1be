"""An application bundle in the user's Applications folder, which owns .gemv files."""

import plistlib
import shutil
from pathlib import Path

from desktop import (
    GEMV,
    IDENTIFIER,
    NAME,
    OPEN,
    Desktop,
    add_command,
    draw_icon,
    remove_command,
    run_if_present,
    uninstall_command,
    write_script,
    write_whole,
)
from environment import Environment

_REGISTER = "/System/Library/Frameworks/CoreServices.framework/Frameworks/LaunchServices.framework/Support/lsregister"
_TYPE = f"local.{IDENTIFIER}.project"
_DESCRIPTION = {
    "CFBundleName": NAME,
    "CFBundleIdentifier": f"local.{IDENTIFIER}",
    "CFBundlePackageType": "APPL",
    "CFBundleExecutable": "gemv",
    "CFBundleIconFile": "icon.icns",
    "NSHighResolutionCapable": True,
    # A script does not say which processor it is for, and would be started under Rosetta.
    "LSArchitecturePriority": ["arm64"],
    "LSRequiresNativeExecution": True,
    "CFBundleDocumentTypes": [
        {
            "CFBundleTypeName": "GEM-V project",
            "CFBundleTypeRole": "Editor",
            "CFBundleTypeIconFile": "icon.icns",
            "LSHandlerRank": "Owner",
            "LSItemContentTypes": [_TYPE],
        }
    ],
    "UTExportedTypeDeclarations": [
        {
            "UTTypeIdentifier": _TYPE,
            "UTTypeDescription": "GEM-V project",
            "UTTypeConformsTo": ["public.data", "public.database"],
            "UTTypeTagSpecification": {"public.filename-extension": ["gemv"]},
        }
    ],
}


class MacDesktop(Desktop):
    how_to_start = "Start it from Applications in your home folder, or double-click a .gemv file."

    def __init__(self) -> None:
        self.home = Path.home() / "Library" / "Application Support" / IDENTIFIER / "program"
        self._bundle = Path.home() / "Applications" / f"{NAME}.app"
        self._uninstaller = self._bundle.with_name(f"Uninstall {NAME}.command")

    def register(self, environment: Environment) -> None:
        contents = self._bundle / "Contents"
        write_whole(contents / "Resources" / "icon.icns", draw_icon(environment, ".icns").read_bytes())
        # The script becomes Python rather than starting it, because macOS sends files to the process it launched.
        write_script(contents / "MacOS" / "gemv", [environment.python, *GEMV, *OPEN])
        write_whole(contents / "Info.plist", plistlib.dumps(_DESCRIPTION))
        write_script(self._uninstaller, [*uninstall_command(environment), "--ask"])
        add_command(environment)
        run_if_present(_REGISTER, "-f", self._bundle)

    def unregister(self) -> None:
        run_if_present(_REGISTER, "-u", self._bundle)
        shutil.rmtree(self._bundle, ignore_errors=True)
        self._uninstaller.unlink(missing_ok=True)
        remove_command()
