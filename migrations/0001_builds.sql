-- Repositories, their builds, and the content that builds are made of.
-- Every key begins with the repository's id, so deleting a repository is complete and the tables can be sharded on it.
-- Commit ids are ordered by byte, whatever the database's locale, so that a search by the first digits is a range.

-- What every server on this database must agree on, such as the hash of the administrator's token.
create table server_secrets (
    name text primary key,
    value bytea not null
);

create table repos (
    id bigint generated always as identity primary key,
    forge text not null,
    path text not null,
    visibility text not null check (visibility in ('public', 'private')),
    -- The first of these three that is set is the default branch.
    default_branch text,
    forge_default_branch text,
    seen_default_branch text,
    -- The forge's own id, which survives a rename.
    forge_repo_id text,
    settings jsonb not null default '{}',
    upload_token_hash bytea not null unique,
    created_at timestamptz not null default now()
);
create unique index repos_by_name on repos (forge, lower(path));

-- Chunks of reports, listings and file lists, and the manifests that name them. Compressed with zstd.
create table blobs (
    repo_id bigint not null references repos on delete cascade,
    address bytea not null,
    stored_at timestamptz not null default now(),
    -- The addresses of the blobs and the digests of the texts that it names, so that collecting garbage is SQL.
    refs bytea[] not null,
    data bytea not null,
    primary key (repo_id, address)
);
alter table blobs alter data set storage external, alter refs set storage external;

-- Source text as it was measured. Compressed with zstd.
create table texts (
    repo_id bigint not null references repos on delete cascade,
    -- 0, or the number of the pull request whose unverified upload brought it. No other build may use such a text.
    scope bigint not null,
    git_id bytea not null,
    md5 bytea not null,
    normalised bytea not null,
    stored_at timestamptz not null default now(),
    data bytea not null,
    primary key (repo_id, git_id, scope)
);
create index texts_by_md5 on texts (repo_id, md5);
alter table texts alter data set storage external;

-- One row for each parent of a commit. A root commit has one row with no parent.
create table ancestry (
    repo_id bigint not null references repos on delete cascade,
    sha text collate "C" not null,
    position smallint not null,
    parent text collate "C",
    primary key (repo_id, sha, position)
);
create index ancestry_children on ancestry (repo_id, parent);

create table builds (
    repo_id bigint not null references repos on delete cascade,
    id bigint generated always as identity unique,
    -- The tested commit or, for a client that sends none, whatever else tells its builds apart.
    commit_key text collate "C" not null,
    pull_request bigint,
    trust text not null check (trust in ('verified', 'unverified')),

    -- What uploads and the forge have said.
    sha text collate "C",
    parents text[],
    number text,
    service text,
    branch text,
    -- Set while it is a merge queue's build that has not yet joined this branch.
    queued_for text,
    head_sha text collate "C",
    target text,
    merge_base text,
    changed_paths text[],
    named_base jsonb,
    message text,
    committer text,
    committer_email text,
    settings_file text,
    tree bytea,
    -- The repository's settings, as they were when they last applied to this build.
    settings jsonb not null,
    created_at timestamptz not null,
    updated_at timestamptz not null,

    -- The plan. `base_id` is also set while the build only waits for that base.
    base_id bigint,
    base_from_branch boolean not null default false,
    -- The base that came from a branch, which is chosen once.
    fallback_id bigint,

    -- The results.
    state text not null check (state in ('open', 'processing', 'complete', 'incomplete', 'failed')),
    -- Whether `summary` and `figures` are those of a complete build.
    completed boolean not null default false,
    status jsonb not null,
    summary jsonb,
    figures jsonb,
    -- The blobs that `figures` names.
    roots bytea[] not null default '{}',
    computed_at timestamptz,

    primary key (repo_id, id),
    unique nulls not distinct (repo_id, commit_key, pull_request, trust)
);
create index builds_by_base on builds (repo_id, base_id) where base_id is not null;
create index builds_by_pull_request on builds (repo_id, pull_request, id) where pull_request is not null;
create index builds_by_head on builds (repo_id, head_sha) where head_sha is not null;
create index builds_queued on builds (repo_id, id) where queued_for is not null;

create table runs (
    repo_id bigint not null,
    build_id bigint not null,
    number text,
    started_at timestamptz not null,
    parallel boolean not null,
    finished_attempt integer,
    carry jsonb not null default '[]',
    nothing_to_measure boolean not null default false,
    unique nulls not distinct (repo_id, build_id, number),
    foreign key (repo_id, build_id) references builds (repo_id, id) on delete cascade
);
create index runs_by_number on runs (repo_id, number, started_at);
create index runs_open on runs (repo_id, started_at) where parallel and finished_attempt is null;

create table jobs (
    repo_id bigint not null,
    build_id bigint not null,
    id bigint generated always as identity unique,
    run text,
    attempt integer not null,
    flag text,
    name text,
    report bytea not null,
    files bigint not null,
    totals jsonb not null,
    received_at timestamptz not null,
    late boolean not null,
    service text,
    url text,
    warnings text[] not null,
    primary key (repo_id, build_id, id),
    foreign key (repo_id, build_id) references builds (repo_id, id) on delete cascade
);

create table branch_builds (
    repo_id bigint not null,
    branch text not null,
    build_id bigint not null,
    primary key (repo_id, branch, build_id),
    foreign key (repo_id, build_id) references builds (repo_id, id) on delete cascade
);
create index branch_builds_by_build on branch_builds (repo_id, build_id);

create table branches (
    repo_id bigint not null references repos on delete cascade,
    name text not null,
    -- The newest build that has been complete: the one that the badge shows.
    latest_id bigint,
    primary key (repo_id, name)
);

create table pull_requests (
    repo_id bigint not null references repos on delete cascade,
    number bigint not null,
    -- The build of its newest head.
    build_id bigint not null,
    title text,
    updated_at timestamptz not null,
    closed_at timestamptz,
    primary key (repo_id, number)
);
create index pull_requests_open on pull_requests (repo_id, updated_at) where closed_at is null;

-- News that would change a build's base: of a commit, by its short id, or of a branch, as `branch NAME`.
create table watches (
    repo_id bigint not null,
    topic text not null,
    build_id bigint not null,
    primary key (repo_id, topic, build_id),
    foreign key (repo_id, build_id) references builds (repo_id, id) on delete cascade
);
create index watches_by_build on watches (repo_id, build_id);

create table waivers (
    repo_id bigint not null references repos on delete cascade,
    -- The `head_sha` of a pull request's build, and otherwise the build's `commit_key`.
    commit_key text collate "C" not null,
    waiver jsonb not null,
    primary key (repo_id, commit_key)
);

-- Work to do. Asking again for work that is already there only changes its revision.
create sequence queue_revisions;
create table queue (
    repo_id bigint not null references repos on delete cascade,
    task text not null,
    subject bigint not null,
    revision bigint not null default nextval('queue_revisions'),
    run_at timestamptz not null,
    leased_until timestamptz,
    attempts integer not null default 0,
    last_error text,
    primary key (repo_id, task, subject)
);
create index queue_by_time on queue (run_at);
