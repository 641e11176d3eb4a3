-- Builds that name a package, each with a number that puts it in order: by time, then by the farm's id, then by run.
-- Undated logs come first, as they are from pips before 19.
CREATE OR REPLACE VIEW _attempts AS
SELECT
    *,
    (coalesce(epoch_ms(started_at), epoch_ms(date::TIMESTAMP), 0)::HUGEINT << 64)
        + (coalesce(build_id, 0)::HUGEINT << 20) + run AS sequence
FROM builds
WHERE package IS NOT NULL;
