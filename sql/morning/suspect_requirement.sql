-- The figures of each suspect requirement of _signs.
SELECT
    sample, suspect.requirement, version, previous_version, first_seen, failures, packages, builds, rate, rate_before,
    share_naming_it
FROM _signs AS sign
JOIN suspect_requirements AS suspect USING (error_class)
WHERE kind = 'suspect_requirement' AND sign.requirement = suspect.requirement || ' ' || version;
