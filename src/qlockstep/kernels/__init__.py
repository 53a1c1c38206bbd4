"""Internal. C++: `common/` has words, arithmetic, Philox and threads, and each engine has a folder.

`_native.pyi` describes the binding of the common and the dense kernels, and `_frames.pyi` that of the frame kernels.
"""
