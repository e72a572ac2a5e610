-- People, their credentials, uploads from forks, and the record of what maintainers did.

create table users (
    id bigint generated always as identity primary key,
    forge text not null,
    -- The forge's own id, which survives a change of login.
    forge_user_id bigint not null,
    login text not null,
    -- Encrypted with a key that the database never sees. Null once the forge has withdrawn them.
    forge_tokens bytea,
    signed_in_at timestamptz not null default now(),
    unique (forge, forge_user_id)
);

create table sessions (
    id_hash bytea primary key,
    -- Null for the administrator.
    user_id bigint references users on delete cascade,
    expires_at timestamptz not null
);
create index sessions_by_expiry on sessions (expires_at);

create table personal_tokens (
    user_id bigint not null references users on delete cascade,
    id bigint generated always as identity,
    name text not null,
    token_hash bytea not null unique,
    created_at timestamptz not null default now(),
    primary key (user_id, id)
);

-- A column, so that no settings file can turn it on.
alter table repos add fork_uploads boolean not null default false;
create index repos_open_to_forks on repos (lower(path)) where fork_uploads;
create index repos_for_ci_tokens on repos (forge, forge_repo_id);

-- What uploads with no token have sent on the latest day that there was one.
create table fork_usage (
    repo_id bigint primary key references repos on delete cascade,
    day date not null,
    bytes bigint not null
);

create table audit_log (
    repo_id bigint not null references repos on delete cascade,
    id bigint generated always as identity,
    at timestamptz not null,
    actor text not null,
    action text not null,
    detail text not null,
    primary key (repo_id, id)
);
