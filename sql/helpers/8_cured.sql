-- Each failure that a later build cured, with the first build that did: a success of the same release or a higher one,
-- on like work. Trouble at the farm says nothing of a release, so only the same release cures that.
CREATE OR REPLACE MACRO _cured() AS TABLE
WITH ranked AS (
    SELECT
        archive, package, version, python, platform, from_source, outcome, farm_trouble, sequence, log_id, run,
        is_valid, version_rank
    FROM _attempts()
    LEFT JOIN _versions() USING (version)
)
SELECT
    failed.archive, failed.package, failed.log_id, failed.run, failed.sequence,
    arg_min({'log_id': built.log_id, 'run': built.run}, built.sequence) AS cure
FROM (FROM ranked WHERE outcome = 'failure') AS failed
JOIN (FROM ranked WHERE outcome = 'success') AS built
    ON built.archive = failed.archive
    AND built.package = failed.package
    AND _later(built.sequence, failed.sequence)
    -- `run` orders the builds of one log, and says nothing of two.
    AND (built.sequence >> 20 <> failed.sequence >> 20 OR built.log_id = failed.log_id)
    AND coalesce(built.python, '') = coalesce(failed.python, built.python, '')
    AND _like_work(built.platform, built.from_source, failed.platform, failed.from_source)
    AND (
        built.version IS NOT DISTINCT FROM failed.version
        OR (built.version_rank > failed.version_rank AND failed.is_valid AND NOT failed.farm_trouble)
    )
GROUP BY failed.archive, failed.package, failed.log_id, failed.run, failed.sequence;
