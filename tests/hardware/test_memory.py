import subprocess
import sys

import psutil
import pytest

UNDER_A_LIMIT = """
import psutil
from qlockstep.hardware import free_memory
process = psutil.Process()
process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 10**8, process.rlimit(psutil.RLIMIT_AS)[1]))
print(free_memory())
"""


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_AS"), reason="needs a limit on address space")
def test_a_limit_on_address_space_counts():
    free = int(subprocess.check_output([sys.executable, "-c", UNDER_A_LIMIT]))
    assert 0.9e8 < free <= 1e8
