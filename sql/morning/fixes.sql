-- The view fixes, with a sample of each.
SELECT
    kind, subject, wanted, command, packages, releases, archive, system, error_class,
    _sample(archive, build_id, log_id, run, path, package, version, evidence) AS sample
FROM fixes
JOIN (SELECT log_id, run, package, version FROM builds WHERE outcome = 'failure') USING (log_id, run)
ORDER BY packages DESC, len(releases) DESC, archive, kind, subject, wanted, system;
