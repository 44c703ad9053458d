"""Small made-up data sets, in each format."""

import json
from pathlib import Path


def write_json(path: Path, value) -> Path:
    path.write_text(json.dumps(value, indent=1), encoding="utf-8")
    return path


def write_lines(path: Path, values) -> Path:
    path.write_text("".join(json.dumps(value) + "\n" for value in values), encoding="utf-8")
    return path


def locomo() -> list[dict]:
    def turn(id, speaker, text, **others):
        return {"dia_id": id, "speaker": speaker, "text": text, **others}

    def qa(question, category, *evidence):
        return {"question": question, "category": category, "evidence": list(evidence)}

    first = {
        "speaker_a": "Ines",
        "speaker_b": "Tom",
        "session_1_date_time": "1:05 pm on 9 June, 2023",
        "session_1": [
            turn("D1:1", "Ines", "We adopted a greyhound", blip_caption="a dog on a sofa"),
            turn("D1:2", "Tom", "My cello lessons start soon"),
        ],
        "session_2_date_time": "12:30 am on 2 March, 2023",
        "session_2": [
            turn("D2:1", "Ines", "The kiln cracked my teapot"),
            turn("D2:2", "Tom", "Marathon training hurts"),
        ],
        "session_3_date_time": "9:00 am on 1 January, 2024",
    }
    second = {
        "session_1_date_time": "8:00 am on 1 May, 2022",
        "session_1": [turn("D1:1", "Ada", "Bees swarmed"), turn("D1:2", "Bo", "Sourdough rose")],
    }
    questions = [
        qa("greyhound", 4, "D1:1"),
        qa("kiln teapot", 1, "D2:01; D:1:2", "D9:9"),
        qa("unicorn", 5, "D1:1"),
        qa("nothing resolves", 3, "D", "D7:1"),
        qa("zeppelin", 2, "D2:2"),
    ]
    return [
        {"sample_id": "c1", "conversation": first, "qa": questions, "observation": "zeppelin"},
        {"sample_id": "c2", "conversation": second, "qa": [qa("sourdough", 4, "D1:2")]},
    ]


def longmemeval() -> list[dict]:
    filler = [{"role": "user", "content": "Plan a picnic"}]
    evidence = [
        {"role": "user", "content": " ", "has_answer": False},
        {"role": "user", "content": "My bicycle is teal ", "has_answer": True},
        {"role": "assistant", "content": "Lovely shade", "has_answer": False},
    ]
    question = {
        "question_type": "single-session-user",
        "question": "bicycle",
        "question_date": "2023/05/20 (Sat) 10:00",
        "answer_session_ids": ["answer_1"],
        "haystack_session_ids": ["answer_1", "filler", "empty", "filler"],
        "haystack_dates": [f"2023/05/{day} (Mon) 09:30" for day in ("22", "15", "08", "01")],
        "haystack_sessions": [evidence, filler, [], filler],
    }
    return [{"question_id": id, **question} for id in ("q1", "q2_abs", "q3")]


def beir(folder: Path) -> Path:
    (folder / "qrels").mkdir(parents=True)
    corpus = [
        {"_id": "d 1", "title": "Tides", "text": "The moon pulls oceans"},
        {"_id": 2, "title": "", "text": "Yeast ferments sugar"},
        {"_id": "q2", "text": "yeast"},
        {"_id": "blank", "title": "", "text": ""},
    ]
    queries = [("q1", "moon"), ("q2", "yeast"), ("q3", "basalt")]
    write_lines(folder / "corpus.jsonl", corpus)
    write_lines(folder / "queries.jsonl", [{"_id": id, "text": text} for id, text in queries])
    header = "query-id\tcorpus-id\tscore\n"
    (folder / "qrels/test.tsv").write_text(
        f"{header}q1\td 1\t1\nq1\tgone\t2\nq1\t2\t0\nq2\t2\t1\nq3\t2\t0\n"
    )
    (folder / "qrels/dev.tsv").write_text(f"{header}q3\t2\t1\n")
    return folder


def devmembench(folder: Path) -> Path:
    def session(id, date, *texts):
        messages = [{"role": "assistant", "content": text} for text in texts]
        return {"sessionId": id, "metadata": {"date": date}, "messages": messages}

    def question(id, text, *gold):
        kind = {"questionType": "stack"}
        return {"questionId": id, "question": text, "haystackSessionIds": list(gold), **kind}

    sessions = [
        session("S1", "2025-02-01", "Redis caches carts", ""),
        session("S2", "2025-01-01", "Alembic runs migrations"),
    ]
    write_json(folder / "sessions.json", sessions)
    write_json(folder / "questions.json", [question("Q1", "redis", "S1"), question("Q2", "kafka")])
    return folder
