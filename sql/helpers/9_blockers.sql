-- Does a build fail only because a requirement of it does?
CREATE OR REPLACE MACRO _is_blocked(package, failed_requirement, farm_trouble) AS
coalesce(failed_requirement <> package AND NOT farm_trouble, false);

-- For each requirement that blocks a build, the one at the end of the chain: it, or what blocks it in turn.
-- A package's last verdict says whether it is blocked. In a circle, the first name stands for all.
CREATE OR REPLACE MACRO _blockers() AS TABLE
WITH RECURSIVE requirements_that_failed AS (
    SELECT DISTINCT archive, failed_requirement AS package FROM builds WHERE failed_requirement <> package
),
last_verdicts AS (
    SELECT
        archive, package,
        arg_max_null(CASE WHEN _is_blocked(package, failed_requirement, false) THEN failed_requirement END, sequence)
            AS blocker,
        arg_max_null(CASE WHEN outcome = 'failure' THEN {'log_id': log_id, 'run': run} END, sequence) AS failure
    FROM _attempts()
    SEMI JOIN requirements_that_failed USING (archive, package)
    WHERE outcome <> 'incomplete' AND NOT farm_trouble
    GROUP BY archive, package
),
chains AS (
    SELECT archive, package AS requirement, [package] AS chain, NULL::VARCHAR AS circle FROM requirements_that_failed
    UNION ALL
    SELECT
        chains.archive, requirement, list_append(chain, blocker),
        CASE WHEN list_contains(chain, blocker) THEN list_min(chain[list_position(chain, blocker):]) END
    FROM chains
    JOIN last_verdicts ON last_verdicts.archive = chains.archive AND package = chain[-1]
    WHERE blocker IS NOT NULL AND circle IS NULL AND len(chain) < 100
),
ends AS (
    SELECT
        archive, requirement,
        arg_max(coalesce(circle, chain[-1]), len(chain)) AS package,
        arg_max(chain[-2], len(chain)) AS last_link
    FROM chains
    GROUP BY archive, requirement
)
-- If the root has no failure of its own, that of the package which needs it is the one that names it.
SELECT archive, requirement, package AS root, coalesce(failure, link_failure) AS root_failure
FROM ends
LEFT JOIN last_verdicts USING (archive, package)
LEFT JOIN (SELECT archive, package AS last_link, failure AS link_failure FROM last_verdicts) USING (archive, last_link);
