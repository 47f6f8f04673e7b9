"""Turns the public header into a cffi module: generate_declarations.py HEADER OUT

The module holds the declarations already parsed, so importing it needs no C parser.
"""

import re
import sys
from pathlib import Path

import cffi


def declarations(header: str) -> str:
    """The header without what cffi can't parse: directives and the export attribute."""
    header = re.sub(r"#ifdef __cplusplus.*?#endif", "", header, flags=re.DOTALL)
    header = re.sub(r"^#.*$", "", header, flags=re.MULTILINE)
    return header.replace("STOKER_API", "")


def main(header: str, out: str) -> None:
    ffi = cffi.FFI()
    ffi.cdef(declarations(Path(header).read_text(encoding="utf-8")))
    ffi.set_source("stoker._declarations", None)
    ffi.emit_python_code(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
