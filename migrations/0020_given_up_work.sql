-- Finding the lookups that were given up, to count them and to take them up again.
create index lookups_abandoned on lookups (repo_id, hold_until) where state = 'abandoned';
