"""What a check reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    problem: str
    fix: str
    is_fault: bool = True
    """Otherwise the cell can run, but worse."""
