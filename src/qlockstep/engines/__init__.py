"""Internal. `interface` is all that the planner and the runtime know of an engine, and `registry` lists them."""
