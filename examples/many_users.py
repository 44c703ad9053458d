"""An assistant for many users, with its memory on a server.

Each user has a token that reaches only their own prefix, so a wrong prefix in a query cannot show
one user's memories to another. With the `server` extra installed, start a server:

    harkback serve --store team-memory

Then, in a second terminal:

    export HARKBACK_TOKEN=$(harkback token create --store team-memory --rights admin)
    python examples/many_users.py http://127.0.0.1:8765
"""

import os
import sys

from harkback import RemoteStore


def model(messages: list[dict[str, str]]) -> str:
    """Stand in for your LLM, and print the memories that it is shown."""
    print(messages[0]["content"] or "(no memories)")
    return "Noted."


def reply(memory: RemoteStore, chat: str, text: str) -> str:
    session = memory.session(f"{memory.prefix}/{chat}")
    remembered = {"role": "system", "content": memory.context(text)}
    question = {"role": "user", "content": text}
    answer = model([remembered, *session.window(last=10).to_openai(), question])
    session.add_many([question, {"role": "assistant", "content": answer}])
    return answer


def main(url: str) -> None:
    with RemoteStore(url, token=os.environ["HARKBACK_TOKEN"]) as admin:
        # Make a token as each user signs up, and keep it with their account.
        users = ("alice", "bob")
        tokens = {user: admin.tokens.create(name=user, prefix=f"example/{user}") for user in users}

        for user, chat, text in [
            ("alice", "monday", "I'm allergic to peanuts."),
            ("bob", "monday", "I'm allergic to shellfish."),
            ("alice", "friday", "Which foods am I allergic to?"),
            ("bob", "friday", "Which foods am I allergic to?"),
        ]:
            print(f"{user}> {text}")
            with RemoteStore(url, token=tokens[user].token) as memory:
                print(f"assistant> {reply(memory, chat, text)}\n")

        # When they close their accounts, their tokens and their memories go too.
        for user, token in tokens.items():
            admin.tokens.revoke(token.id)
            erased = admin.erase(admin.plan_erase(prefix=token.prefix).token)
            print(f"Erased {erased.records} records of {user}.")


if __name__ == "__main__":
    main(sys.argv[1])
