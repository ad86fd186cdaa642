"""Checks that the tests in this directory use every public name, so that none can change or appear unnoticed.

A name is public if it is in `tensorops` outside `detail`, or is a public member or enumerator of such a type other than
`detail`. libclang lists them. Operators have no name to look for, and a member counts as used wherever one of its name
is. Of a built-in op, the attributes are public; its functions are how it meets the executors. tests/interop has the
names that need other libraries.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from clang.cindex import AccessSpecifier, Cursor, CursorKind, Diagnostic, Index, TranslationUnit, conf

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TYPES = (CursorKind.STRUCT_DECL, CursorKind.CLASS_DECL, CursorKind.CLASS_TEMPLATE, CursorKind.ENUM_DECL)
UNNAMED = (
    CursorKind.CONSTRUCTOR,
    CursorKind.TEMPLATE_NON_TYPE_PARAMETER,
    CursorKind.TEMPLATE_TYPE_PARAMETER,
    CursorKind.USING_DECLARATION,
)


def parse_library() -> Cursor:
    """Every header, with the GPU's read through the emulator."""
    library = ROOT / "include/tensorops"
    text = "".join(f'#include "{path}"\n' for path in sorted([*library.glob("*.hpp"), library / "bench/gpu.hpp"]))
    flags = ["-std=c++20", f"-I{ROOT}/include", f"-I{ROOT}/tests/gpu/emulator", "-DTENSOROPS_EMULATED_WAVE=64"]
    unit = Index.create().parse("all.cpp", flags, [("all.cpp", text)], TranslationUnit.PARSE_SKIP_FUNCTION_BODIES)
    if errors := [str(each) for each in unit.diagnostics if each.severity >= Diagnostic.Error]:
        sys.exit("\n".join(errors))
    return unit.cursor


def is_named(cursor: Cursor) -> bool:
    return (
        cursor.kind.is_declaration()
        and cursor.kind not in UNNAMED
        and re.fullmatch(r"(?!operator\b)\w+", cursor.spelling) is not None
        and cursor.spelling != cursor.semantic_parent.spelling  # a constructor template
    )


def members_of(cursor: Cursor) -> Iterator[Cursor]:
    """The public members of a type, with those of its bases."""
    for member in cursor.get_children():
        if member.access_specifier in (AccessSpecifier.PRIVATE, AccessSpecifier.PROTECTED):
            continue
        if member.kind == CursorKind.CXX_BASE_SPECIFIER:
            base = next(each for each in member.get_children() if each.kind != CursorKind.NAMESPACE_REF)
            yield from members_of(base.referenced.get_definition() or base.referenced)
        elif is_named(member):
            yield member


def public_names(namespace: Cursor, prefix: str) -> Iterator[tuple[str, str]]:
    """Each name, with a pattern that finds its use."""
    for cursor in namespace.get_children():
        name = prefix + cursor.spelling
        if cursor.kind == CursorKind.NAMESPACE:
            is_inline = conf.lib.clang_Cursor_isInlineNamespace(cursor)
            if cursor.spelling != "detail":
                yield from public_names(cursor, prefix if is_inline else name + "::")
        elif is_named(cursor):
            yield name, rf"\b{name}\b"
            for member in members_of(cursor) if cursor.kind in TYPES else ():
                if member.spelling != "detail" and (prefix != "to::op::" or member.kind == CursorKind.FIELD_DECL):
                    yield f"{name}::{member.spelling}", rf"(\.|->|::)(template )?{member.spelling}\b"


def main() -> int:
    conf.lib.clang_Cursor_isInlineNamespace.argtypes = [Cursor]
    namespaces = [cursor for cursor in parse_library().get_children() if cursor.spelling == "tensorops"]
    names = dict(each for namespace in namespaces for each in public_names(namespace, "to::"))
    paths = [*HERE.rglob("*.cpp"), *(ROOT / "tests/interop").glob("*.cpp")]
    code = re.sub(r'//.*|"[^"\n]*"', "", "".join(path.read_text() for path in paths))
    missing = [name for name, pattern in names.items() if not re.search(pattern, code)]
    for name in missing:
        print(f"tests/api does not use {name}")
    print(f"{len(names) - len(missing)} of {len(names)} public names are used")
    return 1 if missing or not names else 0


if __name__ == "__main__":
    sys.exit(main())
