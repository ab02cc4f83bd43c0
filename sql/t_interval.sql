-- Reads variances (kpi, variance, draws). Adds Student's 95% interval.
-- From 6 degrees of freedom the quantile is its Cornish-Fisher series, right to 1e-4.
SELECT *, kpi - half_width AS ci_low, kpi + half_width AS ci_high
FROM (
    SELECT
        *,
        SQRT(variance) * CASE
            WHEN draws < 3 THEN 12.706204736174694
            WHEN draws < 4 THEN 4.302652729749462
            WHEN draws < 5 THEN 3.182446305283708
            WHEN draws < 6 THEN 2.776445105197793
            WHEN draws < 7 THEN 2.570581835636315
            ELSE 1.959963984540054 + (2.372271230 + (2.822498616 + (2.555849680 + 1.589534053
                / (draws - 1)) / (draws - 1)) / (draws - 1)) / (draws - 1)
        END AS half_width
    FROM variances
) AS student
