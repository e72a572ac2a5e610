-- Outgoing webhooks, and what each has been sent.

create table webhooks (
    id bigint generated always as identity primary key,
    repo_id bigint references repos on delete cascade,
    owner_id bigint references owners on delete cascade,
    -- The only part of the address that is shown. The rest is often a credential.
    origin text not null,
    format text not null check (format in ('json', 'slack')),
    events text[] not null,
    -- The whole address and the signing secret, encrypted.
    sealed bytea not null,
    created_at timestamptz not null default now(),
    check (num_nonnulls(repo_id, owner_id) = 1)
);
create index webhooks_by_repo on webhooks (repo_id) where repo_id is not null;
create index webhooks_by_owner on webhooks (owner_id) where owner_id is not null;

-- The verdict and totals that webhooks last heard of, so that computing the build again repeats no event.
alter table builds add sent_to_webhooks jsonb;

-- A row means that the webhook last heard that the repository's default branch fails.
create table failing_branches (
    repo_id bigint not null references repos on delete cascade,
    webhook_id bigint not null references webhooks on delete cascade,
    primary key (webhook_id, repo_id)
);

create table webhook_deliveries (
    repo_id bigint not null references repos on delete cascade,
    id bigint generated always as identity,
    webhook_id bigint not null references webhooks on delete cascade,
    -- The same in every attempt, so that a receiver can tell a repeat.
    message_id text not null default 'msg_' || replace(gen_random_uuid()::text, '-', ''),
    event text not null,
    build_id bigint not null,
    verdict jsonb not null,
    raised_at timestamptz not null,
    -- The build's row at the time of the event. The first attempt replaces it with the body.
    snapshot jsonb,
    body text,
    state text not null default 'pending' check (state in ('pending', 'delivered', 'failed')),
    attempts integer not null default 0,
    last_error text,
    retry_at timestamptz,
    primary key (repo_id, id)
);
create index webhook_deliveries_by_webhook on webhook_deliveries (webhook_id, id);
create index webhook_deliveries_unsent on webhook_deliveries (webhook_id, repo_id, id) where state <> 'delivered';
