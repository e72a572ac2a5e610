#!/usr/bin/env bash
# Writes LANGUAGE/before.report and after.report again, for the languages given or for all, by running each program
# under its usual coverage tool. No run loads the file about tolls.
#
# Needs coverage.py, nyc, c8, tsc, go, gcc, g++, rustc with the llvm-profdata and llvm-cov of its LLVM, javac, kotlinc,
# and Debian's libjacoco-java, ruby-simplecov, php-pcov and php-codecoverage.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Each of these runs in a copy of the program, and prints the report.
measure_python() {
    coverage run tickets.py
    coverage lcov -q -o lcov.info
    cat lcov.info
}

measure_javascript() {
    nyc --reporter lcovonly node tickets.js
    cat coverage/lcov.info
}

measure_typescript() {
    tsc --sourceMap --target es2020 --module commonjs --outDir out tickets.ts
    c8 --reporter lcovonly node out/tickets.js
    cat coverage/lcov.info
}

measure_go() {
    go test -coverprofile go.out . >&2
    cat go.out
}

measure_rust() {
    rustc --edition 2021 --test -C instrument-coverage tickets.rs
    LLVM_PROFILE_FILE=run.profraw ./tickets >&2
    llvm-profdata merge run.profraw -o run.profdata
    llvm-cov export tickets -instr-profile run.profdata -format lcov
}

gcov_report() {
    "$1" --coverage "$2" -o tickets
    ./tickets
    gcov --json-format --stdout tickets.gcda
}

measure_c() { gcov_report gcc tickets.c; }

measure_cpp() { gcov_report g++ tickets.cpp; }

jacoco_report() {
    local jars=/usr/share/java
    jar xf $jars/org.jacoco.agent.jar jacocoagent.jar
    java "-javaagent:jacocoagent.jar=includes=Tickets*" -cp classes "$1"
    java -cp $jars/org.jacoco.core.jar:$jars/org.jacoco.report.jar:$jars/asm-all.jar "$here/JacocoReport.java"
}

measure_java() {
    javac --release 11 -d classes Tickets.java
    jacoco_report Tickets
}

measure_kotlin() {
    kotlinc -jvm-target 11 -d classes Tickets.kt
    jacoco_report TicketsKt
}

measure_ruby() {
    ruby -r simplecov -e 'SimpleCov.start { formatter SimpleCov::Formatter::SimpleFormatter }; load "./tickets.rb"' >&2
    cat coverage/.resultset.json
}

measure_php() {
    php -d pcov.enabled=1 -d pcov.directory=. <<'PHP'
<?php
use SebastianBergmann\CodeCoverage\{CodeCoverage, Driver\Selector, Filter, Report\Clover};
require 'SebastianBergmann/CodeCoverage/autoload.php';
$filter = new Filter;
$filter->includeFile('tickets.php');
$coverage = new CodeCoverage((new Selector)->forLineCoverage($filter), $filter);
$coverage->start('tickets');
require 'tickets.php';
$coverage->stop();
echo (new Clover)->process($coverage);
PHP
}

[ $# -gt 0 ] || set -- c cpp go java javascript kotlin php python ruby rust typescript
for language in "$@"; do
    for side in before after; do
        rm -rf "$scratch/tickets"
        cp -r "$here/$language/$side" "$scratch/tickets"
        (cd "$scratch/tickets" && "measure_$language") | sed "s|$scratch|/ci|g" >"$here/$language/$side.report"
    done
done
