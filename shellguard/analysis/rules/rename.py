"""rename: two different programs have this name, so what it does stays a doubt."""

from shellguard.analysis.call import Call, Unknown, part_of
from shellguard.analysis.guesses.arguments import guess_new_names
from shellguard.analysis.options import read_options
from shellguard.analysis.rules.rule import rule

_UNSURE = "the names that rename gives are not known until it runs"


@rule(
    "rename prename file-rename perl-rename",
    reads=["rename --version"],
    doubts=["rename s/txt/md/ a.txt", "rename txt md a.txt"],
)
def rename(call: Call) -> None:
    if list(call.args) in (["--version"], ["--help"]):
        return
    call.doubt(_UNSURE)
    options = read_options(call, "-e|-E= -n|--no-act|--nono", lenient=True)
    operands = [*options.values("-e")[:1], *options.operands]
    if not operands or options.has("-n"):
        return
    call.findings.worth_guessing |= len(operands) == 1 or any(isinstance(word, Unknown) for word in operands)
    if len(operands) == 1:
        operands += (call.input() or "").splitlines()
    for file in guess_new_names(call, operands):
        folder = part_of(file, file.rstrip("/").rpartition("/")[0])
        call.inside(folder).doubt(_UNSURE)
