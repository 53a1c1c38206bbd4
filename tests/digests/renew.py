"""Records the digests again, for a change that means to alter bits: `python tests/digests/renew.py`."""

import json
import sys
from pathlib import Path


def main():
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    from digests.cases import RECORD, digests

    old, new = json.loads(RECORD.read_text()) if RECORD.exists() else {}, digests()
    RECORD.write_text(json.dumps(new, indent=0) + "\n")
    changed = [name for name in old | new if old.get(name) != new.get(name)]
    print(*changed, f"{len(changed)} cases changed, and {len(new)} are recorded.", sep="\n")


if __name__ == "__main__":
    main()
