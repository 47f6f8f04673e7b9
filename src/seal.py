"""Joins archives into one object that shows only the public API: seal.py OUT INPUT... -- CC...

Made of plain objects, a static library would bring all its internal names to a user's program.
"""

import subprocess
import sys

divide = sys.argv.index("--")
out, *inputs = sys.argv[1:divide]
compiler = sys.argv[divide + 1 :]

subprocess.run([*compiler, "-r", "-nostdlib", "-o", out, *inputs], check=True)

# A cross compiler knows its own objcopy.
objcopy = subprocess.check_output([*compiler, "-print-prog-name=objcopy"], text=True).strip()
subprocess.run([objcopy, "--localize-hidden", out], check=True)
