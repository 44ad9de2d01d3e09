"""The manual's code samples."""

import re
from pathlib import Path


def samples_of(page):
    return re.findall(r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs" / page).read_text("utf-8"), re.S)
