-- Reads nodes (total, base, draws, dev, dev_sq, dev_base, base_sq). Adds total / base and its
-- variance by the delta method; for a mean that is the usual s^2 / n.
-- The squares are of independent draws: rows, or each visitor's sums.
SELECT
    *,
    total / NULLIF(base, 0) AS kpi,
    CASE WHEN draws > 1 AND base <> 0 THEN
        GREATEST(dev_sq - 2 * dev / base * dev_base + dev / base * dev / base * base_sq, 0)
        / (base * base) * draws / (draws - 1)
    END AS variance
FROM nodes
