# The build generates this module from stoker.h.
from typing import Any

ffi: Any
