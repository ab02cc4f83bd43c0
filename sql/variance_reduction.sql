-- Reads residuals. A numeric KPI's gain is the variance that a dimension removes, and `entropy`
-- is the whole variance. The adjusted gain takes off what noise alone would remove, twice over
-- (Mallows's Cp): once because it was never there, and once because it misleads on new rows.
SELECT
    node,
    dimension,
    n_values,
    variance AS entropy,
    gain,
    CASE WHEN n_values > 1 THEN gain / split_entropy ELSE 0 END AS gain_ratio,
    CASE
        WHEN n_all - n_values >= 1
            THEN gain - 2 * (n_values - 1) * GREATEST(variance - gain, 0) / (n_all - n_values)
        ELSE 0
    END AS adjusted_gain
FROM (
    SELECT
        node,
        dimension,
        COUNT(*) AS n_values,
        SUM(n) AS n_all,
        GREATEST(SUM(residual_sq / n_all), 0) AS variance,
        SUM(residual * residual / n / n_all) AS gain,
        SUM(n / n_all * LN(n_all / n)) / LN(2) AS split_entropy
    FROM residuals
    GROUP BY node, dimension
) AS reductions
