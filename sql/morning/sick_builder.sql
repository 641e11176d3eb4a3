-- The builders that are suspect on this day, unless acknowledged failures explain it.
WITH builders AS (
    SELECT
        *,
        (sum(failures) OVER farm - failures) / nullif(sum(builds) OVER farm - builds, 0) AS others_rate
    FROM builder_health
    WHERE date = _day()
    WINDOW farm AS (PARTITION BY archive)
),
causes AS (
    SELECT
        archive, builder, error_class, signature,
        count(*) AS alike,
        arg_max(_sample(archive, build_id, log_id, run, path, package, version, evidence), (log_id, run)) AS sample
    FROM _with_builders()
    WHERE outcome = 'failure' AND date = _day()
    GROUP BY archive, builder, error_class, signature
),
explained AS (
    SELECT
        archive, builder,
        coalesce(sum(alike) FILTER (known), 0) AS known_failures,
        arg_max(error_class, (alike, sample.log_id)) FILTER (NOT known) AS error_class,
        list(signature ORDER BY alike DESC, sample.log_id DESC) FILTER (NOT known AND signature IS NOT NULL) AS signatures,
        arg_max(sample, (alike, sample.log_id)) FILTER (NOT known) AS sample
    FROM (SELECT *, _is_known(signature, _day()) AS known FROM causes)
    GROUP BY archive, builder
)
SELECT
    archive, date, builder, error_class, failures, known_failures, builds, failure_rate, others_rate,
    coalesce(signatures, []) AS signatures, sample
FROM builders
JOIN explained USING (archive, builder)
WHERE suspect AND _unexplained(failures, known_failures, builds, others_rate)
ORDER BY failures DESC, archive, builder;
