"""Internal. Runs what the planner has placed: sweeps, kept plans, joining regions, ranks and state files."""
