-- The administrator's page and the metrics look for what has failed, across all repositories.
create index builds_failed on builds (id) where state = 'failed';
create index deliveries_failed on deliveries (updated_at) where state = 'failed';
