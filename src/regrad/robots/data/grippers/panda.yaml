# The Franka Panda's hand, as a plain parallel gripper: this file is all that one needs.
format: 1
stroke:
  - {position: 0.0, gap: 0.0, reach: 0.112}
  - {position: 0.04, gap: 0.08, reach: 0.112}
tip_overhang: 0.01
finger_length: 0.046
outline:
  - {until: 0.015, width: 0.018, span: [0.020, 0.100]}
  - {until: 0.030, width: 0.020, span: [0.034, 0.114]}
  - {until: 0.046, width: 0.021, span: [0.052, 0.132]}
  - {until: 0.112, width: 0.063, span: [0.204, 0.204]}
  - {until: 0.200, width: 0.090, span: [0.090, 0.090]}  # the arm's wrist
