"""A small agent: it gives a model the prompt and a shell, until the model stops using the shell."""

import json
import os
import subprocess
import sys
import urllib.request
from typing import Any

SHELL_TOOL = {
    "type": "function",
    "function": {
        "name": "shell",
        "description": "Runs a bash command and returns the end of its output.",
        "parameters": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
    },
}


def ask(model: str, messages: list[Any]) -> Any:
    request = urllib.request.Request(
        f"{os.environ['OPENAI_BASE_URL']}/chat/completions",
        json.dumps({"model": model, "messages": messages, "tools": [SHELL_TOOL]}).encode(),
        {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)["choices"][0]["message"]


def run(command: str) -> str:
    done = subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    return f"{done.stdout[-10_000:].decode(errors='replace')}\nExit code {done.returncode}"


def main() -> None:
    messages: list[Any] = [{"role": "user", "content": sys.stdin.read()}]
    while True:
        message = ask(sys.argv[1], messages)
        messages.append(message)
        print(json.dumps(message), flush=True)
        if not message.get("tool_calls"):
            return
        for call in message["tool_calls"]:
            output = run(json.loads(call["function"]["arguments"])["command"])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
            print(json.dumps(messages[-1]), flush=True)


if __name__ == "__main__":
    main()
