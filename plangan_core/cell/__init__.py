"""What a user describes: the arm, the tool, the part, the table and the known obstacles."""

from pathlib import Path

SHIPPED_CELLS = {path.stem: path for path in sorted(Path(__file__).with_name("cells").glob("*.yaml"))}
