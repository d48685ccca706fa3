"""Drives headless Chromium through its DevTools protocol, over a pair of pipes."""

import base64
import json
import os
import subprocess


class Browser:
    def __init__(self, folder):
        """`folder` takes the profile and the downloads."""
        their_input, self._commands = os.pipe()
        self._replies, their_output = os.pipe()
        self._process = subprocess.Popen(
            ["bash", "-c", f'exec "$@" 3<&{their_input} 4>&{their_output}', "-", "chromium",
             "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
             "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
             "--remote-debugging-pipe", "--window-size=1400,1200",
             f"--user-data-dir={folder / 'profile'}"],
            pass_fds=(their_input, their_output), stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL)
        os.close(their_input)
        os.close(their_output)
        self._unread = bytearray()
        self._count = 0
        self._session = {}
        self.events = []
        self.downloads = folder
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder))
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")

    def close(self):
        os.close(self._commands)  # Chromium ends when its input does
        self._process.wait(timeout=60)
        os.close(self._replies)

    def _receive(self):
        while b"\0" not in self._unread:
            chunk = os.read(self._replies, 1 << 20)
            assert chunk, "Chromium ended"
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self._count += 1
        message = {"id": self._count, "method": method, "params": params, **self._session}
        os.write(self._commands, json.dumps(message).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._count:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def wait_for(self, method, **fields):
        while not any(fields.items() <= each.items() for each in self.seen(method)):
            self._receive()

    def open(self, path):
        self.events = []
        self.call("Page.navigate", url=path.as_uri())
        self.wait_for("Page.loadEventFired")

    def evaluate(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True,
                          awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def texts(self, selector):
        """Of the matching elements that are displayed."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                             ".filter(node => node.getBoundingClientRect().width > 0)"
                             ".map(node => node.textContent)")

    def centre(self, selector):
        return self.evaluate(f"""{{
            const node = document.querySelector({json.dumps(selector)});
            node.scrollIntoView({{block: "nearest"}});
            const box = node.getBoundingClientRect();
            ({{x: box.x + box.width / 2, y: box.y + box.height / 2}})}}""")

    def hover(self, selector):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **self.centre(selector))

    def click(self, selector):
        place = self.centre(selector)
        for step in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=step, button="left", clickCount=1, **place)

    def press(self, key):
        codes = {"Tab": 9, "Enter": 13, "ArrowDown": 40}
        text = {"text": "\r"} if key == "Enter" else {}
        for step in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=step, key=key,
                      windowsVirtualKeyCode=codes.get(key, 0), **text)

    def fetch(self, method, **params):
        """The bytes of a screenshot or a print."""
        return base64.b64decode(self.call(method, **params)["data"])
