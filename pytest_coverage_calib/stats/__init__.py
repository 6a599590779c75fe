"""Arrays in, numbers out: measures and stopping rules. No I/O."""
