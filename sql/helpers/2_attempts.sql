-- The day, or NULL if it comes from a wrong clock: before pip was written, or after tomorrow in UTC.
CREATE OR REPLACE MACRO _trusted(day) AS
CASE WHEN day BETWEEN DATE '2008-01-01' AND make_timestamp(epoch_us(now()))::DATE + 1 THEN day END;

-- Did a build fail through the farm's trouble, which a retry may cure? The rule that named the cause says so, or else
-- its category. A full disk cuts a log short, so that it shows no cause at all.
CREATE OR REPLACE MACRO _is_farm_trouble(outcome, transient, error_category, error_class, log_outcome, outcome_source, cut) AS
outcome = 'failure' AND coalesce(
    coalesce(transient, error_category = 'infrastructure')
        OR (log_outcome = 'incomplete' AND (error_class = 'unclassified' OR outcome_source IS NULL))
        OR (cut AND error_class = 'unclassified'),
    false
);

CREATE OR REPLACE MACRO _blamed() AS TABLE
SELECT *, _is_farm_trouble(outcome, transient, error_category, error_class, log_outcome, outcome_source, cut) AS farm_trouble
FROM builds;

-- Builds that name a package, each with a number that puts it in order: by time, then by the farm's id, then by run.
-- Undated logs come first, as they are from pips before 19. So do those from a wrong clock.
CREATE OR REPLACE MACRO _attempts() AS TABLE
SELECT
    *,
    (CASE WHEN _trusted(date) IS NULL THEN 0 ELSE epoch_ms(coalesce(started_at, date::TIMESTAMP)) END::HUGEINT << 64)
        + (coalesce(build_id, 0)::HUGEINT << 20) + run AS sequence
FROM _blamed()
WHERE package IS NOT NULL;

-- Is one sequence later than another? Where either has no time, the farm's ids tell, if both have one.
CREATE OR REPLACE MACRO _later(one, other) AS
CASE
    WHEN least(one, other) >> 64 = 0 AND least(one % (1::HUGEINT << 64), other % (1::HUGEINT << 64)) >> 20 > 0
        THEN one % (1::HUGEINT << 64) > other % (1::HUGEINT << 64)
    ELSE one > other
END;
