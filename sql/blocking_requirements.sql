-- Which build requirement's failure or absence breaks the most other packages? One row per archive and requirement.
-- Only releases that still fail count.
CREATE OR REPLACE VIEW blocking_requirements AS
WITH blocked AS (
    SELECT archive, failed_requirement AS requirement, package, version, error_class, subject, date, evidence,
        path, sequence, count(*) OVER (PARTITION BY archive, failed_requirement, error_class) AS alike
    FROM _failing_releases()
    WHERE failed_requirement <> package AND error_class NOT IN ('disk_full', 'clock_skew', 'network_error')
),
counted AS (
    SELECT
        archive,
        requirement,
        count(DISTINCT package) AS packages,
        count(DISTINCT (package, version)) AS releases,
        count(DISTINCT package) FILTER (error_class = 'dependency_unresolved') AS packages_not_found,
        max(_trusted(date)) AS last_seen,
        arg_max({'error_class': error_class, 'subject': subject, 'evidence': evidence, 'path': path}, (alike, sequence))
            AS typical
    FROM blocked
    GROUP BY archive, requirement
),
chained AS (
    SELECT archive, root AS requirement, count(DISTINCT package) FILTER (package <> root) AS all_packages
    FROM blocked
    JOIN _blockers() USING (archive, requirement)
    GROUP BY archive, root
)
SELECT
    archive, requirement, packages, releases, packages_not_found, last_seen,
    typical.error_class, typical.subject, typical.evidence, typical.path,
    nullif(root, requirement) AS blocked_by, coalesce(all_packages, 0) AS all_packages
FROM counted
JOIN _blockers() USING (archive, requirement)
LEFT JOIN chained USING (archive, requirement)
ORDER BY all_packages DESC, packages DESC, releases DESC, archive, requirement;

COMMENT ON VIEW blocking_requirements IS
'Which build requirement''s failure or absence breaks the most other packages? One row per archive and requirement.
Only releases that have not succeeded since count. A full disk, a wrong clock or a broken download is not its fault.';
COMMENT ON COLUMN blocking_requirements.archive IS 'The farm, as named by --archive.';
COMMENT ON COLUMN blocking_requirements.requirement IS 'The build requirement that did not build or was not found.';
COMMENT ON COLUMN blocking_requirements.packages IS 'Other packages with a release that last failed because of it.';
COMMENT ON COLUMN blocking_requirements.releases IS 'Those releases, each counted once however many Pythons tried it.';
COMMENT ON COLUMN blocking_requirements.packages_not_found IS
    'Of the packages, those for which the tool found no usable version of it. For the rest, it failed to build.';
COMMENT ON COLUMN blocking_requirements.last_seen IS 'The day of the last such failure.';
COMMENT ON COLUMN blocking_requirements.error_class IS 'The commonest cause of the requirement''s own failure.';
COMMENT ON COLUMN blocking_requirements.subject IS 'Its subject in the last build of that class.';
COMMENT ON COLUMN blocking_requirements.evidence IS 'The line that shows it in that build.';
COMMENT ON COLUMN blocking_requirements.path IS 'That build''s log.';
COMMENT ON COLUMN blocking_requirements.blocked_by IS 'If it is blocked itself: the requirement at the end of that chain.';
COMMENT ON COLUMN blocking_requirements.all_packages IS
    'Packages that it blocks directly or through a chain. 0 if it is blocked itself: they count under blocked_by.';
