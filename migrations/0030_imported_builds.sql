-- Past totals from another service. Such a build is on no branch and its `commit_key` is no commit, so no search for a
-- base or a head finds it. It has no lines, and so counts as expired.
alter table builds
    add imported_from text,
    -- Set where the service gave a percentage and no counts.
    add imported_percent double precision;
create index builds_imported on builds (repo_id, created_at, id) where imported_from is not null;
create index builds_imported_by_branch on builds (repo_id, branch, created_at, id) where imported_from is not null;
-- A list of the newest uploads must not read through a long history that was imported after them.
create index builds_uploaded on builds (repo_id, id) where imported_from is null;

-- Where an import that was cut short goes on.
create table import_progress (
    repo_id bigint not null references repos on delete cascade,
    source_hash bytea not null,
    next_page bigint not null,
    primary key (repo_id, source_hash)
);
