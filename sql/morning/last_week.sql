-- The first of each archive's last seven days of builds.
SELECT archive, min(date) AS since
FROM (
    FROM (SELECT DISTINCT archive, date FROM builds WHERE _trusted(date) IS NOT NULL)
    QUALIFY row_number() OVER (PARTITION BY archive ORDER BY date DESC) <= 7
)
GROUP BY archive;
