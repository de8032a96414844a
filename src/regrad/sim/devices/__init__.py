"""The simulated arm and hand at the other end of their drivers' wires."""
