# The origin is midway between the pads when they touch; +z is the approach and the fingers close along y.
geometry_msgs/Pose pose
# The gap to approach with, and the gap expected once the pads touch, in metres.
float64 opening
float64 width
float64 score
