<?php

function describe(string $what, int $km): string
{
    return "$what $km";
}

function fare(int $km): int
{
    return $km * 2;
}

function refund(int $km): string
{
    $notice = describe('refund', $km);
    return describe(
        $notice,
        $km,
    );
}

fare(3);
