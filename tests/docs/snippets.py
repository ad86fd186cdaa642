"""Checks that every C++ block in the manual is code that CI compiles.

Each paragraph of a block must be consecutive lines of one file under tests/ or examples/, and the paragraphs must be in
order. Indentation, runs of spaces and `//` comments are ignored.
"""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^ *```(?:cpp|c\+\+|cuda|hip)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def code_of(text: str) -> str:
    """The lines that hold code, with a newline before and after each."""
    lines = (" ".join(re.sub(r"(^|\s)//.*", "", line).split()) for line in text.splitlines())
    return "\n" + "".join(line + "\n" for line in lines if line)


def count_found(paragraphs: list[str], source: str) -> int:
    """How many of the paragraphs, from the first, occur in order."""
    position = 0
    for count, paragraph in enumerate(paragraphs):
        position = source.find(paragraph, position)
        if position < 0:
            return count
        position += len(paragraph) - 1
    return len(paragraphs)


def main() -> int:
    sources = [code_of(path.read_text()) for top in ("tests", "examples") for path in (ROOT / top).rglob("*.[ch]pp")]
    blocks = failures = 0
    for page in sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]):
        text = page.read_text()
        for block in BLOCK.finditer(text):
            blocks += 1
            paragraphs = [code_of(part) for part in re.split(r"\n\s*\n", block[1])]
            found = max(count_found(paragraphs, source) for source in sources)
            if found < len(paragraphs):
                failures += 1
                line = text.count("\n", 0, block.start()) + 1
                print(f"{page.relative_to(ROOT)}:{line}: no test or example has this part:{paragraphs[found]}")
    print(f"{blocks - failures} of {blocks} blocks are compiled")
    return 1 if failures or blocks == 0 else 0


if __name__ == "__main__":
    sys.exit(main())
