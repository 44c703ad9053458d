import pytest

from harkback.retrieval.query import wording

CASES = {
    wording.asks_for_the_profile: (
        [
            "What do you know about me?",
            "what do you remember about me so far",
            "Who am I?",
            "Tell me everything you know about me.",
            "What have I told you about myself?",
            "what's in my profile",
            "What are my preferences?",
            "Do you remember me?",
            "What have you learned about this project?",
            "Summarize what you know about the user",
            "tell me about myself",
            "Do you know anything about me?",
            "what do u know about me",
        ],
        [
            "What do you know about my sister?",
            "What do you know about Rome?",
            "Who am I meeting on Friday?",
            "Update my profile picture",
            "Tell me about it",
            "What do you know about me and coffee?",
        ],
    ),
    wording.asks_to_continue: (
        [
            "Continue where we left off",
            "Let's pick up where we left off yesterday.",
            "where were we?",
            "Where did we leave off?",
            "What were we working on last time?",
            "resume the last session",
            "ok, carry on from where you stopped",
        ],
        [
            "continue",
            "Where did we leave off with the billing migration?",
            "Where were we on holiday in 2019?",
            "Resume the upload",
        ],
    ),
    wording.is_pleasantry: (
        [
            "thanks",
            "Thank you so much!",
            "ok go ahead",
            "yesss",
            "cheers, legend",
            "Danke!",
            "谢谢",
        ],
        [
            "",
            "kettle",
            "thanks, and my dentist?",
            "thanks, now fix the login",
            "what worked?",
            "Please help me plan my weekend",
            "Hey do I have work today?",
            "Good morning, plan my day",
            "thanks, and my allergies",
            "Thanks! Now the migration",
            "is it",
        ],
    ),
    wording.is_foreign: (
        [
            "¿Dónde vivo?",
            "Was ist mein Hobby?",
            "où est ma clé",
            "我住在哪里",
            "где я живу",
            "用 Python 写一个排序函数",
        ],
        [
            "",
            "E4021",
            "Where is La Paz?",
            "what does 谢谢 mean in a text message",
            "café near me",
            "de facto standard",
            "LA weather",
            "Los Angeles Las Vegas flights",
        ],
    ),
    wording.points_back: (
        ["and the number?", "what's her name?", "why?", "do it the same way", "what about Oslo"],
        [
            "Where do I live?",
            "Explain how a transistor amplifies weak radio signals and why it heats up",
        ],
    ),
    wording.asks_for_several: (
        [
            "which trips did I take?",
            "How many plants do I own",
            "list my goals",
            "which cities I visited",
            "Where have I travelled?",
        ],
        ["which bus do I take?", "what address do I use", "what is my name"],
    ),
    wording.lists_events: (
        ["which trips did I take this year?", "Where have I travelled?", "which cities I visited"],
        ["list my goals", "how many books have I read?", "what did I say about the vet?"],
    ),
    wording.asks_about_the_past: (
        [
            "where did I live before?",
            "what did we use to deploy with",
            "my old job",
            "my earlier car?",
        ],
        [
            "Where do I live?",
            "As I said earlier, where do I live?",
            "Where do I live? My old bank wants to know",
            "how old is my son?",
            "my 5 year old daughter's school?",
            "Which database do we use now that the old one is gone?",
            "what is my first name",
            "what do we use to deploy?",
            "what should I do before the flight?",
        ],
    ),
}


@pytest.mark.parametrize(("test", "cases"), CASES.items(), ids=[each.__name__ for each in CASES])
def test_a_query_is_told_by_its_wording(test, cases):
    yes, no = cases
    assert [query for query in [*yes, *no] if test(query)] == yes
