"""Checks what running the kernels' source on the host can't: check_ptx.py KERNELS.ptx [PTXAS]."""

import os
import re
import subprocess
import sys
from pathlib import Path

FORBIDDEN = {
    r"\.local\b": "an array that is not in registers",
    r"\b(call|\.func|\.extern)\b": "a function that was not inlined",
    r"\b(fma|mad)\.\S*f(32|64)\b": "fused arithmetic",
    r"\b(add|sub|mul)\.f(32|64)\b": "arithmetic that a driver may fuse",
    r"\.(approx|full|ftz)\b": "inexact arithmetic",
    r"\b(bar|atom(?!\.global\.add\.u32)|shfl|vote)\.|\.shared\b": "threads that cooperate",
}

ptx, *ptxas = sys.argv[1:]
text = Path(ptx).read_text()
assert "div.rn.f32" in text, "the weights are not in this PTX"
for pattern, meaning in FORBIDDEN.items():
    found = re.search(f".*(?:{pattern}).*", text)
    assert not found, f"{meaning}: {found[0]}"

for program in ptxas:
    for target in ("sm_75", "sm_80"):
        command = [program, "--verbose", "--gpu-name", target, "--output-file", os.devnull, ptx]
        log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
        print(log)
        assert set(re.findall(r"(\d+) bytes (?:stack frame|spill)", log)) == {"0"}
