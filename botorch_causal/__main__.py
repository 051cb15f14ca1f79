"""`python -m botorch_causal`."""

import sys

from botorch_causal.cli import main

if __name__ == "__main__":
    sys.exit(main())
