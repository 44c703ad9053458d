"""Small made-up data sets, in each format."""

import json
import tarfile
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


def write_tree(folder: Path, files: dict) -> Path:
    for name, value in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_json(folder / name, value)
    return folder


def packed(folder: Path, archive: Path) -> Path:
    with tarfile.open(archive, "w:xz") as tar:
        tar.add(folder, folder.name)
    return archive


def beam() -> dict:
    def message(id, role, text, **others):
        return {"id": id, "role": role, "content": text, **others}

    def question(text, sources):
        return {"question": text, "source_chat_ids": sources}

    first = [
        [message(0, "user", "My rent is 700 ->-> 1,1", time_anchor="March-05-2024")],
        [
            message(1, "assistant", "Write a ->-> b\nfor the arrow"),
            message(2, "user", "I row on Sundays", time_anchor="March-09-2024"),
        ],
    ]
    second = [[message(3, "user", "The rent rose to 750 ->-> 2,4)"), message(4, "assistant", " ")]]
    chat = [
        {"batch_number": 1, "time_anchor": None, "turns": first},
        {"batch_number": 2, "time_anchor": None, "turns": second},
    ]
    probes = {
        "abstention": [{"question": "zeppelin"}],
        "knowledge_update": [question("rent", {"original_info": [0], "updated_info": [3]})],
        "summarization": [question("row", [[2, 99], "1"]), question("everything", [])],
    }
    return {
        f"chats/100K/{number}/{name}": value
        for number in (11, 3)
        for name, value in [
            ("chat.json", chat),
            ("probing_questions/probing_questions.json", probes),
        ]
    }


def memora() -> dict:
    def session(id, *shared):
        said = [("user_agent", "Hello", False), ("ai_agent", "Go on", True)]
        said += [("user_agent", text, True) for text in shared]
        turns = [{"speaker": s, "message": m, "share_memory": flag} for s, m, flag in said]
        return {"session_id": id, "date": "2025-03-01", "operation": "add", "conversation": turns}

    def question(text, evidence, *forgotten):
        gone = {"forgotten_items": [{"session_id": id} for id in forgotten]}
        labels = {"memory_evidence": evidence, "forgetting_evidence": gone}
        return {"question": text, "question_date": "2025-03-08", **labels}

    questions = {
        "recommending": [question("opera", {"music": {"likes": [{"session_id": 10}]}}, 2, 10)],
        "remembering": [
            question("memo", {"session_history": [2, 10, 99]}),
            question("none", {"n": 2}),
        ],
        "reasoning": [question("spent", {"items": [{"session_id": 11}]})],
    }
    files = {
        "conversations/session_a.json": session(10, "Opera beats polka now"),
        "conversations/session_b.json": session(2, "I like polka"),
        "conversations/session_c.json": session(11, *(f"Paid {n}" for n in range(11))),
        "evaluation_questions_baker.json": {"questions": questions},
    }
    return {f"data/quarterly/baker/{name}": value for name, value in files.items()}


def prefeval() -> dict:
    def filler(name):
        roles = ["user", "assistant"] * 8
        said = [{"role": r, "content": f"{name} {n} " + "la " * 300} for n, r in enumerate(roles)]
        return {"conversation": said}

    def pairs(topic, count):
        return [
            {"preference": f"I avoid {topic}{n}", "question": f"{topic}{n}?", "explanation": "why"}
            for n in range(count)
        ]

    return {
        "benchmark_dataset/filtered_inter_turns.json": [filler(name) for name in "abcd"],
        "benchmark_dataset/explicit_preference/food.json": pairs("food", 6),
        "benchmark_dataset/explicit_preference/pets.json": pairs("pets", 4),
    }


def everyday() -> dict:
    def question(query, category, *quotes, **others):
        return {"query": query, "category": category, "quotes": list(quotes), **others}

    march = [
        ["user", "The queue runs on RabbitMQ", "Mo"],
        ["memory", "Deploys need the VPN."],
        ["Assistant ", "Backups go to Glacier\nevery night"],
    ]
    sessions = [
        {"date": "2025-05-01", "turns": [["user", "We moved the queue to Kafka"]]},
        {"date": "2025-03-01", "turns": march},
    ]
    questions = [
        question("Where do backups go?", "fact", "go to Glacier\nevery night"),
        question("Which queue?", "update", "queue to Kafka", outdated=["runs on RabbitMQ"]),
        question("and for those?", "followup", "need the VPN", recent=[["user", "On deploys"]]),
        question("zeppelin", "unrelated"),
        question("cheers", "ack"),
    ]
    shop = {"name": "shop", "kind": "coding", "now": "2025-06-01", "sessions": sessions}
    home = {
        "name": "home",
        "kind": "people",
        "language": "de",
        "now": "2025-06-01",
        "sessions": [{"date": "2025-01-01", "turns": [["user", "Ich wohnte in Ulm", "Jo"]]}],
        "questions": [question("Wo wohnte ich?", "past", "in Ulm")],
    }
    return {"scopes": [{**shop, "questions": questions}, home]}
