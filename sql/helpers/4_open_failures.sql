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

-- Why each release still fails on each Python: its last failure. Trouble at the farm does not hide an earlier cause.
CREATE OR REPLACE VIEW _failing_releases AS
SELECT *
FROM _open_failures
QUALIFY row_number() OVER (
    PARTITION BY archive, package, version, python
    ORDER BY error_category IS NOT DISTINCT FROM 'infrastructure', sequence DESC, log_id
) = 1;
