"""Runs a folder of ONNX test cases, each a model.onnx beside test_data_set_*/, and counts the verdicts.

A case may be refused. The run fails if one is wrong, crashes or does not compile, or if none passes.
"""

import argparse
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import harness
import onnx
from harness import Array, Case, Sample


def read_tensors(folder: Path, kind: str) -> list[Array]:
    count = len(list(folder.glob(f"{kind}_*.pb")))
    return [onnx.numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{i}.pb")) for i in range(count)]


def read_cases(model: Path, work: Path) -> list[Case]:
    """One case for each data set, since each may fix other constants."""
    graph = onnx.load(model, load_external_data=False).graph
    stored = {each.name for each in graph.initializer}
    names = [each.name for each in graph.input if each.name not in stored]
    # The importer refuses sequences and optionals, whose files cannot be read as tensors.
    readable = all(each.type.HasField("tensor_type") for each in [*graph.input, *graph.output])
    cases = []
    for i, data in enumerate(sorted(model.parent.glob("test_data_set_*"))):
        sample = Sample({}, [])
        if readable:
            sample = Sample(dict(zip(names, read_tensors(data, "input"), strict=True)), read_tensors(data, "output"))
        cases.append(Case(model.parent.name + (f"/{data.name}" if i else ""), model, [sample], work / str(i)))
    return cases


def main() -> int:
    options = argparse.ArgumentParser(prog="./dev conformance", description=__doc__)
    options.add_argument("folder", type=Path)
    options.add_argument("--match", default="", metavar="REGEX", help="run only the cases whose name matches")
    options.add_argument("--keep", type=Path, metavar="DIR", help="build in DIR, and leave the generated code there")
    given = options.parse_args()
    models = [each for each in sorted(given.folder.rglob("model.onnx")) if re.search(given.match, each.parent.name)]
    if not models:
        options.error(f"{given.folder} holds no matching case")

    verdicts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as temporary:
        work = (given.keep or Path(temporary)).resolve()
        cases = [case for each in models for case in read_cases(each, work / each.parent.relative_to(given.folder))]
        for case in harness.check(cases, work):
            verdicts[case.verdict] += 1
            if case.verdict != "passed":
                print(f"{case.verdict}: {case.name}: {case.detail}", flush=True)
            if verdicts.total() % 100 == 0:
                print(f"{verdicts.total()} of {len(cases)} done", file=sys.stderr, flush=True)
    print(f"{len(cases)} cases:", ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    print(f"{sum(bool(case.constants) for case in cases)} of them had an input fixed with --constant")
    return 0 if verdicts["passed"] and set(verdicts) <= {"passed", "refused"} else 1


if __name__ == "__main__":
    sys.exit(main())
