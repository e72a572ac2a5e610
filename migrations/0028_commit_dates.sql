-- Who wrote a build's commit, and when it was committed. Both are null where neither an upload nor the forge has said.
alter table builds add author text, add committed_at timestamptz;

-- The build's `least(committed_at, created_at)`, so that a branch's history can be read in order of date.
alter table branch_builds add dated_at timestamptz not null default now();
update branch_builds set dated_at = (select created_at from builds where id = build_id);
create index branch_builds_by_date on branch_builds (repo_id, branch, dated_at, build_id) where not dropped;
