# regrad on ROS 2 Jazzy, with MoveIt and the UR driver. TORCH_INDEX chooses between the CPU and CUDA images.
FROM ros:jazzy
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /opt/regrad

COPY ros2_ws/src ros2_ws/src
RUN apt-get update \
    && rosdep update --rosdistro jazzy \
    && rosdep install --from-paths ros2_ws/src --ignore-src --rosdistro jazzy -y \
    && rm -rf /var/lib/apt/lists/*

COPY . .
RUN source /opt/ros/jazzy/setup.bash \
    && PIP_EXTRA_INDEX_URL="$TORCH_INDEX" PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1 make setup

ENTRYPOINT ["/opt/regrad/docker/entrypoint.sh"]
CMD ["regrad", "--help"]
