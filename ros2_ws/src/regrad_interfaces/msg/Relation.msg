# The upper object rests on the lower. From a probability of 0.5 it is an edge of the graph.
uint32 upper
uint32 lower
float64 probability
