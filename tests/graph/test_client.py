import pytest
from rclpy.exceptions import InvalidHandle

from cggt_robot.client.graph_client import GraphClient
from cggt_sim.processes import private_domain


def test_a_client_outlives_an_ended_handle_but_reports_a_callbacks_error():
    # rclpy raises the first about once in 5,000 times that another thread ends a publisher.
    errors = [InvalidHandle("destruction was requested"), None, None]

    def tick():
        if errors and (error := errors.pop(0)):
            raise error

    with GraphClient(domain=private_domain()) as client:
        client.node.create_timer(0.05, tick)
        client.wait_for("the ticks", lambda: not errors, 30)
        errors.append(KeyError("ours"))
        with pytest.raises(KeyError, match="ours"):
            client.wait_for("nothing", lambda: None, 30)
