-- How does each package differ between two groups of builds, `_before` and `_after`? One row per package in either.
-- A package fails in a group if one of its failures there is open: no later build of the group has succeeded on that
-- Python and platform. So a retry counts, and the order in which a night tried its Pythons does not.
WITH grouped AS (
    SELECT 'before' AS side, * FROM _before
    UNION ALL
    SELECT 'after', * FROM _after
),
finished AS (
    SELECT
        side, package, version, python, platform, outcome, error_class, subject, log_id, run, build_id,
        _is_farm_trouble(outcome, transient, error_category, error_class, log_outcome, outcome_source, cut) AS is_transient,
        (coalesce(started_at, date, TIMESTAMP '1970-01-01'), coalesce(build_id, 0), run, log_id) AS sequence
    FROM grouped
    WHERE package IS NOT NULL AND outcome IN ('success', 'failure')
),
successes AS (
    SELECT side, package, python, platform, max(sequence) AS sequence, arg_max(version, sequence) AS version
    FROM finished
    WHERE outcome = 'success'
    GROUP BY side, package, python, platform
),
open_failures AS (
    SELECT failed.*
    FROM (FROM finished WHERE outcome = 'failure') AS failed
    ANTI JOIN successes AS built
        ON built.side = failed.side
        AND built.package = failed.package
        AND built.sequence > failed.sequence
        AND coalesce(built.python = failed.python, true)
        AND coalesce(built.platform = failed.platform, true)
),
causes AS (
    SELECT *, count(DISTINCT side) OVER (PARTITION BY package, error_class, subject) = 1 AS only_here
    FROM open_failures
),
-- The failure that stands for a package is its latest, among those with a cause that the other group lacks if it can be.
-- A transient one stands for it only if it has no other.
failing AS (
    SELECT side, package, arg_max(
        {'version': version, 'error_class': error_class, 'subject': subject, 'only_here': only_here,
            'log_id': log_id, 'run': run, 'build_id': build_id, 'is_transient': is_transient},
        (NOT is_transient, only_here, sequence)
    ) AS failure
    FROM causes
    GROUP BY side, package
),
verdicts AS (
    SELECT side, package, failure, coalesce(failure.version, built.version) AS version, built.side IS NOT NULL AS has_built
    FROM failing
    FULL JOIN (
        SELECT side, package, arg_max(version, sequence) AS version FROM successes GROUP BY side, package
    ) AS built USING (side, package)
)
SELECT
    package,
    CASE
        WHEN earlier.side IS NULL THEN 'only_after'
        WHEN later.side IS NULL THEN 'only_before'
        WHEN earlier.failure.is_transient AND earlier.has_built AND NOT later.failure.is_transient THEN 'broke'
        WHEN earlier.failure.is_transient OR later.failure.is_transient THEN 'transient'
        WHEN earlier.failure IS NULL AND later.failure IS NULL THEN 'still_building'
        WHEN earlier.failure IS NULL THEN 'broke'
        WHEN later.failure IS NULL THEN 'fixed'
        WHEN later.failure.only_here THEN 'new_cause'
        ELSE 'still_failing'
    END AS change,
    earlier.version AS before_version,
    earlier.failure.error_class AS before_class,
    earlier.failure.subject AS before_subject,
    later.version AS after_version,
    later.failure.error_class AS after_class,
    later.failure.subject AS after_subject,
    coalesce(later.failure, earlier.failure).log_id AS log_id,
    coalesce(later.failure, earlier.failure).run AS run,
    coalesce(later.failure, earlier.failure).build_id AS build_id
FROM (FROM verdicts WHERE side = 'before') AS earlier
FULL JOIN (FROM verdicts WHERE side = 'after') AS later USING (package)
