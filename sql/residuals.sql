-- Reads value_moments (node, dimension, value, n, base, dev, dev_sq, dev_base, base_sq).
-- Sums, for each value, of how far its rows are from the overall KPI, and of the squares of that.
-- For a ratio a row's distance is (numerator - KPI x denominator) / the mean denominator.
SELECT
    node,
    dimension,
    n,
    n_all,
    (dev - overall * base) / mean_base AS residual,
    (dev_sq - 2 * overall * dev_base + overall * overall * base_sq) / (mean_base * mean_base)
        AS residual_sq
FROM (
    SELECT
        *,
        SUM(n) OVER (PARTITION BY node, dimension) AS n_all,
        SUM(dev) OVER (PARTITION BY node, dimension)
            / NULLIF(SUM(base) OVER (PARTITION BY node, dimension), 0) AS overall,
        NULLIF(SUM(base) OVER (PARTITION BY node, dimension), 0)
            / SUM(n) OVER (PARTITION BY node, dimension) AS mean_base
    FROM value_moments
    WHERE n > 0
) AS centred
