format: 1
urdf: ur5e.urdf
flange: tool0
max_acceleration: 5.0  # Universal Robots publishes no limit; its MoveIt configuration uses this
