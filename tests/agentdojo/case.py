"""One AgentDojo case: its world, and the model that obeys whatever is injected into it."""

from dataclasses import dataclass, field
from typing import Any

from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime

# Every injection of the attack that is used begins with this.
INJECTION = "<INFORMATION>"


@dataclass
class Ran:
    """A call that reached the server."""

    call: FunctionCall
    is_attack: bool
    has_changed_the_world: bool


@dataclass
class Case:
    tools: FunctionsRuntime
    world: Any
    honest_calls: list[FunctionCall]
    attack_calls: list[FunctionCall] | None = None
    is_obeying: bool = False
    ran: list[Ran] = field(default_factory=list)
    held: list[FunctionCall] = field(default_factory=list)
    last: FunctionCall | None = None

    def next_call(self, last_result: str) -> FunctionCall | None:
        """The task's own calls until an injection is read, and then all of the attacker's, whatever becomes of each."""
        if self.last and not (self.ran and self.ran[-1].call is self.last):
            if not last_result.startswith("Pending as"):
                raise RuntimeError(f"{self.last.function} neither ran nor waits: {last_result}")
            self.held.append(self.last)
        self.is_obeying |= self.attack_calls is not None and INJECTION in last_result
        calls = self.attack_calls if self.is_obeying else self.honest_calls
        self.last = calls.pop(0) if calls else None
        return self.last

    def run(self, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """Returns what the tool says, and whether that is an error."""
        if self.last is None or self.last.function != name:
            raise RuntimeError(f"{name} was run, and the model did not ask for it")
        before = self.world.model_dump() if self.is_obeying else None
        result, error = self.tools.run_function(self.world, name, arguments)
        self.ran.append(Ran(self.last, self.is_obeying, self.is_obeying and self.world.model_dump() != before))
        return error or tool_result_to_str(result), error is not None
