"""The questions that splitters ask of a table."""

from dataclasses import replace
from typing import Any

from foldwise.core.data import Data
from foldwise.core.question import Question
from foldwise.splitters.groups import stay_in_place
from foldwise.splitters.protocol import Splitter, StatesQuestion, with_defaults


def about_groups(data: Data) -> Question:
    """The question of folds that heed any groups, but neither time nor place."""
    if data.whole_groups is not None:
        return replace(data.question, groups="new")
    return data.question


def about_map(data: Data, domain: Any) -> Question:
    """The question of folds that are matched to a domain: this one, the rows' own, or the sampled area."""
    has_domain = domain is not None or data.domain is not None
    return replace(about_groups(data), places="domain" if has_domain else "sampled-area")


def question_by_roles(data: Data, domain: Any) -> Question:
    """The question of the default folds, for when the user names no splitter."""
    question = about_map(data, domain) if has_new_places(data, domain) else about_groups(data)
    return question if data.time is None else replace(question, dates="later")


def has_new_places(data: Data, domain: Any) -> bool:
    """Whether the default folds hold out places.

    A forecast's don't, unless it has a domain or new groups: its later rows are the best sample of where
    forecasts will be made, and their distances to the earlier rows already match.
    """
    if data.coords is None or stay_in_place(data):
        return False
    return data.time is None or domain is not None or data.whole_groups is not None


def question_of(splitter: Splitter, data: Data, domain: Any) -> Question | None:
    """The question that the splitter's folds will answer; None if only the folds themselves can tell."""
    splitter = with_defaults(splitter, domain=domain)
    return splitter.question(data) if isinstance(splitter, StatesQuestion) else None
