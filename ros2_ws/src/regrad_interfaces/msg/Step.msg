# look, plan, pick, check, place or retry; and end, whose message is the outcome
string phase
string message
# 0 where the step concerns no one object.
uint32 object_id
