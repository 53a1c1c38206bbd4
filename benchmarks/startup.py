"""Times starting qlockstep, each time in a new process."""

import subprocess
import sys

from clock import best_seconds

COMMANDS = {
    "python alone": ["-c", "pass"],
    "import qlockstep": ["-c", "import qlockstep"],
    "qlockstep --help": ["-m", "qlockstep", "--help"],
}

if __name__ == "__main__":
    for name, arguments in COMMANDS.items():
        seconds = best_seconds(subprocess.run, [sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
        print(f"{name}: {seconds:.3f} s")
