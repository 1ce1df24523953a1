"""What the interop tests share."""

import os
from pathlib import Path

PROJECT = Path(__file__).parents[2]
APROC = Path(os.environ.get("APROC", PROJECT / "target/debug/aproc"))
