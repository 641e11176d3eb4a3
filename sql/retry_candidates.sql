-- Which builds failed through the farm's fault, and have not succeeded since on that Python?
-- One row per archive, release and Python, for its last failure.
-- The same class twice is no accident (a build too big for its memory cap), so it is left out.
CREATE OR REPLACE VIEW retry_candidates AS
WITH still_open AS (
    SELECT
        archive, package, version, python, platform, error_class, farm_trouble, sequence, date, evidence, signature,
        build_id, log_id, run, path
    FROM _open_failures()
    SEMI JOIN (SELECT DISTINCT package FROM _blamed() WHERE farm_trouble) USING (package)
),
accidents AS (
    SELECT *, count(*) OVER (PARTITION BY archive, package, version, error_class) AS failures_alike
    FROM still_open
    WHERE farm_trouble
),
due AS (
    SELECT accidents.*
    FROM accidents
    ANTI JOIN still_open AS other
        ON other.archive = accidents.archive
        AND other.package = accidents.package
        AND other.version IS NOT DISTINCT FROM accidents.version
        AND other.python IS NOT DISTINCT FROM accidents.python
        AND coalesce(other.platform = accidents.platform, true)
        AND (other.log_id, other.run) <> (accidents.log_id, accidents.run)
        AND (
            (other.farm_trouble AND other.error_class = accidents.error_class)
            OR _later(other.sequence, accidents.sequence)
            OR (other.sequence = accidents.sequence AND other.log_id > accidents.log_id)
        )
),
built AS (
    SELECT archive, package, list(DISTINCT version) AS built_versions
    FROM _wheels()
    SEMI JOIN due USING (archive, package)
    GROUP BY archive, package
)
SELECT
    archive, package, version, python, error_class, failures_alike, date, evidence, build_id, log_id, run, path,
    _has_wheels(version, built_versions) AS has_wheels, platform, signature
FROM due
LEFT JOIN built USING (archive, package)
ORDER BY _trusted(date) DESC NULLS LAST, archive, package, version, python, platform;

COMMENT ON VIEW retry_candidates IS
'Which builds failed through the farm''s fault, and have not succeeded since on that Python? One row per archive,
release, Python and platform. A failure counts if builds.transient is true; where that is NULL, if its category is
infrastructure. So does one whose log was cut before it showed a cause. Left out is what has failed with the same class
twice on that Python, such as a build too big for its memory cap.';
COMMENT ON COLUMN retry_candidates.archive IS 'The farm, as named by --archive.';
COMMENT ON COLUMN retry_candidates.package IS 'Normalised as in PEP 503.';
COMMENT ON COLUMN retry_candidates.version IS 'The release, as text.';
COMMENT ON COLUMN retry_candidates.python IS
    'The Python to retry on. Where it is NULL, a later success on any Python removes the row.';
COMMENT ON COLUMN retry_candidates.error_class IS 'The cause of the last failure; unclassified for a cut log.';
COMMENT ON COLUMN retry_candidates.failures_alike IS
    'Open failures of the release with this class, on any Python. Above 1 on a quiet day, suspect the release.';
COMMENT ON COLUMN retry_candidates.date IS 'The day of that failure.';
COMMENT ON COLUMN retry_candidates.evidence IS 'The line that shows the cause.';
COMMENT ON COLUMN retry_candidates.build_id IS 'The farm''s id of that build.';
COMMENT ON COLUMN retry_candidates.log_id IS 'The log, to look up in builds and events.';
COMMENT ON COLUMN retry_candidates.run IS 'Which build of the log.';
COMMENT ON COLUMN retry_candidates.path IS 'Where the log was last found.';
COMMENT ON COLUMN retry_candidates.has_wheels IS
    'True if the release has built on some Python at that farm. Requeuing the release on piwheels would delete those wheels.';
COMMENT ON COLUMN retry_candidates.platform IS 'The platform to retry on, if the log shows it.';
COMMENT ON COLUMN retry_candidates.signature IS 'As in builds.';
