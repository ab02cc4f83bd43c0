-- Reads class_counts (node, dimension, value, class, n). Adds the totals that entropy needs.
SELECT
    *,
    SUM(n) OVER (PARTITION BY node, dimension, value) AS n_value,
    COUNT(*) OVER (PARTITION BY node, dimension, value) AS classes_in_value,
    SUM(n) OVER (PARTITION BY node, dimension) AS n_all,
    SUM(n) OVER (PARTITION BY node, dimension, class)
        / SUM(n) OVER (PARTITION BY node, dimension) AS class_share,
    DENSE_RANK() OVER (PARTITION BY node, dimension ORDER BY class) AS class_rank
FROM class_counts
WHERE n > 0
