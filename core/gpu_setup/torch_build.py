"""Which of torch's builds this machine's GPU can run. No one build serves both a GTX 1060 and an RTX 5060."""

import platform
import re
import subprocess
import sys
from typing import NamedTuple

from ..errors import MeshkinError
from ..runtime.worker.client import NO_WINDOW

TORCH = "torch==2.13.0"  # the release that is tested. Each index below holds it, and later ones drop the older cards.
_INDEX = "https://download.pytorch.org/whl/"


class Card(NamedTuple):
    capability: float  # CUDA's compute capability
    driver: int  # its major version


class Build(NamedTuple):
    index_url: str | None  # None for pip's own
    device: str  # what it must be able to match on


def choose_build() -> Build:
    return build_for(sys.platform, platform.machine(), nvidia_card())


def build_for(system: str, machine: str, card: Card | None) -> Build:
    """CUDA 12.6 has kernels from Maxwell (5.0) to Hopper (9.0), and CUDA 13 from Turing (7.5) on."""
    if system == "darwin":
        if machine != "arm64":
            raise MeshkinError("There is no torch for an Intel Mac. Everything but adapting works without it.")
        return Build(None, "mps")
    if card is None or card.capability < 5:  # PyPI's build for Linux would bring gigabytes of CUDA
        return Build(None if system == "win32" else _INDEX + "cpu", "torch-cpu")
    if card.capability >= 7.5 and card.driver >= 580:
        return Build(_INDEX + "cu130", "cuda")
    if card.capability < 10 and card.driver >= 528:
        return Build(_INDEX + "cu126", "cuda")
    raise MeshkinError(f"NVIDIA's driver {card.driver} is too old for torch on this card. Update it to 580 or later.")


def nvidia_card() -> Card | None:
    """The most capable, as the driver's own tool has it. None if there is no card, or no driver since 2022."""
    try:
        done = subprocess.run(
            ["nvidia-smi", "--query-gpu=compute_cap,driver_version", "--format=csv,noheader"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
            creationflags=NO_WINDOW,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return max(listed_cards(done.stdout.decode(errors="replace")), default=None)


def listed_cards(answer: str) -> list[Card]:
    rows = re.findall(r"^(\d+\.\d+), *(\d+)\.", answer, re.MULTILINE)
    return [Card(float(capability), int(driver)) for capability, driver in rows]
