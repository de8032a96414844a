"""Planning with MoveIt 2, which runs in a process of its own."""
