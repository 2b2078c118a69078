#!/usr/bin/env bash
# Runs tests/windows on the built wheel, in a Windows Python under wine. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/../.."
for program in wine micromamba; do
  command -v $program >/dev/null || { echo "$program is not on PATH. Install it." >&2; exit 2; }
done

work=$PWD/.venv-windows
python=$work/python
export WINEPREFIX=$work/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
export WINEPATH="Z:$python;Z:$python/Library/bin"
# Wine's Python cannot start on every kind of standard stream, but it can on these.
windows() { wine "$@" </dev/null 2>&1 | cat; }

if [[ ! $work/installed -nt pyproject.toml || ! $work/installed -nt $0 ]]; then
  rm -rf "$work"
  mkdir "$work"
  from_conda_forge=(micromamba create --yes --override-channels --channel conda-forge --no-pyc)
  "${from_conda_forge[@]}" --prefix "$python" --platform win-64 python=3.11 >/dev/null
  "${from_conda_forge[@]}" --prefix "$work/uv" uv >/dev/null
  # A later pydantic needs a system library that wine 8 lacks, and copier needs pydantic.
  echo 'pydantic==2.7.0' >"$work/overrides.txt"
  "$work/uv/bin/uv" pip install --quiet --python .venv-dev --target "$python/Lib/site-packages" \
    --python-platform windows --python-version 3.11 --overrides "$work/overrides.txt" \
    --requirements pyproject.toml pip pytest
  windows winecfg -v win10 >/dev/null
  touch "$work/installed"
fi

# A copy without scaffold/, so that the tests can import only the wheel.
rm -rf "$work/copy"
mkdir "$work/copy"
cp -R tests copier.yml templates variants presets pyproject.toml "$work/copy"
.venv-dev/bin/python -m hatchling build --target wheel --directory "$work/copy" >/dev/null
cd "$work/copy"
unset PYTHONDONTWRITEBYTECODE
windows "$python/python.exe" -m pip install --quiet --no-index --no-deps --force-reinstall \
  --no-warn-script-location ./*.whl
windows "$python/python.exe" -m pytest --confcutdir tests/windows -rs "$@" tests/windows
