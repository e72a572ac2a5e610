-- The administrator's page and the metrics look for failed builds across all repositories.
create index builds_failed on builds (id) where state = 'failed';
