# The simulated cell. Metres and radians, in the arm's base frame.
format: 1
arm:
  model: ur5e
  speed: 0.7
gripper:
  model: robotiq_2f85
camera:
  calibration: {xyz: [0.99, 0.0, 0.75], rpy: [-2.53, 0.0, 1.5708]}
safety: {driver_timeout: 4, camera_timeout: 12, planner_timeout: 3}  # a busy computer stalls a simulation
table_height: 0.0
workspace: {min: [0.24, -0.3, -0.03], max: [0.76, 0.3, 0.5]}
look_poses:
  - [0.9, -1.75, 1.35, -1.17, -1.5708, 0.0]
  - [-1.4, -1.75, 1.35, -1.17, -1.5708, 0.0]
drop_zones:
  - {use: aside, min: [-0.45, 0.34], max: [0.65, 0.76]}
  - {use: aside, min: [-0.45, -0.76], max: [0.18, -0.34]}
  - {use: delivery, min: [0.22, -0.74], max: [0.65, -0.34]}
