# Source this to use ATB. --cxx_abi=0|1 is the program's _GLIBCXX_USE_CXX11_ABI; the default is that
# of the installed PyTorch, else 1.

if [ -z "${BASH_VERSION:-}${ZSH_VERSION:-}" ]; then
    echo 'set_env.sh finds its directory only in bash and zsh; here, use eval "$(aclshim env)"' >&2
    return 1
fi

_aclshim_use_atb() {
    local here abi='' argument
    here=$(CDPATH='' cd -- "$(dirname -- "$1")" >/dev/null && pwd -P)
    # A script sourced without arguments sees those of its caller, so others are not errors.
    for argument in "$@"; do
        case $argument in
        --cxx_abi=[01]) abi=${argument#*=} ;;
        --cxx_abi*)
            echo "set_env.sh: $argument is neither --cxx_abi=0 nor --cxx_abi=1" >&2
            return 1
            ;;
        esac
    done
    if [ -z "$abi" ]; then
        abi=$(python3 -c 'import torch; print(int(torch.compiled_with_cxx11_abi()))' 2>/dev/null) ||
            abi=1
    fi
    export ATB_HOME_PATH="$here/latest/atb/cxx_abi_$abi"
    . "$here/../../bin/prepend_path.sh"
    _aclshim_prepend LD_LIBRARY_PATH "$ATB_HOME_PATH/lib"
}

_aclshim_use_atb "${BASH_SOURCE:-$0}" "$@"
