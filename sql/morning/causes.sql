-- The day's failures that are not acknowledged, against the 28 days before. One row per class, with a sample of its
-- commonest signature.
WITH alike AS (
    SELECT
        error_class, signature,
        coalesce(sum(failures) FILTER (date = _day() OR _day() IS NULL), 0) AS on_day,
        coalesce(sum(failures) FILTER (date < _day()), 0) AS before,
        arg_max(sample, (coalesce(date, DATE '0001-01-01'), sample.log_id)) AS sample
    FROM _causes
    WHERE NOT known AND (date >= _day() - 28 OR _day() IS NULL)
    GROUP BY error_class, signature
),
finished AS (
    SELECT count(*) FILTER (date = _day()) / nullif(count(*) FILTER (date < _day()), 0) AS day_to_before
    FROM builds
    WHERE outcome <> 'incomplete' AND date BETWEEN _day() - 28 AND _day()
)
SELECT
    error_class,
    sum(on_day) AS failures,
    sum(before) AS failures_before,
    sum(before) * day_to_before AS expected,
    arg_max_null(signature, (on_day, before, sample.log_id)) AS signature,
    arg_max(sample, (on_day, before, sample.log_id)) AS sample
FROM alike, finished
GROUP BY error_class, day_to_before
HAVING sum(on_day) > 0
ORDER BY failures DESC, failures_before DESC, error_class;
