<?php

function toll(int $km): int
{
    return intdiv($km, 10); // unreported
}
