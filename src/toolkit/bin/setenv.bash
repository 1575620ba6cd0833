# The older name of set_env.sh.
. "$(dirname -- "${BASH_SOURCE:-$0}")/../set_env.sh" "$@"
