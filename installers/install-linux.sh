#!/bin/sh
# Run this as a program to install or upgrade GEM-V Desktop.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=installers/find-python.sh
. "$here/find-python.sh"

# A file manager may start this with nowhere to show progress or to ask for a password.
if [ $# = 0 ] && [ ! -t 0 ] && [ ! -t 1 ] && [ -n "${DISPLAY:-}${WAYLAND_DISPLAY:-}" ]; then
  for terminal in "x-terminal-emulator -e" "ptyxis --" "gnome-terminal --" "konsole -e" "xfce4-terminal -x" "xterm -e"; do
    if command -v "${terminal% *}" >/dev/null; then
      exec "${terminal% *}" "${terminal#* }" sh "$here/install-linux.sh"
    fi
  done
fi
if [ -t 0 ]; then
  trap 'printf "Press Enter to close. "; read -r _' EXIT
fi

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_python() {
  echo "Installing Python, with the compiler that cortical surfaces need. This may ask for your password."
  if command -v apt-get >/dev/null; then
    as_root apt-get update && as_root apt-get install -y --no-install-recommends python3-venv python3-dev gcc libc6-dev
  elif command -v dnf >/dev/null; then
    as_root dnf install -y python3.12 python3.12-devel gcc
  elif command -v pacman >/dev/null; then
    as_root pacman -S --needed python gcc
  fi
}

find_python python3 >/dev/null || install_python || true
if ! python=$(find_python python3); then
  echo "This needs Python 3.11 to 3.14 with its venv module. Ask an administrator for it, then run this again." >&2
  exit 1
fi
"$python" -B "$here/install.py" "$@"
