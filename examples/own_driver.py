"""Picks and places through `Controller`. Put your own driver and camera in place of `arm`."""

from cggt_sim.simulated_franka import SimulatedFranka
from policy_core import Controller

arm = SimulatedFranka(goal="place")
controller = Controller("Pick", cell=arm.cell)  # On a real arm: cell="cell.yaml"
controller.reset(target=arm.target, place=arm.place)
for _ in range(1200):  # A minute at 20 Hz
    (rgb, depth, K), state = arm.frame(), arm.state()
    command = controller.step(
        rgb,
        depth,
        intrinsics=K,
        O_T_EE=state.O_T_EE,
        joints=state.q,
        finger_gap=state.width,
        force=state.O_F_ext_hat_K,
    )
    arm.move(command.target, command.close_fingers, command.payload, command.opening)
    if command.is_done or command.doubt:
        break
print("placed" if command.is_done else command.doubt or "out of time")
