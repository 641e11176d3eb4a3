-- Which Debian package would unblock the most packages that still fail?
-- One row per archive and Debian package; a subject that advice/debian.csv lacks has a row of its own.
-- It is an upper bound: a build stops at the first thing that it lacks, and a second may be missing too.
CREATE OR REPLACE VIEW missing_system_packages AS
WITH failing AS (
    SELECT archive, package, version, python, error_class, subject, date, evidence, path, sequence, platform, from_source
    FROM _failing_releases()
    WHERE error_class IN ('missing_header', 'missing_library', 'missing_tool')
        AND _system(system, coalesce(tool, ''), coalesce(platform, ''), concat(evidence, chr(10), excerpt), _distro(labels))
            = 'debian'
),
degraded AS (
    SELECT archive, package, version, python, survived_class AS error_class, survived_subject AS subject,
        date, NULL AS evidence, path, sequence, platform, from_source
    FROM _attempts() AS _attempts
    WHERE survived_class IN ('missing_header', 'missing_library', 'missing_tool')
        AND _system(system, coalesce(tool, ''), coalesce(platform, ''), concat(evidence, chr(10), excerpt), _distro(labels))
            = 'debian'
),
lacking AS (
    SELECT found.*, version_rank
    FROM (SELECT *, true AS fails FROM failing UNION ALL SELECT *, false FROM degraded) AS found
    JOIN _versions() AS _versions ON found.version IS NOT DISTINCT FROM _versions.version
),
newest_wheels AS (
    SELECT archive, package, python, platform, from_source,
        max({'version_rank': version_rank, 'sequence': sequence}) AS newest
    FROM _attempts() AS _attempts
    SEMI JOIN lacking USING (archive, package)
    JOIN _versions() AS _versions ON _attempts.version IS NOT DISTINCT FROM _versions.version
    WHERE outcome = 'success'
    GROUP BY archive, package, python, platform, from_source
),
-- A package has moved on once a higher release, or the same one again, has succeeded on that Python.
still_lacking AS (
    SELECT lacking.*
    FROM lacking
    ANTI JOIN newest_wheels AS built
        ON built.archive = lacking.archive
        AND built.package = lacking.package
        AND coalesce(built.python, '') = coalesce(lacking.python, built.python, '')
        AND _like_work(built.platform, built.from_source, lacking.platform, lacking.from_source)
        AND newest > {'version_rank': lacking.version_rank, 'sequence': lacking.sequence}
),
mapped AS (
    SELECT
        still_lacking.*,
        apt_package,
        CASE WHEN apt_package IS NULL THEN (still_lacking.error_class, still_lacking.subject) END AS unmapped
    FROM still_lacking
    LEFT JOIN _apt_packages() AS apt
        ON apt.error_class = still_lacking.error_class AND lower(apt.subject) = lower(still_lacking.subject)
)
SELECT
    archive,
    apt_package,
    list_sort(list(DISTINCT subject) FILTER (subject IS NOT NULL)) AS subjects,
    count(DISTINCT package) FILTER (fails) AS packages,
    count(DISTINCT (package, version)) FILTER (fails) AS releases,
    count(DISTINCT package) FILTER (NOT fails) AS degraded_packages,
    max(_trusted(date)) AS last_seen,
    arg_max(package, (fails, sequence)) AS package,
    arg_max(evidence, (fails, sequence)) AS evidence,
    arg_max(path, (fails, sequence)) AS path
FROM mapped
GROUP BY archive, apt_package, unmapped
ORDER BY packages DESC, degraded_packages DESC, releases DESC, archive, apt_package, subjects;

COMMENT ON VIEW missing_system_packages IS
'Which Debian package would unblock the most packages that still fail? One row per archive and Debian package, and one
for each header, library or program that has no mapping. It is an upper bound, since a second thing may be missing too.
A package stops counting once the same or a higher release has been built on that Python and platform. Builds
that show another system are left out: the view fixes has those.';
COMMENT ON COLUMN missing_system_packages.archive IS 'The farm, as named by --archive.';
COMMENT ON COLUMN missing_system_packages.apt_package IS
    'What to install: a name that Debian 11, 12 and 13 share, else the newest''s. NULL if not mapped.';
COMMENT ON COLUMN missing_system_packages.subjects IS 'The headers, libraries and programs that builds lacked.';
COMMENT ON COLUMN missing_system_packages.packages IS 'Python packages that still fail for want of it.';
COMMENT ON COLUMN missing_system_packages.releases IS 'Their failing releases, each counted once.';
COMMENT ON COLUMN missing_system_packages.degraded_packages IS
    'Python packages whose newest wheel lacks an optional extension for want of it.';
COMMENT ON COLUMN missing_system_packages.last_seen IS 'The last day on which one of these builds lacked it.';
COMMENT ON COLUMN missing_system_packages.package IS 'A sample: the last package to fail, else the last degraded one.';
COMMENT ON COLUMN missing_system_packages.evidence IS 'The sample''s line; NULL for a degraded success.';
COMMENT ON COLUMN missing_system_packages.path IS 'The sample''s log.';
