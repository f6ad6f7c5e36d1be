# shellcheck shell=sh
# Prints the first Python, of those given and then the usual ones, that suits the pinned packages and has venv.
find_python() {
  for candidate in "$@" python3.13 python3.12 python3.11 python3.14; do
    if "$candidate" -c 'import ensurepip, sqlite3, sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null
    then
      command -v "$candidate"
      return
    fi
  done
  return 1
}
