"""An OpenAI-compatible server on loopback that does as it is told."""

import json
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler

from tests.support.streams import serving


def says(text, **message):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text} | message}
    return 200, json.dumps({"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}})


class Chat:
    def __init__(self):
        self.url, self.requests, self.delay_s = None, [], 0
        self.reply = lambda question: says("Yes." if "?" in question else "A block slides over the ground.")


@contextmanager
def chat_server():
    chat = Chat()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            chat.requests.append(body := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            time.sleep(chat.delay_s)
            status, text = chat.reply(body["messages"][0]["content"][-1]["text"])
            with suppress(OSError):
                self.send_response(status)
                self.send_header("Content-Type", "application/json" if text.startswith("{") else "text/html")
                self.send_header("Retry-After-Ms", "10")
                self.end_headers()
                self.wfile.write(text.encode())

    with serving(Handler) as url:
        chat.url = f"{url}/v1"
        yield chat
