-- Reads nodes (n, total): trials and successes. Adds the rate.
SELECT *, total / NULLIF(n, 0) AS kpi, NULLIF(n, 0) AS trials
FROM nodes
