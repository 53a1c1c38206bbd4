"""Internal. C++: `common/` has words, arithmetic, Philox and threads, and each engine has a folder.

`_native.pyi` describes the binding of the common and the dense kernels, `_frames.pyi` that of the frame kernels, and
`_near_clifford.pyi` and `_mps.pyi` those of the two engines that have their own.
"""
