"""Every kind of member. To add one, write its module and give it a line here."""

from pkgutil import resolve_name

from graphner_spark.voter.members.base import Member

_LISTED = {
    "crf": "banner:Banner",
    "stanford": "stanford:Stanford",
    "marmot": "marmot:Marmot",
    "crfpp": "crfpp:CrfPlusPlus",
    "mitie": "mitie:Mitie",
    "bilstm": "bilstm:BiLstm",
}

MEMBERS: dict[str, type[Member]] = {
    name: resolve_name(f"graphner_spark.voter.members.{place}") for name, place in _LISTED.items()
}
