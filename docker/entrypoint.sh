#!/usr/bin/env bash
set -e
for setup in /opt/ros/jazzy/setup.bash /opt/regrad/ros2_ws/install/local_setup.bash /opt/regrad/.venv/bin/activate; do
  # shellcheck source=/dev/null
  source "$setup"
done
exec "$@"
