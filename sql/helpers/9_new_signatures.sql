-- Signatures that were new to an archive. One row per archive and signature, on the day it reached enough packages.
-- In a young lake everything is new. So the archive must hold twice that day's builds from earlier days, and a signature
-- that took up to a week to spread counts only after four weeks without it.
CREATE OR REPLACE MACRO _new_signatures() AS TABLE
WITH packages AS (
    SELECT archive, signature, package, min(date) AS since, count(*) AS failures
    FROM builds
    WHERE outcome = 'failure' AND signature IS NOT NULL AND _trusted(date) IS NOT NULL
    GROUP BY archive, signature, package
),
spread AS (
    SELECT
        archive, signature,
        min(since) AS first_seen,
        list_sort(list(since) FILTER (package IS NOT NULL))[_min_packages()] AS date,
        sum(failures)::BIGINT AS failures,
        count(package) AS packages
    FROM packages
    GROUP BY archive, signature
),
history AS (
    SELECT
        archive, date,
        min(date) OVER so_far AS first_day,
        count(*) AS builds_on_day,
        sum(count(*)) OVER so_far - count(*) AS builds_before
    FROM builds
    WHERE _trusted(date) IS NOT NULL
    GROUP BY archive, date
    WINDOW so_far AS (PARTITION BY archive ORDER BY date)
)
SELECT spread.*
FROM spread
JOIN history USING (archive, date)
WHERE builds_before >= 2 * builds_on_day
    AND (first_seen = date OR (first_seen > date - 7 AND first_seen >= first_day + 28));
