-- Reads period_cells and segment_sums (n, total and base, each _before and _after).
-- Each segment's KPI and share in two periods, and its part of the change as a rate effect (mean
-- share x change in rate) and a mix effect (the rest). A segment in one period only is all mix.
SELECT *, effect - rate_effect AS mix_effect
FROM (
    SELECT
        *,
        COALESCE((share_before + share_after) / 2 * (kpi_after - kpi_before), 0) AS rate_effect,
        total_after / all_after - total_before / all_before
            - (share_after - share_before) * overall AS effect
    FROM (
        SELECT
            *,
            total_before / NULLIF(base_before, 0) AS kpi_before,
            total_after / NULLIF(base_after, 0) AS kpi_after,
            base_before / all_before AS share_before,
            base_after / all_after AS share_after
        FROM segment_sums
        CROSS JOIN (
            SELECT
                NULLIF(SUM(base_before), 0) AS all_before,
                NULLIF(SUM(base_after), 0) AS all_after,
                (SUM(total_before) / NULLIF(SUM(base_before), 0)
                    + SUM(total_after) / NULLIF(SUM(base_after), 0)) / 2 AS overall
            FROM period_cells
        ) AS whole
    ) AS levels
) AS effects
