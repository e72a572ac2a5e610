# shellcheck shell=bash
# Functions shared by the scripts in this folder. Everything they say goes to standard error.

have() { command -v "$1" >/dev/null; }

fail() {
  echo "error: $*" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif have sudo; then
    sudo "$@"
  else
    fail "run this as root, then try again: $*"
  fi
}

apt_install() {
  # One broken third-party source should not stop the installation.
  as_root apt-get -q update || true
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qy -o DPkg::Lock::Timeout=300 install --no-install-recommends "$@"
}

# Looks in the same places as crates/store/src/managed/programs.rs.
have_postgres() {
  local program major
  for program in "$(command -v postgres)" /usr/lib/postgresql/*/bin/postgres /usr/pgsql-*/bin/postgres \
    /usr/lib/postgresql*/bin/postgres {/opt/homebrew,/usr/local,/home/linuxbrew/.linuxbrew}/opt/postgresql*/bin/postgres; do
    [ -x "$program" ] || continue
    major=$("$program" --version | sed -E 's/^[^0-9]*([0-9]+).*/\1/')
    [ "$major" -ge 15 ] && return 0
  done
  return 1
}

ensure_postgres() {
  have_postgres && return 0
  echo "PostgreSQL 15 or newer is missing. Installing it with the system's package manager." >&2
  if have apt-get; then
    apt_install postgresql
  elif have dnf; then
    as_root dnf install -y postgresql-server
  elif have zypper; then
    as_root zypper --non-interactive install postgresql-server
  elif have pacman; then
    as_root pacman -S --noconfirm --needed postgresql
  elif have apk; then
    as_root apk add postgresql
  elif have brew; then
    brew install postgresql@17
  fi >&2
  have_postgres || fail "this system offers no PostgreSQL 15 or newer. Get it from https://www.postgresql.org/download/"
}

require_cargo() {
  have cargo || fail "Rust is missing. Get it from https://rustup.rs"
}
