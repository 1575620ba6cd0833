# _aclshim_prepend VARIABLE DIRECTORY moves the directory to the front of a search path.
_aclshim_prepend() {
    local rest entry joined="$2"
    eval "rest=\${$1:-}:"
    while [ -n "$rest" ]; do
        entry=${rest%%:*}
        rest=${rest#*:}
        if [ -n "$entry" ] && [ "$entry" != "$2" ]; then
            joined="$joined:$entry"
        fi
    done
    export "$1=$joined"
}
