# Guards each line typed into fish. `shellguard init fish` prints this after setting __shellguard_program
# (the words that start shellguard), __shellguard_client (the native client) and __shellguard_shims (its entry of PATH).
#
# An event handler cannot stop a line, so the guard runs when Enter is pressed. fish_preexec covers other keys.
# Every name starts with __shellguard or __sg, so that no local hides one of the user's variables.

function __shellguard_call
    test -x $__shellguard_program[1] -a -e $__shellguard_program[3]; or return 0
    if test -x $__shellguard_client
        $__shellguard_client line $__shellguard_program $argv
    else
        $__shellguard_program $argv
    end
end

# Prints the line, then what decides its meaning: a kind and name, then a value.
function __shellguard_describe --argument-names __sg_line __sg_abbreviations
    printf '%s\0' "$__sg_line" preloads ''
    for __sg_name in CDPATH (string sub -l 4000 -- $__sg_line | string match -ar '(?<=\$)[A-Za-z]\w*')
        set -q $__sg_name; or continue
        if test (count $$__sg_name) = 1; and not contains $__sg_name argv status pipestatus
            printf '%s\0' "variable $__sg_name" $$__sg_name
        else
            printf '%s\0' "special $__sg_name" r
        end
    end
    set -l __sg_pending (string match -ar '[^\s;&|<>()\'"\\\\$]+' -- $__sg_line)
    set -l __sg_seen
    while set -q __sg_pending[1]
        set -l __sg_name $__sg_pending[1]
        set -e __sg_pending[1]
        contains -- $__sg_name $__sg_seen; and continue
        set -a __sg_seen $__sg_name
        if set -q __sg_seen[200]
            printf '%s\0' functions (functions -an | string join ' ')
            break
        end
        set -l __sg_value
        if test -n "$__sg_abbreviations"; and abbr -q -- $__sg_name
            set __sg_value (abbr --show | string replace -rf -- "^abbr .*?-- "(string escape --style=regex -- $__sg_name)' ' '' | string unescape)[1]
        else if functions -q -- $__sg_name
            # An alias is a function of one line that ends in $argv.
            set -l __sg_body (functions -- $__sg_name | string match -rv '^\s*(#.*)?$')[2..-2]
            set -q __sg_body[2]; or set __sg_value (string replace -rf '^\s*([^$]+) \$argv;?\s*$' '$1' -- $__sg_body[1] '')
            # fish's own wrappers, such as cd and ls, do what their names say.
            if test -z "$__sg_value"; and not string match -qr "^(embedded:|$__fish_data_dir/)" -- (functions --details -- $__sg_name)
                printf '%s\0' "function $__sg_name" ''
            end
        end
        if test -n "$__sg_value"
            printf '%s\0' "alias $__sg_name" $__sg_value
            set -a __sg_pending (string split -n ' ' -- $__sg_value)
        end
    end
end

function __shellguard_begin --argument-names __sg_line __sg_abbreviations __sg_approved
    __shellguard_finish ''
    __shellguard_describe $__sg_line "$__sg_abbreviations" 2>/dev/null |
        __shellguard_call begin fish $fish_pid "$__shellguard_said" "$__sg_approved" | read -lz __sg_reply
    set -l __sg_status $pipestatus[2]
    eval $__sg_reply
    set -g __shellguard_line $__sg_line
    set -g __shellguard_jobs $last_pid
    jobs -q; and set -p __shellguard_jobs (jobs -p)
    # 124 is a question, 125 a refusal and 130 an interrupt. After any other failure the line runs.
    test $__sg_status = 124; and set -g __shellguard_asked $__sg_line
    not contains $__sg_status 124 125 130
end

# What the replies call.
function __shellguard_opened
    set -g __shellguard_token $argv[1]
    set -g __shellguard_outer $SHELLGUARD_CHECKPOINT
    set -gx SHELLGUARD_CHECKPOINT $argv[1]
end
function __shellguard_heard
    set -g __shellguard_said $argv[1]
end
function __shellguard_shims
    set -g __shellguard_shims $argv[1]
    set -gx PATH $argv[1] $PATH
end
function __shellguard_preload
    set -g __shellguard_preloaded yes
    set -g __shellguard_outer_touches $SHELLGUARD_TOUCHES
    set -gx LD_PRELOAD $argv[1]
    set -gx SHELLGUARD_TOUCHES $argv[2]
end
function __shellguard_waiting
    set -g __shellguard_waiting $argv[1]
end
function __shellguard_say
    set -ga __shellguard_messages $argv[1]
end

function __shellguard_tell
    set -q __shellguard_messages[1]; and printf '%s\n' $__shellguard_messages >&2
    set -g __shellguard_messages
end

# Only our own entry goes, so what the line did to LD_PRELOAD stays. Inside a guarded command, that one's comes back.
function __shellguard_unload
    set -eg __shellguard_preloaded
    if test -n "$__shellguard_outer_touches"
        set -gx SHELLGUARD_TOUCHES $__shellguard_outer_touches
        return 0
    end
    set -gx LD_PRELOAD (string split -n : -- $LD_PRELOAD '' | string match -v '*/shellguard-preload*.so' | string join :)
    test -n "$LD_PRELOAD"; or set -eg LD_PRELOAD
    set -eg SHELLGUARD_TOUCHES
end

function __shellguard_finish --argument-names __sg_status
    set -l __sg_token $__shellguard_token
    set -l __sg_line $__shellguard_line
    set -g __shellguard_token
    set -g __shellguard_line
    set -q __shellguard_preloaded; and __shellguard_unload
    # Only our own entry goes, so what the line did to PATH stays. A saved PATH can bring it back lines later.
    while contains -- $__shellguard_shims $PATH
        set -e PATH[(contains -i -- $__shellguard_shims $PATH)]
    end
    if test -n "$__sg_token"
        set -eg SHELLGUARD_CHECKPOINT
        test -n "$__shellguard_outer"; and set -gx SHELLGUARD_CHECKPOINT $__shellguard_outer
    else if test -z "$__shellguard_waiting"; or not string match -qr 'fg|wait' -- "$__sg_line"
        return 0
    end
    set -l __sg_jobs $last_pid
    jobs -q; and set -p __sg_jobs (jobs -p)
    __shellguard_call finish "$__sg_token" "$__sg_status" "$__shellguard_jobs" "$__sg_jobs" "$__shellguard_waiting" </dev/null | source
end

# Takes what the key was bound to. `read` shares the bindings, and its input is no command.
function __shellguard_enter
    set -l __sg_line (commandline | string collect)
    if set -q __shellguard_is_reading; and not commandline --paging-mode; and commandline --is-valid
        set -l __sg_approved
        test "$__sg_line" = "$__shellguard_asked"; and set __sg_approved yes
        set -g __shellguard_asked
        if not __shellguard_begin $__sg_line yes "$__sg_approved"
            # The line stays in the editor, below the reason.
            set -g __shellguard_line
            echo >&2
            __shellguard_tell
            string repeat -N -n (math (count (fish_prompt) (commandline)) - 2) \n >&2
            commandline -f repaint
            return
        end
        set -g __shellguard_approved $__sg_approved
    end
    if set -q argv[1]
        $argv
    else
        commandline -f execute
    end
end

function __shellguard_before --on-event fish_preexec
    set -eg __shellguard_is_reading
    # Another key started the line, or an abbreviation has changed it.
    if test "$argv[1]" != "$__shellguard_line"
        set -q __shellguard_line[1]; and set -g __shellguard_messages
        __shellguard_begin $argv[1] '' "$__shellguard_approved"
        or __shellguard_say 'shellguard: warning: only Enter can hold a line back in fish, so it runs without undo'
    end
    set -g __shellguard_approved
    __shellguard_tell
end

function __shellguard_after --on-event fish_postexec --on-event fish_exit
    set -l __sg_status $status
    # fish sets no status for a job that is suspended.
    jobs -q; and jobs --last | string match -q '*stopped*'; and not contains -- (jobs --last -p)[1] $__shellguard_jobs; and set __sg_status 148
    __shellguard_finish $__sg_status
end

# Changing the key bindings erases ours, so look at each prompt.
function __shellguard_ready --on-event fish_prompt
    __shellguard_finish ''
    set -g __shellguard_is_reading
    set -g __shellguard_asked
    set -l __sg_bindings (bind --user)
    test "$fish_key_bindings $__sg_bindings" = "$__shellguard_bindings"; and return
    for __sg_mode in default insert
        set -l __sg_next
        test $__sg_mode = default -a "$fish_key_bindings" = fish_vi_key_bindings; and set __sg_next -m insert
        for __sg_key in \r \n
            set -l __sg_bound (bind --user -M $__sg_mode $__sg_key 2>/dev/null)
            string match -q '*__shellguard_enter*' -- "$__sg_bound"; and continue
            # A binding of the user's is kept if it is one function, and otherwise left alone.
            set -l __sg_theirs (string replace -r '^bind (-[Mm] \S+ )*\S+ ' '' -- $__sg_bound '')[1]
            if test -z "$__sg_theirs" -o "$__sg_theirs" = execute
                bind -M $__sg_mode $__sg_next $__sg_key __shellguard_enter
            else if functions -q -- $__sg_theirs
                bind -M $__sg_mode $__sg_next $__sg_key "__shellguard_enter $__sg_theirs"
            end
        end
    end
    set __sg_bindings (bind --user)
    set -g __shellguard_bindings "$fish_key_bindings $__sg_bindings"
end

# `exec fish` never reaches a prompt, so the new shell closes that line.
if test -z "$__shellguard_token"; and string match -q "line-$fish_pid-*" -- "$SHELLGUARD_CHECKPOINT"
    set -g __shellguard_token $SHELLGUARD_CHECKPOINT
    set -g __shellguard_preloaded yes
    __shellguard_finish 0
end
