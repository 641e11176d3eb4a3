-- The files of this folder are for publish alone. This one makes the temporary tables that the others read.

-- The builds that a package's page lists: of those that ended alike on one release, Python and platform, the last.
-- A failure is open until its release builds. `cause` gathers the builds that one account on the page stands for.
CREATE TEMP TABLE shown AS
WITH judged AS (
    SELECT
        archive, package, version, python, platform, log_id, run, sequence, farm_trouble, signature,
        coalesce(error_class, survived_class) AS error_class,
        coalesce(subject, survived_subject) AS subject,
        CASE
            WHEN outcome = 'failure' THEN if(is_open, 'failed', 'cured')
            WHEN outcome = 'incomplete' THEN 'incomplete'
            WHEN survived_class IS NOT NULL THEN 'degraded'
            WHEN from_source IS false THEN 'ready_made'
            ELSE 'built'
        END AS status
    FROM _attempts()
    LEFT JOIN (SELECT log_id, run, true AS is_open FROM _open_failures()) USING (log_id, run)
),
alike AS (
    SELECT
        archive, package, version, python, platform, status, farm_trouble,
        CASE WHEN status IN ('failed', 'cured', 'degraded') THEN hash(archive, status, error_class, subject, signature) END
            AS cause,
        count(*) AS attempts,
        unnest(max({'sequence': sequence, 'log_id': log_id, 'run': run}))
    FROM judged
    GROUP BY archive, package, version, python, platform, status, farm_trouble, cause
)
SELECT alike.*, is_valid, version_rank
FROM alike
JOIN _versions() AS versions ON alike.version IS NOT DISTINCT FROM versions.version;

-- The build that stands for each cause of a package, and for each signature.
-- On a Python that once built the package, the fewest things have changed.
CREATE TEMP TABLE cause_samples AS
SELECT unnest(arg_max({'log_id': log_id, 'run': run}, (version_rank, has_built IS NOT NULL, sequence, log_id, run)))
FROM shown
LEFT JOIN (SELECT DISTINCT archive, package, python, true AS has_built FROM shown WHERE status = 'built')
    USING (archive, package, python)
WHERE cause IS NOT NULL
GROUP BY package, cause;

CREATE TEMP TABLE signature_samples AS
SELECT
    signature,
    unnest(arg_max(
        {'log_id': log_id, 'run': run},
        (status IS NOT DISTINCT FROM 'failed', coalesce(_trusted(date), DATE '1970-01-01'), log_id, run)
    ))
FROM builds
LEFT JOIN (SELECT log_id, run, status FROM shown WHERE status = 'failed') USING (log_id, run)
WHERE outcome = 'failure' AND signature IS NOT NULL
GROUP BY signature;

-- What the lake knows of a sample besides its own row: a suspect, a later release, and the nearest build that worked.
-- That one is chosen as piplake diff does, but is never of a higher release.
CREATE TEMP TABLE surroundings AS
WITH samples AS (
    SELECT log_id, run FROM cause_samples UNION SELECT log_id, run FROM signature_samples
),
nearest AS (
    SELECT
        failed.log_id, failed.run,
        arg_max(
            {'log_id': built.log_id, 'run': built.run},
            (
                coalesce(built.python = failed.python, true) AND coalesce(built.platform = failed.platform, true),
                built.version_rank,
                coalesce(built.platform = failed.platform, true),
                -coalesce(abs(_python_order(built.python) - _python_order(failed.python)), 0),
                built.sequence, built.log_id
            )
        ) AS good
    FROM (FROM shown SEMI JOIN cause_samples USING (log_id, run) WHERE status = 'failed' AND NOT farm_trouble) AS failed
    JOIN (FROM shown WHERE status IN ('built', 'degraded')) AS built USING (archive, package)
    WHERE if(failed.is_valid AND built.is_valid, built.version_rank <= failed.version_rank, built.sequence < failed.sequence)
    GROUP BY failed.log_id, failed.run
),
installed AS (
    SELECT log_id, run, list({'name': name, 'version': version} ORDER BY name, version) AS installed
    FROM requirements
    SEMI JOIN (SELECT log_id, run FROM nearest UNION SELECT unnest(good) FROM nearest) USING (log_id, run)
    GROUP BY log_id, run
),
good_builds AS (
    SELECT
        {'log_id': log_id, 'run': run} AS good,
        struct_pack(version, python, platform, pip_version, tool, backend, installed, date := _trusted(date)) AS built
    FROM builds
    SEMI JOIN (SELECT unnest(good) FROM nearest) USING (log_id, run)
    LEFT JOIN installed USING (log_id, run)
)
SELECT log_id, run, suspect, newer, built, installed
FROM samples
LEFT JOIN (SELECT log_id, run, requirement || '<' || version AS suspect FROM _suspected()) USING (log_id, run)
LEFT JOIN _outdated() USING (log_id, run)
LEFT JOIN nearest USING (log_id, run)
LEFT JOIN good_builds USING (good)
LEFT JOIN installed USING (log_id, run);

-- All that the account of a sample needs.
CREATE TEMP VIEW accounts AS
SELECT
    log_id, run,
    struct_pack(
        archive, build_id, log_id, path, package, version, python, platform, pip_version, tool, backend, system, labels,
        outcome, log_outcome, cut, transient, failed_phase, failed_requirement, error_class, subject, survived_class,
        survived_subject, rule_id, confidence, evidence, evidence_line, excerpt, suspect, newer, built, installed,
        signature := CASE WHEN outcome = 'failure' THEN signature END, date := _trusted(date)
    ) AS sample
FROM builds
JOIN surroundings USING (log_id, run);
