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

# serve_demo EXECUTABLE FOLDER: serves the demo from a new data directory until stop_demo. Sets $server to its address,
# and $demo to that of the repository's page.
serve_demo() {
  export COVERLINE_ADMIN_TOKEN=only-for-a-scratch-server COVERLINE_DATA_DIR=$2/data
  unset COVERLINE_DATABASE_URL COVERLINE_PUBLIC_URL COVERLINE_CONFIG COVERLINE_ROLE
  # Under root, PostgreSQL runs as another account.
  chmod a+x "$2"
  : >"$2/printed"
  (cd "$2" && exec "$1" serve --demo --listen 127.0.0.1:0 >printed) &
  demo_pid=$!
  until demo=$(sed -n 's/^The demo is at //p' "$2/printed") && [ -n "$demo" ]; do
    kill -0 "$demo_pid" 2>/dev/null || fail "the server stopped before it served the demo"
    sleep 0.2
  done
  # shellcheck disable=SC2034
  server=$(sed -n 's/^Coverline is running at //p' "$2/printed")
}

stop_demo() {
  [ -n "${demo_pid:-}" ] && kill "$demo_pid" 2>/dev/null && wait "$demo_pid"
  demo_pid=
}

fetch() { curl --fail --silent --show-error --noproxy '*' "$@"; }
