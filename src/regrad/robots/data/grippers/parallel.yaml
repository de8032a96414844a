# A plain parallel gripper. Copy this file, and put in your hand's dimensions.
format: 1
parallel:
  max_opening: 0.1
  finger_length: 0.06
  finger_width: 0.02
  finger_thickness: 0.008
  palm: [0.05, 0.13, 0.08]  # across the fingers, along their travel, and from the flange to the fingers
