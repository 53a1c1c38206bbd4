"""A state that is split over a power-of-two number of ranks.

A position is a bit of the index over all slices. The low positions index a slice, and the high ones number the ranks.
`layout` decides which qubit sits where and what must move, without any amplitudes, so it also serves forecasts.
`state` carries its decisions out, on one of the two kinds of `slices`.
"""
