-- Where does each package's latest release stand on each Python, and why?
-- One row per archive, package and Python on which that release was tried, for its last verdict.
CREATE OR REPLACE VIEW package_status AS
WITH latest_releases AS (
    SELECT archive, package, max(version_rank) AS version_rank
    FROM builds
    JOIN _versions() AS _versions ON builds.version IS NOT DISTINCT FROM _versions.version
    GROUP BY archive, package
),
latest_spellings AS (
    SELECT concat_ws(' ', archive, package, '==', version) AS release
    FROM latest_releases
    JOIN _versions() AS _versions USING (version_rank)
),
tried AS (
    SELECT
        archive, package, version, python, platform, outcome, from_source, wheel, sequence,
        coalesce(error_class, survived_class) AS error_class, coalesce(subject, survived_subject) AS subject,
        failed_requirement, farm_trouble, date, evidence, log_id, run, path
    FROM _attempts()
    -- Without coalesce this becomes a semi-join, which DuckDB turns round to hold every build in memory.
    WHERE coalesce(concat_ws(' ', archive, package, '==', version) IN (SELECT release FROM latest_spellings), false)
),
-- As _open_failures, among these few builds.
still_failing AS (
    SELECT log_id, run, true AS is_open
    FROM (SELECT * FROM tried WHERE outcome = 'failure') AS failed
    ANTI JOIN (SELECT * FROM tried WHERE outcome = 'success') AS built
        ON built.archive = failed.archive
        AND built.package = failed.package
        AND NOT _later(failed.sequence, built.sequence)
        AND coalesce(built.python, '') = coalesce(failed.python, built.python, '')
        AND _like_work(built.platform, built.from_source, failed.platform, failed.from_source)
),
last_verdicts AS (
    SELECT
        *,
        count(*) OVER (PARTITION BY archive, package, python) AS attempts,
        coalesce(max(sequence) FILTER (outcome = 'success') OVER (PARTITION BY archive, package) >= sequence, false)
            AS built_since
    FROM tried
    LEFT JOIN still_failing USING (log_id, run)
    QUALIFY row_number() OVER (
        PARTITION BY archive, package, python
        ORDER BY is_open NULLS LAST, outcome <> 'success', outcome = 'incomplete', sequence DESC, log_id
    ) = 1
)
SELECT
    archive,
    package,
    version,
    python,
    CASE
        WHEN outcome = 'failure' THEN 'failed'
        WHEN outcome = 'incomplete' THEN 'incomplete'
        WHEN error_class IS NOT NULL THEN 'degraded'
        WHEN NOT from_source THEN 'ready_made'
        ELSE 'built'
    END AS status,
    attempts,
    date,
    wheel,
    error_class,
    subject,
    failed_requirement,
    evidence,
    log_id,
    path,
    root AS blocked_by
FROM last_verdicts
LEFT JOIN (SELECT archive AS blocked_at, requirement, root FROM _blockers())
    ON blocked_at = archive
    AND requirement = CASE WHEN _is_blocked(package, failed_requirement, farm_trouble) THEN failed_requirement END
-- What is left of an unknown Python once the release has built on a known one says nothing.
WHERE python IS NOT NULL OR outcome = 'success' OR is_open OR (outcome = 'incomplete' AND NOT built_since)
ORDER BY archive, package, _python_order(python) NULLS LAST;

COMMENT ON VIEW package_status IS
'Where does each package''s latest release stand on each Python, and why? One row per archive, package and Python on
which that release was tried. A pure wheel is built once, on the oldest Python, and serves the others too. A failure
stands until the release builds: a success on another platform, or a ready-made wheel, does not replace it.';
COMMENT ON COLUMN package_status.archive IS 'The farm, as named by --archive.';
COMMENT ON COLUMN package_status.package IS 'Normalised as in PEP 503.';
COMMENT ON COLUMN package_status.version IS 'The highest version tried, by PEP 440, pre-releases included.';
COMMENT ON COLUMN package_status.python IS 'The Python tried; NULL where it is unknown.';
COMMENT ON COLUMN package_status.status IS
    'The last verdict: built, ready_made, degraded (an optional extension did not build) or failed; else incomplete.';
COMMENT ON COLUMN package_status.attempts IS 'Runs of this release on this Python.';
COMMENT ON COLUMN package_status.date IS 'The day of the build that gave the status.';
COMMENT ON COLUMN package_status.wheel IS 'Its wheel, if any.';
COMMENT ON COLUMN package_status.error_class IS 'Why it failed or is degraded.';
COMMENT ON COLUMN package_status.subject IS 'What the class is about.';
COMMENT ON COLUMN package_status.failed_requirement IS
    'The build requirement at fault, if it is not the package itself.';
COMMENT ON COLUMN package_status.evidence IS 'The line that shows the cause.';
COMMENT ON COLUMN package_status.log_id IS 'The log, to look up in builds and events.';
COMMENT ON COLUMN package_status.path IS 'Where the log was last found.';
COMMENT ON COLUMN package_status.blocked_by IS
    'If it fails only because a requirement does: the one at the end of that chain. NULL if it is broken itself.';
