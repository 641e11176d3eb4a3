-- How many days of builds in a row must be free of a trouble at the farm for it to be over.
CREATE OR REPLACE MACRO _calm_days() AS 2;

-- An acknowledgement of the farm's own trouble, given with no end date, is of that one trouble and not of the next.
-- One row per such signature whose trouble is over, with the last day on which it counts as known.
CREATE OR REPLACE MACRO _lapses() AS TABLE
WITH failures AS (
    SELECT
        signature, date, count(*) AS failures, bool_and(farm_trouble) AS farm_trouble,
        bool_or(read.started_at <= acknowledged_at) AS was_seen
    FROM (SELECT * REPLACE (coalesce(date, file_date) AS date) FROM _blamed())
    JOIN (SELECT signature, acknowledged_at FROM acknowledgements WHERE until IS NULL) USING (signature)
    LEFT JOIN (SELECT ingest_id, started_at FROM ingests) AS read USING (ingest_id)
    WHERE outcome = 'failure' AND _trusted(date) IS NOT NULL
    GROUP BY signature, date
),
days AS (
    SELECT date, row_number() OVER (ORDER BY date) AS place
    FROM (SELECT DISTINCT _trusted(coalesce(date, file_date)) AS date FROM builds)
    WHERE date IS NOT NULL
),
-- The trouble that was meant is the last that the lake held at the time.
meant AS (
    SELECT *, coalesce(max(date) FILTER (was_seen) OVER alike, min(date) OVER alike) AS last_seen
    FROM failures
    WINDOW alike AS (PARTITION BY signature)
    QUALIFY bool_and(farm_trouble) OVER alike
),
-- A download that breaks now and then does not keep an outage going.
bad_days AS (
    SELECT signature, date, last_seen
    FROM meant
    QUALIFY 4 * failures >= max(failures) FILTER (date BETWEEN last_seen - 6 AND last_seen) OVER (PARTITION BY signature)
),
endings AS (
    SELECT signature, place, lead(place) OVER (PARTITION BY signature ORDER BY date) AS next_place
    FROM bad_days
    JOIN days USING (date)
    QUALIFY date >= max(date) FILTER (date <= last_seen) OVER (PARTITION BY signature)
)
SELECT signature, min(days.date) - 1 AS last_day
FROM endings
JOIN days ON days.place = endings.place + _calm_days()
WHERE coalesce(next_place > days.place, true)
GROUP BY signature;
