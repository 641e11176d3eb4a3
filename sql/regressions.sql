-- Which release fails where it built before, where the previous one built, or where it built on an older Python?
-- One row per archive, release, Python and kind.
-- Trouble at the farm says little of a release, nor does a ready-made wheel or another platform: all are passed over.
CREATE OR REPLACE VIEW regressions AS
WITH failing AS (
    SELECT archive, package, version, python, platform, is_valid, version_rank, sequence, log_id, run
    FROM _open_failures()
    -- Packages that never built cannot regress, and are dropped before the costly sorts.
    SEMI JOIN (SELECT DISTINCT package FROM builds WHERE outcome = 'success') USING (package)
    JOIN _versions() USING (version)
    WHERE python IS NOT NULL AND NOT farm_trouble
    QUALIFY row_number() OVER (
        PARTITION BY archive, package, version, python, platform ORDER BY sequence DESC, log_id
    ) = 1
),
built AS (
    SELECT archive, package, version, python, platform, is_valid, version_rank, sequence, log_id, run
    FROM _attempts()
    SEMI JOIN failing USING (archive, package)
    JOIN _versions() USING (version)
    WHERE outcome = 'success' AND from_source IS DISTINCT FROM false AND python IS NOT NULL
),
-- One verdict a release, as seen from each platform that fails: where it built and has failed since, it fails.
verdicts AS (
    SELECT
        archive, package, python, seen_from.platform, version_rank,
        min(version) AS version, bool_and(has_built) AS has_built
    FROM (
        SELECT archive, package, python, platform, version_rank, version, false AS has_built FROM failing WHERE is_valid
        UNION ALL
        SELECT archive, package, python, platform, version_rank, version, true FROM built WHERE is_valid
    ) AS tried
    JOIN (SELECT DISTINCT archive, package, python, platform FROM failing) AS seen_from USING (archive, package, python)
    WHERE coalesce(tried.platform = seen_from.platform, true)
    GROUP BY archive, package, python, seen_from.platform, version_rank
),
neighbours AS (
    SELECT
        archive, package, python, platform, version_rank,
        lag(CASE WHEN has_built THEN version END) OVER releases AS previous_version,
        lead(CASE WHEN has_built THEN version END IGNORE NULLS) OVER releases AS fixed_in
    FROM verdicts
    WINDOW releases AS (PARTITION BY archive, package, python, platform ORDER BY version_rank)
    QUALIFY NOT has_built
),
paired AS (
    SELECT
        failing.*,
        fixed_in,
        CASE
            WHEN built.version <> failing.version THEN 'new_release'
            WHEN built.python = failing.python THEN 'same_release'
            ELSE 'newer_python'
        END AS kind,
        built.version AS built_version,
        built.python AS built_python,
        built.sequence AS built_sequence,
        built.log_id AS built_log_id,
        built.run AS built_run
    FROM failing
    LEFT JOIN neighbours
        ON neighbours.archive = failing.archive
        AND neighbours.package = failing.package
        AND neighbours.python = failing.python
        AND neighbours.version_rank = failing.version_rank
        AND neighbours.platform IS NOT DISTINCT FROM failing.platform
    CROSS JOIN (VALUES (true), (false)) AS sought(is_same)
    JOIN built
        ON built.archive = failing.archive
        AND built.package = failing.package
        AND built.version = CASE WHEN is_same THEN failing.version ELSE previous_version END
        AND coalesce(built.platform = failing.platform, true)
        AND (built.python = failing.python OR (is_same AND _python_order(built.python) < _python_order(failing.python)))
),
found AS (
    SELECT *
    FROM paired
    QUALIFY row_number() OVER (
        PARTITION BY archive, package, version, python, kind
        ORDER BY sequence DESC, log_id, _python_order(built_python) DESC, built_sequence DESC, built_log_id
    ) = 1
    -- If this very release built on this Python, neither of them is to blame.
    AND (kind = 'same_release' OR NOT bool_or(kind = 'same_release') OVER (PARTITION BY log_id, run))
),
installed AS (
    SELECT
        failed_log_id, failed_run, kind, name,
        max(version) FILTER (NOT has_failed) AS before,
        max(version) FILTER (has_failed) AS after
    FROM (
        SELECT log_id AS failed_log_id, run AS failed_run, kind, unnest([true, false]) AS has_failed,
            unnest([found.log_id, built_log_id]) AS log_id, unnest([found.run, built_run]) AS run
        FROM found
    )
    JOIN requirements USING (log_id, run)
    GROUP BY failed_log_id, failed_run, kind, name
),
changes AS (
    SELECT
        failed_log_id AS log_id, failed_run AS run, kind,
        coalesce(
            list_sort(list({'name': name, 'before': before, 'after': after}) FILTER (before IS DISTINCT FROM after)), []
        ) AS changed_requirements
    FROM installed
    GROUP BY failed_log_id, failed_run, kind
    -- A log that names no requirements does not show that they went away.
    HAVING count(before) > 0 AND count(after) > 0
)
SELECT
    archive, package, version, python, kind, built_version, built_python, fixed_in,
    error_class, subject, failed_requirement, date, evidence, log_id, path,
    changed_requirements, platform, signature, build_id, run, built_log_id
FROM found
-- The long texts come last, so that no sort carries them.
JOIN (
    SELECT log_id, run, error_class, subject, failed_requirement, date, evidence, signature, build_id, path
    FROM builds
    WHERE outcome = 'failure'
) USING (log_id, run)
LEFT JOIN changes USING (log_id, run, kind)
ORDER BY _trusted(date) DESC NULLS LAST, archive, package, version, python, kind;

COMMENT ON VIEW regressions IS
'Which release fails where it built before, where the previous one built, or where it built on an older Python? One row
per archive, release, Python and kind. Versions are ordered by PEP 440; an invalid one has no previous release and is
none. Ready-made wheels, successes on another platform, builds of unknown Python and transient failures are passed over.';
COMMENT ON COLUMN regressions.archive IS 'The farm, as named by --archive.';
COMMENT ON COLUMN regressions.package IS 'Normalised as in PEP 503.';
COMMENT ON COLUMN regressions.version IS 'The release that fails, and has not succeeded since on this Python.';
COMMENT ON COLUMN regressions.python IS 'The Python on which it fails.';
COMMENT ON COLUMN regressions.kind IS
    'new_release or newer_python: what differs from the build that worked. same_release if neither does.';
COMMENT ON COLUMN regressions.built_version IS 'The release that built: the next lower one tried, or the same.';
COMMENT ON COLUMN regressions.built_python IS 'The Python on which it built: the same, or the nearest older one.';
COMMENT ON COLUMN regressions.fixed_in IS 'The next higher release that builds on this Python; NULL if none does yet.';
COMMENT ON COLUMN regressions.error_class IS 'The cause of the last failure.';
COMMENT ON COLUMN regressions.subject IS 'What the class is about.';
COMMENT ON COLUMN regressions.failed_requirement IS 'The build requirement at fault, if it is not the package itself.';
COMMENT ON COLUMN regressions.date IS 'The day of the last failure.';
COMMENT ON COLUMN regressions.evidence IS 'The line that shows the cause.';
COMMENT ON COLUMN regressions.log_id IS 'The log, to look up in builds and events.';
COMMENT ON COLUMN regressions.path IS 'Where the log was last found.';
COMMENT ON COLUMN regressions.changed_requirements IS
    'Build requirements that differ from the build that worked. NULL if either log names none.';
COMMENT ON COLUMN regressions.platform IS 'The platform on which it fails, if the log shows it.';
COMMENT ON COLUMN regressions.signature IS 'As in builds.';
COMMENT ON COLUMN regressions.build_id IS 'The farm''s id of the last failure.';
COMMENT ON COLUMN regressions.run IS 'Which build of the log.';
COMMENT ON COLUMN regressions.built_log_id IS 'The log of the build that worked.';
