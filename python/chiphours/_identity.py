"""Decides which job, attempt and rank a process records as."""

from chiphours import _arguments, _environment
from chiphours._children import Identity
from chiphours._journal import logs_folder

# The ledger needs one rank's steps. A few more stand in if that one's files are lost, or it calls no step().
TIMELINE_RANKS = 8


def identify(name: object, rank: object, directory: object, timeline: object) -> Identity:
    """A new attempt's identity, from its arguments and else from the environment."""
    from chiphours import _name, _segment, _shared  # here, to keep the package quick to import

    given = _environment.text("" if name is None else name) or _name.given()
    chosen = given or _name.derived()
    number = _arguments.rank(rank)
    if number is None:
        number = _environment.rank()
    keeps_timeline = _arguments.switch("timeline", timeline)
    return Identity(
        name=chosen,
        rank=number,
        timeline=(number or 0) < TIMELINE_RANKS if keeps_timeline is None else keeps_timeline,
        directory=str(logs_folder(_arguments.directory(directory))),
        segment=_shared.join_early(_segment.describe(chosen, number, named=bool(given))),
    )
