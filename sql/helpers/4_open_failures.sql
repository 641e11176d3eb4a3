-- Does a success show that a failed build would now work? Not if it was on another platform, nor if it is a ready-made
-- wheel where a build from source failed. What a log does not show is taken to agree.
CREATE OR REPLACE MACRO _like_work(platform, from_source, failed_platform, failed_from_source) AS
coalesce(platform = failed_platform, true) AND coalesce(from_source OR NOT failed_from_source, true);

-- Failed builds whose release has not succeeded since, at that farm and on that Python.
-- Where a failure's Python is unknown, a later success on any Python closes it.
CREATE OR REPLACE MACRO _open_failures() AS TABLE
SELECT failed.*
FROM (SELECT * FROM _attempts() WHERE outcome = 'failure') AS failed
ANTI JOIN (
    SELECT archive, package, version, python, platform, from_source, sequence FROM _attempts() WHERE outcome = 'success'
) AS built
    ON built.archive = failed.archive
    AND built.package = failed.package
    AND built.version IS NOT DISTINCT FROM failed.version
    AND NOT _later(failed.sequence, built.sequence)
    AND coalesce(built.python, '') = coalesce(failed.python, built.python, '')
    AND _like_work(built.platform, built.from_source, failed.platform, failed.from_source);

-- Why each release still fails on each Python: its last failure. Trouble at the farm does not hide an earlier cause.
CREATE OR REPLACE MACRO _failing_releases() AS TABLE
SELECT *
FROM _open_failures()
QUALIFY row_number() OVER (
    PARTITION BY archive, package, version, python ORDER BY farm_trouble, sequence DESC, log_id
) = 1;

-- Every success that the lake knows of. The farm's table also has those with no log, such as wheels imported by hand.
CREATE OR REPLACE MACRO _wheels() AS TABLE
SELECT archive, package, version FROM builds WHERE outcome = 'success'
UNION ALL
SELECT archive, package, version FROM farm_builds WHERE status;

-- Is a release among those of its package that have wheels? One whose version is unknown may be any of them.
CREATE OR REPLACE MACRO _has_wheels(version, built_versions) AS
built_versions IS NOT NULL AND (version IS NULL OR list_contains(built_versions, version) IS TRUE);
