-- The record of what was done outside any repository, and forms that are safe to send twice.

create table server_audit_log (
    id bigint generated always as identity primary key,
    -- The person whose account it concerns.
    user_id bigint references users on delete set null,
    at timestamptz not null default now(),
    actor text not null,
    action text not null,
    detail text not null
);
create index server_audit_log_by_user on server_audit_log (user_id, id) where user_id is not null;

create table sent_forms (
    session bytea not null references sessions on delete cascade,
    form_hash bytea not null,
    sent_at timestamptz not null default now(),
    -- Null until the form is answered. It may show a token, so it is encrypted with a key that only the browser holds.
    reply bytea,
    primary key (session, form_hash)
);

create index sessions_by_user on sessions (user_id);

-- What a withdrawn grant ended must not come back with the next sign-in.
delete from sessions where user_id in (select id from users where forge_tokens is null);
delete from personal_tokens where user_id in (select id from users where forge_tokens is null);
