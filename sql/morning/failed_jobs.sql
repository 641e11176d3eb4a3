-- The jobs that failed outside any Python build. One row per failed step, with its latest job as a sample.
-- A job's day is that of its builds, or of its file if it has none.
WITH jobs AS (
    SELECT log_id, archive, path, failed_step FROM logs WHERE status = 'ingested' AND outcome = 'failure'
),
inside AS (
    SELECT log_id, max(date) AS date, bool_or(outcome = 'failure') AS has_failed_build
    FROM _all_builds
    SEMI JOIN jobs USING (log_id)
    GROUP BY log_id
),
outside AS (
    SELECT jobs.*, _trusted(coalesce(date, written_at::DATE)) AS day
    FROM jobs
    LEFT JOIN inside USING (log_id)
    LEFT JOIN _file_times() USING (log_id)
    WHERE has_failed_build IS NOT TRUE
)
SELECT
    failed_step,
    count(*) AS jobs,
    count(*) FILTER (day = _day()) AS on_day,
    arg_max(path, (coalesce(day, DATE '1970-01-01'), log_id)) AS path
FROM outside
WHERE _in_scope(archive, day)
GROUP BY failed_step
ORDER BY on_day DESC, jobs DESC, failed_step;
