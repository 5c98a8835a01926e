# shellcheck shell=bash disable=SC1091
# `source scripts/env.sh` readies bash or zsh for the nodes and the `plangan` command. Run `make setup` first.

_plangan_root=$(cd "$(dirname "${BASH_SOURCE[0]:-$0}")/.." && pwd)
if [ -f "$_plangan_root/.venv/ros.sh" ]; then
  . "$_plangan_root/.venv/ros.sh"
  . "$_plangan_root/.venv/bin/activate"
  if [ -f "$_plangan_root/install/local_setup.sh" ]; then
    COLCON_CURRENT_PREFIX="$_plangan_root/install"
    . "$COLCON_CURRENT_PREFIX/local_setup.sh"
    unset COLCON_CURRENT_PREFIX
    # With no `ros2 run` at hand, the nodes start by name.
    export PATH="$_plangan_root/install/plangan_ros/lib/plangan_ros:$PATH"
  fi
  unset _plangan_root
else
  echo "Run \`make setup\` in $_plangan_root first." >&2
  unset _plangan_root
  return 1
fi
