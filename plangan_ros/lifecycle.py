"""rclpy's lifecycle node, less one way to kill it."""

from typing import Any

from rclpy.lifecycle import LifecycleNode


class ManagedNode(LifecycleNode):
    def _LifecycleNodeMixin__on_change_state(self, request: Any, response: Any) -> Any:  # noqa: N802
        """Refuse a transition whose id is not open from this state. rclpy raises, which would end the process."""
        open_ids = [transition[0] for transition in self._state_machine.available_transitions]
        if not request.transition.label and request.transition.id not in open_ids:
            return response
        return super()._LifecycleNodeMixin__on_change_state(request, response)
