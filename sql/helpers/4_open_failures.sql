-- Failed builds whose release has not succeeded since, at that farm and on that Python.
-- Where a failure's Python is unknown, any later success of the release closes it.
CREATE OR REPLACE VIEW _open_failures AS
SELECT failed.*
FROM (SELECT * FROM _attempts WHERE outcome = 'failure') AS failed
ANTI JOIN (SELECT archive, package, version, python, sequence FROM _attempts WHERE outcome = 'success') AS built
    ON built.archive = failed.archive
    AND built.package = failed.package
    AND built.version IS NOT DISTINCT FROM failed.version
    AND built.sequence >= failed.sequence
    AND coalesce(built.python, '') = coalesce(failed.python, built.python, '');

-- An accident is the farm's fault, and the only one of its class. Twice is no accident.
CREATE OR REPLACE VIEW _judged_failures AS
SELECT
    *,
    error_category IS NOT DISTINCT FROM 'infrastructure'
        AND count(*) OVER (PARTITION BY archive, package, version, python, error_class) = 1 AS is_accident
FROM _open_failures;

-- Why each release still fails on each Python: its last failure that says something of the release.
CREATE OR REPLACE VIEW _failing_releases AS
SELECT *
FROM _judged_failures
WHERE NOT is_accident AND coalesce(error_class, '') NOT IN ('disk_full', 'clock_skew')
QUALIFY row_number() OVER (PARTITION BY archive, package, version, python ORDER BY sequence DESC, log_id) = 1;
