"""Puts the preload library into the wheel, or for an editable install into the checkout."""

import runpy
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

native = runpy.run_path(str(Path(__file__).with_name("build.py")))


class NativeHook(BuildHookInterface):
    def dependencies(self) -> list[str]:
        """ziglang is a large download, so it is asked for only where the system's compiler does not work."""
        with tempfile.TemporaryDirectory() as scratch:
            trial = Path(scratch, "trial.so")
            is_needed = native["is_supported"]() and native["compile_with"](native["system_compiler"](), trial, "-O0")
        return ["ziglang"] if is_needed else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if native["build"]() and version != "editable":
            build_data["force_include"][str(native["LIBRARY"])] = "shellguard/_native/shellguard-preload.so"
            build_data["pure_python"] = False
            build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")
