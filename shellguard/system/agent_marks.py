"""How an agent is recognised where no hook speaks for it. The thin client imports this, so it must load fast."""


class Marks:
    def __init__(
        self,
        program: str,
        *,
        package: str = "",
        variables: tuple[str, ...] = (),
        drafts: tuple[str, ...] = (),
        temporary: tuple[str, ...] = (),
        notes: tuple[str, ...] = (),
    ) -> None:
        # The name of its process, or a part of the path of the script that an interpreter runs.
        self.program, self.package = program, package
        # What it sets for its commands. One that ends in `_ID` holds the session.
        self.variables = variables
        # How the names start of the files that it moves into place: beside the file that it edits, and among the
        # temporary files.
        self.drafts, self.temporary = drafts, temporary
        # Patterns for the files that its shell writes after each line, which are no work of the command's.
        self.notes = notes


# Where variables of several are set, the first here counts.
MARKS = {
    "codex": Marks("codex", variables=("CODEX_SESSION_ID", "CODEX_THREAD_ID")),
    "hermes": Marks("hermes", variables=("HERMES_SESSION_ID",), drafts=(".hermes-tmp.",), temporary=("hermes-snap-",)),
    "gemini": Marks("gemini", variables=("GEMINI_CLI",)),
    "opencode": Marks("opencode", variables=("OPENCODE",)),
    "cursor": Marks("cursor-agent", package="/cursor-agent/", variables=("CURSOR_AGENT",)),
    "copilot": Marks("copilot", package="/@github/copilot/", variables=("COPILOT_AGENT_SESSION_ID", "COPILOT_CLI")),
    "claude": Marks(
        "claude",
        package="/@anthropic-ai/claude-code/",
        variables=("CLAUDE_CODE_SESSION_ID", "CLAUDECODE"),
        notes=("*/claude-????-cwd",),
    ),
    "aider": Marks("aider"),
}
