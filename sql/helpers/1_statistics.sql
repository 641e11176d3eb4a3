-- One end of the Wilson interval of hits / trials: the lower for a negative z. NULL without trials.
-- The ends are set outright, since rounding would put them a hair beyond the rate itself.
CREATE OR REPLACE MACRO _wilson(hits, trials, z) AS
CASE
    WHEN trials = 0 THEN NULL
    WHEN hits = 0 AND z < 0 THEN 0
    WHEN hits = trials AND z > 0 THEN 1
    ELSE (hits + z * z / 2 + z * sqrt(hits * (1 - hits / trials) + z * z / 4)) / (trials + z * z)
END;

-- Is a rate far above its baseline? Its lower end at three sigma must be over twice the baseline's upper end at 95%,
-- so thin data on either side stays quiet, however many days and classes are tried.
CREATE OR REPLACE MACRO _jumped(hits, trials, hits_before, trials_before) AS
hits >= 5 AND _wilson(hits, trials, -3e0) > 2 * _wilson(hits_before, trials_before, 1.959964e0);
