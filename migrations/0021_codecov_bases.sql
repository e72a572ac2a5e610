-- The base that `codecovcli pr-base-picking` named for a pull request.
create table picked_bases (
    repo_id bigint not null references repos on delete cascade,
    pull_request bigint not null,
    sha text not null,
    picked_at timestamptz not null,
    primary key (repo_id, pull_request)
);

-- The upload named the pull request's head, but CI may have tested its merge with newer commits of the target.
alter table lookups add may_be_test_merge boolean not null default false;
