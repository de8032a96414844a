"""The wire protocols of devices that have no ROS 2 driver. Each is polled, and never blocks for long."""
