"""English word lists for text analysis."""


def _words(text: str) -> list[str]:
    return text.split()


# Indexed like any word, but left out of a query that has others.
STOP_WORDS = frozenset(
    _words(
        """
        a about after again all also am an and any are as at be because been before being both but
        by can cant could couldnt did didnt do does doesnt doing dont during each for from had has
        hasnt have havent having he her here hers herself him himself his how i if in into is isnt
        it its itself just me might more most much my myself no nor not of on or other our ours
        ourselves she should so some such than that the their theirs them themselves then there
        these they this those to too until us very was wasnt we were werent what when where which
        while who whom whose why will with wont would wouldnt you your yours yourself
        """
    )
)

NEGATIONS = (
    "not no never cannot aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't "
    "mustn't shouldn't wasn't weren't won't wouldn't"
)
# Words that come or go with a negation: "she smokes", "she does not smoke anymore".
WITH_NEGATIONS = (
    "anymore are can could did do does had has have is longer must should was were will would"
)

# Inflections that the stemmer misses, so that "what did she buy?" finds "I bought".
# Forms that are also common words in their own right (left, rose, bit, ground) are left out.
IRREGULAR_FORMS = {
    form: base
    for base, *forms in (
        entry.split(":")
        for entry in _words(
            """
            become:became begin:began:begun bend:bent bite:bitten blow:blew:blown
            break:broke:broken bring:brought build:built burn:burnt buy:bought catch:caught
            child:children choose:chose:chosen come:came deal:dealt dig:dug draw:drew:drawn
            dream:dreamt drink:drank:drunk drive:drove:driven eat:ate:eaten fall:fell:fallen
            feed:fed feel:felt fight:fought find:found fly:flew:flown foot:feet
            forget:forgot:forgotten forgive:forgave:forgiven freeze:froze:frozen get:got:gotten
            give:gave:given go:went:gone:goes grow:grew:grown hang:hung hear:heard hide:hid:hidden
            hold:held keep:kept knife:knives know:knew:known lead:led learn:learnt lend:lent
            lose:lost make:made man:men mean:meant meet:met mouse:mice overcome:overcame pay:paid
            rebuild:rebuilt rewrite:rewrote:rewritten ride:rode:ridden ring:rang run:ran say:said
            see:saw:seen seek:sought sell:sold send:sent shake:shook:shaken shelf:shelves
            show:shown sing:sang:sung sink:sank:sunk sit:sat sleep:slept speak:spoke:spoken
            spend:spent stand:stood steal:stole:stolen stick:stuck strike:struck swim:swam:swum
            take:took:taken teach:taught tear:tore:torn tell:told think:thought
            throw:threw:thrown tooth:teeth understand:understood wake:woke:woken wear:wore:worn
            wife:wives win:won woman:women write:wrote:written
            """
        )
    )
    for form in forms
}
