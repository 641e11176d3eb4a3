-- Which builds failed through the farm's fault, and have not succeeded since on that Python?
-- One row per archive, release and Python, for its last failure.
-- The same class twice is no accident (a dead URL, a build too big for its memory cap), so it is left out.
CREATE OR REPLACE VIEW retry_candidates AS
WITH accidents AS (
    SELECT *, count(*) OVER (PARTITION BY archive, package, version, error_class) AS failures_alike
    FROM _open_failures
    WHERE error_category = 'infrastructure'
    QUALIFY count(*) OVER (PARTITION BY archive, package, version, python, error_class) = 1
)
SELECT archive, package, version, python, error_class, failures_alike, date, evidence, build_id, log_id, run, path
FROM accidents
ANTI JOIN (SELECT archive, package, version, python, sequence, log_id FROM _attempts WHERE outcome = 'failure') AS later
    ON later.archive = accidents.archive
    AND later.package = accidents.package
    AND later.version IS NOT DISTINCT FROM accidents.version
    AND later.python IS NOT DISTINCT FROM accidents.python
    AND (later.sequence, later.log_id) > (accidents.sequence, accidents.log_id)
ORDER BY date DESC NULLS LAST, archive, package, version, python;

COMMENT ON VIEW retry_candidates IS
'Which builds failed through the farm''s fault, and have not succeeded since on that Python? One row per archive,
release and Python. Left out is what has failed with the same class twice on that Python, such as a dead download URL
or a build too big for its memory cap.';
COMMENT ON COLUMN retry_candidates.archive IS 'The farm, as named by --archive.';
COMMENT ON COLUMN retry_candidates.package IS 'Normalised as in PEP 503.';
COMMENT ON COLUMN retry_candidates.version IS 'The release, as text.';
COMMENT ON COLUMN retry_candidates.python IS
    'The Python to retry on. Where it is NULL, a later success on any Python removes the row.';
COMMENT ON COLUMN retry_candidates.error_class IS 'The cause of the last failure: one of the infrastructure classes.';
COMMENT ON COLUMN retry_candidates.failures_alike IS
    'Open failures of the release with this class, on any Python. Above 1 on a quiet day, suspect the release.';
COMMENT ON COLUMN retry_candidates.date IS 'The day of that failure.';
COMMENT ON COLUMN retry_candidates.evidence IS 'The line that shows the cause.';
COMMENT ON COLUMN retry_candidates.build_id IS 'The farm''s id of that build.';
COMMENT ON COLUMN retry_candidates.log_id IS 'The log, to look up in builds and events.';
COMMENT ON COLUMN retry_candidates.run IS 'Which pip run of the log.';
COMMENT ON COLUMN retry_candidates.path IS 'Where the log was last found.';
