"""Where the checkout, the built program and the installed tools are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
TOOLS = ROOT / "target" / "tools"
HOOKFERRY = ROOT / os.environ.get("HOOKFERRY_PROGRAM", "target/debug/hookferry")
