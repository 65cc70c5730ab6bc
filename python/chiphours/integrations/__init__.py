"""One line each to record a framework's training. Each module imports its own framework, and no other."""
