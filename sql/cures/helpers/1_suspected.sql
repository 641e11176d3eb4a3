-- The failures that a suspect requirement explains. One row per build, with the likeliest suspect.
-- A class that jumps has its everyday failures too, so a signature must have become far commoner with that version. One
-- that a single package has is by chance, unless the jump is made of such, as a generator's compile errors are.
CREATE OR REPLACE MACRO _suspected() AS TABLE
WITH suspects AS MATERIALIZED (
    SELECT requirement, version, error_class, failures, builds, builds_before, rate FROM suspect_requirements
),
places AS MATERIALIZED (
    SELECT name AS requirement, version, row_number() OVER (PARTITION BY name ORDER BY version_rank, version) AS place
    FROM (SELECT DISTINCT name, version FROM requirements WHERE name IN (SELECT requirement FROM suspects))
    JOIN _versions() USING (version)
    WHERE is_valid
),
failures AS MATERIALIZED (
    SELECT log_id, run, package, date, error_class, signature, requirement, place
    FROM (FROM builds WHERE outcome = 'failure' AND error_class IN (SELECT error_class FROM suspects))
    JOIN (SELECT log_id, run, name AS requirement, version AS installed FROM requirements) USING (log_id, run)
    JOIN (SELECT requirement, version AS installed, place FROM places) USING (requirement, installed)
),
signatures AS (
    SELECT
        requirement, version, error_class, signature, rate, suspect.place,
        count(*) FILTER (failures.place = suspect.place) AS alike,
        count(DISTINCT package) FILTER (failures.place = suspect.place) AS packages,
        max(alike) OVER (PARTITION BY requirement, version, error_class) AS most_alike
    FROM (FROM suspects JOIN places USING (requirement, version)) AS suspect
    JOIN failures USING (requirement, error_class)
    WHERE failures.place BETWEEN suspect.place - 5 AND suspect.place
    GROUP BY requirement, version, error_class, signature, rate, suspect.place, suspect.failures, builds, builds_before
    HAVING alike / builds > 4 * (count(*) - alike) / builds_before
    QUALIFY packages > 1 OR 2 * most_alike < suspect.failures
)
SELECT log_id, run, signature, date, requirement, version
FROM failures
JOIN signatures USING (requirement, error_class, signature)
WHERE failures.place >= signatures.place
QUALIFY row_number() OVER (PARTITION BY log_id, run ORDER BY failures.place - signatures.place, rate DESC, requirement) = 1;
