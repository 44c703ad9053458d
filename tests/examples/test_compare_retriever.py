import runpy

from tests.support import ROOT


def test_the_example_compares_a_function_with_harkback(capsys):
    runpy.run_path(str(ROOT / "examples" / "compare_retriever.py"), run_name="__main__")

    printed = capsys.readouterr().out
    assert "Only Harkback answers: does she have a dog?" in printed
    assert "Only Harkback answers: who is the plumber?" not in printed
    assert "min_confidence for Harkback (12 questions with an answer, 1 with none)" in printed
    assert printed.splitlines()[-1].startswith("  mine is worse than Harkback on recall@3, by ")
