-- Narrows a connection to one archive, and to what had been built by the end of one day; NULL narrows nothing.
-- A temporary view hides the table of the same name, so every view then answers as it would have that morning.
-- The files of this folder are for check, metrics, report and show: connect() does not pay to bind them.
CREATE TEMP MACRO _in_scope(archive, date) AS
coalesce(archive = _archive(), true) AND coalesce(_trusted(date) <= _last_day(), true);

-- A build whose log shows no date is judged on its file's day. The union spares the others a join.
CREATE TEMP VIEW _all_builds AS
SELECT *, false AS dated_by_file FROM memory.main.builds WHERE date IS NOT NULL
UNION ALL
SELECT undated.* REPLACE (written_at AS started_at, written_at::DATE AS date), written_at IS NOT NULL
FROM (FROM memory.main.builds WHERE date IS NULL) AS undated
LEFT JOIN (FROM _file_times() WHERE _trusted(written_at::DATE) IS NOT NULL) USING (log_id);

CREATE TEMP VIEW builds AS
SELECT * FROM _all_builds WHERE _in_scope(archive, date);

CREATE TEMP VIEW requirements AS
SELECT *
FROM memory.main.requirements
ANTI JOIN (SELECT log_id, run FROM _all_builds WHERE NOT _in_scope(archive, date)) USING (log_id, run);

-- The farm's times are UTC and a builder's are not, so later rows stay to name the builder, but with no verdict.
CREATE TEMP VIEW farm_builds AS
SELECT * REPLACE (CASE WHEN _in_scope(archive, built_at::DATE) THEN status END AS status)
FROM memory.main.farm_builds
WHERE _in_scope(archive, NULL::DATE);

-- Advice is followed today, whatever day it is about, so it must know of the wheels that were built since.
CREATE TEMP MACRO _wheels() AS TABLE
SELECT archive, package, version FROM memory.main.builds WHERE outcome = 'success'
UNION ALL
SELECT archive, package, version FROM memory.main.farm_builds WHERE status;
