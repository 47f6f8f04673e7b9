"""Writes the C file that holds the kernels' PTX: embed.py OUT.c [KERNELS.ptx]."""

import sys
from pathlib import Path

out, *sources = map(Path, sys.argv[1:])
lines = [line for source in sources for line in source.read_bytes().splitlines(keepends=True)]
# Numbers, since a string this long is more than C promises to take.
rows = ["".join(f"{byte}," for byte in line) for line in lines]
out.write_text("\n".join(["const char gpu_ptx[] = {", *rows, "0};", ""]))
