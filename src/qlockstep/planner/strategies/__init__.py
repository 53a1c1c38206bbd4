"""The ways to serve a task with one region or many. Nothing here knows of the machine, its memory or a backend."""
