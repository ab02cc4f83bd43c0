-- Reads entropy. Gain is the entropy that a dimension removes. The adjusted gain is what it
-- removes from rows that were left out, so ids score 0 and noise scores about 0 or less.
SELECT
    node,
    dimension,
    n_values,
    entropy,
    GREATEST(entropy - conditional_entropy, 0) AS gain,
    CASE WHEN n_values > 1 THEN GREATEST(entropy - conditional_entropy, 0) / split_entropy ELSE 0 END
        AS gain_ratio,
    entropy - left_out_entropy AS adjusted_gain
FROM entropy
