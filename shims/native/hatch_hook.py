"""Puts what is compiled into the wheel, or for an editable install into the checkout, and chooses the launchers."""

import os
import runpy
import shutil
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

native = runpy.run_path(str(Path(__file__).with_name("build.py")))


class NativeHook(BuildHookInterface):
    def dependencies(self) -> list[str]:
        """ziglang is a large download, so it is asked for only where the system's compiler does not work."""
        # An installer gives up on a requirement that it cannot fetch, so there has to be a way to do without.
        if os.environ.get("SHELLGUARD_PRELOAD") == "false":
            return []
        with tempfile.TemporaryDirectory() as scratch:
            trial = Path(scratch, "trial.so")
            is_needed = native["is_supported"]() and native["compile_with"](native["system_compiler"](), trial, "-O0")
        return ["ziglang"] if is_needed else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = Path(tempfile.mkdtemp())
        is_editable = version == "editable"
        # A wheel's client has another stamp than the one that the checkout may be using.
        client = native["CLIENT"] if is_editable else self._scratch / native["CLIENT"].name
        compiled = [native["LIBRARY"]] if native["build"]() else []
        if native["build_client"](client, native["stamp_of"](is_editable=is_editable)):
            compiled += [client, client.with_name("stamp")]
        for name, source in native["launchers"](client).items():
            build_data["shared_scripts"][str(shutil.copy(source, self._scratch / name))] = name
        if compiled and not is_editable:
            build_data["force_include"] |= {str(path): f"shellguard/_native/{path.name}" for path in compiled}
            build_data["pure_python"] = False
            build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._scratch)
