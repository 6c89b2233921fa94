"""Each task's teacher in stock robosuite, with the axes and the pace of the fast recipe."""

from typing import Any

from benchmarks.reporting import main
from sim_training.envs.env import TaskEnv
from sim_training.evaluation.runner import summarise
from sim_training.evaluation.scripts import play_teacher
from sim_training.randomisation import LOOKS
from sim_training.runs.resolution import resolve
from sim_training.tasks import TASKS


def measure(episodes: int) -> dict[str, Any]:
    results = {}
    for name, task in TASKS.items():
        env, settings = TaskEnv(task, simulator="stock"), resolve(task, "fast", {}, "fast")
        played = (play_teacher(env, LOOKS["train"], seed, settings) for seed in range(episodes))
        results[name] = summarise(played, until_success=True)
    return {"tasks": results}


if __name__ == "__main__":
    main(measure, episodes=20)
