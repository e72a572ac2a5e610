-- What the forges have told, and what they are told.

alter table repos
    add forge_is_private boolean,
    add forge_read_at timestamptz;
create index repos_by_forge_id on repos (forge, forge_repo_id) where forge_repo_id is not null;

-- Where renamed repositories were, in lower case, so that their badges and links go on working.
create table former_paths (
    repo_id bigint not null references repos on delete cascade,
    forge text not null,
    path text not null,
    primary key (repo_id, path),
    unique (forge, path)
);

-- Set on a push's build whose commit is the head of this pull request, where CI runs only on push. The build is judged
-- and reported as the pull request's, and stays on its branch.
alter table builds add judged_as bigint;
create index builds_judged_as on builds (repo_id, judged_as, id) where judged_as is not null;

-- Asking the forge about a build's commit and pull request.
create table lookups (
    repo_id bigint not null,
    build_id bigint not null,
    state text not null check (state in ('asking', 'answered', 'abandoned')),
    -- Computing waits for the first answer until then.
    hold_until timestamptz not null,
    attempts integer not null,
    last_error text,
    -- The paths that differ from the commit `changes_since`.
    changes_since text,
    changes jsonb,
    primary key (repo_id, build_id),
    foreign key (repo_id, build_id) references builds (repo_id, id) on delete cascade
);

-- What the forge had for a build's file, where the upload's digest does not lead to the text.
create table forge_files (
    repo_id bigint not null,
    build_id bigint not null,
    -- A path can be too long for an index.
    path_hash bytea not null,
    -- Null if it had nothing, or not the text that was measured.
    git_id bytea,
    fetched_at timestamptz not null,
    primary key (repo_id, build_id, path_hash),
    foreign key (repo_id, build_id) references builds (repo_id, id) on delete cascade
);

-- The outbox: one row for each place on a forge that shows a result. What to show there is worked out when it is sent.
create table deliveries (
    repo_id bigint not null,
    id bigint generated always as identity,
    kind text not null check (kind in ('status', 'comment', 'check_run')),
    -- The pull request's number for a comment, and otherwise the commit.
    subject text collate "C" not null,
    -- The build that last asked for it.
    build_id bigint not null,
    state text not null default 'pending' check (state in ('pending', 'delivered', 'skipped', 'failed')),
    attempts integer not null default 0,
    last_error text,
    retry_at timestamptz,
    updated_at timestamptz not null,
    -- What the forge is known to show, so that nothing is announced twice.
    shown jsonb not null default '{}',
    -- Set by a maintainer's retry, which sends even that again.
    resend boolean not null default false,
    primary key (repo_id, id),
    unique (repo_id, kind, subject),
    foreign key (repo_id, build_id) references builds (repo_id, id) on delete cascade
);
create index deliveries_by_build on deliveries (repo_id, build_id);
