import sys

from qru.cli import main

sys.exit(main())
