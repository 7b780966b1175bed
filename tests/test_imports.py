"""The layers are checked by import-linter. Within a layer, no module may need itself."""

import subprocess
import sys
from graphlib import TopologicalSorter

import grimp


def test_no_imports_form_a_circle():
    """Imports inside functions and for type checking count too. A circle raises CycleError, which names it."""
    graph = grimp.build_graph("shellguard", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules


def test_an_argv_is_judged_without_loading_the_shell():
    code = "import sys; from shellguard.analysis import analyze; analyze(['nice', 'rm', 'x'], '/', {})"
    code += "; sys.exit('shellguard.syntax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
