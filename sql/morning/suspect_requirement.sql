-- Suspect requirements whose failures are not acknowledged. One row per requirement, version and class.
WITH suspects AS MATERIALIZED (
    SELECT * FROM suspect_requirements
),
causes AS (
    SELECT
        requirement, suspects.version, error_class, signature,
        count(*) AS alike,
        arg_max(
            _sample(archive, build_id, log_id, run, path, package, builds.version, evidence),
            (coalesce(_trusted(date), DATE '1970-01-01'), log_id, run)
        ) AS sample
    FROM suspects
    JOIN requirements AS used ON used.name = suspects.requirement AND used.version = suspects.version
    JOIN builds USING (log_id, run, error_class)
    WHERE outcome = 'failure'
    GROUP BY requirement, suspects.version, error_class, signature
),
explained AS (
    SELECT
        requirement, version, error_class,
        coalesce(sum(alike) FILTER (known), 0) AS known_failures,
        list(signature ORDER BY alike DESC, sample.log_id DESC) FILTER (NOT known AND signature IS NOT NULL) AS signatures,
        arg_max(sample, (alike, sample.log_id)) FILTER (NOT known) AS sample
    FROM (SELECT *, _is_known(signature, _day()) AS known FROM causes)
    GROUP BY requirement, version, error_class
)
SELECT
    requirement, version, previous_version, error_class, first_seen, failures, known_failures, packages, builds, rate,
    rate_before, share_naming_it, coalesce(signatures, []) AS signatures, sample
FROM suspects
JOIN explained USING (requirement, version, error_class)
WHERE _unexplained(failures, known_failures, builds, rate_before)
ORDER BY failures DESC, requirement, version, error_class;
