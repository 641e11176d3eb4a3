-- The failures that are part of an incident, which archive, cause and episode name.
-- Days are counted among those with builds, so that a weekend off ends nothing.
CREATE OR REPLACE MACRO _incident_members() AS TABLE
WITH alarms AS MATERIALIZED (
    SELECT *, spikes OR is_new OR suspect IS NOT NULL OR sick_builder IS NOT NULL AS rises FROM _alarms()
),
days AS MATERIALIZED (
    SELECT
        archive, date,
        count(*) AS builds,
        row_number() OVER (PARTITION BY archive ORDER BY date) AS place,
        count(*) OVER (PARTITION BY archive) - place AS days_since,
        sum(count(*)) OVER (
            PARTITION BY archive ORDER BY date RANGE BETWEEN INTERVAL 28 DAYS PRECEDING AND INTERVAL 1 DAY PRECEDING
        ) AS trailing_builds
    FROM builds
    WHERE _trusted(date) IS NOT NULL AND outcome <> 'incomplete'
    GROUP BY archive, date
),
-- A release regresses once, however often it is tried afterwards.
regressions_begun AS (
    SELECT DISTINCT archive, arg_min(cause, moment) AS cause, min(date) AS date, true AS regresses
    FROM alarms
    WHERE is_unfixed IS NOT NULL
    GROUP BY archive, package, version, error_class
),
counted AS (
    SELECT
        archive, cause, date,
        count(*) AS failures,
        bool_or(rises) AS rises,
        bool_or(spikes) AS spikes,
        bool_or(farm_trouble) AS farm_trouble,
        count(is_unfixed) > 0 AS has_regressions
    FROM alarms
    SEMI JOIN (SELECT DISTINCT archive, cause FROM alarms WHERE rises OR is_unfixed IS NOT NULL) USING (archive, cause)
    GROUP BY archive, cause, date
),
rated AS (
    SELECT
        counted.*, place, days_since, regresses,
        failures / builds AS rate,
        coalesce(sum(failures) OVER (
            PARTITION BY archive, cause ORDER BY date RANGE BETWEEN INTERVAL 28 DAYS PRECEDING AND INTERVAL 1 DAY PRECEDING
        ) / trailing_builds, 0) AS usual_rate
    FROM counted
    JOIN days USING (archive, date)
    LEFT JOIN regressions_begun USING (archive, cause, date)
),
-- After a rise, a cause goes on for as long as it is well above what was usual, or happens at all if it never did.
after_rises AS (
    SELECT
        *,
        last_value(CASE WHEN rises THEN rate END IGNORE NULLS) OVER so_far AS rate_at_rise,
        last_value(CASE WHEN rises THEN usual_rate END IGNORE NULLS) OVER so_far AS rate_before_rise
    FROM rated
    WINDOW so_far AS (PARTITION BY archive, cause ORDER BY date)
),
bad_days AS (
    SELECT
        *,
        coalesce(
            rises OR rate > greatest(rate_at_rise / 4, 2 * rate_before_rise) OR (rate_before_rise = 0 AND NOT farm_trouble),
            false
        ) AS is_raised
    FROM after_rises
    WHERE is_raised OR has_regressions
),
starts AS (
    SELECT
        *,
        place - lag(place) OVER (PARTITION BY archive, cause ORDER BY date)
            > CASE WHEN farm_trouble OR spikes THEN _calm_days() ELSE 7 END AS starts_anew
    FROM bad_days
),
episodes AS (
    SELECT archive, cause, date, is_raised, rises, regresses, days_since,
        count(*) FILTER (starts_anew) OVER (PARTITION BY archive, cause ORDER BY date) AS episode
    FROM starts
)
SELECT alarms.*, episode, days_since, regresses, coalesce(package, log_id::VARCHAR) AS victim
FROM alarms
JOIN (
    FROM episodes QUALIFY bool_or(rises OR regresses) OVER (PARTITION BY archive, cause, episode)
) USING (archive, cause, date)
WHERE is_raised OR is_unfixed IS NOT NULL;
