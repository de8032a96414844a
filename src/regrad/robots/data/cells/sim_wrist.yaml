# The simulated cell with its camera on the wrist.
format: 1
arm:
  model: ur5e
  speed: 0.7
gripper:
  model: robotiq_2f85
camera:
  mount: flange
  calibration: {xyz: [0.0, -0.075, 0.045], rpy: [0.0, 0.0, 0.0]}
safety: {driver_timeout: 4, camera_timeout: 12, planner_timeout: 3}  # a busy computer stalls a simulation
table_height: 0.0
workspace: {min: [0.24, -0.3, -0.03], max: [0.76, 0.3, 0.5]}
look_poses:
  - [-0.61, -2.13, 1.51, -1.16, -1.43, -0.59]
  - [0.5, -1.74, 1.41, -1.19, -2.07, 0.11]
  - [-1.14, -1.7, 1.3, -0.82, -1.21, -0.81]
drop_zones:
  - {use: aside, min: [-0.45, 0.34], max: [0.65, 0.76]}
  - {use: aside, min: [-0.45, -0.76], max: [0.18, -0.34]}
  - {use: delivery, min: [0.22, -0.74], max: [0.65, -0.34]}
