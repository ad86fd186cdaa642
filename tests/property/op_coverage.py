"""Checks that the program generator has a verb for every public op, or that the op is excused here with a reason.

An op is a function of `tensorops` that takes or gives values; libclang lists them. A verb is a row of a table in
verbs/, which counts if it bears the op's name and calls it. interpreted_test.cpp then shows that each row is reached,
on every element type.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from clang.cindex import CursorKind, Diagnostic, Index, TranslationUnit

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
EXCEPTIONS = {
    "apply": "every op is a call of it",
    "named": "it only labels an argument in printed plans",
    "stop_gradient": "it changes no value, and tests/op/gradient_test.cpp has its gradient",
    "operator+=": "it assigns the result of +",
    "operator-=": "it assigns the result of -",
    "operator*=": "it assigns the result of *",
    "operator/=": "it assigns the result of /",
}


def public_ops() -> set[str]:
    text = "#include <tensorops/tensorops.hpp>\n"
    flags = ["-std=c++20", f"-I{ROOT}/include"]
    unit = Index.create().parse("all.cpp", flags, [("all.cpp", text)], TranslationUnit.PARSE_SKIP_FUNCTION_BODIES)
    if errors := [str(each) for each in unit.diagnostics if each.severity >= Diagnostic.Error]:
        sys.exit("\n".join(errors))
    return {
        cursor.spelling
        for namespace in unit.cursor.get_children()
        if namespace.spelling == "tensorops"
        for cursor in namespace.get_children()
        if cursor.kind in (CursorKind.FUNCTION_DECL, CursorKind.FUNCTION_TEMPLATE)
        and re.search(r"\bvalues?\b", cursor.type.spelling)
    }


def calls(code: str, op: str) -> bool:
    if op.startswith("operator"):
        return re.search(rf" {re.escape(op.removeprefix('operator'))} ?o\.", code) is not None
    return re.search(rf"\b{op}(<[^()]*>)?\(", code) is not None


def generated_ops() -> Iterator[str]:
    """The ops of the rows of the tables that vocabulary.hpp lists."""
    paths = [HERE / "vocabulary.hpp", *(HERE / "verbs").glob("*.hpp")]
    code = re.sub(r"//.*", "", "".join(path.read_text() for path in paths))
    for table, rows in re.findall(r"^inline constexpr verb (\w+)\[\] = \{$(.*?)^\};", code, re.MULTILINE | re.DOTALL):
        if re.search(rf"\.verbs = {table}\b", code):
            for row in re.split(r'^ +\{"', rows, flags=re.MULTILINE)[1:]:
                name, use = row.split('"', 1)
                if calls(use, op := name.split()[0]):
                    yield op


def main() -> int:
    public = public_ops()
    generated = set(generated_ops())
    missing = public - generated - EXCEPTIONS.keys()
    faults = [f"no verb in tests/property/verbs is named after {op} and calls it" for op in sorted(missing)]
    faults += [f"{op} needs no exception" for op in EXCEPTIONS if op in generated or op not in public]
    faults += [f"{op} has a verb, but is not a public op" for op in sorted(generated - public)]
    print(*faults, f"{len(generated & public)} of {len(public)} public ops are generated", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
