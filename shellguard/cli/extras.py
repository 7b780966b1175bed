"""How to add an optional part to this installation."""

import os
import sys

from shellguard.system.paths import PACKAGE
from shellguard.system.text import quoted


def install_hint(extra: str) -> str:
    """From the checkout, because the name on PyPI belongs to an unrelated package."""
    checkout, install = os.path.dirname(PACKAGE), f"{quoted(sys.executable)} -m pip install"
    if os.path.exists(f"{checkout}/pyproject.toml"):
        return f"{install} -e {quoted(f'{checkout}[{extra}]')}"
    return f"in your checkout of shellguard, run: {install} '.[{extra}]'"
