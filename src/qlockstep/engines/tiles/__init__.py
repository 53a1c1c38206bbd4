"""The states that the tile kernels act on, for any engine that is built on them: on the CPU, on a GPU, and over ranks.

`effort` prices a run on them, by the rates that `probes` measures.
"""
