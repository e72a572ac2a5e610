-- `seen_default_branch` is the one that an uploader's clone names, else `main` or `master`, else the one with the most builds.
alter table repos add default_named_by_clone boolean not null default false;

-- It used to stay at the first branch that was uploaded.
update repos set seen_default_branch = coalesce((
    select branch from branch_builds where repo_id = repos.id
    group by branch order by count(*) desc, branch = seen_default_branch desc, branch limit 1), seen_default_branch)
where seen_default_branch not in ('main', 'master');
