-- Where a test merge may have been tested: what the target had changed since the merge base. Null if that is unknown.
alter table lookups add target_changes jsonb;
