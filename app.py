"""Starts the demo. `python app.py --help` lists the options."""

import sys

from qru.cli import main

if __name__ == "__main__":
    sys.exit(main(["app", *sys.argv[1:]]))
