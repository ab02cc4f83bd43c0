-- Reads unit_sums (unit, n, base, dev, dev_sq, dev_base, base_sq), one row for each visitor.
-- How alike two rows of one visitor are, and how many other rows a row's visitor has.
-- The first is the larger of a mean over pairs of rows and a mean over visitors: a few very frequent
-- visitors hold most of the pairs, and if they happen to be ordinary they hide how others differ.
SELECT
    GREATEST(
        SUM(CASE WHEN pairs > 0 THEN residual * residual - residual_sq END) / NULLIF(SUM(pairs), 0),
        AVG(CASE WHEN pairs > 0 THEN (residual * residual - residual_sq) / pairs END)
    ) / NULLIF(SUM(residual_sq) / NULLIF(SUM(n), 0), 0) AS correlation,
    SUM(pairs) / NULLIF(SUM(n), 0) AS pairs_per_row
FROM (
    SELECT
        unit,
        n,
        CASE WHEN unit IS NOT NULL AND n > 1 THEN n * (n - 1) ELSE 0 END AS pairs,
        dev - overall * base AS residual,
        dev_sq - 2 * overall * dev_base + overall * overall * base_sq AS residual_sq
    FROM unit_sums
    CROSS JOIN (SELECT SUM(dev) / NULLIF(SUM(base), 0) AS overall FROM unit_sums) AS whole
) AS by_unit
