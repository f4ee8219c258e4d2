#!/bin/sh
# Removes the package that this script is part of.
exec "${GEIR_PYTHON:-python3}" -I -- "$(dirname -- "$0")/installer.py" uninstall "$@"
