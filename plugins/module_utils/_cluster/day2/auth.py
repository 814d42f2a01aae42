from __future__ import annotations

from ..stages import Plan
from ..units import Layout
from ..view import View


def add(plan: Plan, view: View, layout: Layout) -> None:
    pass
