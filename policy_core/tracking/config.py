"""The thresholds of tracking. Frames are those that the policy answers, ten in a second."""

from __future__ import annotations

from dataclasses import dataclass

from policy_core.pick.config import Frames, Logit, Metres, Share
from policy_core.runtime.progress import ProgressConfig


@dataclass(frozen=True)
class TrackConfig:
    kept_evidence: Share = 0.7  # Of each cell's logit, so that no single frame finds an object.
    most_evidence: Logit = 6.0  # That one frame gives, for or against.
    found: Logit = 0.5  # Of that running mean.
    seen: Logit = -0.5  # Of one frame, near where the object already is.
    sure: Logit = 1.5  # Of one frame that shows it to have moved, or to lie where it was left.
    coincident: tuple[Metres, ...] = (0.025, 0.025, 0.012)  # No two objects' concepts are nearer.
    gate: Metres = 0.04  # Across the table, from there to a vote that is for the same object.
    worst_std: Metres = 0.008  # A vote that is less sure is of an object that is mostly hidden.
    jump_stds: float = 3.0  # By which a vote differs once the object has moved,
    jump: Metres = 0.004  # with this for errors that the detector does not know of.
    jumps: Frames = 2
    skew: Share = 0.4  # Of the time between frames, by which a frame and a state differ in age.
    empty: Frames = 3  # In a row, with bare table in its place, after which an object is missing.
    unseen: Frames = 10  # After the fingers have left it, after which it is searched for.
    beyond_span: Metres = 0.04  # From wherever training had an object, to where it is sought.


@dataclass(frozen=True)
class HoldConfig:
    thinnest: Metres = 0.006  # A gap that is narrower, or this near to open, holds nothing.
    steady: Metres = 0.0015  # By which the gap changes in a frame, once the fingers have stopped.
    reach: Metres = 0.035  # From the grip site to a concept that the fingers can have taken.
    deep: Metres = 0.018  # Within this, another try would grasp it no better.
    rising: Metres = 0.002  # In a frame. A hand may lift before the gap is steady.
    stretch: Metres = 0.03  # By which two concepts of one object part, if one has been lost.
    std: Metres = 0.004  # Of an object that closing fingers have just pushed to their middle.


@dataclass(frozen=True)
class SearchConfig:
    patience: Frames = 6  # For which the hand stands still, at first and at each viewpoint.
    aside: Metres = 0.2  # From home to each viewpoint, if the workspace is so wide.
    arrived: Metres = 0.03
    longest_leg: Frames = 35  # A hand that is kept from a viewpoint goes on to the next.
    gone: Frames = 10  # For which an object may be missing from a place in plain view.


@dataclass(frozen=True)
class StictionConfig:
    still: Metres = 0.001  # In a frame.
    gain: Share = 0.25  # Of the lead that the actor asks for, which each still frame adds.
    kept: Share = 0.8  # Of what was added, in each frame in which the hand moves.
    most: Metres = 0.015  # Half of the lead that the safety filter allows by default.


@dataclass(frozen=True)
class TrackingConfig:
    track: TrackConfig = TrackConfig()
    hold: HoldConfig = HoldConfig()
    search: SearchConfig = SearchConfig()
    stiction: StictionConfig = StictionConfig()


# Positions are good to a few millimetres, so a policy that misses or hovers is failing.
PROGRESS = ProgressConfig(stalled=7.0, misses=2, rested=0.5, lifted=0.03)
