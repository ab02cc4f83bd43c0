-- Reads period_cells and segment_sums (n and total, each _before and _after).
-- Each segment's sum and share of the rows in two periods, and its change as a rate effect (mean
-- rows x change in the mean of a row) and a mix effect (the rest).
SELECT *, kpi_after - kpi_before - rate_effect AS mix_effect
FROM (
    SELECT
        *,
        total_before AS kpi_before,
        total_after AS kpi_after,
        n_before / all_before AS share_before,
        n_after / all_after AS share_after,
        COALESCE(
            (n_before + n_after) / 2
                * (total_after / NULLIF(n_after, 0) - total_before / NULLIF(n_before, 0)),
            0
        ) AS rate_effect
    FROM segment_sums
    CROSS JOIN (
        SELECT NULLIF(SUM(n_before), 0) AS all_before, NULLIF(SUM(n_after), 0) AS all_after
        FROM period_cells
    ) AS whole
) AS levels
