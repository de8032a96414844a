# The simulated cell with a FANUC M-10iA, a force sensor on its wrist, and a THK TRX-S.
format: 1
arm:
  model: fanuc_m10ia
  speed: 0.7
gripper:
  model: thk_trx_s
camera:
  calibration: {xyz: [1.34, 0.0, 0.75], rpy: [-2.53, 0.0, 1.5708]}
safety: {driver_timeout: 4, camera_timeout: 12, planner_timeout: 3}  # a busy computer stalls a simulation
table_height: 0.0
workspace: {min: [0.59, -0.3, -0.03], max: [1.11, 0.3, 0.5]}
look_poses:
  - [0.95, 0.05, -0.72, 0.0, -0.8, 0.0]
  - [-0.95, 0.05, -0.72, 0.0, -0.8, 0.0]
drop_zones:
  - {use: aside, min: [0.0, 0.4], max: [1.0, 0.85]}
  - {use: aside, min: [-0.1, -0.85], max: [0.5, -0.4]}
  - {use: delivery, min: [0.55, -0.8], max: [1.0, -0.36]}
