"""Builds the Go binary into the wheel, as the `chiphours` command. GOOS and GOARCH choose another platform."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The binary is static, so one wheel serves every C library. Go 1.26 needs macOS 12.
PLATFORM_TAGS = {
    "linux amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin amd64": "macosx_12_0_x86_64",
    "darwin arm64": "macosx_12_0_arm64",
}


class GoBuild(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("go"):
            raise RuntimeError("building chiphours needs Go 1.26 or later on PATH; a built wheel does not")
        platform = " ".join(subprocess.check_output(["go", "env", "GOOS", "GOARCH"], text=True).split())
        if platform not in PLATFORM_TAGS:
            raise RuntimeError(f"chiphours is built for {', '.join(PLATFORM_TAGS)}, not for {platform}")
        self._scratch = tempfile.TemporaryDirectory()
        binary = str(Path(self._scratch.name, "chiphours"))
        command = ["go", "build", "-buildvcs=false", "-trimpath", "-ldflags=-s -w", "-o", binary, "./cmd/chiphours"]
        subprocess.run(command, cwd=self.root, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
        build_data["shared_scripts"] = {binary: "chiphours"}
        build_data["tag"], build_data["pure_python"] = f"py3-none-{PLATFORM_TAGS[platform]}", False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
