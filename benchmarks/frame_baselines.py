"""Runs a frame program on a GPU with a launch for each gate, on one stream or on a stream for each gate of a batch.

The baselines get every advantage but batching: a noise instruction is one launch, the arguments are packed ahead, and
nothing is transposed.
"""

import hashlib
import struct
from pathlib import Path

import numpy as np

from qlockstep.engines.frames.cuda import DeviceProgram
from qlockstep.engines.frames.encoding import encode
from qlockstep.hardware import Kernel
from qlockstep.kernels import _frames
from qlockstep.kernels._frames import BLOCK_SHOTS
from qlockstep.readers.stim.reader import read_stim

SOURCE = Path(__file__).with_suffix(".cu").absolute()
# The cache of machine code watches only the package's own sources.
KERNEL = Kernel(str(SOURCE), (f"-DSOURCE_DIGEST={hashlib.sha256(SOURCE.read_bytes()).hexdigest()}",), "run_gate")
WARPS = 8
ROW_WORDS = BLOCK_SHOTS // 32
# Of `Kind` and `Step` in frames/portable/step.h.
XOR, RANDOMIZE, ADVANCE = 0, 3, 9
STEP = "3I8x2I28x"


class Baselines:
    """For a circuit whose detectors are certain without noise."""

    def __init__(self, circuit, gpu, seed, blocks):
        self.program = _frames.compile(encode(read_stim(circuit.flattened()).body).arrays, detectors=True)
        self.device = DeviceProgram(self.program, gpu)
        self._gpu, self._blocks = gpu, blocks
        self._rows = gpu.allocate(blocks * self.program.block_bytes)
        layout, steps, _, _ = self.program.export()
        records_begin, outputs_begin, end, _, self._observable, *_ = struct.unpack("8I", layout)

        self._batches, place, records, outputs = [[]], 0, 0, 0
        for index, (kind, count, arity, ends_batch, places) in enumerate(struct.iter_unpack(STEP, steps)):
            if kind == ADVANCE:
                records = (records + count * ROW_WORDS) % (outputs_begin - records_begin)
                outputs = (outputs + arity * ROW_WORDS) % (end - outputs_begin)
            elif kind != RANDOMIZE:
                # A two-qubit gate is two XORs.
                units, size = (1, 2**31) if kind > RANDOMIZE else (count, 2 if kind == XOR else 1)
                common = self.device.code + struct.pack("4Q", self._rows.address, seed, blocks, place)
                for first in range(0, units, size):
                    self._batches[-1].append(common + struct.pack("6I", index, first, size, records, outputs, 0))
            place += places
            if ends_batch:
                self._batches.append([])
        self.launches = sum(map(len, self._batches))
        self._streams = [gpu.new_stream() for _ in max(self._batches, key=len)]

    def launch_per_gate(self):
        self._gpu.clear(self._rows)
        for batch in self._batches:
            for arguments in batch:
                self._launch(arguments, None)
        self._gpu.synchronize()

    def stream_per_gate(self):
        self._gpu.clear(self._rows)
        self._gpu.synchronize()
        for batch in self._batches:
            for arguments, stream in zip(batch, self._streams, strict=False):
                self._launch(arguments, stream)
            self._gpu.synchronize_all()

    def first_observable(self):
        """Its flip in each shot of the last run."""
        rows = np.empty((self._blocks, BLOCK_SHOTS // 8), np.uint8)
        for block, row in enumerate(rows):
            self._gpu.download(row, self._rows.address + block * self.program.block_bytes + 4 * self._observable)
        return np.unpackbits(rows, bitorder="little")

    def _launch(self, arguments, stream):
        self._gpu.launch(KERNEL, -(-self._blocks // WARPS), 32 * min(WARPS, self._blocks), 0, arguments, stream)
