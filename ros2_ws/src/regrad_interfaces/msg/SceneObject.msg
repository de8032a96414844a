# Stays the same from look to look.
uint32 id
# The mean of the visible surface.
geometry_msgs/Point centre
# Best first.
Grasp[] grasps
# Why grasp candidates were rejected, and how many for each reason.
string[] rejection_reasons
uint32[] rejection_counts
