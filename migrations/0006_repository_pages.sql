-- What badges and a repository's pages need.

-- A private repository's badge token is derived from this, so raising it retires the token.
alter table repos add column badge_generation bigint not null default 0;
-- Older addresses name no forge, and the list of repositories is in this order.
create index repos_by_path on repos (lower(path), forge);
-- Where a chart's time range begins.
create index builds_by_first_upload on builds (repo_id, created_at);
-- Coveralls' addresses name a build by its commit alone.
create index builds_by_commit on builds (sha);
create index branches_by_activity on branches (repo_id, coalesce(latest_id, 0), name);
