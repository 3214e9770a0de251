import pytest

from rca_mcp.web.bundle import bundle


def modules(folder, **sources):
    for name, source in sources.items():
        (folder / f"{name}.js").write_text(f"{source}\n")
    return folder / "main.js"


def test_a_shared_module_comes_once_and_before_those_that_need_it(tmp_path):
    script = bundle(
        modules(
            tmp_path,
            main='import { a } from "./a.js";\nimport { b } from "./b.js";\nrun(a, b);',
            a='import { b } from "./b.js";\nexport function a() {}',
            b="export const b = 1;\nconst hidden = 2;",
        )
    )
    assert script.count("const b = 1;") == 1
    assert script.index("return { b };") < script.index("return { a };") < script.index("run(a, b);")
    assert "const { a } = modules[1];\nconst { b } = modules[0];" in script


@pytest.mark.parametrize(
    "line", ["export default 1;", 'import * as a from "./a.js";', 'import { a } from "far";']
)
def test_a_form_that_it_does_not_know_is_refused(tmp_path, line):
    with pytest.raises(ValueError, match="can't be bundled"):
        bundle(modules(tmp_path, main=line))


def test_a_loop_of_imports_is_refused(tmp_path):
    with pytest.raises(ValueError, match="imports itself"):
        bundle(modules(tmp_path, main='import { a } from "./a.js";', a='import { m } from "./main.js";'))
