-- Set on a build whose commit a force-push has taken off the branch. The branch's history leaves it out.
alter table branch_builds add dropped boolean not null default false;
create index branch_builds_dropped on branch_builds (repo_id, branch) where dropped;
