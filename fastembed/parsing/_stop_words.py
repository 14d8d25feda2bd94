"""English function words, for `remove_stopwords`."""

from fastembed.text.stop_words import ENGLISH_STOP_WORDS

_PRONOUNS = """
    another anybody anyone anything either everybody everyone everything hers herself himself itself
    mine myself neither nobody none nothing others ours ourselves somebody someone something theirs
    themselves whatever whichever whoever yours yourself yourselves
"""
_QUANTIFIERS = "enough every few least less many much no one own same several"
_PREPOSITIONS = """
    above across against along among amongst around behind below beneath beside besides beyond
    despite down except inside near off onto outside per since throughout till toward towards until
    upon via within without
"""
_CONJUNCTIONS = """
    although hence however moreover nevertheless nor otherwise therefore though thus unless whenever
    whereas wherever whether yet
"""
_AUXILIARIES = "cannot doing done having ought shall"
_ADVERBS = """
    again almost already always anywhere else elsewhere even ever everywhere further indeed never
    not now nowhere often once only perhaps quite rather sometimes somewhere still together
"""
STOPWORDS = ENGLISH_STOP_WORDS.union(
    *map(str.split, (_PRONOUNS, _QUANTIFIERS, _PREPOSITIONS, _CONJUNCTIONS, _AUXILIARIES, _ADVERBS))
)
