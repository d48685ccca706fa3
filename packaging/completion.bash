# Completion for roofline in bash. Commands and options come from the program's own --help.

_roofline_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$word")
}

# An empty reply leaves file names to the shell.
_roofline() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]} i

    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _roofline_offer "--help --version $("$program" --help 2>/dev/null |
            sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')"
        return
    fi
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -- ]] || continue
        if [[ $command == run && $word != */* ]] && ((i + 1 == COMP_CWORD)); then
            mapfile -t COMPREPLY < <(compgen -c -- "$word")
        fi
        return
    done
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    case $previous in
    --engine) _roofline_offer "auto counters instrument" ;;
    --kind) _roofline_offer "program regions functions loops" ;;
    --levels) _roofline_offer "l1 l2 l3 dram" ;;
    --precision) _roofline_offer "fp64 fp32 fp16 bf16" ;;
    --ceilings) _roofline_offer "usual none all" ;;
    --decimal) _roofline_offer "point comma" ;;
    *)
        [[ $word != -* ]] || _roofline_offer "$("$program" "$command" --help 2>/dev/null |
            sed -n 's/^  \(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p')"
        ;;
    esac
}

complete -o default -F _roofline roofline
