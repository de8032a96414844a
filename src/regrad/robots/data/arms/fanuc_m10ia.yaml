format: 1
urdf: fanuc_m10ia.urdf
flange: tool0
max_acceleration: 4.0  # FANUC publishes no limit; this reaches full speed in about a second
