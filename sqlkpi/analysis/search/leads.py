"""Interactions that a tree would miss, as none of their dimensions shows much by itself."""

from collections.abc import Sequence

import numpy as np

from sqlkpi.analysis.search.coding import Coded
from sqlkpi.analysis.search.crosstabs import crosstabs
from sqlkpi.analysis.search.cutting import sharpened
from sqlkpi.analysis.search.scanning import FEWEST_ROWS, MOST_CONDITIONS, Candidate, Scan

_MOST_LEADS = 12
# A condition hides a segment when its own z is less than this part of the segment's.
_HIDING = 0.5
# A condition with this z is sure to be split on without a lead.
_PLAIN_Z = 6


def find_leads(coded: Coded, axes: Sequence[int], alpha: float) -> list[Candidate]:
    """Significant segments that their own conditions hide, strongest first."""
    candidates = Scan(coded, MOST_CONDITIONS, FEWEST_ROWS, alpha, axes).candidates()
    candidates = [each for each in candidates if len(each.conditions) > 1]
    used = sorted({(axis,) for each in candidates for axis in each.conditions})
    tables = dict(crosstabs(coded, used))
    leads = []
    for each in candidates:
        alone = [
            tables[axis,][:, coded.axes[axis].rows_of(codes)].sum(axis=1)
            for axis, codes in each.conditions.items()
        ]
        z = np.sort(np.abs(coded.contrast.z(np.stack(alone, axis=1), coded.whole[:, None])))
        if z[1] < _HIDING * abs(each.z) or z[-1] < _PLAIN_Z:
            leads.append(each)
        if len(leads) == _MOST_LEADS:
            break
    return sharpened(coded, leads, FEWEST_ROWS) if leads else []
