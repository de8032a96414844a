"""ROS 1 bags, ROS 2 bags and MCAP files, among them those that librealsense records."""
