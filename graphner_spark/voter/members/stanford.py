"""In the role of Stanford NER: character n-grams, a bag of the words around, and sequences of shapes."""

from pydantic import Field

from graphner_spark.crf.features import Features
from graphner_spark.crf.features.banner import BRIEF_SHAPE, word_features
from graphner_spark.crf.features.context import at_offsets, named, ngrams
from graphner_spark.crf.model import Base
from graphner_spark.crf.settings import CrfSettings
from graphner_spark.text import Tokens
from graphner_spark.voter.members.base import Lesson, Member


class Stanford(Member):
    """The options are those of the CRFVoter paper's Table 2. `max_left` and `max_right` count words of context."""

    use_ngrams: bool = True
    no_mid_ngrams: bool = False
    use_disjunctive: bool = True
    use_type_sequences: bool = True
    max_left: int = Field(3, ge=1, le=6)
    max_right: int = Field(3, ge=1, le=6)
    max_ngram_length: int = Field(6, ge=2, le=10)
    l2: float = Field(4.0, gt=0)

    def train(self, lesson: Lesson) -> Base:
        return lesson.fit_crf([self], CrfSettings(l2=self.l2))

    def __call__(self, tokens: Tokens, features: Features) -> None:
        words, shape = tokens.words, word_features(tokens.words)[BRIEF_SHAPE]
        features.window += [named("word", words.cased), shape]
        if self.use_ngrams:
            features.own.append(ngrams(words, 2, self.max_ngram_length, inner=not self.no_mid_ngrams))
        if self.use_disjunctive:
            features.token += [at_offsets("left", tokens, words.lower, -1 - i) for i in range(self.max_left)]
            features.token += [at_offsets("right", tokens, words.lower, 1 + i) for i in range(self.max_right)]
        if self.use_type_sequences:
            features.token += [
                at_offsets(f"shapes {run}", tokens, shape, *run) for run in ((-1, 0), (0, 1), (-2, -1, 0))
            ]
