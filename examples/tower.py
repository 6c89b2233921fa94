"""Stack the three widest objects, from the widest up. Rehearse it with the scene tower.yaml."""

import sys

from cggt_robot import Robot

with Robot() as robot:
    robot.home()
    base, *others = sorted(robot.objects(), key=lambda each: -each.size[0])[:3]
    x, y, top = *base.position[:2], base.outline.rim
    for block in others:
        if not (result := robot.pick(block, place=(x, y, top))):
            sys.exit(str(result))
        top += block.size[2]
