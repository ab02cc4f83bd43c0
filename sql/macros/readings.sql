-- Reads outcome_counts (outcome, copies, ...) and spellings (word, meaning). Adds each outcome as
-- a number, and whether it can be read as one. Text is a number only if it spells yes or no.
SELECT
    outcome_counts.*,
    CASE WHEN is_text THEN meaning ELSE NULLIF(TRY_CAST(outcome AS DOUBLE), CAST('NaN' AS DOUBLE)) END
        AS number,
    outcome IS NULL
        OR CASE WHEN is_text THEN word IS NOT NULL ELSE TRY_CAST(outcome AS DOUBLE) IS NOT NULL END
        AS is_readable
FROM (
    SELECT *, typeof(outcome) = 'VARCHAR' OR typeof(outcome) LIKE 'ENUM(%' AS is_text
    FROM outcome_counts
) AS outcome_counts
LEFT JOIN spellings ON word = CASE WHEN is_text THEN LOWER(TRIM(CAST(outcome AS TEXT))) END
