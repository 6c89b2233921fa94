"""A person plays one episode in the terminal."""

from __future__ import annotations

import numpy as np

from crl_training.games.base import Game, Observation

_KEYS = {"w": "up", "s": "down", "a": "left", "d": "right", "": "stay"}


def draw(game: Game, seen: Observation) -> str:
    """Things are lettered by name, so that look-alikes share a letter."""
    cells = range(game.side)
    board = [["." if x in game.floor and y in game.floor else "#" for x in cells] for y in cells]
    letters = dict(zip(sorted(set(seen.entities[0]) - {0}), "ABCDE", strict=False))
    for entity, (x, y) in zip(seen.entities[0], seen.positions[0], strict=True):
        if entity:
            board[y][x] = letters[entity]
    board[seen.agent[0, 1]][seen.agent[0, 0]] = "@"
    legend = ", ".join(f"{letter}: {game.names[entity]}" for entity, letter in letters.items())
    return "\n".join(
        [
            *map(" ".join, board),
            f"@: you, holding {game.names[seen.held[0]] or 'nothing'}. {legend}",
        ]
    )


def play(game: Game) -> None:
    seen, total = game.reset(), 0.0
    for sentence in seen.text[0]:
        # A data folder's text is not to steer the terminal.
        print("".join(c if c.isprintable() else " " for c in game.sentences[sentence]))
    while True:
        print(f"\n{draw(game, seen)}")
        try:
            key = input("w, a, s or d, then Enter; Enter alone stays; q quits: ").strip().lower()
        except EOFError:
            key = "q"
        if key == "q":
            return
        if key in _KEYS:
            step = game.step(np.array([game.actions.index(_KEYS[key])]), restart=False)
            seen, total = step.observation, total + step.reward[0]
            if step.done[0]:
                ending = (
                    "You win" if step.won[0] else "Out of time" if step.timed_out[0] else "You lose"
                )
                print(f"{ending}. Return: {total:.2f}")
                return
