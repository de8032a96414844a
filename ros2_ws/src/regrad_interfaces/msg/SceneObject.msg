# Stays the same from look to look.
uint32 id
# The mean of the visible surface.
geometry_msgs/Point centre
# Best first.
Grasp[] grasps
# Why grasp candidates were rejected, and how many for each reason.
string[] rejection_reasons
uint32[] rejection_counts
# Neighbours that are in the hand's way, and the share of the candidates that each stopped.
uint32[] blockers
float64[] blocker_shares
