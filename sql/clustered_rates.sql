-- Reads variances (n, kpi, variance, base_sq). Adds how many independent trials the node is
-- worth: at most its rows, and at least what it would be if each visitor always did the same.
SELECT
    *,
    CASE
        WHEN kpi > 0 AND kpi < 1 AND variance > 0
            THEN LEAST(n, GREATEST(kpi * (1 - kpi) / variance, n * n / base_sq))
        WHEN n > 0 THEN LEAST(n, n * n / base_sq)
    END AS trials
FROM variances
