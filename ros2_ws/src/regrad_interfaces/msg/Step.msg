# look, pick, place or retry
string phase
string message
# 0 where the step concerns no one object.
uint32 object_id
