-- Which release fails where the previous one built on the same Python, or where it built on an older Python?
-- One row per archive, release, Python and kind.
-- Trouble at the farm says little of a release, nor does a ready-made wheel, so both are passed over.
CREATE OR REPLACE VIEW regressions AS
WITH failing AS (
    SELECT
        archive, package, version, python, is_valid, version_rank,
        error_class, subject, failed_requirement, date, evidence, log_id, path
    FROM _open_failures
    -- Packages that never built cannot regress, and are dropped before the costly sorts.
    SEMI JOIN (SELECT DISTINCT package FROM builds WHERE outcome = 'success') USING (package)
    JOIN _versions USING (version)
    WHERE python IS NOT NULL AND error_category IS DISTINCT FROM 'infrastructure'
    QUALIFY row_number() OVER (PARTITION BY archive, package, version, python ORDER BY sequence DESC, log_id) = 1
),
built AS (
    SELECT archive, package, version, python, is_valid, version_rank
    FROM builds
    SEMI JOIN failing USING (archive, package)
    JOIN _versions USING (version)
    WHERE outcome = 'success' AND from_source IS DISTINCT FROM false AND python IS NOT NULL
),
-- One verdict a release: where it built and has failed since, it fails.
verdicts AS (
    SELECT archive, package, python, version_rank, min(version) AS version, bool_and(has_built) AS has_built
    FROM (
        SELECT archive, package, python, version_rank, version, false AS has_built FROM failing WHERE is_valid
        UNION ALL
        SELECT archive, package, python, version_rank, version, true
        FROM built
        SEMI JOIN failing USING (archive, package, python)
        WHERE is_valid
    )
    GROUP BY archive, package, python, version_rank
),
neighbours AS (
    SELECT
        archive, package, python, version_rank,
        lag(CASE WHEN has_built THEN version END) OVER releases AS built_version,
        lead(CASE WHEN has_built THEN version END IGNORE NULLS) OVER releases AS fixed_in
    FROM verdicts
    WINDOW releases AS (PARTITION BY archive, package, python ORDER BY version_rank)
    QUALIFY NOT has_built
),
placed AS (
    SELECT * FROM failing LEFT JOIN neighbours USING (archive, package, python, version_rank)
),
since_older_python AS (
    SELECT archive, package, version, failing.python, arg_max(built.python, _python_order(built.python)) AS built_python
    FROM failing
    JOIN built USING (archive, package, version)
    WHERE _python_order(built.python) < _python_order(failing.python)
    GROUP BY archive, package, version, failing.python
),
found AS (
    SELECT placed.*, 'new_release' AS kind, python AS built_python
    FROM placed
    WHERE built_version IS NOT NULL
    UNION ALL
    SELECT placed.* REPLACE (placed.version AS built_version), 'newer_python', built_python
    FROM placed
    JOIN since_older_python USING (archive, package, version, python)
)
SELECT
    archive, package, version, python, kind, built_version, built_python, fixed_in,
    error_class, subject, failed_requirement, date, evidence, log_id, path
FROM found
ORDER BY date DESC NULLS LAST, archive, package, version, python, kind;

COMMENT ON VIEW regressions IS
'Which release fails where the previous one built on the same Python, or where it built on an older Python? One row per
archive, release, Python and kind. Versions are ordered by PEP 440; an invalid one has no previous release and is
none. Ready-made wheels, builds of unknown Python and infrastructure failures are passed over.';
COMMENT ON COLUMN regressions.archive IS 'The farm, as named by --archive.';
COMMENT ON COLUMN regressions.package IS 'Normalised as in PEP 503.';
COMMENT ON COLUMN regressions.version IS 'The release that fails, and has not succeeded since on this Python.';
COMMENT ON COLUMN regressions.python IS 'The Python on which it fails.';
COMMENT ON COLUMN regressions.kind IS 'new_release or newer_python: what differs from the build that worked.';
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
