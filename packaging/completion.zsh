#compdef roofline
# Completion for roofline in zsh. Commands and options come from the program's own --help.

local program=${(Q)${words[1]/#\~/$HOME}} line action
local -a specs match mbegin mend
local -A choices=(
    engine 'auto counters instrument'
    kind 'program regions functions loops'
    levels 'l1 l2 l3 dram'
    precision 'fp64 fp32 fp16 bf16'
    ceilings 'usual none all'
    decimal 'point comma'
)

if ((CURRENT == 2)); then
    for line in ${(f)"$($program --help 2>/dev/null)"}; do
        [[ $line =~ '^  ([a-z]+)  +(.*)' ]] && specs+=("$match[1]:$match[2]")
    done
    specs+=('--help:List the commands' '--version:Print the version')
    _describe command specs
    return
fi

shift words
((CURRENT--))
for line in ${(f)"$($program $words[1] --help 2>/dev/null)"}; do
    [[ $line =~ '^  ((-.), )?--([a-z-]+)(=([^ ]+))? +(.*)' ]] || continue
    action=
    case $match[5] in
    '') ;;
    FILE* | DIR | PATH) action=":$match[5]:_files" ;;
    *) action=":$match[5]:${choices[$match[3]]:+($choices[$match[3]])}" ;;
    esac
    specs+=("*--$match[3]${action:+=}[$match[6]]$action")
    [[ -z $match[2] ]] || specs+=("*${match[2]}[$match[6]]$action")
done
if [[ $words[1] == run ]]; then
    _arguments -S $specs '(-)1:program:_command_names -e' '*:argument:_files'
else
    _arguments -S $specs '*:file:_files'
fi
