"""`python -m zhaiyao`."""

import sys

from zhaiyao.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
