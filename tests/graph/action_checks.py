"""A client of the action, for test_jobs_graph.py. It needs the built interfaces on its path."""

import rclpy
from action_msgs.msg import GoalStatus
from cggt_interfaces.action import Pick
from cggt_interfaces.msg import Objects, Status
from rclpy.action import ActionClient
from std_msgs.msg import String
from std_srvs.srv import Trigger

from cggt_robot import messages, names
from policy_core.io.cell import Cell

rclpy.init()
node, heard, stages = rclpy.create_node("checks"), {}, []
for kind, topic in ((Objects, names.OBJECTS), (Status, names.STATUS), (String, names.CELL)):
    node.create_subscription(kind, topic, lambda m, t=topic: heard.update({t: m}), messages.LATCHED)
client, look = ActionClient(node, Pick, names.PICK), node.create_client(Trigger, names.LOOK)
assert client.wait_for_server(60) and look.wait_for_service(60)


def until(is_over):
    while not is_over():
        rclpy.spin_once(node)


def answer(future):
    until(future.done)
    return future.result()


def send(**goal):
    note = lambda news: stages.append(news.feedback.stage)  # noqa: E731
    return answer(client.send_goal_async(Pick.Goal(**goal), note))


assert answer(look.call_async(Trigger.Request())).message == "3"
until(lambda: len(heard) == 3)
point = messages.xyz(heard[names.OBJECTS].objects[0].point)

ended = answer(
    send(target=messages.point_stamped(point, messages.header(0, "map"))).get_result_async()
)
assert (ended.status, ended.result.outcome) == (GoalStatus.STATUS_ABORTED, Pick.Result.REFUSED)
assert ended.result.reason == "wrong_point" and "'map'" in ended.result.message

camera = Cell.from_json(heard[names.CELL].data, "").camera.pose
target = messages.point_stamped(
    camera.inverse().apply(point), messages.header(0, names.OPTICAL_FRAME)
)
tray = messages.point_stamped((0.52, -0.16, 0), messages.header(0))
goal = send(target=target, mode=Pick.Goal.PLACE_INTO, place=tray)
assert goal.accepted and not send(words="anything").accepted
until(lambda: "carrying" in stages)
goal.cancel_goal_async()
ended = answer(goal.get_result_async())
assert (ended.status, ended.result.outcome) == (GoalStatus.STATUS_CANCELED, Pick.Result.CANCELLED)
until(lambda: heard[names.STATUS].mode == "stopped")
assert ended.result.holding and heard[names.STATUS].holding
