"""Makes `python -m qlockstep` the `qlockstep` command."""

from qlockstep.cli import main

if __name__ == "__main__":
    main()
