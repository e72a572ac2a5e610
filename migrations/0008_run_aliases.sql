-- The first `service_job_id` of a run that also has a `service_number`. A finish call may name either.
alter table runs add column alias text;
create index runs_by_alias on runs (repo_id, alias, started_at) where alias is not null;
