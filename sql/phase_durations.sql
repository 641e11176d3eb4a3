-- Where does build time go, and how much is spent on builds that fail? One row per phase, and one for the rest.
-- A nested pip's phases lie inside the outer one's, so they are left out. Ingest has already closed the phases that
-- have no finish line: setup.py metadata before pip 21.3, and any that was killed.
CREATE OR REPLACE VIEW phase_durations AS
WITH failed AS (
    SELECT log_id, run, true AS has_failed FROM builds WHERE outcome = 'failure'
),
phases AS (
    SELECT
        phase,
        count(*) AS times,
        sum(duration_s) AS total_s,
        coalesce(sum(duration_s) FILTER (has_failed), 0) AS failed_s,
        median(duration_s) AS median_s,
        max(duration_s) AS max_s
    FROM events
    LEFT JOIN failed USING (log_id, run)
    WHERE kind = 'phase_start' AND NOT nested AND duration_s IS NOT NULL
    GROUP BY phase
),
whole_builds AS (
    SELECT
        count(*) AS times,
        sum(duration_s) AS total_s,
        coalesce(sum(duration_s) FILTER (outcome = 'failure'), 0) AS failed_s
    FROM builds
    WHERE duration_s IS NOT NULL
),
with_rest AS (
    SELECT * FROM phases
    UNION ALL BY NAME
    SELECT
        'other' AS phase,
        times,
        greatest(total_s - (SELECT coalesce(sum(total_s), 0) FROM phases), 0) AS total_s,
        greatest(failed_s - (SELECT coalesce(sum(failed_s), 0) FROM phases), 0) AS failed_s
    FROM whole_builds
    WHERE times > 0
)
SELECT
    phase,
    times,
    total_s,
    total_s / nullif(sum(total_s) OVER (), 0) AS share_of_time,
    failed_s,
    failed_s / nullif(total_s, 0) AS failed_share,
    total_s / times AS mean_s,
    median_s,
    max_s
FROM with_rest
ORDER BY total_s DESC, phase;

COMMENT ON VIEW phase_durations IS
'Where does build time go, and how much is spent on builds that fail? One row per phase. Logs without timestamps are
left out. A phase with no finish line, such as setup.py metadata before pip 21.3, lasts until pip moves on.';
COMMENT ON COLUMN phase_durations.phase IS 'As in events; other is the time outside any: search, download, tidying.';
COMMENT ON COLUMN phase_durations.times IS 'How often the phase ran; for other, the builds with timestamps.';
COMMENT ON COLUMN phase_durations.total_s IS 'Seconds in all.';
COMMENT ON COLUMN phase_durations.share_of_time IS 'total_s / the seconds of all builds.';
COMMENT ON COLUMN phase_durations.failed_s IS 'Seconds in builds that failed, in this phase or another.';
COMMENT ON COLUMN phase_durations.failed_share IS 'failed_s / total_s.';
COMMENT ON COLUMN phase_durations.mean_s IS 'total_s / times.';
COMMENT ON COLUMN phase_durations.median_s IS 'The typical run of the phase; NULL for other.';
COMMENT ON COLUMN phase_durations.max_s IS 'The longest; NULL for other.';
