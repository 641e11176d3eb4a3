-- Signatures that were first seen in the last week, and are not acknowledged.
SELECT
    signature, error_class, first_seen, failures, packages,
    _sample(archive, build_id, log_id, run, path, package, latest_version, evidence) AS sample
FROM failure_signatures
JOIN (SELECT log_id, run, version AS latest_version FROM builds WHERE outcome = 'failure') USING (log_id, run)
WHERE first_seen > _day() - 7 AND NOT _is_known(signature, last_seen)
ORDER BY failures DESC, signature;
