-- Which builds failed through the farm's fault, and have not succeeded since on that Python?
-- One row per archive, release and Python, for its last failure.
-- The same class twice is no accident (a dead URL, a build too big for its memory cap), so it is left out.
CREATE OR REPLACE VIEW retry_candidates AS
SELECT archive, package, version, python, error_class, date, evidence, build_id, log_id, run, path
FROM _judged_failures
QUALIFY is_accident
    AND row_number() OVER (PARTITION BY archive, package, version, python ORDER BY sequence DESC, log_id) = 1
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
COMMENT ON COLUMN retry_candidates.date IS 'The day of that failure.';
COMMENT ON COLUMN retry_candidates.evidence IS 'The line that shows the cause.';
COMMENT ON COLUMN retry_candidates.build_id IS 'The farm''s id of that build.';
COMMENT ON COLUMN retry_candidates.log_id IS 'The log, to look up in builds and events.';
COMMENT ON COLUMN retry_candidates.run IS 'Which pip run of the log.';
COMMENT ON COLUMN retry_candidates.path IS 'Where the log was last found.';
