<?php

function describe(string $what, int $km): string
{
    return "$what $km";
}

function fare(int $km): int
{
    if ($km > 100) {
        return 150; // untested
    }
    return $km * 2;
}

function refund(int $km): string
{
    // The notice comes first.
    $notice = describe(
        "refund",
        $km,
    );
    return describe(
        $notice,
        $km + 1, // edited
    );
}

// coverline: ignore needs a printer
function printTicket(int $km): void
{
    echo describe("ticket", $km);
}

fare(3);
