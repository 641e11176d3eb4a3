-- The figures of each new signature of _signs.
SELECT sample, new.date, signature, first_seen, failures, packages
FROM _signs
JOIN _new_signatures() AS new USING (archive, signature)
WHERE kind = 'new_signature';
