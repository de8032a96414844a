format: 1
urdf: robotiq_2f85.urdf
joint: robotiq_85_left_knuckle_joint
stroke:
  - {position: 0.7929, gap: 0.0010, reach: 0.1628}
  - {position: 0.7, gap: 0.0116, reach: 0.1631}
  - {position: 0.6, gap: 0.0230, reach: 0.1627}
  - {position: 0.5, gap: 0.0343, reach: 0.1618}
  - {position: 0.4, gap: 0.0453, reach: 0.1604}
  - {position: 0.3, gap: 0.0560, reach: 0.1584}
  - {position: 0.2, gap: 0.0663, reach: 0.1558}
  - {position: 0.1, gap: 0.0760, reach: 0.1528}
  - {position: 0, gap: 0.0850, reach: 0.1493}
tip_overhang: 0.01
finger_length: 0.044  # the inner knuckles begin here
outline:
  - {until: 0.010, width: 0.026, span: [0.024, 0.108]}
  - {until: 0.020, width: 0.026, span: [0.033, 0.117]}
  - {until: 0.030, width: 0.027, span: [0.043, 0.127]}
  - {until: 0.044, width: 0.036, span: [0.070, 0.152]}
  - {until: 0.060, width: 0.036, span: [0.100, 0.156]}
  - {until: 0.080, width: 0.050, span: [0.132, 0.156]}
  - {until: 0.110, width: 0.076, span: [0.136, 0.156]}
  - {until: 0.250, width: 0.090, span: [0.090, 0.090]}  # the coupling and the arm's wrist
pins:
  - {links: [robotiq_85_left_finger_tip_link, robotiq_85_left_inner_knuckle_link], at: [0.049858, 0, 0.104842]}
  - {links: [robotiq_85_right_finger_tip_link, robotiq_85_right_inner_knuckle_link], at: [-0.049858, 0, 0.104842]}
