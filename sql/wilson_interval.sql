-- Reads rates (kpi, trials). Adds Wilson's 95% interval, which holds for small and pure nodes.
-- 3.841... is the square of the normal quantile.
SELECT
    *,
    CASE WHEN kpi <= 0 THEN 0 ELSE middle - half_width END AS ci_low,
    CASE WHEN kpi >= 1 THEN 1 ELSE middle + half_width END AS ci_high
FROM (
    SELECT
        *,
        (kpi * trials + 3.841458820694124 / 2) / (trials + 3.841458820694124) AS middle,
        SQRT(3.841458820694124 * (ABS(kpi * (1 - kpi)) * trials + 3.841458820694124 / 4))
            / (trials + 3.841458820694124) AS half_width
    FROM rates
) AS wilson
