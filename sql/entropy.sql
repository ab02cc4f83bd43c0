-- Reads class_shares. For each dimension, in bits: the outcome's entropy, what is left of it once
-- the value is known, the entropy of the values, and what is left when each row is predicted from
-- the other rows of its value. For that, `prior` rows at the overall shares are added to each value:
-- enough to hold two of the rarest class. Among three or more classes, strays under 1% are ignored.
SELECT
    node,
    dimension,
    CAST(ROUND(SUM(1 / classes_in_value)) AS BIGINT) AS n_values,
    SUM(n / n_all * LN(1 / class_share)) / LN(2) AS entropy,
    SUM(n / n_all * LN(n_value / n)) / LN(2) AS conditional_entropy,
    SUM(n / n_all * LN(n_all / n_value)) / LN(2) AS split_entropy,
    SUM(
        n / n_all
        * LN((GREATEST(n_value - 1, 0) + prior) / (GREATEST(n - 1, 0) + prior * class_share))
    ) / LN(2) AS left_out_entropy
FROM (
    SELECT
        *,
        2 / CASE
            WHEN MAX(class_rank) OVER (PARTITION BY node, dimension) > 2 THEN COALESCE(
                MIN(CASE WHEN class_share > 0.01 THEN class_share END)
                    OVER (PARTITION BY node, dimension),
                0.01
            )
            ELSE MIN(class_share) OVER (PARTITION BY node, dimension)
        END AS prior
    FROM class_shares
) AS smoothed
GROUP BY node, dimension
