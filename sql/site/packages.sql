-- One row per build that a package's page lists. A package's rows come together, the highest release first.
SELECT
    package, archive, version, python, platform, status, farm_trouble, cause, attempts, version_rank,
    (sequence >> 64)::BIGINT AS moment, log_id, build_id, path, date, sample
FROM shown
JOIN (SELECT log_id, run, build_id, CASE WHEN _has_log_links() THEN path END AS path, _trusted(date) AS date FROM builds)
    USING (log_id, run)
LEFT JOIN (FROM accounts SEMI JOIN cause_samples USING (log_id, run)) USING (log_id, run)
ORDER BY package, version_rank DESC, version, archive, sequence DESC, log_id, run;
