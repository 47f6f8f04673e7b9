#!python
"""Starts the `stoker` command, which lies where it can find the wheel's libraries."""

import os
import signal
import sys
from importlib.util import find_spec

# Found without importing it, which would load NumPy.
package = find_spec("stoker")
if package is None or package.origin is None:
    sys.exit(f"stoker: the package is not installed for {sys.executable}")

# Python ignores these, and the command would inherit that.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
os.execv(os.path.dirname(package.origin) + ".scripts/stoker", sys.argv)
