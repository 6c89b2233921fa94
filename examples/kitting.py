"""Put every object into the tray. Rehearse it with the scene kitting.yaml."""

import sys

from cggt_robot import Robot

with Robot() as robot:
    result = robot.clear(into=(0.52, -0.16, 0))
print(result)
sys.exit(not result)
