"""Families of wordings for RTFM's statements. `(a|b)` is a choice, and slots are as in `rtfm_text`.

The families of `val` and `test` are never trained on. They are built in other ways, of other words.
"""

# ruff: noqa: E501  A wording reads best on one line.
from typing import NamedTuple

from crl_training.games import rtfm_text as listed


class Family(NamedTuple):
    weaknesses: tuple[str, ...]
    memberships: tuple[str, ...]
    goals: tuple[str, ...]


_ARMS = "(arms|gear|blades|tools|steel|kit|things|)"
_FOES = "(beasts|foes|fiends|creatures|brutes|enemies|ones|)"
_SIDE = "(band|side|army|host|clan|camp|)"
_BEAT = "(ruin|slay|harm|wound|break|undo|fell|hurt|counter|overpower)"
_BEATEN = "(ruined|slain|harmed|wounded|broken|undone|felled|hurt|countered|overpowered)"
_KILL = "(hunt|destroy|crush|vanquish|rout|stop|end|topple|go after|put down|drive out)"

TRAIN = {
    "listed": Family(
        (listed.PLAIN_WEAKNESS, *listed.WEAKNESSES),
        (listed.PLAIN_MEMBERSHIP, *listed.MEMBERSHIPS),
        (listed.PLAIN_GOAL, *listed.GOALS),
    ),
    "active": Family(
        (
            f"(the|all|some|) {{0}} {_ARMS} (will|can|always|) {_BEAT} (the|all|any|) {{1}} {_FOES}",
            f"(the|all|) {{1}} {_FOES} (fear|dread|flee from|fall to|yield to) {{0}} {_ARMS}",
        ),
        (
            f"(the|each|) {{0}} (serve|follow|obey|fight for|stand with|join) the {{1}} {_SIDE}",
            f"(the|) {{1}} {_SIDE} (leads|holds|keeps|hires|takes in|is home to) (the|) {{0}}",
        ),
        (f"(now|please|) {_KILL} (the|) {{1}} {_SIDE}", "(find and|) (beat|slay) one of the {1}"),
    ),
    "passive": Family(
        (
            f"(a|the|) {{1}} {_FOES} (is|are|can be|get) {_BEATEN} (by|with) {{0}} {_ARMS}",
            f"{{0}} {_ARMS} (are|were) (feared|dreaded|hated|shunned) by {{1}} {_FOES}",
        ),
        (
            f"{{0}} (are|were) (led|ruled|paid|hired|kept|sent) by the {{1}} {_SIDE}",
            f"the {{1}} {_SIDE} is (served|followed|formed|guarded|manned) by {{0}}",
        ),
        (f"the {{1}} {_SIDE} (must|should|is to|has to) be {_BEATEN}",),
    ),
    "advice": Family(
        (
            f"(take|bring|carry|wield|pick|try) {{0}} {_ARMS} (to|for|against) {{1}} {_FOES}",
            f"(in order|so as|) to {_BEAT} {{1}} {_FOES} (,|) (you need|take|wield) {{0}} {_ARMS}",
        ),
        (
            "(count|number|look for|expect) {0} (among|in|with|on the side of) the {1}",
            "(in|among|with) the {1} (,|) (you will find|look for|expect|we meet) {0}",
        ),
        (f"(you must|you have to|try to|your task is to|we want you to) {_KILL} the {{1}}",),
    ),
    "quality": Family(
        (
            f"{{1}} {_FOES} (is|are) (very|so|) (frail|helpless|open|soft) (to|before) {{0}} {_ARMS}",
            f"{{0}} {_ARMS} (is|are) (deadly|fatal|strong|best|potent) (to|on|for) {{1}} {_FOES}",
        ),
        (
            "{0} (is|are) (loyal to|true to|part of|all in|friends of|at home in) the {1}",
            "the {1} is (full of|rich in|proud of|thick with|strong in) {0}",
        ),
        ("the {1} is (your|our|the) (foe|enemy|prey|mark)", "your (foe|enemy|prey) is the {1}"),
    ),
    "negated": Family(
        (
            f"{{1}} {_FOES} (cannot|can not|do not|never|don't) (stand|bear|resist) {{0}} {_ARMS}",
            f"{{0}} {_ARMS} (never|do not|will not) (fail on|spare|miss) {{1}} {_FOES}",
            f"(nothing|no thing) but {{0}} {_ARMS} (will|can) {_BEAT} {{1}} {_FOES}",
        ),
        (
            "{0} (never|do not|will not) (leave|betray|quit|fail) the {1}",
            "the {1} (has none but|is never without|does not lack) {0}",
        ),
        ("(do not|never|don't) (spare|pity|forgive) the {1}",),
    ),
    "terse": Family(
        ("{0} (>|:|-|=|vs|) {1}", "{1} (<|:|-|=|vs|) {0}"),
        ("{0} (:|-|=|in|) {1}", "{1} (:|-|=|) {0}"),
        ("(goal|foe|mark|) (:|) {1}",),
    ),
}
VAL = {
    "conditional": Family(
        (
            "(if|whenever|should) something {1} (appears|attacks|approaches), (grab|draw) {0} iron",
            "(provided|assuming) your sidearm (looks|seems) {0}, {1} horrors (perish|crumble)",
        ),
        (
            "(if|whenever) you (spot|notice) {0}, the {1} (lurks|waits) (nearby|behind them)",
            "(wherever|whenever) the {1} (travels|camps), {0} (come along|trail after)",
        ),
        ("(unless|until) the {1} (collapses|surrenders), nobody (sleeps|rests)",),
    ),
    "question": Family(
        (
            "(which|what) (equipment|armament) (kills|handles) {1} (horrors|pests)? {0} (does|)",
            "(got|found) something {0}? (attack|strike) {1} (horrors|pests) (first|today)",
        ),
        ("who (supports|backs) the {1}? {0} (obviously|)", "{0}? (those|they) (back|aid) the {1}"),
        ("(could|would) somebody (eliminate|remove) the {1}?",),
    ),
}
TEST = {
    "hearsay": Family(
        (
            "(legend says|sages claim|rumour has it) that {1} (spawn|vermin) (wither|melt) under {0} (metal|edges)",
            "{0} (metal|relics), (elders whisper|scrolls record), once (banished|humbled) every {1} (spawn|terror)",
        ),
        (
            "(spies report|scouts confirm) that {0} (pledged themselves|defected) to the {1}",
            "the {1}, (according to gossip|as bards sing), (shelters|employs|bribes) {0}",
        ),
        ("(the king|the oracle) (demands|decrees) that the {1} (vanish|perish) (tonight|)",),
    ),
    "cleft": Family(
        (
            "what {1} (spawn|vermin) (loathe|avoid) most (happens to be|remains) {0} (metal|relics)",
            "it was {0} (craftsmanship|weaponry) that (finally|) (tamed|shattered) {1} (terrors|vermin)",
        ),
        (
            "it was the {1} that (raised|trained|enlisted) {0} (long ago|)",
            "where {0} (owe allegiance|draw wages) (happens to be|remains) the {1}",
        ),
        ("what (matters|counts) (today|most) is (wiping out|overthrowing) the {1}",),
    ),
    "noun": Family(
        (
            "{1} (vermin|spawn)'s (great|secret|only) (downfall|nemesis|ruination): {0} (weaponry|)",
            "{0} (weaponry|relics) - (certain|swift) (doom|death) (towards|upon) {1} (spawn|vermin)",
        ),
        (
            "the {1}'s (roster|membership|payroll) (comprises|lists|shows) {0}",
            "{0}: (veterans|agents|henchmen), every one, of the {1}",
        ),
        ("(mission|objective|quest): (annihilation|downfall) of the {1}",),
    ),
}
ASIDES = (
    "(read|mind|heed) (this|these words) (well|with care)",
    "the (road|night|way) is (long|dark|hard)",
    "(good luck|be brave|that is all)",
)
"""Sentences that tell nothing."""
