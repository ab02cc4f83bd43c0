-- Reads readings. One row: what kind of KPI the outcome is, and a centre to take off before squaring.
-- A macro's SQL is fixed before any row is read, so it holds every kind's steps and this picks one.
SELECT
    CASE
        WHEN NOT BOOL_AND(is_readable) THEN 'classes'
        WHEN BOOL_OR(number NOT IN (0, 1)) THEN 'mean'
        WHEN MIN(number) = 1 AND BOOL_OR(number IS NULL) THEN error(
            'The outcome holds only yes and blanks, so the blanks may mean "no". '
            || 'Make a view that fills them in or leaves them out, and name that.'
        )
        ELSE 'rate'
    END AS kind,
    COALESCE(AVG(number), 0) AS centre
FROM readings
