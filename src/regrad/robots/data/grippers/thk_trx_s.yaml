# Two fingers on the grasp's -y side and a thumb on its +y side. They pinch at 45 degrees to the flange's axis.
format: 1
urdf: thk_trx_s.urdf
joint: indexbase_joint
force: 30  # not confirmed by THK, and neither is the stroke
tilt: 0.79
stroke:
  - {position: 0.56, gap: 0.0011, reach: 0.1416, offset: -0.0593}
  - {position: 0.49, gap: 0.0163, reach: 0.1415, offset: -0.0577}
  - {position: 0.42, gap: 0.0319, reach: 0.1410, offset: -0.0558}
  - {position: 0.35, gap: 0.0477, reach: 0.1401, offset: -0.0538}
  - {position: 0.28, gap: 0.0628, reach: 0.1400, offset: -0.0522}
  - {position: 0.21, gap: 0.0771, reach: 0.1392, offset: -0.0509}
  - {position: 0.14, gap: 0.0912, reach: 0.1372, offset: -0.0496}
  - {position: 0.07, gap: 0.1050, reach: 0.1341, offset: -0.0483}
tip_overhang: 0.01
finger_length: 0.046
outline:
  - {until: 0.012, width: 0.039, span: [0.033, 0.128]}
  - {until: 0.025, width: 0.039, span: [0.044, 0.130]}
  - {until: 0.046, width: 0.039, span: [0.080, 0.127]}
  - {until: 0.080, width: 0.044, span: [0.093, 0.121]}
  - {until: 0.105, width: 0.090, span: [0.098, 0.121], shift: 0.023}
  - {until: 0.135, width: 0.090, span: [0.137, 0.140], shift: 0.048}
  - {until: 0.240, width: 0.090, span: [0.156, 0.156], shift: 0.085}  # the arm's wrist
