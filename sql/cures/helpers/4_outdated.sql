-- The failures for which a higher release has built on the same Python, with the highest that has.
-- A retry is the cure for the farm's trouble, so that is left out.
CREATE OR REPLACE MACRO _outdated() AS TABLE
WITH ranked AS NOT MATERIALIZED (
    SELECT archive, package, version, python, platform, from_source, outcome, log_id, run, version_rank
    FROM _blamed()
    JOIN (FROM _versions() WHERE is_valid) USING (version)
    WHERE NOT farm_trouble
),
highest AS (
    SELECT archive, package, python, platform, from_source, max(version_rank) AS top, arg_max(version, version_rank) AS newer
    FROM ranked
    WHERE outcome = 'success'
    GROUP BY archive, package, python, platform, from_source
)
SELECT package, log_id, run, arg_max(newer, top) AS newer
FROM (FROM ranked WHERE outcome = 'failure') AS failed
JOIN highest USING (archive, package, python)
WHERE top > version_rank AND _like_work(highest.platform, highest.from_source, failed.platform, failed.from_source)
GROUP BY package, log_id, run;
