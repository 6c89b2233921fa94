"""Lift whichever object Pick can best take, with rclpy alone. It needs `make workspace`."""

import sys

import rclpy
from cggt_interfaces.action import Pick
from rclpy.action import ActionClient

rclpy.init()
node = rclpy.create_node("picker")
client = ActionClient(node, Pick, "cggt/pick")
if not client.wait_for_server(timeout_sec=30):
    sys.exit("nothing serves cggt/pick")
sent = client.send_goal_async(Pick.Goal(words="anything"), lambda news: print(news.feedback.stage))
rclpy.spin_until_future_complete(node, sent)
if not sent.result().accepted:
    sys.exit("another goal is running")
ended = sent.result().get_result_async()
rclpy.spin_until_future_complete(node, ended)
result = ended.result().result
print(result.message)
sys.exit(result.outcome != Pick.Result.LIFTED)
