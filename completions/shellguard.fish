# fish completions for shellguard.
# Generated from the command line by `python -m completions.generate`. Do not edit.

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
complete -c shellguard -n '__shellguard_at / 1' -a undo -d 'Take back a command, and keep what came after it'
complete -c shellguard -n '__shellguard_at / 1' -a summary -d 'Say what happened, what is lost, and how to get it back'
complete -c shellguard -n '__shellguard_at / 1' -a find -d 'List saved versions of files, newest first'
complete -c shellguard -n '__shellguard_at / 1' -a restore -d 'Bring back a saved version of files or folders'
complete -c shellguard -n '__shellguard_at / 1' -a cat -d 'Print a saved version of a file'
complete -c shellguard -n '__shellguard_at / 1' -a redo -d 'Take back the latest undo or rollback'
complete -c shellguard -n '__shellguard_at / 1' -a rollback -d 'Take back a command and every later one in its project'
complete -c shellguard -n '__shellguard_at / 1' -a log -d 'List the commands that changed something, newest first'
complete -c shellguard -n '__shellguard_at / 1' -a show -d 'Show what a command, turn or session changed, as a patch'
complete -c shellguard -n '__shellguard_at / 1' -a diff -d 'Compare the files now with before a command, turn or session'
complete -c shellguard -n '__shellguard_at / 1' -a ui -d 'Open a live timeline in the browser, with diffs and undo'
complete -c shellguard -n '__shellguard_at / 1' -a run -d 'Save what a command may destroy, then run it unchanged'
complete -c shellguard -n '__shellguard_at / 1' -a explain -d 'Say what would be destroyed, saved and flagged'
complete -c shellguard -n '__shellguard_at / 1' -a snapshot -d 'Save the whole project, as a point to roll back to'
complete -c shellguard -n '__shellguard_at / 1' -a edit -d 'Apply exact replacements to a file, all or none'
complete -c shellguard -n '__shellguard_at / 1' -a write -d 'Replace a file with standard input, atomically'
complete -c shellguard -n '__shellguard_at / 1' -a setup -d 'Guard the coding agents and shells on this machine'
complete -c shellguard -n '__shellguard_at / 1' -a doctor -d 'Check that undo works, and say how to mend any fault'
complete -c shellguard -n '__shellguard_at / 1' -a install -d 'Put a coding agent'\''s commands and edits under the guard'
complete -c shellguard -n '__shellguard_at / 1' -a uninstall -d 'Take shellguard'\''s hooks out of an agent'\''s settings'
complete -c shellguard -n '__shellguard_at / 1' -a init -d 'Print the script that guards every line typed into a shell'
complete -c shellguard -n '__shellguard_at / 1' -a shims -d 'Guard rm, mv, cp, sed, git and the like wherever PATH finds them'
complete -c shellguard -n '__shellguard_at / 1' -a completions -d 'Print the completions alone'
complete -c shellguard -n '__shellguard_at / 1' -a status -d 'Show the history'\''s size and reach, and what is protected here'
complete -c shellguard -n '__shellguard_at / 1' -a pin -d 'Keep a checkpoint whatever the limits say'
complete -c shellguard -n '__shellguard_at / 1' -a unpin -d 'Let a pinned checkpoint age out again'
complete -c shellguard -n '__shellguard_at / 1' -a forget -d 'Purge a checkpoint, or every version of a path, for good'
complete -c shellguard -n '__shellguard_at / 1' -a prune -d 'Apply the limits now, and compress what stays'
complete -c shellguard -n '__shellguard_at / 1' -a check -d 'Verify every saved copy, and say what any damage affects'
complete -c shellguard -n '__shellguard_at / 1' -a clear -d 'Purge all history of all projects, pinned checkpoints too'
complete -c shellguard -n '__shellguard_at / 1' -a export -d 'Copy this project'\''s history, secrets included, to a git bundle or remote'
complete -c shellguard -n '__shellguard_at / 1' -a import -d 'Add exported checkpoints to a folder'\''s history'
complete -c shellguard -n '__shellguard_at / 1' -a mcp -d 'Give an MCP client a shell and an editor with undo'
complete -c shellguard -n '__shellguard_at / 1' -a hook -d 'What an agent'\''s hooks run'
complete -c shellguard -n '__shellguard_at / 1' -a inbox -d 'Tell an agent which files were restored behind its back'
complete -c shellguard -n '__shellguard_at / 1' -a daemon -d 'Look at or stop the resident process'
complete -c shellguard -n '__shellguard_at / any' -l version -d 'Print the version'
complete -c shellguard -n '__shellguard_at / any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /undo any --agent --session --turn' -l agent -xka '(__shellguard_offer agent)' -d 'Only this agent'\''s commands'
complete -c shellguard -n '__shellguard_at /undo any --agent --session --turn' -l session -xka '(__shellguard_offer session)' -d 'Only this session: a prefix, or `last`'
complete -c shellguard -n '__shellguard_at /undo any --agent --session --turn' -l turn -xka '(__shellguard_offer turn)' -d 'Only this turn: a prefix, or `last`'
complete -c shellguard -n '__shellguard_at /undo any --agent --session --turn' -l all -d 'Overwrite later edits too. They are saved first'
complete -c shellguard -n '__shellguard_at /undo any --agent --session --turn' -l inferred -d 'Also take back what another program may have changed meanwhile'
complete -c shellguard -n '__shellguard_at /undo any --agent --session --turn' -l effects -d 'Also take back saved databases, volumes, pushes and crontabs'
complete -c shellguard -n '__shellguard_at /undo any --agent --session --turn' -l no-merge -d 'Keep a file that was edited since, instead of merging'
complete -c shellguard -n '__shellguard_at /undo any --agent --session --turn' -l dry-run -d 'Say what would happen, and change nothing'
complete -c shellguard -n '__shellguard_at /undo any --agent --session --turn' -s i -l interactive -d 'Pick checkpoints and files'
complete -c shellguard -n '__shellguard_at /undo any --agent --session --turn' -l json -d 'Print JSON'
complete -c shellguard -n '__shellguard_at /undo any --agent --session --turn' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /undo 1 --agent --session --turn' -ka '(__shellguard_offer checkpoint-or-file)'
complete -c shellguard -n '__shellguard_at /undo 2+ --agent --session --turn' -ka '(__shellguard_offer file)'
complete -c shellguard -n '__shellguard_at /summary any --agent --session --turn --since' -l agent -xka '(__shellguard_offer agent)' -d 'Only this agent'\''s commands'
complete -c shellguard -n '__shellguard_at /summary any --agent --session --turn --since' -l session -xka '(__shellguard_offer session)' -d 'Only this session: a prefix, or `last`'
complete -c shellguard -n '__shellguard_at /summary any --agent --session --turn --since' -l turn -xka '(__shellguard_offer turn)' -d 'Only this turn: a prefix, or `last`'
complete -c shellguard -n '__shellguard_at /summary any --agent --session --turn --since' -l since -xka '(__shellguard_offer nothing)' -d 'Only from then on: 2h, yesterday, a date and so on'
complete -c shellguard -n '__shellguard_at /summary any --agent --session --turn --since' -l everywhere -d 'Every workspace, not only this one'
complete -c shellguard -n '__shellguard_at /summary any --agent --session --turn --since' -l full -d 'List everything, however long'
complete -c shellguard -n '__shellguard_at /summary any --agent --session --turn --since' -l json -d 'Print JSON'
complete -c shellguard -n '__shellguard_at /summary any --agent --session --turn --since' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /find any --grep -n --limit' -l deleted -d 'Only files that are gone now'
complete -c shellguard -n '__shellguard_at /find any --grep -n --limit' -l grep -xka '(__shellguard_offer nothing)' -d 'Only versions that hold it'
complete -c shellguard -n '__shellguard_at /find any --grep -n --limit' -l everywhere -d 'Every workspace, not only this one'
complete -c shellguard -n '__shellguard_at /find any --grep -n --limit' -s n -l limit -xka '(__shellguard_offer nothing)' -d 'How many: 30, or all with --json. 0 is all'
complete -c shellguard -n '__shellguard_at /find any --grep -n --limit' -l json -d 'Print JSON'
complete -c shellguard -n '__shellguard_at /find any --grep -n --limit' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /find 1+ --grep -n --limit' -ka '(__shellguard_offer nothing)'
complete -c shellguard -n '__shellguard_at /restore any --at --to' -l at -xka '(__shellguard_offer checkpoint)' -d 'As it was just before a checkpoint, or at a time such as 2h'
complete -c shellguard -n '__shellguard_at /restore any --at --to' -l to -xka '(__shellguard_offer nothing)' -d 'Put it here instead'
complete -c shellguard -n '__shellguard_at /restore any --at --to' -l all -d 'Also replace a file that is being written, or a folder in the way'
complete -c shellguard -n '__shellguard_at /restore any --at --to' -l dry-run -d 'Say what would happen, and change nothing'
complete -c shellguard -n '__shellguard_at /restore any --at --to' -l json -d 'Print JSON'
complete -c shellguard -n '__shellguard_at /restore any --at --to' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /restore 1+ --at --to' -ka '(__shellguard_offer file)'
complete -c shellguard -n '__shellguard_at /cat any --at' -l at -xka '(__shellguard_offer checkpoint)' -d 'As it was just before a checkpoint, or at a time such as 2h'
complete -c shellguard -n '__shellguard_at /cat any --at' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /cat 1 --at' -ka '(__shellguard_offer file)'
complete -c shellguard -n '__shellguard_at /redo any' -l all -d 'Overwrite later edits too. They are saved first'
complete -c shellguard -n '__shellguard_at /redo any' -l no-merge -d 'Keep a file that was edited since, instead of merging'
complete -c shellguard -n '__shellguard_at /redo any' -l dry-run -d 'Say what would happen, and change nothing'
complete -c shellguard -n '__shellguard_at /redo any' -l json -d 'Print JSON'
complete -c shellguard -n '__shellguard_at /redo any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /rollback any --agent --session --turn' -l agent -xka '(__shellguard_offer agent)' -d 'Only this agent'\''s commands'
complete -c shellguard -n '__shellguard_at /rollback any --agent --session --turn' -l session -xka '(__shellguard_offer session)' -d 'Only this session: a prefix, or `last`'
complete -c shellguard -n '__shellguard_at /rollback any --agent --session --turn' -l turn -xka '(__shellguard_offer turn)' -d 'Only this turn: a prefix, or `last`'
complete -c shellguard -n '__shellguard_at /rollback any --agent --session --turn' -l all -d 'Overwrite later edits too. They are saved first'
complete -c shellguard -n '__shellguard_at /rollback any --agent --session --turn' -l inferred -d 'Also take back what another program may have changed meanwhile'
complete -c shellguard -n '__shellguard_at /rollback any --agent --session --turn' -l effects -d 'Also take back saved databases, volumes, pushes and crontabs'
complete -c shellguard -n '__shellguard_at /rollback any --agent --session --turn' -l no-merge -d 'Keep a file that was edited since, instead of merging'
complete -c shellguard -n '__shellguard_at /rollback any --agent --session --turn' -l dry-run -d 'Say what would happen, and change nothing'
complete -c shellguard -n '__shellguard_at /rollback any --agent --session --turn' -l json -d 'Print JSON'
complete -c shellguard -n '__shellguard_at /rollback any --agent --session --turn' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /rollback 1 --agent --session --turn' -ka '(__shellguard_offer checkpoint)'
complete -c shellguard -n '__shellguard_at /rollback 2+ --agent --session --turn' -ka '(__shellguard_offer file)'
complete -c shellguard -n '__shellguard_at /log any --agent --session --turn --since --grep -n --limit' -l agent -xka '(__shellguard_offer agent)' -d 'Only this agent'\''s commands'
complete -c shellguard -n '__shellguard_at /log any --agent --session --turn --since --grep -n --limit' -l session -xka '(__shellguard_offer session)' -d 'Only this session: a prefix, or `last`'
complete -c shellguard -n '__shellguard_at /log any --agent --session --turn --since --grep -n --limit' -l turn -xka '(__shellguard_offer turn)' -d 'Only this turn: a prefix, or `last`'
complete -c shellguard -n '__shellguard_at /log any --agent --session --turn --since --grep -n --limit' -l since -xka '(__shellguard_offer nothing)' -d 'Only from then on: 2h, yesterday, a date and so on'
complete -c shellguard -n '__shellguard_at /log any --agent --session --turn --since --grep -n --limit' -l grep -xka '(__shellguard_offer nothing)' -d 'Only with this in the command, prompt or a path'
complete -c shellguard -n '__shellguard_at /log any --agent --session --turn --since --grep -n --limit' -l deleted -d 'Only checkpoints that deleted something'
complete -c shellguard -n '__shellguard_at /log any --agent --session --turn --since --grep -n --limit' -l everywhere -d 'Every workspace, not only this one'
complete -c shellguard -n '__shellguard_at /log any --agent --session --turn --since --grep -n --limit' -s n -l limit -xka '(__shellguard_offer nothing)' -d 'How many: 20, or all with --json. 0 is all'
complete -c shellguard -n '__shellguard_at /log any --agent --session --turn --since --grep -n --limit' -l json -d 'Print JSON'
complete -c shellguard -n '__shellguard_at /log any --agent --session --turn --since --grep -n --limit' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /log 1 --agent --session --turn --since --grep -n --limit' -ka '(__shellguard_offer file)'
complete -c shellguard -n '__shellguard_at /show any --agent --session --turn' -l agent -xka '(__shellguard_offer agent)' -d 'Only this agent'\''s commands'
complete -c shellguard -n '__shellguard_at /show any --agent --session --turn' -l session -xka '(__shellguard_offer session)' -d 'Only this session: a prefix, or `last`'
complete -c shellguard -n '__shellguard_at /show any --agent --session --turn' -l turn -xka '(__shellguard_offer turn)' -d 'Only this turn: a prefix, or `last`'
complete -c shellguard -n '__shellguard_at /show any --agent --session --turn' -l stat -d 'One line for each file, instead of a patch'
complete -c shellguard -n '__shellguard_at /show any --agent --session --turn' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /show 1 --agent --session --turn' -ka '(__shellguard_offer checkpoint-or-file)'
complete -c shellguard -n '__shellguard_at /show 2+ --agent --session --turn' -ka '(__shellguard_offer file)'
complete -c shellguard -n '__shellguard_at /diff any --agent --session --turn' -l agent -xka '(__shellguard_offer agent)' -d 'Only this agent'\''s commands'
complete -c shellguard -n '__shellguard_at /diff any --agent --session --turn' -l session -xka '(__shellguard_offer session)' -d 'Only this session: a prefix, or `last`'
complete -c shellguard -n '__shellguard_at /diff any --agent --session --turn' -l turn -xka '(__shellguard_offer turn)' -d 'Only this turn: a prefix, or `last`'
complete -c shellguard -n '__shellguard_at /diff any --agent --session --turn' -l stat -d 'One line for each file, instead of a patch'
complete -c shellguard -n '__shellguard_at /diff any --agent --session --turn' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /diff 1 --agent --session --turn' -ka '(__shellguard_offer checkpoint-or-file)'
complete -c shellguard -n '__shellguard_at /diff 2+ --agent --session --turn' -ka '(__shellguard_offer file)'
complete -c shellguard -n '__shellguard_at /ui any --port' -l port -xka '(__shellguard_offer nothing)' -d 'Listen on this port, not on any free one'
complete -c shellguard -n '__shellguard_at /ui any --port' -l no-browser -d 'Only print the address'
complete -c shellguard -n '__shellguard_at /ui any --port' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /run any -c --agent --session --turn --verify' -s c -xka '(__shellguard_offer nothing)' -d 'A line for bash, with redirects and all'
complete -c shellguard -n '__shellguard_at /run any -c --agent --session --turn --verify' -l agent -xka '(__shellguard_offer agent)' -d 'Label it with an agent'
complete -c shellguard -n '__shellguard_at /run any -c --agent --session --turn --verify' -l session -xka '(__shellguard_offer session)' -d 'Label it with a session'
complete -c shellguard -n '__shellguard_at /run any -c --agent --session --turn --verify' -l turn -xka '(__shellguard_offer turn)' -d 'Label it with a turn'
complete -c shellguard -n '__shellguard_at /run any -c --agent --session --turn --verify' -l verify -xka '(__shellguard_offer nothing)' -d 'A check to run next. If either fails, put everything back'
complete -c shellguard -n '__shellguard_at /run any -c --agent --session --turn --verify' -l review -d 'Show its changes, and ask whether to keep them'
complete -c shellguard -n '__shellguard_at /run any -c --agent --session --turn --verify' -l deep -d 'Save each path as any process changes it (Linux)'
complete -c shellguard -n '__shellguard_at /run any -c --agent --session --turn --verify' -l unprotected -d 'Run even if a target cannot be saved'
complete -c shellguard -n '__shellguard_at /run any -c --agent --session --turn --verify' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /run 1+ -c --agent --session --turn --verify' -ka '(__shellguard_offer command -c --agent --session --turn --verify)'
complete -c shellguard -n '__shellguard_at /explain any -c' -s c -xka '(__shellguard_offer nothing)' -d 'A line for bash, with redirects and all'
complete -c shellguard -n '__shellguard_at /explain any -c' -l json -d 'Print JSON'
complete -c shellguard -n '__shellguard_at /explain any -c' -l batch -d 'Read lines of {"command": ...} and answer each'
complete -c shellguard -n '__shellguard_at /explain any -c' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /explain 1+ -c' -ka '(__shellguard_offer command -c)'
complete -c shellguard -n '__shellguard_at /snapshot any -m --message' -s m -l message -xka '(__shellguard_offer nothing)' -d 'What to call it in the log'
complete -c shellguard -n '__shellguard_at /snapshot any -m --message' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /edit any --verify' -l verify -xka '(__shellguard_offer nothing)' -d 'A check to run next. If it fails, roll back'
complete -c shellguard -n '__shellguard_at /edit any --verify' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /edit 1 --verify' -ka '(__shellguard_offer file)'
complete -c shellguard -n '__shellguard_at /write any --verify' -l allow-empty -d 'Accept empty or blank content'
complete -c shellguard -n '__shellguard_at /write any --verify' -l verify -xka '(__shellguard_offer nothing)' -d 'A check to run next. If it fails, roll back'
complete -c shellguard -n '__shellguard_at /write any --verify' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /write 1 --verify' -ka '(__shellguard_offer file)'
complete -c shellguard -n '__shellguard_at /setup any' -l yes -s y -d 'Ask nothing, and do all of it'
complete -c shellguard -n '__shellguard_at /setup any' -l remove -d 'Leave every file as it was before setup'
complete -c shellguard -n '__shellguard_at /setup any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /doctor any' -l json -d 'Print JSON'
complete -c shellguard -n '__shellguard_at /doctor any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /install any' -l project -l user -d 'This project'\''s settings, or your own'
complete -c shellguard -n '__shellguard_at /install any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /install 1' -ka '(__shellguard_offer choice,claude,codex,gemini,opencode,hermes,cursor,copilot)'
complete -c shellguard -n '__shellguard_at /uninstall any' -l project -l user -d 'This project'\''s settings, or your own'
complete -c shellguard -n '__shellguard_at /uninstall any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /uninstall 1' -ka '(__shellguard_offer choice,claude,codex,gemini,opencode,hermes,cursor,copilot)'
complete -c shellguard -n '__shellguard_at /init any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /init 1' -ka '(__shellguard_offer choice,bash,zsh,fish)'
complete -c shellguard -n '__shellguard_at /shims 1' -a install -d 'Write the shims, and say how to put them on PATH'
complete -c shellguard -n '__shellguard_at /shims 1' -a uninstall -d 'Remove the shims'
complete -c shellguard -n '__shellguard_at /shims 1' -a path -d 'Print the folder of the shims, for PATH'
complete -c shellguard -n '__shellguard_at /shims any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /shims/install any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /shims/uninstall any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /shims/path any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /completions any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /completions 1' -ka '(__shellguard_offer choice,bash,zsh,fish)'
complete -c shellguard -n '__shellguard_at /status any' -l json -d 'Print JSON'
complete -c shellguard -n '__shellguard_at /status any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /pin any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /pin 1' -ka '(__shellguard_offer checkpoint)'
complete -c shellguard -n '__shellguard_at /unpin any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /unpin 1' -ka '(__shellguard_offer checkpoint)'
complete -c shellguard -n '__shellguard_at /forget any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /forget 1' -ka '(__shellguard_offer checkpoint-or-file)'
complete -c shellguard -n '__shellguard_at /prune any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /check any' -l repair -d 'Set damage aside, and save again what can be'
complete -c shellguard -n '__shellguard_at /check any' -l json -d 'Print JSON'
complete -c shellguard -n '__shellguard_at /check any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /clear any' -l yes -s y -d 'Do not ask'
complete -c shellguard -n '__shellguard_at /clear any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /export any --session --root' -l session -xka '(__shellguard_offer session)' -d 'Only this session: a prefix, or `last`'
complete -c shellguard -n '__shellguard_at /export any --session --root' -l root -xka '(__shellguard_offer file)' -d 'Export what lies here, not the workspace'
complete -c shellguard -n '__shellguard_at /export any --session --root' -l snapshots -d 'Add every workspace snapshot'
complete -c shellguard -n '__shellguard_at /export any --session --root' -l yes -d 'Send to another machine, or replace a file, unasked'
complete -c shellguard -n '__shellguard_at /export any --session --root' -l json -d 'Print JSON'
complete -c shellguard -n '__shellguard_at /export any --session --root' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /export 1 --session --root' -ka '(__shellguard_offer file)'
complete -c shellguard -n '__shellguard_at /export 2+ --session --root' -ka '(__shellguard_offer checkpoint)'
complete -c shellguard -n '__shellguard_at /import any --root --session --from' -l root -xka '(__shellguard_offer file)' -d 'The only folder that these checkpoints can change'
complete -c shellguard -n '__shellguard_at /import any --root --session --from' -l session -xka '(__shellguard_offer session)' -d 'Only this session: a prefix, or `last`'
complete -c shellguard -n '__shellguard_at /import any --root --session --from' -l from -xka '(__shellguard_offer file)' -d 'Which exported folder, if there are several'
complete -c shellguard -n '__shellguard_at /import any --root --session --from' -l json -d 'Print JSON'
complete -c shellguard -n '__shellguard_at /import any --root --session --from' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /import 1 --root --session --from' -ka '(__shellguard_offer file)'
complete -c shellguard -n '__shellguard_at /import 2+ --root --session --from' -ka '(__shellguard_offer checkpoint)'
complete -c shellguard -n '__shellguard_at /mcp any --agent --session' -l agent -xka '(__shellguard_offer agent)' -d 'Label its calls with an agent'
complete -c shellguard -n '__shellguard_at /mcp any --agent --session' -l session -xka '(__shellguard_offer session)' -d 'Label its calls with a session'
complete -c shellguard -n '__shellguard_at /mcp any --agent --session' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /hook any --timeout' -l timeout -xka '(__shellguard_offer nothing)' -d 'How long the agent waits'
complete -c shellguard -n '__shellguard_at /hook any --timeout' -l container -d 'The agent'\''s tools run in a container'
complete -c shellguard -n '__shellguard_at /hook any --timeout' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /hook 1 --timeout' -ka '(__shellguard_offer choice,claude,codex,gemini,opencode,hermes,cursor,copilot)'
complete -c shellguard -n '__shellguard_at /hook 2 --timeout' -ka '(__shellguard_offer nothing)'
complete -c shellguard -n '__shellguard_at /inbox any --session' -l session -xka '(__shellguard_offer session)' -d 'The session to tell. It is told once'
complete -c shellguard -n '__shellguard_at /inbox any --session' -l json -d 'Print JSON'
complete -c shellguard -n '__shellguard_at /inbox any --session' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /daemon 1' -a status -d 'Say whether the resident process is running, and what it watches'
complete -c shellguard -n '__shellguard_at /daemon 1' -a stop -d 'Stop the resident process'
complete -c shellguard -n '__shellguard_at /daemon any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /daemon/status any' -s h -l help -d 'Show the help'
complete -c shellguard -n '__shellguard_at /daemon/stop any' -s h -l help -d 'Show the help'
