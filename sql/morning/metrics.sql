-- One row per series of piplake metrics. A label's values come from a fixed list, never from a log or a path.
WITH outcomes AS (
    SELECT outcome, count(log_id) AS builds, count(*) FILTER (date = _day()) AS on_day
    FROM (SELECT unnest(['success', 'failure', 'incomplete']) AS outcome)
    LEFT JOIN (SELECT outcome, date, log_id FROM builds) USING (outcome)
    GROUP BY outcome
)
SELECT 'builds' AS name, outcome AS label, builds::DOUBLE AS value FROM outcomes
UNION ALL
SELECT 'day_builds', outcome, on_day FROM outcomes
UNION ALL
SELECT 'day_failure_ratio', NULL, failure_rate FROM failure_rate_by_date WHERE date = _day()
UNION ALL
SELECT 'day_failures', error_class, sum(failures) FROM _causes WHERE date = _day() GROUP BY error_class
UNION ALL
SELECT 'day_farm_failures', NULL, coalesce(sum(farm_failures), 0) FROM _causes WHERE date = _day()
UNION ALL
SELECT 'day_known_failures', NULL, coalesce(sum(failures), 0) FROM _causes WHERE date = _day() AND known
UNION ALL
SELECT 'day_undated_builds', NULL, count(*) FROM builds WHERE date = _day() AND dated_by_file
UNION ALL
SELECT 'day_timestamp_seconds', NULL, epoch(_day())
UNION ALL
SELECT 'retry_candidates', NULL, count(*) FROM retry_candidates
UNION ALL
SELECT 'known_issues', NULL, count(*) FROM _known
UNION ALL
SELECT 'files_set_aside', status, count(path)
FROM (SELECT unnest(['not_a_log', 'unreadable', 'too_large']) AS status)
LEFT JOIN (SELECT status, path FROM logs WHERE _in_scope(archive, NULL::DATE)) USING (status)
GROUP BY status
UNION ALL
-- These two say whether the pipeline is alive, so they look past the day that is judged.
SELECT 'newest_build_timestamp_seconds', NULL, epoch(max(coalesce(started_at, date::TIMESTAMP)))
FROM _all_builds
WHERE _in_scope(archive, NULL::DATE) AND _trusted(date) IS NOT NULL
UNION ALL
SELECT 'last_ingest_timestamp_seconds', NULL, epoch(max(finished_at))
FROM ingests
WHERE command = 'ingest' AND _in_scope(archive, NULL::DATE)
ORDER BY name, label;
