# The time of the depth image, and the arm's base frame, in which all poses are.
std_msgs/Header header
SceneObject[] objects
Relation[] relations
# Every object, safest to remove first.
uint32[] order
# A point's height above the supporting plane is a x + b y + c z + d.
float64[4] plane

# The frame that was perceived: rgb8 (empty without colour), 32FC1 in metres, and 32SC1 ids with 0 for no object.
sensor_msgs/Image color
sensor_msgs/Image depth
sensor_msgs/Image instances
sensor_msgs/CameraInfo camera_info
geometry_msgs/Pose camera_pose
