-- Reads value_sums (value, n, dev, base). Ranks a dimension's values by size, and by how far they
-- are from the overall KPI for their size, so that a search can keep the ones that matter.
SELECT
    value,
    n,
    COUNT(*) OVER () AS n_values,
    ROW_NUMBER() OVER (ORDER BY n DESC, value) AS by_size,
    -- In single precision, so that rounding in the sums does not decide a tie.
    ROW_NUMBER() OVER (ORDER BY CAST(LEAST(GREATEST(excess, 1e-30), 1e30) AS REAL) DESC, value)
        AS by_excess
FROM (
    SELECT
        value,
        n,
        -- The 30 keeps a few lucky rows from outranking a value that could be a segment.
        ABS(dev - base * SUM(dev) OVER () / NULLIF(SUM(base) OVER (), 0)) / SQRT(n + 30) AS excess
    FROM value_sums
    WHERE n > 0
) AS measured
