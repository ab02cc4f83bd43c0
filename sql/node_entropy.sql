-- Reads wilson_interval (kpi). Adds the outcome's entropy in bits.
-- LN(x) / LN(2), because PostgreSQL has no base-2 logarithm for doubles.
SELECT
    *,
    CASE
        WHEN kpi > 0 AND kpi < 1 THEN -(kpi * LN(kpi) + (1 - kpi) * LN(1 - kpi)) / LN(2)
        WHEN kpi IS NOT NULL THEN 0
    END AS entropy
FROM wilson_interval
