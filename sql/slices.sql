-- Reads buckets (bucket, low, high, n) and resolution (slices). Joins neighbouring buckets into
-- slices of about equal size, from which ranges are cut. A bucket as large as a slice stays alone.
SELECT MIN(low) AS low, MAX(high) AS high, SUM(n) AS n
FROM (
    SELECT
        low,
        high,
        n,
        FLOOR(slices * (SUM(n) OVER (ORDER BY bucket) - n / 2) / SUM(n) OVER ()) AS slice,
        CASE WHEN n * slices >= SUM(n) OVER () THEN bucket END AS large_bucket
    FROM buckets CROSS JOIN resolution
    WHERE bucket IS NOT NULL AND n > 0
) AS placed
GROUP BY slice, large_bucket
