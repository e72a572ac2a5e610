-- Owners, whose settings and tokens hold for every repository below their path, and tokens that only read.

create table owners (
    id bigint generated always as identity primary key,
    forge text not null,
    -- A leading part of repositories' paths. No repository refers to its owners, so a transfer needs only a new path.
    path text not null,
    settings jsonb not null default '{}',
    -- The keys that nothing below the owner can change.
    locked text[] not null default '{}',
    upload_token_hash bytea not null unique,
    created_at timestamptz not null default now()
);
create unique index owners_by_name on owners (forge, lower(path));

-- Ordered by byte, the paths below an owner are a range.
create index repos_by_owner on repos (forge, (lower(path) collate "C"));

-- The settings of the repository's owners, the nearest first, as they were when they last applied to this build.
alter table builds add inherited jsonb not null default '[]';

alter table server_audit_log add owner_id bigint references owners on delete set null;
create index server_audit_log_by_owner on server_audit_log (owner_id, id) where owner_id is not null;

create table read_tokens (
    id bigint generated always as identity primary key,
    repo_id bigint references repos on delete cascade,
    owner_id bigint references owners on delete cascade,
    name text not null,
    token_hash bytea not null unique,
    created_at timestamptz not null default now(),
    check (num_nonnulls(repo_id, owner_id) = 1)
);
create index read_tokens_by_repo on read_tokens (repo_id) where repo_id is not null;
create index read_tokens_by_owner on read_tokens (owner_id) where owner_id is not null;
