#!/bin/sh
# Double-click this to install or upgrade GEM-V Desktop.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=installers/find-python.sh
. "$here/find-python.sh"

# The Python that comes with macOS is too old, and those of python.org and Homebrew may not be on the PATH.
if ! python=$(find_python /Library/Frameworks/Python.framework/Versions/3.*/bin/python3 /opt/homebrew/bin/python3); then
  echo "Install Python 3.13 from the page that opens now, then start this installer again." >&2
  open https://www.python.org/downloads/macos/
  exit 1
fi
"$python" -B "$here/install.py" "$@"
