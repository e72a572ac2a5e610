#!/usr/bin/env node
// Runs the executable for this machine. Each is in `executables`, named for its Rust target.
"use strict";

const { spawn } = require("node:child_process");
const { readdirSync } = require("node:fs");
const { constants } = require("node:os");
const { join } = require("node:path");

/** Rust's word for each of Node's that differs. @type {Record<string, string>} */
const RUST_NAMES = { x64: "x86_64", arm64: "aarch64", win32: "windows" };
/** @type {NodeJS.Signals[]} */
const FORWARDED_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(2);
}

const folder = join(__dirname, "executables");
const words = [process.arch, process.platform].map((word) => RUST_NAMES[word] ?? word);
const file = readdirSync(folder).find((name) => words.every((word) => name.split("-").includes(word)));
if (!file) fail(`this package has no uploader for ${process.platform} on ${process.arch}; build one with cargo`);

const child = spawn(join(folder, file), process.argv.slice(2), { stdio: "inherit" });
for (const signal of FORWARDED_SIGNALS) process.on(signal, () => child.kill(signal));
child.on("error", (error) => fail(`cannot run ${file}: ${error.message}`));
child.on("exit", (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : (status ?? 1)));
