-- What Codecov's uploader has said of a commit, kept until the uploads for it come in requests of their own.
create table announced_commits (
    repo_id bigint not null references repos on delete cascade,
    sha text collate "C" not null,
    -- A push and a pull request can announce the same commit at the same time.
    run text,
    facts jsonb not null,
    announced_at timestamptz not null default now(),
    -- What is said with no token must not steer an upload that has one.
    trust text not null default 'verified' check (trust in ('verified', 'unverified')),
    unique nulls not distinct (repo_id, sha, trust, run)
);
create index announced_commits_by_age on announced_commits (repo_id, announced_at);
