"""Puts a task's question to a model, runs the tools that it calls, and hands in its last words."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

import tools
from wire import PROTOCOLS, ProviderError, Request, image_of

QUESTION = Path("/task/problem/question.json")
STATE = Path.home() / ".direct/conversation.json"
MOST_TURNS = 100
TOOL_LOOP_OUTPUT_TOKENS = 10_000


def say(kind: str, **fields: Any) -> None:
    print(json.dumps({"type": kind, **fields}), flush=True)


def save(state: dict[str, Any]) -> None:
    """After every step, so that an interruption repeats no call that was paid for."""
    partial = STATE.with_suffix(".partial")
    partial.write_text(json.dumps(state))
    partial.replace(STATE)


def request_for(question: dict[str, Any], settings: dict[str, Any]) -> Request:
    offered = tools.OFFERS.get(question.get("tools", ""), [])
    temperature = settings.get("temperature", question.get("temperature"))
    return Request(
        base_url=settings["base-url"],
        token=os.environ["EVAL_TOKEN"],
        model=settings["model"],
        system=question.get("system"),
        tools=offered,
        temperature=None if temperature is None else float(temperature),
        max_output_tokens=int(settings.get("max-output-tokens", TOOL_LOOP_OUTPUT_TOKENS if offered else 0)) or None,
        reasoning_effort=settings.get("reasoning-effort"),
    )


def converse(question: dict[str, Any], settings: dict[str, Any]) -> str:
    request = request_for(question, settings)
    protocol = PROTOCOLS[settings["protocol"]](request)
    state: dict[str, Any]
    if settings["resume"] and STATE.exists():
        state = json.loads(STATE.read_text())
    else:
        images = [image_of(tools.ROOT / name) for name in question.get("images", [])]
        state = {"history": protocol.opening(question["text"], images), "calls": [], "turns": 0, "answer": None}
        save(state)
    say("session", id="conversation")

    while state["answer"] is None:
        results = []
        for call in state["calls"]:
            output, failed = tools.run(call["name"], call["input"], request.tools)
            say("tool_result", id=call["id"], output=output, failed=failed)
            results.append((call, output))
        if results:
            state.update(history=state["history"] + protocol.results(results), calls=[])
            save(state)
        if state["turns"] >= int(settings.get("max-turns", MOST_TURNS)):
            raise ProviderError(f"The model gave no answer in {state['turns']} turns.")
        reply = protocol.ask(state["history"], lambda text: say("note", text=text))
        state["turns"] += 1
        for kind, text in (("reasoning", reply.reasoning), ("text", reply.text)):
            if text:
                say(kind, text=text, reply=str(state["turns"]))
        for index, call in enumerate(reply.calls):
            call["id"] = call["id"] or f"call_{state['turns']}_{index}"
            shown = call["input"] if isinstance(call["input"], dict) else {"unreadable": call["input"]}
            say("tool_call", id=call["id"], name=call["name"], input=shown, reply=str(state["turns"]))
        state.update(history=state["history"] + reply.items, calls=reply.calls)
        state["answer"] = None if reply.calls else reply.text
        save(state)
    return str(state["answer"])


def main() -> None:
    question = json.loads(QUESTION.read_bytes()) if QUESTION.exists() else {"text": sys.stdin.read(), "tools": "python"}
    try:
        answer = converse(question, json.loads(sys.argv[1]))
    except ProviderError as error:
        say("done", error=str(error))
        sys.exit(1)
    Path(os.environ["OUTPUT_DIR"], "answer.txt").write_bytes(answer.encode(errors="replace"))
    say("done")


if __name__ == "__main__":
    main()
