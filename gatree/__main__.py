"""``python -m gatree`` is the ``gatree`` command."""

import sys

from gatree.cli import main

if __name__ == "__main__":
    sys.exit(main())
