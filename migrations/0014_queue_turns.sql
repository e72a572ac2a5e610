-- Leases with an owner, and a queue in which repositories take turns.

alter table queue
    -- Names the claim that holds the lease. It comes from `queue_revisions`.
    add lease bigint,
    -- 0 for what someone is waiting for, and 1 for recomputation.
    add priority smallint not null default 0;
drop index queue_by_time;
create index queue_by_turn on queue (task, priority, repo_id, run_at);

-- Changed settings apply to these, whether they are queued or wait for their base.
create index builds_under_way on builds (repo_id, id) where not completed and state in ('open', 'processing');
