-- A waiver also holds for its head's other test merges, merge queue build and merge, while they have no other findings.
alter table waivers
    -- The builds that a maintainer waived. It holds for these whatever they find.
    add build_ids bigint[] not null default '{}',
    -- Hashes of the checks and the lines that were let through.
    add faults bigint[] not null default '{}';
update waivers w set build_ids = array(select id from builds where repo_id = w.repo_id and head_sha = w.commit_key);

-- The pull request that a push's build merges, as its merge queue branch or its subject says.
alter table builds add merged_pull bigint;
create index builds_by_merged_pull on builds (repo_id, merged_pull) where merged_pull is not null;
