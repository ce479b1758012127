"""The files through which the planner and the lanes talk to each other."""
