# `docker compose -f docker/compose.yaml run --rm demo` runs one simulated retrieval, and exits with its status.
name: regrad

x-cpu: &cpu
  image: regrad:cpu
  build: {context: .., dockerfile: docker/Dockerfile}
  init: true

# A robot is reached only by naming one of these services, and is never restarted by itself.
x-robot: &robot
  profiles: [robot]
  command: [ros2, launch, regrad_bringup, real.launch.py]
  restart: "no"
  stop_signal: SIGINT
  network_mode: host
  ipc: host
  environment: [ROS_DOMAIN_ID]
  device_cgroup_rules: ["c 81:* rmw", "c 166:* rmw", "c 188:* rmw", "c 189:* rmw"]  # video, serial and USB
  volumes:
    - /dev:/dev
    - ~/.config/regrad:/root/.config/regrad
    - ~/.local/state/regrad:/root/.local/state/regrad

services:
  demo:
    <<: *cpu
    command: [ros2, launch, regrad_bringup, sim.launch.py, "task:=retrieve", "out:=/out"]
    network_mode: none
    shm_size: 1gb
    volumes: [../out/docker:/out]
  robot:
    <<: [*cpu, *robot]
  robot-cuda:
    <<: *robot
    image: regrad:cuda
    init: true
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args: {TORCH_INDEX: ""}  # pip's default build of torch brings CUDA with it
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
