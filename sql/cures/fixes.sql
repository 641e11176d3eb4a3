-- Which one action would cure the most packages that still fail? One row per archive and action.
-- A package that fails only because a requirement does is counted under that requirement, and not under its cause.
CREATE OR REPLACE VIEW fixes AS
WITH advised AS MATERIALIZED (
    SELECT
        log_id, run, kind, action, wanted, subject, tool, system, distro, pip, backend, package, version, release, blocked
    FROM _advised()
    WHERE action NOT IN ('', 'newer')
),
failing AS (
    SELECT archive, package, version, date, sequence, log_id, run, failed_requirement, farm_trouble FROM _failing_releases()
),
curable AS (
    SELECT
        failing.*,
        CASE WHEN root IS NULL THEN kind ELSE 'unblock' END AS kind,
        coalesce(root, nullif(split_part(wanted, '<', 1), ''), nullif(subject, '')) AS subject,
        CASE WHEN root IS NULL THEN nullif(wanted, '') END AS wanted,
        CASE WHEN root IS NULL AND action = 'system' THEN system END AS system,
        root_failure
    FROM failing
    LEFT JOIN (SELECT log_id, run, kind, action, wanted, subject, system FROM advised) USING (log_id, run)
    LEFT JOIN _blockers() AS _blockers
        ON _blockers.archive = failing.archive
        AND requirement = CASE WHEN _is_blocked(package, failed_requirement, farm_trouble) THEN failed_requirement END
    WHERE NOT farm_trouble
    UNION ALL BY NAME
    SELECT archive, package, version, date, log_id, run, 'retry' AS kind, error_class AS subject, 0 AS sequence
    FROM retry_candidates
),
actions AS (
    SELECT
        archive, kind, subject, wanted, system,
        count(DISTINCT package) AS packages,
        list_sort(list(DISTINCT concat_ws('==', package, version))) AS releases,
        max(_trusted(date)) AS last_seen,
        -- A blocker's own build shows best what it needs.
        unnest(coalesce(max(root_failure), arg_max({'log_id': log_id, 'run': run}, (sequence, log_id, run))))
    FROM curable
    WHERE kind <> '' AND subject IS NOT NULL
    GROUP BY archive, kind, subject, wanted, system
),
commands AS (
    SELECT
        log_id, run,
        _command(action, wanted, tool, system, distro, pip, package, version, release, blocked, with_backend, '') AS command
    FROM (
        SELECT
            *,
            _with_backend(wanted, coalesce(project, _normalised(backend))) AS with_backend
        FROM advised
        SEMI JOIN actions USING (log_id, run)
        LEFT JOIN _projects() ON lower(name) = lower(backend)
    )
)
SELECT
    kind, subject, command, packages, releases, archive, wanted, system, last_seen,
    error_class, evidence, signature, build_id, log_id, run, path
FROM actions
LEFT JOIN commands USING (log_id, run)
JOIN (
    SELECT log_id, run, error_class, evidence, signature, build_id, path FROM builds WHERE outcome = 'failure'
) USING (log_id, run)
ORDER BY packages DESC, len(releases) DESC, archive, kind, subject, wanted, system;

COMMENT ON VIEW fixes IS
'Which one action would cure the most packages that still fail? One row per archive and action, the greatest gain first.
It is an upper bound, since a build stops at the first thing that is wrong. A package that fails only because a
requirement does is counted under that requirement, or under what blocks that one in turn.';
COMMENT ON COLUMN fixes.kind IS 'install, pin, unblock (make a requirement build, or available) or retry.';
COMMENT ON COLUMN fixes.subject IS
    'The bare name of what to install, pin or unblock; the header or program if no package is known; for retry, the class.';
COMMENT ON COLUMN fixes.command IS
    'What piplake show prints for the sample build, joined by &&. NULL where no command is known to work.';
COMMENT ON COLUMN fixes.packages IS 'How many packages it would cure.';
COMMENT ON COLUMN fixes.releases IS 'The releases to build again afterwards, as NAME==VERSION.';
COMMENT ON COLUMN fixes.archive IS 'The farm, as named by --archive.';
COMMENT ON COLUMN fixes.wanted IS 'The constraint of a pin, as setuptools<82, or the package to install.';
COMMENT ON COLUMN fixes.system IS 'Whose system package is meant, as in builds.system; debian where no log shows it.';
COMMENT ON COLUMN fixes.last_seen IS 'The day of the last of these failures.';
COMMENT ON COLUMN fixes.error_class IS 'The cause in the sample: the last failure, or the blocker''s own.';
COMMENT ON COLUMN fixes.evidence IS 'The sample''s line.';
COMMENT ON COLUMN fixes.signature IS 'The sample''s signature.';
COMMENT ON COLUMN fixes.build_id IS 'The farm''s id of the sample.';
COMMENT ON COLUMN fixes.log_id IS 'With run, the sample''s key in builds.';
COMMENT ON COLUMN fixes.run IS 'Which build of the log.';
COMMENT ON COLUMN fixes.path IS 'The sample''s log.';
