-- The counts behind the front page's charts. One row per day, Python and class; the class of a success is NULL.
SELECT
    _trusted(date) AS day, python,
    CASE WHEN outcome = 'failure' THEN coalesce(error_class, 'unclassified') END AS failed_with,
    count(*) AS builds
FROM builds
WHERE outcome IN ('success', 'failure')
GROUP BY day, python, failed_with;
