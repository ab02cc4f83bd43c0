-- Reads readings and outcome_kind. Adds the distance from the centre, and the class, if any.
SELECT
    *,
    number - centre AS distance,
    CASE kind WHEN 'classes' THEN CAST(outcome AS TEXT) WHEN 'rate' THEN CAST(number AS TEXT) END
        AS class
FROM readings CROSS JOIN outcome_kind
