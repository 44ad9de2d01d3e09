"""`make demo`: carry everything from one body to another with the real command, and draw before and after."""

import subprocess
import sys
from pathlib import Path

from meshkin.core.runtime.shutdown import run_and_leave
from picture import draw

HERE = Path(__file__).parent
OUT = HERE.parent / "build" / "demo"


def main() -> None:
    OUT.mkdir(parents=True, exist_ok=True)
    source, result = HERE / "source.glb", OUT / "demo.blend"
    command = Path(sys.executable).with_name("meshkin")
    subprocess.run([command, "transfer", source, HERE / "target.ply", "-o", result], check=True)
    draw(source, result, OUT / "demo.png")
    print(f"Drew {OUT / 'demo.png'}")


if __name__ == "__main__":
    run_and_leave(main)
