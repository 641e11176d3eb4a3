-- The figures of each sick builder of _signs, on its sample's day.
SELECT sample, date, builder, failures, builds, failure_rate, others_rate
FROM _signs
JOIN (
    SELECT
        archive, date, builder, failures, builds, failure_rate,
        (sum(failures) OVER farm - failures) / nullif(sum(builds) OVER farm - builds, 0) AS others_rate
    FROM builder_health
    WINDOW farm AS (PARTITION BY archive, date)
) USING (archive, date, builder)
WHERE kind = 'sick_builder';
