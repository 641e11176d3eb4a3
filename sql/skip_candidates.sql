-- Which releases can never build on a Python, and what do the attempts cost? One row per archive, release and Python.
-- A build requirement that refuses the Python does not count: its next release may accept it.
CREATE OR REPLACE VIEW skip_candidates AS
WITH hopeless AS (
    SELECT
        archive,
        package,
        version,
        python,
        arg_max(error_class, sequence) AS error_class,
        count(*) AS attempts,
        sum(duration_s) AS wasted_s,
        min(_trusted(date)) AS first_tried,
        max(_trusted(date)) AS last_tried,
        arg_max(evidence, sequence) AS evidence,
        arg_max(path, sequence) AS path
    FROM _open_failures()
    WHERE error_class IN ('no_sdist', 'python_unsupported') AND failed_requirement IS NULL
    GROUP BY archive, package, version, python
),
built AS (
    SELECT archive, package, list(DISTINCT version) AS built_versions
    FROM _wheels()
    SEMI JOIN hopeless USING (archive, package)
    GROUP BY archive, package
)
SELECT hopeless.*, _has_wheels(version, built_versions) AS has_wheels
FROM hopeless
LEFT JOIN built USING (archive, package)
ORDER BY wasted_s DESC NULLS LAST, archive, package, version, python;

COMMENT ON VIEW skip_candidates IS
'Which releases can never build on a Python, and what do the attempts cost? One row per archive, release and Python.
They have no sdist or refuse that Python, and have not succeeded on it since.';
COMMENT ON COLUMN skip_candidates.archive IS 'The farm, as named by --archive.';
COMMENT ON COLUMN skip_candidates.package IS 'Normalised as in PEP 503.';
COMMENT ON COLUMN skip_candidates.version IS 'The release, as text.';
COMMENT ON COLUMN skip_candidates.python IS 'The Python tried. Often NULL for no_sdist, which holds for every Python.';
COMMENT ON COLUMN skip_candidates.error_class IS 'no_sdist or python_unsupported, as of the last attempt.';
COMMENT ON COLUMN skip_candidates.attempts IS 'Runs that failed for one of these two reasons.';
COMMENT ON COLUMN skip_candidates.wasted_s IS 'Seconds that they took; logs without timestamps add nothing.';
COMMENT ON COLUMN skip_candidates.first_tried IS 'The day of the first of them.';
COMMENT ON COLUMN skip_candidates.last_tried IS 'The day of the last.';
COMMENT ON COLUMN skip_candidates.evidence IS 'The line that shows the cause.';
COMMENT ON COLUMN skip_candidates.path IS 'The log of the last attempt.';
COMMENT ON COLUMN skip_candidates.has_wheels IS
    'True if the release has built on some Python at that farm. Skipping the release on piwheels would delete those wheels.';
