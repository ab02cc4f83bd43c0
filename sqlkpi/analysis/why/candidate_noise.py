"""How much each candidate's change would vary by chance."""

import numpy as np

from sqlkpi.analysis.why.candidates import Candidates
from sqlkpi.analysis.why.contrasts import Contrast
from sqlkpi.stats.arrays import divide
from sqlkpi.stats.noise import Noise, calmer, known, shared_noise, slice_noise


def noise_of(candidates: Candidates, contrast: Contrast) -> Noise:
    """Each candidate's noise from slice to slice; never less than sampling gives."""
    information = contrast.information()
    size = candidates.total(information)
    own = divide(candidates.total(contrast.variance), size)
    base = Noise(np.full(size.shape, contrast.scale), np.full(size.shape, contrast.freedom))
    slices = sum(len(span) - 1 for span in candidates.grid.spans)
    cells = divide(size**2, candidates.total(information**2))
    is_measured = np.isfinite(contrast.freedom) and slices > 0
    sampling = base.raised_to(Noise(own, cells * slices) if is_measured else known(own))
    if not candidates.grid.has_slices:
        return sampling
    relative, absolute = [], []
    for (residuals, variances), swings in zip(contrast.slices, contrast.swings, strict=True):
        inside = candidates.total(variances)
        outside = (1 - divide(inside, variances.sum(axis=0))).clip(0)
        relative.append((candidates.total(residuals), inside * outside * (outside > 1e-9)))
        absolute.append((candidates.total(swings), inside))
    # Beside one large, restless segment, the steady ones look restless relative to the whole.
    in_step = candidates.grid.is_in_step
    seen = calmer(*(slice_noise(each, in_step=in_step) for each in (relative, absolute)))
    seen = Noise(seen.ratio / sampling.ratio, seen.freedom)
    leverage = size * (1 - divide(size, information.sum())).clip(0) / sampling.ratio
    by_view = [shared_noise(seen[view], leverage[view]) for view in candidates.views]
    ratio = np.concatenate([each.ratio for each in by_view]) * sampling.ratio
    return sampling.raised_to(Noise(ratio, np.concatenate([each.freedom for each in by_view])))
