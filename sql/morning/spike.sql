-- The figures of each spike of _signs, on its sample's day: those of the class if that spiked, else of the signature.
SELECT DISTINCT ON (sign.sample)
    sign.sample, spike.date, spike.signature, failures, packages, builds, rate, trailing_rate
FROM _signs AS sign
JOIN error_spikes AS spike USING (archive, date, error_class)
WHERE sign.kind = 'spike' AND (spike.kind = 'class' OR spike.signature = sign.signature)
ORDER BY spike.kind;
