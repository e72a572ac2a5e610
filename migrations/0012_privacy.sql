-- A repository is public only while its forge shows it as public, unless a maintainer has confirmed otherwise.

alter table repos
    -- When the forge last showed it as public. Null if it has not, or has since hidden it.
    add forge_public_at timestamptz,
    -- A maintainer made it public while the forge did not show it so.
    add public_anyway boolean not null default false;
