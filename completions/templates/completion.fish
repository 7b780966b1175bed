# fish completions for shellguard.
# @NOTICE@

# Prints the finished words that are neither options nor their values. Takes the options that have a value.
function __shellguard_operands
    set -l words (commandline -opc)[2..]
    while set -q words[1]
        if test "$words[1]" = --
            string join \n -- $words[2..]
            return
        else if contains -- $words[1] $argv
            set -e words[1]
        else if not string match -q -- '-*' $words[1]
            echo $words[1]
        end
        set -e words[1]
    end
end

# Whether the cursor is in the command /PATH, at an operand: a number, a number and later ones (2+), or any.
function __shellguard_at --argument-names path position
    set -l command (string split -n / -- $path)
    set -l typed (commandline -opc)
    set -q command[1]; and test "$typed[2]" != $command[1]; and return 1
    set -l operands (__shellguard_operands $argv[3..])
    for name in $command
        test "$operands[1]" = $name; or return 1
        set -e operands[1]
    end
    set -l here (math (count $operands) + 1)
    switch $position
        case any
            set -q command[1]; or test $here = 1
        case '*+'
            test $here -ge (string trim -c + -- $position)
        case '*'
            test $here = $position
    end
end

function __shellguard_offer --argument-names kind
    switch $kind
        case 'choice,*'
            string join \n -- (string split , -- $kind)[2..]
        case file
            __fish_complete_path (commandline -ct)
        case checkpoint-or-file
            __fish_complete_path (commandline -ct) | read -lz files
            shellguard candidates checkpoint 2>/dev/null
            printf %s $files
        case checkpoint agent session turn
            shellguard candidates $kind 2>/dev/null
        case command
            complete -C (string join ' ' -- (string escape -- (__shellguard_operands $argv[2..])[2..]) (commandline -ct)'')
    end
end

complete -c shellguard -e
complete -c shellguard -f
# @TABLE@
