-- Reads buckets (bucket, low, high, n) and resolution (slices). Joins neighbouring buckets into
-- slices of about equal size, from which ranges are cut. A bucket as large as a slice stays alone
-- and is left out of the count, so that the few orders beside many zeros are still told apart.
SELECT MIN(low) AS low, MAX(high) AS high, SUM(n) AS n
FROM (
    SELECT
        low,
        high,
        n,
        is_large,
        SUM(is_large) OVER (ORDER BY bucket) AS large_passed,
        FLOOR(
            slices * SUM(n * (1 - is_large)) OVER (ORDER BY bucket)
            / NULLIF(SUM(n * (1 - is_large)) OVER (), 0)
        ) AS slice
    FROM (
        SELECT *, CASE WHEN n * slices >= SUM(n) OVER () THEN 1 ELSE 0 END AS is_large
        FROM buckets CROSS JOIN resolution
        WHERE bucket IS NOT NULL AND n > 0
    ) AS sized
) AS placed
GROUP BY slice, large_passed, is_large
