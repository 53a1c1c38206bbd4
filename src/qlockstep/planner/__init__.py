"""Internal. Decides how a request is served, and whether it fits. It runs nothing, and names no engine.

`outline` splits the job into regions and gives each an engine, by work units. `placing` puts each region on the CPU or
the GPU, by memory and by calibrated seconds. Only that knows the machine, and it changes no answer.
"""
